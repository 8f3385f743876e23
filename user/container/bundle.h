#pragma once

#include "container/finder.h"

/* What the runtimes' files say, or only the id. From the heap, and never NULL. */
struct container *bundle_describe(int host_root, const struct finder_settings *settings, const char *id);
