/*
 * A made-up internet in the test's own namespaces: dnsmasq, which /etc/resolv.conf names, and the helper
 * `mirror` on all addresses of the ranges that are set aside for documentation, which picket takes as public.
 */
#pragma once

#include "support/child.h"

#define RESOLVER "192.0.2.253"
#define SECOND_RESOLVER "192.0.2.254"
#define SEARCH_DOMAIN "corp.example"

struct resolver {
	struct child *dnsmasq;
	const char *hosts, *log;
};

/* `hosts` is as in /etc/hosts, and `options` are more of dnsmasq's, or NULL. Other names do not exist. */
struct resolver *internet_start(const char *hosts, const char *const *ports, const char *const *options);
/* Another one, which /etc/resolv.conf does not name. */
struct resolver *resolver_start(const char *address, const char *hosts, const char *const *options);
void resolver_change(const struct resolver *resolver, const char *hosts);
/* How many of the questions that have been answered were for a name that holds `part`. */
size_t resolver_questions(const struct resolver *resolver, const char *part);
