/* The fence's seccomp filter, for every table of calls that the architecture has. */
#pragma once

#include "sandbox/fence_domain.h"

/* Needs CAP_SYS_ADMIN, since set-user-ID programs keep working. 0 or a negative errno. */
int fence_filter_enter(uint32_t refused, const struct fence_domain *domain);
