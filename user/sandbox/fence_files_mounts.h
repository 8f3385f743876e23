/* The mounts for a profile's files, made in the fence's namespace. Results are 0 or a negative errno, logged.
 */
#pragma once

#include "sandbox/fence_files.h"

/* Before the baseline's mounts, since it makes some places writable again. */
int fence_files_restrict(const struct fence_files *files);
/* After all others, since it hides what lies below. */
int fence_files_cover(const struct fence_files *files);
