/* The ways in which picket's programs can be attached, from the strongest. */
#pragma once

#include <stdbool.h>

enum backend {
	BACKEND_LSM,
	BACKEND_FMOD_RET,
	BACKEND_TRACEPOINT,
	BACKEND_COUNT,
};

static inline bool backend_uses_hooks(enum backend backend)
{
	return backend != BACKEND_TRACEPOINT;
}

const char *backend_name(enum backend backend);
