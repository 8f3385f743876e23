#include "support/report_json.h"

#include "support/scratch.h"

#include <criterion/criterion.h>

static void release(void *value)
{
	json_decref(value);
}

json_t *report_parse(const char *text)
{
	json_error_t error;
	json_t *report = json_loads(text, JSON_ALLOW_NUL, &error);

	cr_assert_not_null(report, "%s, at %d of %.2000s", error.text, error.position, text);
	at_test_end(release, report);
	return report;
}

json_t *report_row(const json_t *report, const char *list, const char *key, const char *text)
{
	const json_t *rows = json_object_get(report, list);

	cr_assert(json_is_array(rows), "there is no list %s", list);
	for (size_t i = 0; i < json_array_size(rows); i++)
		if (strcmp(json_string_value(json_object_get(json_array_get(rows, i), key)) ?: "", text) == 0)
			return json_array_get(rows, i);
	return NULL;
}

const char *report_part(const json_t *object, const char *key)
{
	const json_t *member = json_object_get(object, key);

	if (!member || json_is_string(member))
		return member ? json_string_value(member) : "absent";

	AUTO(free_text) char *text = json_dumps(member, JSON_COMPACT | JSON_ENCODE_ANY);

	for (char *quote = text; (quote = strchr(quote, '"'));)
		*quote = '\'';
	return textf("%s", text);
}

json_int_t report_count(const json_t *object, const char *group, const char *key)
{
	return json_integer_value(json_object_get(json_object_get(object, group), key));
}
