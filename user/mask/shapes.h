/* Secrets that are known by their own look: issued tokens, private keys, and passwords in URLs. */
#pragma once

#include "mask/scan.h"

/* Once before the others, on any thread. */
void shapes_prepare(void);
/* A quick test, which holds wherever the next does. */
bool shape_may_start(const struct scan *scan);
/* Sets scan->secret if one starts at scan->at. */
bool shape_starts(struct scan *scan);
/* The kind of token whose prefix is at `at`, or NULL. */
const char *shape_kind_at(struct scan *scan, size_t at);
