#pragma once

#include "base/arena.h"

/*
 * A runtime that uses only cgroup v1 leaves its containers in some other v2 cgroup, where they pass for the
 * host. Names one such container, or gives NULL. `scope` is the folder of a v2 cgroup; the same path is
 * searched in v1.
 */
const char *container_blind_spot(const char *scope, struct arena *arena);
