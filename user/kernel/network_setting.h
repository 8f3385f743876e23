/* What the machine's own files say about names and addresses. Reading it sends nothing. */
#pragma once

#include "base/arena.h"
#include "bpf/net_abi.h"

#include <stdint.h>

struct host_line {
	const char *name;
	struct net_address address;
};

/* Names are in lower case, without a last dot. */
struct network_setting {
	VEC(struct net_address) resolvers;
	VEC(const char *) search_domains;
	VEC(struct host_line) hosts;
	const char *hostname;
};

/* A file that is absent counts as empty. On failure, a negative errno, and `*what` could not be read. */
int network_setting_read(struct network_setting *setting, struct arena *arena, const char **what);
/* With the defaults of glibc, for which `hostname` must be set. */
void network_setting_add_resolvers(struct network_setting *setting, struct str resolv_conf,
				   struct arena *arena);
void network_setting_add_hosts(struct network_setting *setting, struct str hosts, struct arena *arena);

struct net_address net_address_of(const uint8_t bytes[16]);
bool net_address_parse(const char *text, struct net_address *address);
/* IPv6 in brackets. */
const char *net_address_text(struct net_address address, struct arena *arena);
