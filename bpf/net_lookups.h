/* Judges one question by the listed names, and lets its answer open addresses. */
#pragma once

#include "bpf/net_reach.h"
#include "bpf/net_report.h"

enum {
	/* Programs keep addresses for longer than they are told: curl for a minute. */
	GRANT_SECONDS_LEAST = 120,
	GRANT_SECONDS_MOST = 24 * 60 * 60,
	QUESTION_SECONDS = 60,
	REPEAT_SECONDS = 10,
	REFUSALS_KEPT = 64,
};

/* By sandbox, modulo the size: a resolver library asks several times for one lookup. */
static struct refused_question {
	__u64 digest, time;
} last_refused[REFUSALS_KEPT];

struct work_frame {
	__u64 index;
};

NET_INLINE void add_opening(struct net_opening *sum, const struct net_opening *more)
{
	for (__u32 i = 0; i < NET_SERVICE_WORDS; i++) {
		sum->of_public.words[i] |= more->of_public.words[i];
		sum->of_private.words[i] |= more->of_private.words[i];
	}
	sum->is_quiet |= more->is_quiet;
}

/* Adds what is listed for the part of the stem from `at` on, if a label starts there. */
NET_ROUTINE int match_suffix(__u32 index, __u32 at)
{
	struct net_work *work = work_at(index);

	if (!work)
		return 0;

	const char *text = work->message.name.text;

	if (at && text[masked(at - 1, DNS_NAME_ROOM - 1)] != '.')
		return 0;
	__builtin_memset(&work->suffix.name, 0, sizeof(work->suffix.name));
	bpf_probe_read_kernel(work->suffix.name.text, masked(work->stem_len - at, DNS_NAME_ROOM - 1),
			      text + masked(at, DNS_NAME_ROOM - 1));

	const struct net_name *listed = bpf_map_lookup_elem(&net_names, &work->suffix);

	if (!listed)
		return 0;
	add_opening(&work->opening, at ? &listed->below : &listed->itself);
	if (at && listed->is_search_domain && work->stem_len == work->message.name_len &&
	    work->stem_count < NET_SEARCH_DOMAINS)
		work->stems[masked(work->stem_count++, NET_SEARCH_DOMAINS - 1)] = (__u8)(at - 1);
	return 0;
}

/* Goes through the whole name, and then through each stem that it has turned out to have. */
static long suffix_step(__u32 turn, void *frame)
{
	const __u32 index = ((const struct work_frame *)frame)->index;
	struct net_work *work = work_at(index);

	if (!work)
		return NET_STOP;
	if (work->stem_at >= work->stem_len) {
		if (work->stems_done >= work->stem_count)
			return NET_STOP;
		work->stem_len = work->stems[masked(work->stems_done++, NET_SEARCH_DOMAINS - 1)];
		work->stem_at = 0;
	}
	match_suffix(index, work->stem_at++);
	return NET_AGAIN;
}

/*
 * Sets `opening` from the message's name, with and without a search domain, and tells whether it is listed.
 * A search form has to be asked: glibc and musl give up a search at the first name that cannot be sent.
 */
NET_ROUTINE int match_name(__u32 index)
{
	struct work_frame frame = { index };
	struct net_work *work = work_at(index);
	__u64 allowed = 0;
	__u64 spared = 0;

	if (!work)
		return false;
	__builtin_memset(&work->opening, 0, sizeof(work->opening));

	const struct net_policy *policy = policy_of(&work->box);

	if (!policy)
		return false;
	work->opening.of_public = policy->anywhere;
	work->suffix.policy = work->box.policy;
	work->stem_count = work->stems_done = work->stem_at = 0;
	work->stem_len = work->message.name_len;
	bpf_loop((NET_SEARCH_DOMAINS + 1) * DNS_NAME_ROOM, suffix_step, &frame, 0);
	if (work->message.is_odd)
		__builtin_memset(&work->opening, 0, sizeof(work->opening));
	for (__u32 i = 0; i < NET_SERVICE_WORDS; i++) {
		allowed |= work->opening.of_public.words[i] & ~policy->restricted.words[i];
		spared |= work->opening.of_public.words[i] & policy->restricted.words[i];
	}
	return (allowed || work->box.lists_all) && (spared || !work->box.level);
}

static long digest_step(__u32 at, void *frame)
{
	struct net_work *work = work_at(((const struct work_frame *)frame)->index);

	if (!work)
		return NET_STOP;

	const __u8 byte = (__u8)work->message.name.text[masked(at, DNS_NAME_ROOM - 1)];

	work->digest = (work->digest ^ byte) * 0x100000001b3;
	work->dots += byte == '.';
	return NET_AGAIN;
}

NET_INLINE void digest_stem(struct net_work *work, __u32 index, __u32 len)
{
	struct work_frame frame = { index };

	work->stem_len = len;
	work->digest = 0;
	work->dots = 0;
	bpf_loop(len, digest_step, &frame, 0);
}

/*
 * Leaves the search domain out of the name, unless one label would be left. Tells whether this process has
 * not just been refused the same.
 */
