/* Reads what `picket report --json` prints. All results last until the test ends. */
#pragma once

#include <jansson.h>

/* Fails the test unless the text is one JSON value. */
json_t *report_parse(const char *text);
/* In the list of this name, the first row whose `key` is `text`; or NULL. */
json_t *report_row(const json_t *report, const char *list, const char *key, const char *text);
/* The member as compact JSON with ' for ", or a string as it is; "absent" if it or `object` is. */
const char *report_part(const json_t *object, const char *key);
/* 0 if it is absent. */
json_int_t report_count(const json_t *object, const char *group, const char *key);
