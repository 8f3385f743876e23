/*
 * Puts a report in the ring. In a daemon's, half is kept for sandboxes that have sent little since it last
 * got further, and the last eighth for their refusals, so that a flood blinds nobody else.
 */
#pragma once

#include "bpf/state.h"

enum {
	RING_LAP_BITS = 19,
	REPORTS_A_LAP = 64,
	JOINED_RUNS_MOST = 1024,
};

struct ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 2 << 20);
} reports SEC(".maps");

/* By sandbox: a run that has joined the daemon reads its own reports, whatever becomes of the daemon. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH_OF_MAPS);
	__uint(max_entries, JOINED_RUNS_MOST);
	__type(key, __u64);
	__array(values, struct ring);
} run_rings SEC(".maps");

static __always_inline bool is_within_share(struct sandbox *box, bool is_urgent)
{
	const __u64 size = bpf_ringbuf_query(&reports, BPF_RB_RING_SIZE);
	const __u64 used = bpf_ringbuf_query(&reports, BPF_RB_AVAIL_DATA);
	const __u64 lap = bpf_ringbuf_query(&reports, BPF_RB_CONS_POS) >> RING_LAP_BITS;

	if (used < size / 2)
		return true;
	if (box->ring_lap != lap) {
		box->ring_lap = lap;
		box->sent[0] = box->sent[1] = 0;
	}

	__u32 *sent = is_urgent ? &box->sent[1] : &box->sent[0];

	if (*sent >= REPORTS_A_LAP || (!is_urgent && used > size - size / 8))
		return false;
	++*sent;
	return true;
}

/* `report` starts the `size` bytes. */
static __always_inline void send_record(__u64 id, struct report *report, __u64 size)
{
	struct sandbox *box = bpf_map_lookup_elem(&sandboxes, &id);

	if (!box)
		return;

	struct counters *counters = &box->counters;
	const bool is_urgent = report->match_count;

	report->sandbox = id;
	report->level = (__u8)box->level;
	__sync_fetch_and_add(&counters->outcomes[report->outcome % OUTCOME_COUNT], 1);
	if (box->kind == SANDBOX_PROOF)
		return;
	if (box->kind == SANDBOX_JOINED) {
		void *ring = bpf_map_lookup_elem(&run_rings, &id);

		if (!ring || bpf_ringbuf_output(ring, report, size, 0))
			__sync_fetch_and_add(&counters->unheard, 1);
	}
	if ((box->kind == SANDBOX_LONE || is_within_share(box, is_urgent)) &&
	    !bpf_ringbuf_output(&reports, report, size, 0))
		__sync_fetch_and_add(&counters->reports, 1);
	else
		__sync_fetch_and_add(&counters->lost, 1);
}
