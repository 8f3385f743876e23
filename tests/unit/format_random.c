/*
 * Each format is read back to the values of a random record. Each value of the record needs a row in each
 * format's table, so a new field of feed.proto fails here until every format carries it or is said not to.
 */
#include "unit/format_rows.h"
#include "unit/format_support.h"

#include <time.h>

enum {
	RECORDS = 300,
};

static json_t *tree_of(const ProtobufCMessage *message);

static json_t *leaf_of(const ProtobufCFieldDescriptor *field, const void *value)
{
	switch (field->type) {
	case PROTOBUF_C_TYPE_STRING:
		return *(char *const *)value ? json_string(*(char *const *)value) : NULL;
	case PROTOBUF_C_TYPE_MESSAGE:
		return *(void *const *)value ? tree_of(*(void *const *)value) : NULL;
	case PROTOBUF_C_TYPE_BOOL:
		return json_boolean(*(const protobuf_c_boolean *)value);
	case PROTOBUF_C_TYPE_UINT32:
		return json_integer(*(const uint32_t *)value);
	case PROTOBUF_C_TYPE_SINT32:
	case PROTOBUF_C_TYPE_ENUM:
		return json_integer(*(const int32_t *)value);
	default:
		return json_integer(*(const int64_t *)value);
	}
}

/* NULL if it is absent or empty. */
static json_t *member_of(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
	const void *quantifier = quantifier_at(message, field), *member = member_at(message, field);

	if (field->label == PROTOBUF_C_LABEL_REPEATED) {
		json_t *array = *(const size_t *)quantifier ? json_array() : NULL;

		for (size_t i = 0; i < *(const size_t *)quantifier; i++)
			json_array_append_new(array,
					      leaf_of(field, (const void *)&(*(void **const *)member)[i]));
		return array;
	}
	if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
		return *(const uint32_t *)quantifier == field->id ? leaf_of(field, member) : NULL;
	if (field->quantifier_offset && !field->default_value && !*(const protobuf_c_boolean *)quantifier)
		return NULL;
	return leaf_of(field, member);
}

static json_t *tree_of(const ProtobufCMessage *message)
{
	json_t *object = json_object();

	for (size_t i = 0; i < message->descriptor->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
		json_t *member = member_of(message, field);

		if (member)
			json_object_set_new(object, field->name, member);
	}
	return object;
}

/* Turns the array of keys and values under `name` into an object. */
static void key_by_name(json_t *parent, const char *name)
{
	const json_t *pairs = json_object_get(parent, name);
	json_t *object = kept(json_object());

	for (size_t i = 0; i < json_array_size(pairs); i++) {
		json_t *pair = json_array_get(pairs, i);
		const char *key = textf("%s", shown(json_object_get(pair, "key")));

		json_object_del(pair, "key");
		cr_assert_leq(json_object_size(pair), 1, "%s has a new member", name);
		json_object_set(object, key, json_object_iter_value(json_object_iter(pair)) ?: json_null());
	}
	if (pairs)
		json_object_set(parent, name, object);
}

/* As in feed.proto, but with "process" and "ancestors" for the lineage, and with the framing. */
static json_t *values_of(const Feed__Record *record, const struct framing *framing)
{
	static const char *const kinds[] = { "alert", "notice", "loss", "heartbeat", "trail", "test" };
	static const char *const priorities[] = { "Emergency", "Alert",	 "Critical",	  "Error",
						  "Warning",   "Notice", "Informational", "Debug" };
	json_t *values = kept(tree_of(&record->base));
	json_t *lineage = json_object_get(values, "lineage");

	key_by_name(values, "fields");
	key_by_name(json_object_get(values, "sandbox"), "labels");
	json_object_set_new(values, "kind", json_string(kinds[record->kind]));
	json_object_set_new(values, "priority", json_string(priorities[record->priority]));
	if (lineage) {
		json_object_set(values, "process", json_array_get(lineage, 0));
		json_array_remove(lineage, 0);
		if (json_array_size(lineage))
			json_object_set(values, "ancestors", lineage);
		json_object_del(values, "lineage");
	}
	if (framing->chain) {
		json_object_set_new(values, "sequence", json_integer((json_int_t)framing->sequence));
		json_object_set_new(values, "chain", json_string(framing->chain));
	}
	return values;
}

static const char *time_as(enum form form, int64_t nanoseconds, int32_t offset)
{
	const time_t seconds = (nanoseconds / 1000000000) + offset;
	struct tm parts;
	char text[32];

	cr_assert(gmtime_r(&seconds, &parts));
	cr_assert(strftime(text, sizeof(text), form == TIME_OF_DAY ? "%T" : "%FT%T", &parts));
	return textf("%s.%09d", text, (int)(nanoseconds % 1000000000));
}

