/*
 * Sees to the levels of some sandboxes, and takes the operator's requests about them. The daemon has one, and
 * so has each run. The kernel's table is the truth: a report only says when to look.
 */
#pragma once

#include "alert/reports.h"
#include "control/server.h"
#include "why/desk.h"
#include "why/dossier.h"

enum {
	/* Those of a run with an escort start here, so that an id says which of the two tables has it. */
	FIRST_ESCORTED_REQUEST = 1000000000,
};

enum level_order {
	ORDER_RAISE,
	ORDER_RELEASE,
	ORDER_RELEASE_RULE,
};

/* What the daemon or the run does for its warden. Any may be NULL. */
struct warden_host {
	void *context;
	/* Before a request is answered: brings the wards up to date. */
	void (*refresh)(void *context);
	/* Before refusals are told: handles the reports that are in the ring now. */
	void (*catch_up)(void *context);
	/* Before a level is raised by hand. A negative errno sets the guard's `failure`. */
	int (*prepare_raise)(void *context);
	/* After a level was changed by hand. */
	void (*after_order)(void *context, const struct ward *ward, enum level_order order);
	/* As a level rises. Gives the path at which the sandbox's history will be saved, or NULL. */
	const char *(*save_on_rise)(void *context, const struct ward *ward);
	Control__Status (*save)(void *context, const struct ward *ward, struct client *client,
				const char *who);
	bool (*reload)(void *context, const char *who, struct buf *messages);
	void (*make_room)(void *context);
	/* Whether the path is one of picket's own files. */
	bool (*is_own_file)(void *context, const char *path);
};

/* A zeroed struct is closed. */
struct warden {
	struct guard *guard;
	/* The daemon's, if it holds a run that has programs of its own too. The higher level counts. Or NULL.
	 */
	struct guard *escort;
	struct alerter *alerter;
	const char *hostname;
	struct warden_host host;
	void (*on_news)(const struct event *event, const struct news *news, void *context); /* or NULL */
	void *news_context;
	struct widener *widener;   /* of a run; or NULL */
	const uint64_t *uncounted; /* a run's acts by outcome that only an alert tells of; or NULL */

	struct cgroup top;
	struct server server;
	struct desk desk;
	struct dossiers dossiers;
	struct ward **wards; /* borrowed, and sorted by id */
	size_t count;
};

/* The members above `top` must be set. 0 or a negative errno; levels are seen to even if there is no socket.
 */
int warden_open(struct warden *warden, const char *socket_name);
void warden_close(struct warden *warden);

void warden_add(struct warden *warden, struct ward *ward);
void warden_remove(struct warden *warden, uint64_t id);
struct ward *warden_find(const struct warden *warden, uint64_t id);

/* The level of the ward's entry with the escort, or LEVEL_NORMAL if it has none. */
enum level warden_escort_level(const struct warden *warden, const struct ward *ward);

/* Freezes, kills or thaws the cgroup as its level says, and announces a change. `who` is NULL unless it was
 * by hand. */
void warden_reconcile(struct warden *warden, struct ward *ward, const struct sandbox *box, const char *who);
void warden_announce(struct warden *warden, const struct ward *ward, const struct news *news);

/* listing.c */
/* The ward's cgroup as /proc/PID/cgroup has it, or NULL if it has gone. */
const char *ward_cgroup(const struct warden *warden, const struct ward *ward, struct arena *arena);
/* The name of the rule with this key among those that hold in the sandbox. */
const char *rule_name_in(const struct guard *guard, const struct sandbox *box, uint64_t key,
			 const struct rule_terms **terms);
void warden_list(struct warden *warden, struct client *client, struct ward *const *wards, size_t count);

/* orders.c */
Control__Status warden_answer(struct client *client, const Control__Request *request, void *warden);
