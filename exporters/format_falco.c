#include "base/json.h"
#include "event/event.h"
#include "exporters/format.h"
#include "lang/ruleset.h"

/* Some of Falco's consumers pass on only texts and numbers, so no value here is a list or an object. */
struct output_fields {
	json_t *object;
	struct arena *arena;
};

static void put(const struct output_fields *fields, const char *key, json_t *value)
{
	json_object_set_new(fields->object, key, value);
}

static void put_text(const struct output_fields *fields, const char *key, const char *text)
{
	if (text)
		put(fields, key, json_of_text(text));
}

static json_t *value_of(const Feed__Field *field)
{
	switch (field->value_case) {
	case FEED__FIELD__VALUE_TEXT:
		return json_of_text(field->text);
	case FEED__FIELD__VALUE_NUMBER:
		return json_integer(field->number);
	case FEED__FIELD__VALUE_FLAG:
		return json_boolean(field->flag);
	default:
		return json_null();
	}
}

static void put_origin(const struct output_fields *fields, const Feed__Record *record)
{
	const Feed__Sandbox *sandbox = record->sandbox;

	put_text(fields, "picket.cluster", record->cluster);
	put_text(fields, "picket.policy", record->policy);
	put_text(fields, "picket.level", sandbox->level);
	put_text(fields, "picket.sandbox", sandbox->name);
	put_text(fields, "picket.sandbox_id", sandbox->id);
	for (size_t i = 0; i < sandbox->n_labels; i++)
		put_text(fields, arena_printf(fields->arena, "picket.label[%s]", sandbox->labels[i]->key),
			 sandbox->labels[i]->value);
	if (sandbox->launcher) {
		put_text(fields, "picket.launcher", sandbox->launcher->name);
		put(fields, "picket.launcher_uid", json_integer(sandbox->launcher->uid));
	}
	if (record->n_lineage) {
		put(fields, "picket.pid", json_integer(record->lineage[0]->pid));
		put_text(fields, "picket.process_id", record->lineage[0]->id);
		put_text(fields, "picket.command", record->lineage[0]->command_line);
		put_text(fields, "picket.ancestry", record_ancestry(record, fields->arena));
	}
}

/* Releases `dotted`. Of two keys that flatten to one, the later gets an underscore more. */
static json_t *flattened(json_t *dotted, struct arena *arena)
{
	json_t *object = json_object();

	for (void *at = json_object_iter(dotted); at; at = json_object_iter_next(dotted, at)) {
		const char *key = json_object_iter_key(at);
		char *flat = arena_printf(arena, "%s", key[strspn(key, " \t\r\n")] ? key : "_");

		for (char *dot = strchr(flat, '.'); dot; dot = strchr(dot, '.'))
			*dot = '_';
		while (json_object_get(object, flat))
			flat = arena_printf(arena, "%s_", flat);
		json_object_set(object, flat, json_object_iter_value(at));
	}
	json_decref(dotted);
	return object;
}

static json_t *output_fields(const Feed__Record *record, const struct framing *framing, struct arena *arena)
{
	const struct output_fields fields = { json_object(), arena };

	put(&fields, "evt.time", json_integer(record->time));
	if (framing->style.iso_time)
		put(&fields, "evt.time.iso8601", json_integer(record->time));
	put_text(&fields, "picket.id", record->id);
	put_text(&fields, "picket.kind", record_kind_name(record->kind));
	put_text(&fields, "picket.outcome", record->outcome);
	put_text(&fields, "picket.cause", record->cause);
	put_origin(&fields, record);
	if (record->count > 1) {
		put(&fields, "picket.count", json_integer((json_int_t)record->count));
		put(&fields, "picket.first_time", json_integer(record->first_time));
	}
	if (framing->chain) {
		put(&fields, "picket.sequence", json_integer((json_int_t)framing->sequence));
		put_text(&fields, "picket.chain", framing->chain);
	}
	/* No key of a rule's takes the place of one of those. */
	for (size_t i = 0; i < record->n_fields; i++)
		if (!json_object_get(fields.object, record->fields[i]->key))
			put(&fields, record->fields[i]->key, value_of(record->fields[i]));
	return framing->style.flattens_keys ? flattened(fields.object, arena) : fields.object;
}

void format_falco(const Feed__Record *record, const struct framing *framing, struct buf *out)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct alert_style style = framing->style;
	json_t *object = json_object();

	json_object_set_new(object, "hostname", json_of_text(record->node));
	if (style.adds_message)
		json_object_set_new(object, "message", json_of_text(record->message));
	if (!style.omits_output)
		json_object_set_new(object, "output", json_of_text(falco_headline(record, style, &arena)));
	if (!style.omits_fields)
		json_object_set_new(object, "output_fields", output_fields(record, framing, &arena));
	json_object_set_new(object, "priority", json_string(priority_name(record->priority)));
	json_object_set_new(object, "rule", json_of_text(record->rule));
	json_object_set_new(object, "source", json_string("syscall"));
	if (!style.omits_tags) {
		json_t *tags = json_array();

		for (size_t i = 0; i < record->n_tags; i++)
			json_array_append_new(tags, json_of_text(record->tags[i]));
		json_object_set_new(object, "tags", tags);
	}
	json_object_set_new(object, "time", json_string(format_time(record->time, TIME_RFC3339, &arena)));
	buf_add_json_line(out, object);
	buf_cut(out, out->len - 1);
}
