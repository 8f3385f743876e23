/* The process between a sandbox and the proxy. It has no privileges, and asks the run about each request. */
#pragma once

#include "proxy/link.h"

struct upstream {
	struct relay_addresses addresses;
	uint16_t port;
	const char *authorization; /* a header with its line end, or empty */
};

struct relay_view {
	uint64_t sandbox;
	bool has_escort;
	struct upstream upstreams[RELAY_ROUTES];
};

/* What `picket` is when it is run as RELAY_NAME. */
int relay_main(void);

/* For the threads of exchange.c. LEVEL_KILLED once the sandbox has gone. */
enum level relay_level(const struct relay_view *view);
/* It ends the process if the run has gone. */
struct relay_answer relay_ask(const struct relay_question *question);

/* exchange.c: serves one connection, which does not block, to its end. */
void exchange_serve(const struct relay_view *view, int client, uint16_t client_port);
