#include "base/escape.h"
#include "base/json.h"
#include "event/names.h"
#include "exporters/alert.h"

static json_t *json_of_field(const struct field_ref *field, const struct event_view *view,
			     struct arena *arena)
{
	const struct value value = view->get(view->event, field, arena);
	const enum type type = field_type(field);
	AUTO(buf_free) struct buf text = { 0 };

	if (value.presence != VALUE_PRESENT || field_spread(field) == SPREAD_ENDS)
		return json_null();
	if (field_spread(field) == SPREAD_NONE && (type == TYPE_NUMBER || type == TYPE_PORT))
		return json_integer(value.number);
	if (type == TYPE_BOOL)
		return json_boolean(value.number);
	template_render_field(field, &value, &text);
	return json_of_str(buf_str(&text));
}

static json_t *json_of_template(const struct template *template, const struct event *event,
				struct arena *arena)
{
	const struct event_view view = event_view(event);
	AUTO(buf_free) struct buf text = { 0 };

	template_render(template, &view, arena, &text);
	return json_of_str(buf_str(&text));
}

static json_t *output_fields(const struct alert *alert, struct arena *arena)
{
	const struct event_view view = event_view(alert->event);
	json_t *fields = json_object();

	VEC_EACH(field, &alert->rule->output->fields) {
		AUTO(buf_free) struct buf key = { 0 };

		buf_add_utf8(&key, str_of((*field)->text));
		json_object_set_new(fields, buf_str(&key).data, json_of_field(*field, &view, arena));
	}
	VEC_EACH(named, &alert->rule->output->named)
		json_object_set_new(fields, named->key, json_of_template(named->value, alert->event, arena));
	VEC_EACH(extra, &alert->extras)
		json_object_set_new(fields, extra->key,
				    extra->text ? json_of_text(extra->text) : json_integer(extra->number));
	json_object_set_new(fields, "evt.time", json_integer(alert->event->time));
	if (alert->style.iso_time)
		json_object_set_new(fields, "evt.time.iso8601", json_integer(alert->event->time));
	json_object_set_new(fields, "picket.id", json_of_text(alert->id));
	json_object_set_new(fields, "picket.level", json_string(level_name(alert->event->level)));
	json_object_set_new(fields, "picket.outcome", json_string(outcome_name(alert->outcome)));
	json_object_set_new(fields, "picket.sandbox", json_of_text(alert->event->identity->name));
	if (alert->event->route != ROUTE_DIRECT)
		json_object_set_new(fields, "picket.route", json_string(route_name(alert->event->route)));
	if (!alert->certain)
		json_object_set_new(fields, "picket.uncertain", json_true());
	return fields;
}

void format_falco_json(const struct alert *alert, struct buf *line)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf headline = { 0 };
	json_t *object = json_object();
	json_t *tags = json_array();

	alert_headline(alert, &arena, &headline);
	VEC_EACH(tag, &alert->rule->tags)
		json_array_append_new(tags, json_of_text(*tag));
	json_object_set_new(object, "hostname", json_of_text(alert->event->hostname));
	if (alert->style.adds_message)
		json_object_set_new(object, "message",
				    json_of_template(alert->rule->output, alert->event, &arena));
	if (!alert->style.omits_output)
		json_object_set_new(object, "output", json_of_str(buf_str(&headline)));
	if (!alert->style.omits_fields)
		json_object_set_new(object, "output_fields", output_fields(alert, &arena));
	json_object_set_new(object, "priority", json_string(priority_name(alert->rule->priority)));
	json_object_set_new(object, "rule", json_of_text(alert->rule->name));
	json_object_set_new(object, "source", json_string("syscall"));
	if (!alert->style.omits_tags)
		json_object_set(object, "tags", tags);
	json_decref(tags);
	json_object_set_new(object, "time",
			    json_string(format_time(alert->event->time, TIME_RFC3339, &arena)));
	buf_add_json_line(line, object);
}
