/* What picket needs from a machine before any backend can work. */
#pragma once

#include <stdbool.h>

enum requirement {
	REQUIREMENT_ROOT,
	REQUIREMENT_BTF,
	REQUIREMENT_CGROUP2,
	REQUIREMENT_COUNT,
};

const char *requirement_name(enum requirement requirement);
bool requirement_met(enum requirement requirement);
/* What is missing, and how to get it. */
const char *requirement_advice(enum requirement requirement);
/* Logs the advice for each that is not met, and then returns -ENOTSUP. */
int requirements_check(void);
