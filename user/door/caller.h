/* Who is at the far end of a connection to the door. All of it is the kernel's word, and none the caller's.
 */
#pragma once

#include "event/identity.h"
#include "sandbox/cgroup.h"

/* A sandbox that the caller is in. */
struct enclosure {
	uint64_t id;	  /* of its cgroup */
	const char *path; /* of that cgroup's folder */
	const char *run;  /* the id of the run; NULL if a selector has picked it */
	bool is_daemons;  /* it is in the daemon's table: selected, or a run that has joined */
};

struct caller {
	struct arena arena;
	/* As it connected, and in picket's own namespaces: */
	uid_t uid;
	gid_t gid;
	VEC(gid_t) groups;
	pid_t pid;
	int pidfd; /* whoever reads /proc/PID asks caller_lives() afterwards */

	struct cgroup cgroup;		 /* where its socket was made, and where it is */
	VEC(struct enclosure) sandboxes; /* the outermost first; empty outside */
	/* Whether these are picket's own: */
	bool shares_users, shares_pids, shares_mounts, shares_root;
};

#define CALLER_NONE ((struct caller){ .pidfd = -1, .cgroup = CGROUP_NONE })

/* Only the ids, the groups and the pid. It reads nothing that a caller could hold up. 0 or a negative errno.
 */
int caller_read_ids(struct caller *caller, int socket);
bool caller_is_in_group(const struct caller *caller, gid_t group);
/*
 * Fills in all of it, and gives NULL; or else why this caller cannot be served: it has gone, changed its
 * user, been handed the socket, or left a sandbox. `cgroup` is the one in which the kernel saw the socket
 * made. It takes the `pidfd`, whose process must have been proved to hold the socket; see door/usher.c.
 */
const char *caller_identify(struct caller *caller, int socket, uint64_t cgroup, int pidfd);
bool caller_lives(const struct caller *caller);
/* Why nothing new may start in its sandboxes, or NULL. It asks each run, and takes silence for a no. */
const char *caller_level_objection(struct caller *caller);
void caller_free(struct caller *caller);
