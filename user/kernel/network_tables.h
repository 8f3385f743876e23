/* Turns a profile's network entries into what the kernel looks up. */
#pragma once

#include "kernel/network_match.h"
#include "kernel/network_setting.h"

struct range_row {
	struct net_range_key key;
	struct net_services services;
};

struct name_row {
	struct net_name_key key;
	struct net_name value;
};

/* No two rows have the same key. */
struct network_tables {
	uint64_t key;
	struct net_policy policy;
	bool continues;
	VEC(struct range_row) ranges;
	VEC(struct name_row) names;
};

/* Before a wider policy is built: keeps the places of services and the digest, by which answers have opened
 * addresses. */
void network_tables_continue(struct network_tables *tables, const struct net_policy *narrower);
/* The tables start zeroed. -E2BIG if there are over NET_SERVICES. */
int network_tables_build(struct network_tables *tables, const struct network_policy *policy,
			 const struct network_setting *setting, struct arena *arena);
