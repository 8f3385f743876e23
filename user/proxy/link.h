/* What a run and its relay say to each other, a packet at a time. Both are the same binary. */
#pragma once

#include "bpf/abi.h"
#include "proxy/target.h"

#define RELAY_NAME "picket-relay"

/* The relay's descriptors, from its exec on. */
enum {
	RELAY_LINK = 3,
	RELAY_LISTENER,
	RELAY_SANDBOXES, /* the kernel's table, read-only */
	RELAY_ESCORTS,	 /* the daemon's, if that has an entry of its own for the sandbox */
	RELAY_FDS_END,
};

enum {
	RELAY_TEXT_ROOM = 768,
	RELAY_ADDRESSES_MOST = 8,
};

enum relay_route {
	RELAY_TUNNELS,
	RELAY_PLAIN,
	RELAY_ROUTES,
};

/* To the relay, first. */
struct relay_setup {
	uint64_t sandbox;
	uid_t uid;
	gid_t gid;
	bool has_escort;
	struct {
		struct target target;
		char credentials[PROXY_CREDENTIALS_ROOM]; /* or empty */
	} servers[RELAY_ROUTES];
};

struct relay_addresses {
	struct net_address of[RELAY_ADDRESSES_MOST];
	uint64_t count;
};

/* Its reply, before it has read anything of the sandbox's. */
struct relay_greeting {
	char failure[RELAY_TEXT_ROOM]; /* or empty */
	struct relay_addresses servers[RELAY_ROUTES];
};

/* From here on the run trusts nothing that the relay says. */
struct relay_question {
	char target[TARGET_NAME_ROOM + sizeof(":65535")];
	uint16_t client_port;
	uint8_t is_tunnel;
	uint8_t is_open; /* it was allowed before, at another level */
};

/* An escort's entry has no network.restricted, so any level there leaves no host. */
static inline enum level relay_level_with(enum level own, enum level escorts)
{
	return escorts ? MAX(MAX(own, escorts), LEVEL_ISOLATED) : own;
}

struct relay_answer {
	uint32_t level;		       /* at which it was judged */
	char refusal[RELAY_TEXT_ROOM]; /* or empty */
};
