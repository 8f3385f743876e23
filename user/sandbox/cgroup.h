/* The cgroup v2 folder of one sandbox. Functions return 0 or a negative errno, and stay quiet. */
#pragma once

#include "base/arena.h"

#include <stdint.h>
#include <sys/types.h>

struct cgroup {
	char *path;
	int fd;
	uint64_t id; /* as BPF programs see it */
};

/* A process that outlasts SIGKILL for this long is stuck in the kernel. */
enum {
	CGROUP_KILL_TIMEOUT_MS = 20000,
};

#define CGROUP_NONE ((struct cgroup){ .fd = -1 })

/* Where the processes of a cgroup wait while it lends controllers; see cgroup_loan.h. */
#define CGROUP_ANNEX "picket-callers"

/* The folder of the caller's own v2 cgroup, on unified and hybrid hosts. -ENOENT without cgroup v2. */
int cgroup_own_path(char **path);
/* The same on the v1 hierarchy that has this controller. -ENOENT if none has. */
int cgroup_own_v1_path(const char *controller, char **path);
int cgroup_v1_path_of(pid_t pid, const char *controller, char **path);
/*
 * For a container that has the host's processes and the host's tree, but a cgroup namespace of its own, out
 * of which no process could be started: enters that of process 1. Anywhere else it does nothing.
 */
int cgroup_join_host_namespace(void);
/*
 * Makes a child of the caller's own cgroup, so that the caller's limits and enclosing sandboxes still apply.
 * From CGROUP_ANNEX it makes a sibling. -EOPNOTSUPP when the kernel lacks cgroup.kill.
 */
int cgroup_create(const char *name, struct cgroup *cgroup);
int cgroup_create_in(const char *parent, const char *name, struct cgroup *cgroup);
/* Opens a cgroup that exists. */
int cgroup_open(const char *path, struct cgroup *cgroup);
/*
 * As fork(), with the child inside the cgroup before this returns in it. A negative errno on failure.
 * The C library may not know of the child: the caller must have one thread, and the child must keep away from
 * pthread functions and end with exec or _exit().
 */
pid_t cgroup_fork(const struct cgroup *cgroup);
/* Kills all that is in it or below it, and waits for that. -ETIMEDOUT when something is still there. */
int cgroup_kill(const struct cgroup *cgroup, int timeout_ms);
/* Removes an empty cgroup with any cgroups below. One that is already gone counts as removed. */
int cgroup_remove(const struct cgroup *cgroup);
/* Lets go of it and leaves it as it is. Accepts CGROUP_NONE. */
void cgroup_close(struct cgroup *cgroup);
/* Kills all that is in it, waits for that, and removes it with any cgroups below. Accepts CGROUP_NONE. */
int cgroup_destroy(struct cgroup *cgroup);

/* These take the path of a cgroup of either version, or of any such folder of the kernel's. */
int cgroup_write(const char *path, const char *file, const char *text);
/* NULL when it cannot be read. */
char *cgroup_read(struct arena *arena, const char *path, const char *file);
/* The number after `key` at the start of a line, or the file's first if `key` is NULL. 0 if there is none. */
uint64_t cgroup_count(const char *path, const char *file, const char *key);

/* Removes the empty cgroups beside this one that are named picket-<12 hex digits> and whose maker is dead. */
void cgroup_sweep_beside(const struct cgroup *cgroup);

/* cgroup_tree.c */
/* The folder at which the caller's v2 tree is mounted. */
int cgroup_top_path(char **path);
/* Opens a cgroup by its id. `top` is the top of the tree. -ENOENT if it has gone. */
int cgroup_open_id(const struct cgroup *top, uint64_t id, struct cgroup *cgroup);
/* Visits a cgroup, and then those below it. */
void cgroup_each(const char *path, void (*visit)(const char *path, void *context), void *context);
/* Of the processes in it and below it. */
size_t cgroup_population(const char *path);
/* Whether this is the name that picket gives to a run's cgroup. */
bool cgroup_is_of_run(const char *name);
