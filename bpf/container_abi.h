/* What the kernel keeps about containers and pods. A daemon pins it: see PINS_VERSION. */
#pragma once

#include "bpf/sandbox_abi.h"

/* As terms.selector, for a container that no selector has picked. */
#define SELECTOR_PENDING                                                                                     \
	0xfffffffeU		       /* the kernel has found it. If these terms enforce, its start is held \
					*/
#define SELECTOR_UNSETTLED 0xfffffffdU /* it runs, and its runtime has yet to say enough */
#define SELECTOR_WATCHED 0xfffffffcU

enum {
	POD_CONTAINERS = 64,
};

/* A process of a runtime, which is in no sandbox until it starts the workload. Keyed by pid. */
struct runtime_task {
	__u64 root, mounts; /* the dentry of its root and its mount namespace, when the runtime started */
	__u32 owes_exec;    /* it has begun an exec that was not judged */
	__u32 is_opaque;    /* it stays for good, so it is only let off while its sandbox is pending */
};

/* Keyed as in pod_of. Only user space writes these two. */
struct pod_members {
	__u64 ids[POD_CONTAINERS]; /* 0 for none */
};

/* What a pod's containers that have ended leave to those that follow. */
struct pod_legacy {
	__u64 level;
	__u64 seen; /* when it last had a container, in nanoseconds since boot */
};

_Static_assert(sizeof(struct runtime_task) == 24 && sizeof(struct pod_members) == 512 &&
		       sizeof(struct pod_legacy) == 16,
	       "see PINS_VERSION");
