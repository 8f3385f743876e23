/* Reads YAML into nodes. */
#pragma once

#include "lang/report.h"

/*
 * A sequence with the root of each document, or NULL after an error. `weight` is the running total against
 * LIMIT_YAML_BYTES.
 */
const struct node *documents_read(struct arena *arena, const struct source *source, size_t *weight,
				  struct reporter *reporter);

/* tabs.c: a copy that is indented with spaces, and a warning, if that plainly mends it; or else `source`. */
const struct source *without_tabs(struct arena *arena, const struct source *source, size_t weight,
				  struct reporter *reporter);
