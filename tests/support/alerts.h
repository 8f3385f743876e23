/* Reads what `--alerts` wrote. The test keeps no reference to release. */
#pragma once

#include "support/child.h"

#include <jansson.h>

/* An array with an object for each whole line; empty when the file is absent. */
json_t *read_alerts(const char *path);
json_t *alerts_of(const struct child *picket);
/* Waits until a running picket has written at least this many. */
json_t *await_alerts(const struct child *picket, size_t count);
/* Fails the test unless there is exactly one. */
json_t *only_alert(const struct child *picket);
/* An array of those that this rule raised. */
json_t *alerts_by_rule(const json_t *alerts, const char *rule);

/* A string as it is, and any other value as JSON: "42", "true", "null". A missing key fails the test. */
const char *alert_key(const json_t *alert, const char *key);
/* The same, from output_fields. */
const char *alert_field(const json_t *alert, const char *field);
