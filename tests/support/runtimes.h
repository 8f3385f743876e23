/* Made-up bundles, and stand-ins for the sockets of the CRI and of Docker. Names are in the test's folder. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

/* 64 digits, of which the first 12 differ with the number too. */
const char *made_up_id(unsigned int number);
/* JSON that is written with ' for ". It lasts until the test ends. */
json_t *loose_json(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *write_json(const char *name, const json_t *value);

/* A setting for -o that keeps picket away from the machine's own runtimes. */
const char *no_runtimes(void);

/* A container of a pod. Labels and annotations are JSON objects, or NULL. */
struct pod_member {
	const char *id, *name, *image;
	const char *sandbox_id, *pod, *pod_namespace, *pod_uid;
	json_t *labels, *pod_labels, *pod_annotations;
	const char *handler, *image_ref, *asked_image;
};

/* The annotations that containerd writes into its bundle. */
json_t *containerd_annotations(const struct pod_member *member);

enum stand_in_kind {
	STAND_IN_CRI,
	STAND_IN_DOCKER,
};

struct stand_in {
	enum stand_in_kind kind;
	const char *socket;
	pid_t pid; /* SIGSTOP makes it slow */
};

/* It listens when this returns, and is stopped when the test ends. */
struct stand_in *stand_in_start(enum stand_in_kind kind, const char *name);
/* Leaves a socket that refuses connections. One that is started there again knows the same containers. */
void stand_in_stop(struct stand_in *stand_in);
void stand_in_add_member(const struct stand_in *cri, const struct pod_member *member);
/* The body of the reply to each request that names the id, in place of an empty list. */
void stand_in_answer(const struct stand_in *stand_in, const char *id, const void *body, size_t size);
/* Docker's request lines so far. */
const char *stand_in_requests(const struct stand_in *docker);