NET_ROUTINE int is_new_refusal(__u32 index, __u32 pid)
{
	struct net_work *work = work_at(index);
	const __u64 now = bpf_ktime_get_boot_ns();

	if (!work)
		return false;
	digest_stem(work, index, work->stem_count ? work->stems[0] : 0);
	if (!work->dots)
		digest_stem(work, index, work->message.name_len);

	const __u64 digest = work->digest + pid;
	struct refused_question *last = &last_refused[masked(work->box.id, REFUSALS_KEPT - 1)];

	if (last->digest == digest && now - last->time < REPEAT_SECONDS * SECONDS)
		return false;
	last->digest = digest;
	last->time = now;
	return true;
}

/* The caller has set the socket, and `server`. */
NET_INLINE void complete_question(struct net_work *work)
{
	work->question.sandbox = work->box.id;
	work->question.resolver = work->server.address;
	work->question.id = work->message.id;
	work->question.type = work->message.type;
	work->question.name = work->message.name;
}

/* Judges the work's message, reports a refusal, and gives the verdict. */
NET_ROUTINE int judge_question(__u32 index, struct net_note *note)
{
	struct net_work *work = work_at(index);

	if (!work || !note)
		return NET_DROP;

	const struct net_view *box = &work->box;
	const enum dns_form form = dns_read_question(&work->message);

	if (form == DNS_MALFORMED)
		return box->confines ? refuse_peer(box, note, NET_REFUSED_QUESTION, &work->server) : NET_PASS;
	if (box->confines && (!match_name(index) || form != DNS_PLAIN)) {
		if (form != DNS_PLAIN) {
			refuse_peer(box, note, NET_REFUSED_QUESTION, &work->server);
		} else if (!work->opening.is_quiet && is_new_refusal(index, note->pid)) {
			work->refusal = NET_REFUSED_NAME;
			send_report(index, note);
		}
		if (box->enforces)
			return NET_DROP;
	}

	const __u64 now = bpf_ktime_get_boot_ns();

	complete_question(work);
	bpf_map_update_elem(&net_questions, &work->question, &now, BPF_ANY);
	note->has_asked = true;
	return NET_PASS;
}

static long grant_step(__u32 service, void *frame)
{
	struct net_work *work = work_at(((const struct work_frame *)frame)->index);

	if (!work)
		return NET_STOP;
	if (!has_service(work->grants_private ? &work->opening.of_private : &work->opening.of_public,
			 service))
		return NET_AGAIN;
	work->grant.service = service;

	__u64 *ends = bpf_map_lookup_elem(&net_grants, &work->grant);

	/* Another name may have opened it for longer. */
	if (!ends)
		bpf_map_update_elem(&net_grants, &work->grant, &work->grant_ends, BPF_ANY);
	else if (*ends < work->grant_ends)
		*ends = work->grant_ends;
	return NET_AGAIN;
}

NET_ROUTINE int name_address(__u32 index, __u64 high, __u64 low)
{
	const struct net_work *work = work_at(index);

	if (work)
		note_address_name(&(struct address_name_key){ work->box.id, high, low }, &work->name);
	return 0;
}

NET_ROUTINE int open_address(__u32 index, __u32 place)
{
	struct work_frame frame = { index };
	struct net_work *work = work_at(index);

	if (!work)
		return 0;

	const struct net_address address = dns_address(&work->message, place);
	const enum net_scope scope = scope_of(address.high, address.low);

	name_address(index, address.high, address.low);
	if (scope == NET_FORBIDDEN)
		return 0;
	work->grant.sandbox = work->box.id;
	work->grant.names_digest = work->box.names_digest;
	work->grant.address = address;
	work->grants_private = scope == NET_PRIVATE;
	bpf_loop(work->box.service_count, grant_step, &frame, 0);
	return 0;
}

static long address_step(__u32 place, void *frame)
{
	open_address(((const struct work_frame *)frame)->index, place);
	return NET_AGAIN;
}

/* The work's message came from `server`. It counts if it is the first good answer to a question sent there.
 */
NET_ROUTINE int take_answer(__u32 index)
{
	struct work_frame frame = { index };
	struct net_work *work = work_at(index);
	const __u64 now = bpf_ktime_get_boot_ns();

	if (!work || !dns_read_head(&work->message))
		return 0;
	complete_question(work);

	const __u64 *asked = bpf_map_lookup_elem(&net_questions, &work->question);

	if (!asked || *asked + QUESTION_SECONDS * SECONDS < now || !dns_read_answer(&work->message))
		return 0;
	bpf_map_delete_elem(&net_questions, &work->question);
	match_name(index);

	const __u64 ttl = work->message.ttl < GRANT_SECONDS_LEAST ? GRANT_SECONDS_LEAST : work->message.ttl;

	work->grant_ends = now + at_most(ttl, GRANT_SECONDS_MOST) * SECONDS;
	bpf_probe_read_kernel(work->name.text, sizeof(work->name.text), work->message.name.text);
	work->name.len = work->message.name_len;
	bpf_loop(work->message.address_count, address_step, &frame, 0);
	return 0;
}
