/* The name under which a sandbox learnt an address. The network's programs write it, and rules read it. */
#pragma once

#include "bpf/abi.h"

#include <bpf/bpf_helpers.h>

struct address_name_key {
	__u64 sandbox, high, low;
};

struct address_name {
	char text[256]; /* in lower case, without a last dot, and filled up with NULs */
	__u64 len;	/* at most 253 */
};

/* The loader sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, struct address_name_key);
	__type(value, struct address_name);
} address_names SEC(".maps");

/* The name of the last answer that gave the address, or NULL. The halves are as in FACT_SERVER. */
static __always_inline const struct address_name *name_of_address(__u64 sandbox, __u64 high, __u64 low)
{
	const struct address_name_key key = { sandbox, high, low };

	return bpf_map_lookup_elem(&address_names, &key);
}