static json_t *as_texts(json_t *object, const char *only)
{
	json_t *texts = kept(json_object());

	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
		const char *key = json_object_iter_key(at);
		const json_t *value = json_object_iter_value(at);

		if (!only || (json_is_string(value) && strstr(only, textf(" %s ", key))))
			json_object_set_new(texts, key,
					    json_string(json_is_null(value) ? "<NA>" : shown(value)));
	}
	return json_object_size(texts) ? texts : NULL;
}

static const char *as_ancestry(const json_t *ancestors)
{
	const char *text = "";

	for (size_t i = 0; i < json_array_size(ancestors); i++) {
		const json_t *ancestor = json_array_get(ancestors, i);

		text = textf("%s%s%s(%s)", text, i ? " < " : "",
			     json_string_value(value_at(ancestor, "name")) ?: "<NA>",
			     shown(value_at(ancestor, "pid")));
	}
	return text;
}

static json_t *in_form(json_t *value, enum form form, const Feed__Record *record)
{
	const int64_t number = json_integer_value(value);
	const int minutes = abs(record->utc_offset) / 60;

	if (!value)
		return NULL;
	switch (form) {
	case DECIMAL:
		return kept(json_string(shown(value)));
	case MILLISECONDS:
		return kept(json_integer(number / 1000000));
	case DATE:
		return kept(json_sprintf("%sZ", time_as(form, number, 0)));
	case TIME_OF_DAY:
		return kept(json_string(time_as(form, number, record->utc_offset)));
	case MINUTES:
		return kept(json_integer(number / 60));
	case ZONE:
		return kept(json_sprintf("%c%02d:%02d", number < 0 ? '-' : '+', minutes / 60, minutes % 60));
	case PAIRS:
		return as_texts(value, NULL);
	case SPOKEN:
		return as_texts(
			value,
			" picket.route picket.request picket.would_escalate picket.claimed.tool_use_id ");
	case ANCESTRY:
		return kept(json_string(as_ancestry(value)));
	default:
		return value;
	}
}

static json_t *first_of(const json_t *output, const char *paths)
{
	for (const char *path = paths; *path; path += strspn(path, " ")) {
		const int len = (int)strcspn(path, " ");
		json_t *value = value_at(output, textf("%.*s", len, path));

		if (value)
			return value;
		path += len;
	}
	return NULL;
}

/* Fails at any value that no row names. */
static void assert_named(json_t *value, const char *path, const struct row *rows)
{
	for (const struct row *row = rows; row->in_record; row++)
		if (strcmp(row->in_record, path) == 0)
			return;
	cr_assert(json_is_object(value), "no row says what becomes of %s", path);
	for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
		assert_named(json_object_iter_value(at),
			     textf("%s%s%s", path, *path ? "/" : "", json_object_iter_key(at)), rows);
}

static void compare(const Feed__Record *record, const struct framing *framing, const json_t *output,
		    const struct row *rows)
{
	json_t *values = values_of(record, framing);

	assert_named(values, "", rows);
	for (const struct row *row = rows; row->in_record; row++) {
		if (row->form == LEFT_OUT)
			continue;

		const json_t *wanted = in_form(value_at(values, row->in_record), row->form, record);
		const json_t *got = first_of(output, row->in_output);

		if (row->form == MILLISECONDS && json_is_string(got))
			wanted = in_form((json_t *)wanted, DECIMAL, record);
		if (wanted != got && !json_equal(wanted, got))
			cr_assert_fail("%s is %s, but %s is %s\nin %s", row->in_record, shown(wanted),
				       row->in_output, shown(got), shown(output));
	}
}

/* Adds to the output, in one place, what its format spreads out or leaves implied. */
typedef void gatherer(json_t *output, const Feed__Record *record);

static void check_format(enum format format, const struct row *rows, gatherer *gather)
{
	struct dice dice = seeded_dice(format);

	for (size_t i = 0; i < RECORDS; i++) {
		Feed__Record *record = random_record(&dice);
		const struct framing framing = { .sequence = roll(&dice, UINT32_MAX) + 1,
						 .chain =
							 format == FORMAT_TEXT || i % 4 ? SOME_CHAIN : NULL };

		/* In the text format, only the outcome's being one word shows where the message ends. */
		if (format == FORMAT_TEXT && strchr(record->outcome, '['))
			record->outcome = "denied";

		json_t *output = read_back(format, record, &framing);

		if (gather)
			gather(output, record);
		compare(record, &framing, output, rows);
		end_round();
	}
}

