/* What `doctor` says of container runtimes and of other security modules. */
#pragma once

#include "base/buf.h"
#include "container/finder.h"

#include <jansson.h>

/* The members that it adds to the JSON report. `modules` is the kernel's list of LSMs, or NULL. */
json_t *examine_runtimes(const struct finder_settings *settings, const char *modules);
void print_runtimes(const json_t *report, struct buf *out);
