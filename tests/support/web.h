/* A stand-in HTTP server on the loopback interface, whose answers a test scripts. It runs until the test
 * ends. */
#pragma once

#include "base/buf.h"

#include <stdint.h>

struct web_request {
	size_t number;	    /* from 0 */
	const char *target; /* with its query; a whole URL when the server is used as a proxy */
	const char *head;   /* "Name: value\n" for each header */
	struct str body;    /* unpacked if it came with gzip, and followed by a NUL */
	uint16_t peer_port; /* the same for the requests of one connection */
};

struct web_answer {
	unsigned int status; /* at first 200; 0 hangs up instead */
	const char *header, *value;
	struct buf body;
	int delay_ms;
};

/* Runs on the server's threads, for one request at a time. It must not assert, nor use scratch.h. */
typedef void web_script(const struct web_request *request, struct web_answer *answer, void *context);

struct web_options {
	web_script *script; /* NULL answers 200 */
	void *context;
	uint16_t port; /* by default a free one */
	bool forgets;  /* keeps no requests for web_request_at() */
};

struct web {
	const char *url; /* "http://127.0.0.1:PORT" */
	uint16_t port;
};

#define WEB_START(...) web_start((struct web_options){ __VA_ARGS__ })

struct web *web_start(struct web_options options);
/* Connections to its port are then refused. Its requests can still be read. */
void web_stop(struct web *web);
/* Requests so far. What the script did for them is visible to the caller afterwards. */
size_t web_count(struct web *web);
const struct web_request *web_request_at(struct web *web, size_t number);
/* While it is locked, the script does not run. */
void web_lock(struct web *web);
void web_unlock(struct web *web);

/* A port of 127.0.0.1 that refuses connections, and that only a server with SO_REUSEADDR can take. */
uint16_t reserve_port(void);
/* Waits until the port takes connections. False if it does not within so many seconds. */
bool await_port(uint16_t port, int seconds);
