/* The names under which a sandbox learnt an address. The network's programs write them, and rules read them.
 */
#pragma once

#include "bpf/abi.h"

#include <bpf/bpf_helpers.h>

struct address_name_key {
	__u64 sandbox, high, low; /* the halves are as in FACT_SERVER */
};

struct address_name {
	char text[HOST_NAME_ROOM]; /* in lower case, without a last dot, and filled up with NULs */
	__u64 len;		   /* at most 253 */
};

/* Names are only ever added, or a second answer would hide the first from the rules. */
struct known_names {
	__u32 len;
	__u32 cut;		      /* a name found no room */
	char text[SERVER_NAMES_ROOM]; /* each ends in a NUL, and starts before SERVER_NAMES_START_MOST */
};

/* The loader sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, struct address_name_key);
	__type(value, struct known_names);
} address_names SEC(".maps");

struct name_search {
	const struct known_names *known;
	const struct address_name *name;
	__u32 start; /* of the known name that is being compared */
	bool differs, found;
};

static __attribute__((unused)) long compare_known_byte(__u32 at, void *context)
{
	struct name_search *search = context;
	__u64 index = at;

	barrier_var(index);
	if (index >= SERVER_NAMES_ROOM)
		return 1;

	const char byte = search->known->text[index];

	if (byte != search->name->text[(at - search->start) % HOST_NAME_ROOM])
		search->differs = true;
	if (byte)
		return 0;
	search->found = !search->differs;
	search->differs = false;
	search->start = at + 1;
	return search->found;
}

/* `key` must lie on the stack, and `name` in a map. */
static __always_inline void note_address_name(const struct address_name_key *key,
					      const struct address_name *name)
{
	static const struct known_names none;

	bpf_map_update_elem(&address_names, key, &none, BPF_NOEXIST);

	struct known_names *known = bpf_map_lookup_elem(&address_names, key);
	struct name_search search = { .known = known, .name = name };
	const __u32 len = name->len % HOST_NAME_ROOM;

	if (!known || known->cut)
		return;
	bpf_loop(known->len, compare_known_byte, &search, 0);
	if (search.found)
		return;

	/* Two answers may come at once. */
	__u64 at = __sync_fetch_and_add(&known->len, len + 1);

	barrier_var(at);
	if (at < SERVER_NAMES_START_MOST) {
		bpf_probe_read_kernel(known->text + at, len, name->text);
	} else {
		known->cut = true;
		__sync_fetch_and_sub(&known->len, len + 1);
	}
}