/* Sets output.NAME.KEY. */
static void gather_one(json_t *output, const char *name, const char *key, json_t *value)
{
	if (!json_object_get(output, name))
		json_object_set_new(output, name, json_object());
	cr_assert_null(json_object_get(json_object_get(output, name), key), "%s is there twice", key);
	json_object_set(json_object_get(output, name), key, value);
}

static void gather_pairs(json_t *output, const char *name, const json_t *pairs)
{
	for (size_t i = 0; i < json_array_size(pairs); i++) {
		const char *at = json_string_value(json_array_get(pairs, i));
		AUTO(buf_free) struct buf key = { 0 };

		for (; *at != '='; at++) {
			at += *at == '\\';
			cr_assert(*at);
			buf_add_char(&key, *at);
		}
		gather_one(output, name, buf_str(&key).data, kept(json_string(at + 1)));
	}
}

/* Those of the record's fields picket.NAME that `object` has under `prefix` and NAME. */
static void gather_own(json_t *output, const json_t *object, const char *prefix, const Feed__Record *record)
{
	for (size_t i = 0; i < record->n_fields; i++) {
		const char *key = record->fields[i]->key;
		json_t *value =
			str_starts(str_of(key), str_of("picket."))
				? json_object_get(object, textf("%s%s", prefix, key + strlen("picket.")))
				: NULL;

		if (value)
			gather_one(output, "fields", key, *prefix ? value : kept(json_string(shown(value))));
	}
}

static void gather_ecs(json_t *output, const Feed__Record *record)
{
	gather_pairs(output, "labels", value_at(output, "picket/sandbox/labels"));
	gather_pairs(output, "fields", value_at(output, "picket/fields"));
	gather_own(output, value_at(output, "picket"), "", record);
}

static void gather_ocsf(json_t *output, const Feed__Record *record)
{
	json_t *endpoint = value_at(output, "evidences/0/dst_endpoint");

	gather_pairs(output, "labels", value_at(output, "resources/0/labels"));
	gather_pairs(output, "fields", value_at(output, "unmapped/picket/fields"));
	gather_own(output, value_at(output, "unmapped/picket"), "", record);
	if (strcmp(shown(value_at(endpoint, "uid")), "<NA>") == 0)
		json_object_del(endpoint, "uid");
}

static void gather_otlp(json_t *output, const Feed__Record *record)
{
	json_object_set(output, "fields", value_at(output, "attributes/picket.fields"));
	gather_own(output, value_at(output, "attributes"), "picket.", record);
}

static void gather_falco(json_t *output, const Feed__Record *record)
{
	json_t *fields = value_at(output, "output_fields");
	const char *headline = shown(value_at(output, "output"));

	for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at)) {
		const struct str key = str_of(json_object_iter_key(at)), prefix = str_of("picket.label[");

		if (str_starts(key, prefix))
			gather_one(output, "labels",
				   textf("%.*s", (int)(key.len - prefix.len - 1), key.data + prefix.len),
				   json_object_iter_value(at));
		else if (record_field(record, key.data))
			gather_one(output, "fields", key.data, json_object_iter_value(at));
	}
	json_object_set_new(output, "local", json_stringn(headline, strcspn(headline, " ") - 1));
	json_object_set_new(output, "message", json_string(strchr(strchr(headline, ' ') + 1, ' ') + 1));
	json_object_set_new(output, "once", json_integer(1));
	if (!json_array_size(value_at(output, "tags")))
		json_object_del(output, "tags");
}

static void gather_text(json_t *output, const Feed__Record *record)
{
	(void)record;
	json_object_set_new(output, "once", json_string("1"));
	if (!json_object_size(value_at(output, "fields")))
		json_object_del(output, "fields");
}

Test(format_random, ecs_reads_back)
{
	check_format(FORMAT_ECS, ecs_rows, gather_ecs);
}

Test(format_random, ocsf_reads_back)
{
	check_format(FORMAT_OCSF, ocsf_rows, gather_ocsf);
}

Test(format_random, cef_reads_back)
{
	check_format(FORMAT_CEF, cef_rows, NULL);
}

Test(format_random, otlp_reads_back)
{
	check_format(FORMAT_OTLP, otlp_rows, gather_otlp);
}

Test(format_random, falco_reads_back)
{
	check_format(FORMAT_FALCO, falco_rows, gather_falco);
}

Test(format_random, text_reads_back)
{
	check_format(FORMAT_TEXT, text_rows, gather_text);
}
