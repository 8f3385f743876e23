#include "support/alerts.h"

#include "support/lane.h"
#include "support/scratch.h"

#include <criterion/criterion.h>

static void release(void *json)
{
	json_decref(json);
}

static json_t *new_array(void)
{
	json_t *array = json_array();

	at_test_end(release, array);
	return array;
}

static const char *as_json(const json_t *value)
{
	AUTO(free_text) char *text = json_dumps(value, JSON_ENCODE_ANY);

	return textf("%s", text ? text : "(nothing)");
}

json_t *read_alerts(const char *path)
{
	json_t *alerts = new_array();
	const char *line = try_read_file(path);

	for (const char *end; line && (end = strchr(line, '\n')); line = end + 1) {
		json_error_t error;
		json_t *alert = json_loadb(line, (size_t)(end - line),
					   JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);

		if (!json_is_object(alert))
			cr_assert_fail("not a JSON object (%s): %.*s", error.text, (int)(end - line), line);
		json_array_append_new(alerts, alert);
	}
	return alerts;
}

json_t *alerts_of(const struct child *picket)
{
	cr_assert(picket->alerts, "%s was not started by picket_start()", picket->name);
	return read_alerts(picket->alerts);
}

json_t *await_alerts(const struct child *picket, size_t count)
{
	EVENTUALLY(json_array_size(alerts_of(picket)) >= count, "%zu alerts in %s", count, picket->alerts);
	return alerts_of(picket);
}

json_t *only_alert(const struct child *picket)
{
	const json_t *alerts = alerts_of(picket);

	cr_assert_eq(json_array_size(alerts), 1, "expected one alert, not %s\nfrom %s", as_json(alerts),
		     child_report(picket));
	return json_array_get(alerts, 0);
}

json_t *alerts_by_rule(const json_t *alerts, const char *rule)
{
	json_t *chosen = new_array();

	for (size_t i = 0; i < json_array_size(alerts); i++) {
		if (strcmp(alert_key(json_array_get(alerts, i), "rule"), rule) == 0)
			json_array_append(chosen, json_array_get(alerts, i));
	}
	return chosen;
}

const char *alert_key(const json_t *alert, const char *key)
{
	const json_t *value = json_object_get(alert, key);

	if (!value)
		cr_assert_fail("no \"%s\" in %s", key, as_json(alert));
	return json_is_string(value) ? json_string_value(value) : as_json(value);
}

const char *alert_field(const json_t *alert, const char *field)
{
	return alert_key(json_object_get(alert, "output_fields"), field);
}
