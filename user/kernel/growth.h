/*
 * A daemon's store starts small, and moves at most once, to a map of its whole size. A program holds its maps
 * for good, so a new set of programs takes over, as at an upgrade. Every block keeps its offset, and nothing
 * is stored until the old set has gone. All of this needs the lock of the pins.
 */
#pragma once

#include "kernel/guard.h"

#define STORE_PIN "arena"
#define LARGER_STORE_PIN "larger_arena"

/* These return a negative errno, and set `failure`. The store is then as it was. */
/* For a slim guard, which goes on with the new programs. */
int growth_in_place(struct guard *guard);
/* For one that is about to replace another backend or scope, which still holds. It may then only be closed.
 */
int growth_beneath(struct guard *guard, enum backend backend, const struct cgroup *scope);

/* Finishes or undoes a move that was cut short. */
void growth_recover(const struct pinned *pinned);
