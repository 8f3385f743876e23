#include "feed/collectors.h"

void assert_settled(const struct delivery *delivery, const char *fates, const char *cause)
{
	static const char letters[] = {
		[PARCEL_WAITING] = 'W', [PARCEL_DELIVERED] = 'D', [PARCEL_REJECTED] = 'R'
	};
	char *got = NEW_ARRAY(test_arena(), char, delivery->count + 1);
	const char *why = buf_str(&delivery->why).data;

	for (size_t i = 0; i < delivery->count; i++)
		got[i] = letters[delivery->parcels[i].fate];
	cr_assert_str_eq(got, fates, "the fates are %s, not %s: %s", got, fates, why);
	if (cause)
		assert_has(why, cause);
	else
		cr_assert_str_empty(why, "%s", why);
	assert_lacks(why, TOKEN);
}

void assert_unusable(const char *entry, const char *cause)
{
	const struct test_sink *sink = test_sink_open(entry);

	cr_assert_null(sink->sink, "%s opened", entry);
	assert_has(sink->why, cause);
	assert_lacks(sink->why, TOKEN);
}

Feed__Record **records_like(const char *marks)
{
	Feed__Record **records = sample_records(strlen(marks));

	for (size_t i = 0; marks[i]; i++) {
		if (marks[i] == 'x')
			records[i] = sample_record(records[i]->id, "/poison");
	}
	return records;
}

static void release_json(void *value)
{
	json_decref(value);
}

json_t *parsed(const char *text)
{
	json_t *value = json_loads(text, JSON_REJECT_DUPLICATES, NULL);

	cr_assert(value, "no JSON: %s", text);
	at_test_end(release_json, value);
	return value;
}

const char *line_at(const char *text, size_t number)
{
	cr_assert_gt(count_in(text, "\n"), number, "too few lines in:\n%s", text);
	for (; number; number--)
		text += strcspn(text, "\n") + 1;
	return textf("%.*s", (int)strcspn(text, "\n"), text);
}

const char *member_text(const json_t *object, const char *const *keys)
{
	for (; *keys; keys++)
		object = json_object_get(object, *keys);
	return json_string_value(object) ?: "(none)";
}

static void answer_fixed(const struct web_request *request, struct web_answer *answer, void *context)
{
	const struct fixed_answer *fixed = context;

	(void)request;
	*answer = (struct web_answer){ .status = fixed->status,
				       .header = fixed->header,
				       .value = fixed->value };
	buf_add_text(&answer->body, fixed->body ?: "");
}

struct web *fixed_server(struct fixed_answer *fixed)
{
	return WEB_START(.script = answer_fixed, .context = fixed);
}

const char *receiver_folder(const char *name)
{
	const char *folder = textf("%s/receivers/%s", getenv("PICKET_BUILD") ?: "build", name);

	if (!real_path(textf("%s/bin/%s", folder, name))) {
		cr_assert_null(getenv("PICKET_TEST_CI"), "%s is not installed in %s", name, folder);
		cr_skip_test("needs %s, which `make test-feed` installs if it finds micromamba", name);
	}
	return real_path(folder);
}
