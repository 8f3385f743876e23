/* The kernel's part in containers: the terms of new ones, the starts that it holds, and who shares a pod. */
#pragma once

#include "bpf/container_abi.h"
#include "kernel/guard.h"

/* In the state folder: what the daemon remembers of containers. */
#define CONTAINER_MEMORY "daemon/containers"

/* Zeroed terms switch the recognition of containers off. */
void containers_set_pending(const struct guard *guard, uint32_t slot, const struct terms *terms);
struct terms containers_pending(const struct guard *guard, uint32_t slot);
/* Continues each runtime whose sandbox is pending no more. Tells whether one has yet to stop. */
bool containers_release(const struct guard *guard);
/* For a daemon that stops: each held runtime tries again, so that one which starts its successor gets
 * through. */
void containers_abandon(const struct guard *guard);
/* For disarm, once the sandboxes are gone: continues all of them. Tells how many. */
size_t containers_release_all(int held_starts);

/* Returns -ENOSPC for a pod that has POD_CONTAINERS. */
int pods_join(const struct guard *guard, uint64_t pod, uint64_t sandbox);
void pods_leave(const struct guard *guard, uint64_t sandbox);
/* 0 if it is in none. */
uint64_t pods_of(const struct guard *guard, uint64_t sandbox);
struct pod_members pods_members(const struct guard *guard, uint64_t pod);
/* A level of 0 removes it. */
void pods_set_legacy(const struct guard *guard, uint64_t pod, enum level level);
enum level pods_legacy(const struct guard *guard, uint64_t pod);
/* Drops the members that are no sandboxes any more, and the legacies that have not been set for that long. */
void pods_sweep(const struct guard *guard, uint64_t nanoseconds);
