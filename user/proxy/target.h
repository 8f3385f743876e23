/* The host and port that a request names, and the URL of a proxy. */
#pragma once

#include "kernel/network_match.h"

enum {
	TARGET_NAME_ROOM = 254,
};

/* It has no pointers, since it passes between processes. */
struct target {
	struct net_address address; /* zero if it has a name */
	uint16_t port;
	char name[TARGET_NAME_ROOM]; /* in lower case, without a last dot; empty for an address */
};

/*
 * HOST[:PORT]. With a `usual_port` of 0 the port must be given. Whatever a resolver would take for an
 * address, such as 0x7f.1 or localhost, is that address.
 */
bool target_parse(struct str text, uint16_t usual_port, struct target *target);
/* These spell it as target_parse() reads it. */
const char *target_host(const struct target *target, struct arena *arena);
const char *target_text(const struct target *target, struct arena *arena);
/* It borrows the name. */
struct net_goal target_goal(const struct target *target);

/* [http://][USER:PASSWORD@]HOST[:PORT][/]. Gives NULL, or the fault in words that quote none of it. */
const char *proxy_url_parse(const char *url, struct proxy_server *server, struct arena *arena);
/* False if the server is none. */
bool target_of_server(const struct proxy_server *server, struct target *target);
