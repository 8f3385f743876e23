/* The cgroup v2 folder of one sandbox. Functions return 0 or a negative errno, and stay quiet. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct cgroup {
	char *path;
	int fd;
	uint64_t id; /* as BPF programs see it */
};

#define CGROUP_NONE ((struct cgroup){ .fd = -1 })

/* The folder of the caller's own v2 cgroup, on unified and hybrid hosts. -ENOENT without cgroup v2. */
int cgroup_own_path(char **path);
/* Makes a child of the caller's own cgroup, so that the caller's limits and enclosing sandboxes still apply.
 */
int cgroup_create(const char *name, struct cgroup *cgroup);
/* As fork(), with the child inside the cgroup before this returns in it. A negative errno on failure. */
pid_t cgroup_fork(const struct cgroup *cgroup);
/* Kills all that is in it, waits for that, and removes it with any cgroups below. Accepts CGROUP_NONE. */
int cgroup_destroy(struct cgroup *cgroup);
