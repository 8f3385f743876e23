/*
 * The daemon's rules for a member's run that has programs of its own. The cgroup is entered in the daemon's
 * table as well, with those rules alone, so nothing that the run chooses has a bearing on them.
 */
#pragma once

#include "alert/reports.h"
#include "policy/rules.h"

/* A zeroed struct is closed. */
struct escort {
	struct guard guard;
	struct rules none;
	struct ward ward;
};

struct join;

/* The join must hold the daemon's lock. `names` are what the daemon knows it by. 0 or a negative errno,
 * logged.
 */
int escort_open(struct escort *escort, struct join *join, const struct cgroup *cgroup,
		const struct identity *names, const char *profile);
/* -1 if it is closed. */
int escort_fd(const struct escort *escort);
/* Adds what the daemon's rules have done to the counters of the run's own programs. */
void escort_add_counts(const struct escort *escort, struct counters *counters);
void escort_close(struct escort *escort);
