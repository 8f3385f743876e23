/*
 * tinyproxy on 127.0.0.1, until the test ends. It looks names up in /etc/hosts, which cover_file() can fill.
 * Start it in the test's own namespaces.
 */
#pragma once

#include "support/child.h"

struct company_proxy {
	const char *url; /* with the credentials, if there are any */
	uint16_t port;
	const char *log;
};

/* `credentials` are "USER:PASSWORD", of letters, digits and -; or NULL. It calls forget_proxy_variables(). */
struct company_proxy *company_proxy_start(const char *credentials);
/* How many of the requests that it has read have `part` in their first line. */
size_t company_proxy_requests(const struct company_proxy *proxy, const char *part);
/* Keeps this machine's own proxy, mirrors and authorities from the test's commands. */
void forget_proxy_variables(void);
