/* Real containers, which runc or crun starts below a test daemon's scope, and a stand-in for their CRI. */
#pragma once

#include "kernel/daemon_stage.h"
#include "support/runtimes.h"

#define DECOY_IMAGE "example.org/bot:1"

struct container_stage {
	struct test_daemon *daemon;
	struct stand_in *cri;
	const char *keys; /* of `containers`, without braces: where the stage's bundles and sockets are */
	size_t count;
};

/* In the image are busybox, /act, the user "worker" (1000), and /decoy and /twin, which both hold SECRET. */
struct container_plan {
	const char *const *argv;
	const char *runtime;	   /* runc */
	const char *name, *image;  /* "main", DECOY_IMAGE */
	const char *pod, *space;   /* a pod of its own, "agents" */
	const char *label;	   /* the pod's value for "app" */
	const char *asked_profile; /* by annotation */
	const char *cgroup;	   /* a format for its id; by default "cri-containerd-%s.scope" */
	const char *shim;	   /* what the bundle names as its runtime */
	const char *folder;	   /* "/" */
	json_t *mounts;		   /* more of the bundle's */
	pid_t network_of, pids_of; /* a process whose namespace it joins */
	uint32_t uid;
	bool is_run_outside;   /* its runtime is not in the scope */
	bool is_untold;	       /* the CRI does not know it until container_tell() */
	bool has_hosts_powers; /* its pids, and CAP_SYS_ADMIN */
};

struct test_container {
	struct container_plan plan;
	const char *id, *cgroup;
	struct child *child;
};

/* Makes the image, the CRI and the daemon's files, and starts no daemon. */
struct container_stage *container_stage_new(void);
/* A whole configuration: `keys` are more keys of `containers`, and may be "". */
const char *container_config(const struct container_stage *stage, const char *keys, const char *rest);

#define CONTAINER_START(stage, ...) container_start(stage, (struct container_plan){ __VA_ARGS__ })
#define CONTAINER_RUN(stage, ...) child_finish(CONTAINER_START(stage, __VA_ARGS__)->child)

struct test_container *container_start(struct container_stage *stage, struct container_plan plan);
void container_tell(const struct container_stage *stage, const struct test_container *container);
/* `runc WORDS`, with "ID" standing for the container's, to its end. */
struct child *container_command(const struct container_stage *stage, const struct test_container *container,
				const char *const *words);
/* Waits until the kernel has stopped its runtime. */
void await_held(const struct test_container *container);
/* Its row of `picket ps --json`. */
json_t *container_row(const struct container_stage *stage, const struct test_container *container);
