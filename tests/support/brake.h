/* Stops a child of the test's at an exact system call of its main thread. */
#pragma once

#include "support/child.h"

/* Stops it wherever it is. */
void brake_apply(const struct child *child);
/* Lets it go on until it has opened a path with this ending, or failed to. */
void brake_after_open(const struct child *child, const char *ending);
void brake_release(const struct child *child);
