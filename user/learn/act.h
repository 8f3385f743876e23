/* One thing that a workload did and that a profile judges, from a recording or from an alert. */
#pragma once

#include "bpf/net_abi.h"
#include "compile/file_verdict.h"

enum act_kind {
	ACT_FILE,
	ACT_CONNECT,
	ACT_LOOKUP,
	ACT_CLIENT, /* one from outside the sandbox came to `address` and `port` */
	ACT_PACKET, /* traffic that no entry allows */
	ACT_SOCKET, /* a connection to a Unix socket outside, at `path` */
	ACT_BASELINE,
	ACT_CALL,
	ACT_UNKNOWN, /* on a file whose path was not kept */

	/* These take back earlier connections to a loopback port: */
	ACT_UNANSWERED, /* the last found nobody */
	ACT_SERVE,	/* the sandbox now serves that port, and so was waiting for itself */
};

enum {
	ACT_NAMES_MOST = 16,
};

/* It borrows its texts, which last for the call that it is given to. */
struct act {
	enum act_kind kind;
	const char *program; /* NULL if unknown */
	bool was_refused;
	bool is_reported; /* by the profile of the run */
	bool is_echo;	  /* the last act again, as the other of a report and a call tells it */

	const char *path; /* absolute and tidy; or an abstract socket, after an @ */
	enum deed deed;
	enum path_list_kind reporter; /* the list that an alert names, if `is_reported` */
	bool is_masked;		      /* each MASK_MARK in the path stands for a secret */
	bool is_folder, is_link;
	bool is_made;
	bool is_exclusive; /* made as mkstemp() and mkdtemp() do */

	struct net_address address;
	uint16_t port;
	uint8_t transports; /* enum transport */
	/* Of the address. A lookup has the name, and then that with its search domain if it had one. */
	const char *names[ACT_NAMES_MOST];
	size_t name_count;
	bool is_of_hosts; /* the names are those of /etc/hosts, of which any one will do */

	enum baseline_item item;
	enum event_kind call;
};

typedef void act_taker(const struct act *act, void *context);
