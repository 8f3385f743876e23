/* What the kernel makes of a profile's network entries, for whatever user space has to judge. */
#pragma once

#include "bpf/net_abi.h"
#include "lang/profile_entries.h"

struct net_goal {
	struct net_address address;
	const char *name; /* of that address, or NULL */
	uint16_t port;
	uint8_t transports; /* enum transport */
	bool is_served;	    /* it is the sandbox's own end, which a client comes to */
};

/* Whether an entry of HOST_NAME or HOST_SUBDOMAINS covers the name. */
bool net_entry_names(const struct net_entry *entry, const char *name);
/* A name that a proxy resolves has the address ::, which no connection has. */
bool net_is_behind_proxy(struct net_address address, const char *name);
/* Behind a proxy only the name can tell. */
enum net_scope net_goal_scope(const struct net_goal *goal);
bool net_entry_admits(const struct net_entry *entry, const struct net_goal *goal);
bool net_list_admits(const net_entries *list, const struct net_goal *goal);
