/* Lets a run use the daemon's programs instead of loading its own. */
#pragma once

#include "cli/run_options.h"
#include "kernel/guard.h"

struct join {
	struct pinned pinned;
	struct cgroup scope;
	enum backend backend;
};

#define JOIN_NONE ((struct join){ .pinned = PINNED_NONE, .scope = CGROUP_NONE })

/*
 * Whether a daemon is there that can take this run. If so, its lock is held until join_finish(). If one is
 * there and cannot, the reason is logged.
 */
bool join_begin(struct join *join, const struct run_options *options, const struct profile *profile);
/* For a supervisor, which cannot go on alone: finds the daemon's state. 0 or a negative errno, logged. */
int join_find(struct join *join);
/* After that: takes the daemon's lock, until join_finish(). Likewise. */
int join_insist(struct join *join);
/* Why the daemon's programs would not do for this run, or NULL. */
const char *join_misfit(const struct join *join, const struct run_options *options,
			const struct profile *profile);
/* Whether one of the daemon's selectors has made a sandbox of the cgroup. */
bool join_is_selected(const struct join *join, const struct cgroup *cgroup);
/* With the lock held: opens the guard on the daemon's programs. A negative errno sets its `failure`. */
int join_open_guard(struct join *join, struct guard *guard, struct guard_needs needs);
/* Says why the run goes on alone. */
void join_abandon(struct join *join, const char *why);
/* Adds the daemon's rules to the sandbox, and tells the daemon its names. A negative errno sets `failure`. */
int join_add(struct guard *guard, const struct cgroup *cgroup, const struct identity *identity,
	     const char *profile, struct sandbox *model);
void join_finish(struct join *join);
void join_close(struct join *join);
/* Whether the daemon, running or dead, watches this cgroup and nothing beside it. */
bool join_is_daemons_scope(const struct cgroup *cgroup);
