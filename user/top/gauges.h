/* The numbers of a sandbox's row: rates from the kernel's totals, and what its cgroup uses. */
#pragma once

#include "base/json.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Adds "rates", with each key of "activity" for a second, and "usage". `before` is the same sandbox's row of
 * so long ago, or NULL. What cannot be known is left out.
 */
void gauges_read(json_t *row, const json_t *before, int64_t elapsed_ms, const char *cgroup_top);
/* A number of one of the row's objects. Negative if there is none. */
double row_gauge(const json_t *row, const char *group, const char *key);
/* With those that audit mode let pass. */
json_int_t row_refusals(const json_t *row);
bool request_is_waiting(const json_t *request);
size_t row_waiting_requests(const json_t *row);
