/* What a runtime says of one container. All of it is a workload's text. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

enum {
	CONTAINER_ID_DIGITS = 64,
};

enum container_engine {
	ENGINE_UNKNOWN,
	ENGINE_CONTAINERD,
	ENGINE_CRIO,
	ENGINE_DOCKER,
	ENGINE_PODMAN,
	ENGINE_COUNT,
};

enum container_knowledge {
	KNOWS_ID,     /* no runtime has owned to it yet */
	KNOWS_BUNDLE, /* a text that is NULL, and all labels and annotations, may yet come */
	KNOWS_ALL,
};

struct label {
	const char *key, *value;
};

typedef VEC(struct label) label_list;

struct container_mount {
	const char *source; /* on the host; NULL unless it is a bind mount */
	const char *destination, *mode, *propagation;
	bool is_writable;
};

/* Texts that it does not have are NULL. */
struct container {
	struct arena arena;
	char id[CONTAINER_ID_DIGITS + 1];
	enum container_knowledge knowledge;
	enum container_engine engine;
	const char *opaque_runtime; /* "gVisor", "Kata" or "Firecracker", whose workloads the kernel does not
				       see */

	const char *name;
	const char *image; /* as it was asked for: REPOSITORY[:TAG][@DIGEST] */
	const char *image_id, *image_digest;
	label_list labels;
	bool lacks_labels; /* they cannot be read, and will not come */
	bool is_privileged;
	const char *root;	 /* on the host; NULL if no bundle was found */
	const char *folder;	 /* in which its command starts */
	const char *search_path; /* its PATH */
	uint32_t uid;		 /* as whom, in its own terms */
	VEC(struct container_mount) mounts;

	/* Of its pod. */
	const char *pod, *pod_namespace, *pod_uid, *pod_sandbox_id;
	label_list pod_labels;
	label_list pod_annotations; /* only picket.dev's: others can hold the pod's environment */
	bool is_pause;		    /* it only holds the pod's namespaces */

	/* Its own files, or empty. */
	struct str passwd, group, resolv_conf, hosts;
};

/* As container.type spells it; NULL for ENGINE_UNKNOWN. */
const char *engine_name(enum container_engine engine);
/* From the heap, with KNOWS_ID. */
struct container *container_new(const char *id);
/* NULL if there is none. */
const char *label_of_key(const label_list *labels, const char *key);
/* For one from the heap. Accepts a pointer to NULL. */
void container_free(struct container **container);
