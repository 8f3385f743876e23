/* The names of a sandbox's levels. */
#pragma once

#include "base/str.h"
#include "bpf/abi.h"

const char *level_name(enum level level); /* "restricted" */
bool level_find(struct str name, enum level *level);
