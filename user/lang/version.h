/* The versions of Falco's parts whose rule files picket loads. */
#pragma once

#include <stdint.h>

struct version {
	uint64_t part[3];
};

extern const struct version engine_version, container_version;
