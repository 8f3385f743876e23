/*
 * The baseline on a backend without hooks. Before its exec the command is put behind a seccomp filter, into a
 * Landlock domain, and into a mount namespace in which what it may not change is read-only. bpf/fence.h
 * refuses devices, reports what the fence refuses, and kills for what it cannot.
 */
#pragma once

#include "sandbox/fence_files.h"
#include "sandbox/fence_places.h"
#include "sandbox/inherit.h"

/* A zeroed struct refuses nothing. */
struct fence {
	struct arena arena;
	uint32_t refused;	    /* BASELINE_BIT of each item */
	bool in_user_namespace;	    /* of its own, for the mounts */
	const char *without_mounts; /* why it can have none, or NULL */
	struct fence_domain domain;
	struct fence_places places;
	struct fence_files files;
};

/* `own` are picket's files and folders, by the paths that it was given. 0 or a negative errno, logged. */
int fence_prepare(struct fence *fence, uint32_t refused, const char *const *own, size_t own_count);
/* After fence_prepare(), if there is a baseline. 0 or a negative errno, logged. */
int fence_add_files(struct fence *fence, const struct profile *profile);
void fence_free(struct fence *fence);
/* Around the calling process, for good. It must have one thread. 0 or a negative errno, logged. */
int fence_raise(const struct fence *fence, const struct inheritance *inheritance);

/* How well this kernel holds one of the `refused` items. To permit one item can weaken another. */
struct fence_hold fence_hold_of(uint32_t refused, enum baseline_item item);
/* In place of fence_tell() and fence_files_tell(), for a fence without mounts. */
void fence_tell_without_mounts(const struct fence *fence, const struct profile *profile);
/* A line for each item that holds less than in full. */
void fence_tell(const struct fence *fence);
