/* Where a syslog receiver or its proxy is, and how to get a socket to it. */
#pragma once

#include "exporters/sink_wait.h"

struct endpoint {
	const char *scheme;
	const char *host; /* without brackets */
	uint16_t port;	  /* 0 if the URL has none */
	struct str login; /* "USER:PASSWORD", decoded; or empty */
};

/* SCHEME://[USER:PASSWORD@]HOST[:PORT][/] */
bool endpoint_parse(struct arena *arena, const char *url, struct endpoint *endpoint);
bool endpoint_is_address(const struct endpoint *endpoint);
/* "HOST:PORT", which is safe to show. */
const char *endpoint_name(struct arena *arena, const struct endpoint *endpoint);
/*
 * Gives a connected socket that does not block, or a negative errno after appending the cause. Of several
 * addresses, `turn` picks the one to try first.
 */
int endpoint_connect(const struct endpoint *endpoint, int type, unsigned turn, struct patience patience,
		     struct buf *why);
/* Asks the HTTP proxy at the other end of `fd` for a tunnel. Fails likewise. */
int endpoint_tunnel(int fd, const struct endpoint *proxy, const struct endpoint *target,
		    struct patience patience, struct buf *why);
