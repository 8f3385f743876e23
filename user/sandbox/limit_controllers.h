/* The limits that cgroup controllers hold: in the sandbox's own cgroup, or in one on each v1 hierarchy. */
#pragma once

#include "lang/profile_entries.h"
#include "sandbox/cgroup.h"
#include "sandbox/ledger.h"

struct controller {
	const char *path; /* of the cgroup that holds the limit; NULL if none does */
	bool is_v1;
	uint64_t amount;
	uint64_t bytes_seen; /* on the busiest disk, at the last look */
	int64_t seen_at;
	bool has_events;
	int events; /* pids.events, which is read each second */
};

/* What it takes to set one, and why that failed. */
struct controller_setup {
	struct arena *arena;
	const struct cgroup *cgroup;
	const struct ledger *ledger;
	pid_t caller;	 /* below whose v1 cgroups the sandbox's are made */
	int *oom_fd;	 /* becomes an eventfd under v1, where the kernel kills one process and not all */
	bool is_default; /* nobody asked for it, so it may not rearrange what is not picket's */
	const char *failure;
};

bool is_held_by_controller(enum limit_kind kind);
void controller_close(struct controller *controller);
/* 0, or a negative errno with `failure` set. */
int controller_set(struct controller *controller, enum limit_kind kind, uint64_t amount,
		   struct controller_setup *setup);
/* Puts a process under it, unless the sandbox's own cgroup does that. 0 or a negative errno. */
int controller_admit(const struct controller *controller, pid_t pid);
/* For memory under v1, ask only once `oom_fd` has been readable. */
bool controller_was_reached(struct controller *controller, enum limit_kind kind);
