/* A run's side of network.proxy: it starts the relay, judges what that asks, and counts the hosts. */
#pragma once

#include "alert/reports.h"
#include "proxy/link.h"

struct proxied_host {
	const char *text;
	uint64_t count;
};

/* A zeroed struct is that of a run without a proxy, for which every call does nothing. */
struct proxy {
	const struct network_policy *policy;
	const struct cgroup *cgroup;
	const struct run_user *user;
	const struct guard *guard;
	const struct ward *ward;
	const char *hostname;
	const struct guard *daemons;  /* the guard that shares the daemon's state, or NULL */
	const struct cgroup *members; /* where the member is whose run this is; NULL for root's */
	/* Gets a record like the kernel's for each request, which the kernel has not counted. */
	void (*on_report)(struct str record, enum outcome outcome, void *context);
	void *context;

	int listener, link, relay; /* the last is a pidfd */
	uint16_t port;
	bool is_local[RELAY_ROUTES];  /* that proxy is on loopback */
	VEC(struct net_goal) servers; /* each address of the proxies */
	bool has_told_of_bypass;
	pid_t last_sender;

	struct arena arena;
	struct table by_text;
	VEC(struct proxied_host *) hosts;
	uint64_t unlisted; /* requests to further hosts, once that list is full */
};

/*
 * Before the kernel knows the sandbox. Makes the relay's socket, and points the profile's variables at it.
 * These two give 0 or a negative errno, logged.
 */
int proxy_open(struct proxy *proxy, struct profile *profile, const struct cgroup *cgroup);
/* Once it does, and the members from `guard` to `context` are set. `link` is then readable when the relay
 * asks. */
int proxy_start(struct proxy *proxy);
/* Borrows the policy, which judges from the next request on. */
void proxy_set_policy(struct proxy *proxy, const struct network_policy *policy);
void proxy_poll(struct proxy *proxy);
void proxy_give_receipt(struct proxy *proxy);
void proxy_close(struct proxy *proxy);

static inline bool proxy_has_escort(const struct proxy *proxy)
{
	return proxy->daemons && proxy->daemons != proxy->guard;
}

/* verdict.c */
struct relay_answer proxy_judge(struct proxy *proxy, const struct relay_question *question);
/* Says what the rules on connections cannot see behind the proxy. -EPERM if the run may not go on so. */
int proxy_check_rules(const struct proxy *proxy);

/* hosts.c */
void proxy_count_host(struct proxy *proxy, const char *text);
