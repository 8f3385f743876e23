#include "event/event.h"

#include "event/supply.h"
#include "lang/masked.h"

#include <fcntl.h>
#include <inttypes.h>
#include <time.h>

enum {
	NANOSECONDS = 1000000000,
};

static const struct value missing = { .presence = VALUE_MISSING };
static const struct value unknown = { .presence = VALUE_UNKNOWN };

static struct value of_number(int64_t number)
{
	return (struct value){ .presence = VALUE_PRESENT, .number = number };
}

const char *format_time(int64_t time, enum time_form form, struct arena *arena)
{
	static const char *const endings[TIME_FORMS] = {
		[TIME_OF_DAY] = "",
		[TIME_DATE] = "",
		[TIME_ISO8601] = "+0000",
		[TIME_RFC3339] = "Z",
	};
	const time_t seconds = time / NANOSECONDS;
	const bool utc = form >= TIME_ISO8601;
	struct tm parts = { 0 };
	const char *date = "";
	const char *fraction = "";

	if (utc)
		gmtime_r(&seconds, &parts);
	else
		localtime_r(&seconds, &parts);
	if (form >= TIME_DATE)
		date = arena_printf(arena, "%04d-%02d-%02d%c", parts.tm_year + 1900, parts.tm_mon + 1,
				    parts.tm_mday, utc ? 'T' : ' ');
	if (endings[form])
		fraction = arena_printf(arena, ".%09d%s", (int)(time % NANOSECONDS), endings[form]);
	return arena_printf(arena, "%s%02d:%02d:%02d%s", date, parts.tm_hour, parts.tm_min, parts.tm_sec,
			    fraction);
}

static struct value fact_value(const struct event *event, size_t fact)
{
	if (event->facts.held[fact] == HELD_PRESENT)
		return of_number((int64_t)event->facts.number[fact]);
	return event->facts.held[fact] == HELD_MISSING ? missing : unknown;
}

static struct value address_value(const struct event *event, size_t fact)
{
	struct value value = { .presence = fact_value(event, fact).presence };

	for (size_t i = 0; i < sizeof(value.address.bytes); i++)
		value.address.bytes[i] = (uint8_t)(event->facts.number[fact + i / 8] >> (56 - i % 8 * 8));
	return value;
}

struct value event_name_value(const struct field_ref *field, const char *name)
{
	if (field->id == FIELD_EVT_TYPE_IS)
		return of_number(field->key && strcmp(field->key, name) == 0);
	return value_of_text(name);
}

static const char *name_of(const struct event *event)
{
	static const char *const calls[CALL_COUNT] = {
		[CALL_OPEN] = "open",	    [CALL_OPENAT] = "openat",
		[CALL_OPENAT2] = "openat2", [CALL_OPEN_BY_HANDLE_AT] = "open_by_handle_at",
		[CALL_CREAT] = "creat",	    [CALL_CLONE] = "clone",
		[CALL_CLONE3] = "clone3",   [CALL_FORK] = "fork",
		[CALL_VFORK] = "vfork",
	};
	const struct value call = fact_value(event, FACT_CALL);
	const struct event_names all = event_names(event->kind);
	const char *const *names = all.of;

	if (event->kind >= EVENT_CALL)
		return names[0] ?: own_event_name(event->kind) ?: "";

	if (call.presence != VALUE_PRESENT || call.number <= CALL_OTHER || call.number >= CALL_COUNT)
		return names[0];
	for (size_t i = 0; names[i]; i++)
		if (strcmp(names[i], calls[call.number]) == 0)
			return names[i];
	return names[0];
}

static struct value result_value(const struct event *event, enum field_id field)
{
	if (field == FIELD_EVT_RES)
		return value_of_text("SUCCESS");
	if (field == FIELD_EVT_FAILED || (field == FIELD_EVT_RAWRES && event->kind == EVENT_EXEC))
		return of_number(0);
	return fact_value(event, FACT_RESULT);
}

static struct value late_value(const struct event *event, enum field_id field, struct arena *arena)
{
	switch (field) {
	case FIELD_EVT_TIME_S:
		return value_of_text(format_time(event->time, TIME_OF_DAY_S, arena));
	case FIELD_EVT_TIME_ISO8601:
		return value_of_text(format_time(event->time, TIME_ISO8601, arena));
	case FIELD_EVT_DATETIME:
		return value_of_text(format_time(event->time, TIME_DATE, arena));
	case FIELD_EVT_DATETIME_S:
		return value_of_text(format_time(event->time, TIME_DATE_S, arena));
	case FIELD_EVT_RAWTIME:
		return of_number(event->time);
	case FIELD_EVT_RAWTIME_S:
		return of_number(event->time / NANOSECONDS);
	case FIELD_EVT_RAWTIME_NS:
		return of_number(event->time % NANOSECONDS);
	case FIELD_EVT_HOSTNAME:
		return value_of_text(event->hostname);
	case FIELD_CONTAINER_DURATION:
		return of_number(event->time - event->identity->started);
	default:
		return value_of_text(format_time(event->time, TIME_OF_DAY, arena));
	}
}

/* Takes the part before the next NUL off a vector. */
static struct str next_part(struct str *vector)
{
	const size_t len = strnlen(vector->data, vector->len);
	const struct str part = str_slice(*vector, 0, len);

	*vector = str_slice(*vector, MIN(len + 1, vector->len), vector->len);
	return part;
}

static struct str one_argument(struct str args, uint32_t index)
{
	for (uint64_t skipped = 0; skipped <= index && args.len; skipped++)
		next_part(&args);
	return next_part(&args);
}

static struct str one_variable(struct str environment, const char *name, struct arena *arena)
{
	const struct str key = str_of(arena_printf(arena, "%s=", name));

	while (environment.len) {
		const struct str variable = next_part(&environment);

		if (str_starts(variable, key))
			return str_slice(variable, key.len, variable.len);
	}
	return environment;
}

/* A user's pattern can take in a variable's name. */
static bool hides_a_name(struct str environment)
{
	while (environment.len) {
		const struct str variable = next_part(&environment);
		const char *sign = memchr(variable.data, '=', variable.len);

		if (has_mark(str_slice(variable, 0, sign ? (size_t)(sign - variable.data) : variable.len)))
			return true;
	}
	return false;
}

static struct value spaced(struct str first, const char *between, struct str vector, struct arena *arena)
{
	AUTO(buf_free) struct buf text = { 0 };

	buf_add_str(&text, first);
	buf_add_text(&text, between);
	buf_add_str(&text, vector);
	for (size_t i = 0; i < text.len; i++)
		if (!text.data[i])
			text.data[i] = ' ';
	return value_of_str(arena_str(arena, buf_str(&text)));
}

static struct value squeezed(struct str path, struct arena *arena)
{
	char *text = NEW_ARRAY(arena, char, path.len + 1);
	size_t len = 0;

	for (size_t i = 0; i < path.len; i++)
		if (path.data[i] != '/' || !len || text[len - 1] != '/')
			text[len++] = path.data[i];
	return value_of_str((struct str){ text, len });
}

/* What follows the last NUL stands for names that found no room. */
static struct value each_name(struct str list, struct arena *arena)
{
	VEC(struct value) names = { 0 };

	while (list.len) {
		const size_t left = list.len;
		const struct str name = next_part(&list);

		if (name.len)
			VEC_PUSH(arena, &names, name.len < left ? value_of_str(name) : unknown);
	}
	return (struct value){ .presence = VALUE_PRESENT, .items = names.items, .count = names.count };
}

static struct value shaped(const struct value *texts, const struct supply *supply,
			   const struct field_ref *field, struct arena *arena)
{
	const struct value value = texts[supply->source];
	const struct str none = str_of("");

	if (value.presence != VALUE_PRESENT)
		return value;

	const struct str args = str_slice(value.text, MIN(value.text.len, (size_t)1), value.text.len);

	switch (supply->shape) {
	case SHAPE_PLAIN:
		break;
	case SHAPE_SQUEEZED:
		return squeezed(value.text, arena);
	case SHAPE_ARGS:
		return spaced(none, "", args, arena);
	case SHAPE_ONE_ARG:
		return value_of_str(one_argument(value.text, field->index));
	case SHAPE_CMDLINE:
		if (texts[TEXT_NAME].presence != VALUE_PRESENT)
			return texts[TEXT_NAME];
		return spaced(texts[TEXT_NAME].text, "", value.text, arena);
	case SHAPE_EXELINE:
		if (texts[TEXT_EXE].presence != VALUE_PRESENT)
			return texts[TEXT_EXE];
		return spaced(texts[TEXT_EXE].text, " ", args, arena);
	case SHAPE_ENV:
		return spaced(none, "", value.text, arena);
	case SHAPE_NAMES:
		return each_name(value.text, arena);
	case SHAPE_ONE_VARIABLE:
		if (value.masked && !one_variable(value.text, field->key, arena).len &&
		    hides_a_name(value.text))
			return unknown;
		return value_of_str(one_variable(value.text, field->key, arena));
	}
	return value;
}

static struct value relative_value(const struct event *event, const struct supply *supply, size_t depth,
				   const struct field_ref *field, struct arena *arena)
{
	if (depth >= event->lineage_count)
		return event->lineage_cut ? unknown : missing;
	if (supply->kind == SUPPLY_PID)
		return of_number(event->lineage[depth].pid);
	return shaped(event->lineage[depth].texts, supply, field, arena);
}

static struct value lineage_value(const struct event *event, const struct supply *supply,
				  const struct field_ref *field, struct arena *arena)
{
	if (supply->depth != DEPTH_EACH)
		return relative_value(event, supply, supply->depth, field, arena);

	const size_t count = event->lineage_count + event->lineage_cut - 1;
	struct value *items = NEW_ARRAY(arena, struct value, count);

	for (size_t i = 0; i < count; i++)
		items[i] = relative_value(event, supply, i + 1, field, arena);
	return (struct value){ .presence = VALUE_PRESENT, .items = items, .count = count };
}

/* An end that is not chosen yet is left out: otherwise `fd.ip = X` could match every connection. */
static struct value socket_value(const struct event *event, const struct supply *supply,
				 const struct field_ref *field, struct arena *arena)
{
	struct value (*const read)(const struct event *, size_t) =
		supply->kind == SUPPLY_ADDRESS ? address_value : fact_value;

	if (field_spread(field) != SPREAD_ENDS)
		return read(event, supply->source);

	struct value *ends = NEW_ARRAY(arena, struct value, 2);

	ends[0] = read(event, supply->source);
	ends[1] = read(event, client_fact(supply->source));
	if (ends[0].presence == VALUE_MISSING)
		return missing;
	return (struct value){
		.presence = VALUE_PRESENT,
		.items = ends,
		.count = ends[1].presence == VALUE_PRESENT ? 2 : 1,
	};
}

static struct value word_value(const struct event *event, const struct supply *supply, struct arena *arena)
{
	const struct value number = fact_value(event, supply->source);
	AUTO(buf_free) struct buf text = { 0 };

	if (number.presence != VALUE_PRESENT)
		return number;
	if (supply->kind == SUPPLY_ACCOUNT)
		return value_of_text(
			identity_account(event->identity, (enum account_part)supply->number, number.number));
	vocabulary_spell(supply->vocabulary, (uint64_t)number.number, &text);
	return value_of_str(arena_str(arena, buf_str(&text)));
}

static struct value supplied(const struct event *event, struct supply supply, const struct field_ref *field,
			     struct arena *arena);

static struct value number_argument(const struct event *event, const struct call_argument *arg,
				    struct arena *arena)
{
	const bool is_result = arg->form == FORM_RESULT || arg->form == FORM_NEW_FD;
	const struct value value = is_result && event->kind < EVENT_CALL
					   ? result_value(event, FIELD_EVT_RAWRES)
					   : fact_value(event, is_result ? FACT_RESULT : arg->fact);
	const struct value name = event->texts[TEXT_FD_NAME];
	const struct value fd = fact_value(event, event->kind < EVENT_CALL ? FACT_RESULT : FACT_FD_NUMBER);

	if (value.presence != VALUE_PRESENT)
		return value;
	if (is_result && fact_value(event, FACT_FAILED).number)
		return word_value(
			event, &(struct supply){ .source = FACT_ERRNO, .vocabulary = &result_names }, arena);
	if (arg->form == FORM_FD && value.number == AT_FDCWD)
		return value_of_text("AT_FDCWD");
	if ((arg->form == FORM_FD || arg->form == FORM_NEW_FD) && fd.presence == VALUE_PRESENT &&
	    fd.number == value.number && name.presence == VALUE_PRESENT) {
		const struct value letter = word_value(
			event, &(struct supply){ .source = FACT_FD_TYPE, .vocabulary = &fd_type_letters },
			arena);
		const struct value protocol = fact_value(event, FACT_PROTOCOL);
		const char *transport = protocol.number == PROTOCOL_TCP	  ? "t"
					: protocol.number == PROTOCOL_UDP ? "u"
									  : "";

		return value_of_text(arena_printf(arena, "<%s%s>%.*s",
						  letter.presence == VALUE_PRESENT ? letter.text.data : "o",
						  transport, (int)name.text.len, name.text.data));
	}
	if (arg->form == FORM_HEX || arg->form == FORM_OCTAL)
		return value_of_text(arena_printf(arena, arg->form == FORM_HEX ? "%" PRIX64 : "%#" PRIo64,
						  (uint64_t)value.number));
	return value_of_text(arena_printf(arena, "%" PRId64, value.number));
}

/* As name=value, or as name=number(words). Those that picket does not have are left out. */
static struct value all_arguments(const struct event *event, struct arena *arena)
{
	AUTO(buf_free) struct buf text = { 0 };

	for (const struct call_argument *arg = arguments_of(event->kind); arg && arg->name; arg++) {
		const struct field_ref field = { .id = arg->form == FORM_FIELD ? arg->field : FIELD_EVT_ARG };
		const struct value value = supplied(event, argument_supply(arg, event->kind), &field, arena);
		const bool spelt = arg->form == FORM_WORD || arg->form == FORM_USER;

		/* The environment is only kept for a rule that names it. */
		if (value.presence != VALUE_PRESENT || field.id == FIELD_PROC_ENV)
			continue;
		buf_printf(&text, "%s%s=", text.len ? " " : "", arg->name);
		if (spelt)
			buf_printf(&text, "%" PRId64 "(", fact_value(event, arg->fact).number);
		buf_add_str(&text, value.text);
		buf_add_text(&text, spelt ? ")" : "");
	}
	return value_of_str(arena_str(arena, buf_str(&text)));
}

static struct value supplied(const struct event *event, struct supply supply, const struct field_ref *field,
			     struct arena *arena)
{

	switch (supply.kind) {
	case SUPPLY_GAP:
	case SUPPLY_MISSING:
		break;
	case SUPPLY_CONSTANT:
		return (struct value){ .presence = VALUE_PRESENT,
				       .text = str_of(supply.text),
				       .number = supply.number };
	case SUPPLY_EVENT_NAME:
		return event_name_value(field, name_of(event));
	case SUPPLY_RESULT:
		return result_value(event, field->id);
	case SUPPLY_SERIAL:
		return of_number(event->serial);
	case SUPPLY_LATE:
		if (supply.argument)
			return number_argument(event, supply.argument, arena);
		return field->id == FIELD_EVT_ARGS ? all_arguments(event, arena)
						   : late_value(event, field->id, arena);
	case SUPPLY_NO_RUNTIME:
	case SUPPLY_SANDBOX:
		return identity_value(event->identity, field, arena);
	case SUPPLY_NUMBER:
	case SUPPLY_ADDRESS:
		return socket_value(event, &supply, field, arena);
	case SUPPLY_WORD:
	case SUPPLY_ACCOUNT:
		return word_value(event, &supply, arena);
	case SUPPLY_PID:
		return lineage_value(event, &supply, field, arena);
	case SUPPLY_TEXT:
		if (supply.source < EVENT_TEXTS)
			return shaped(event->texts, &supply, field, arena);
		return lineage_value(event, &supply, field, arena);
	}
	return missing;
}

static struct value get(const void *context, const struct field_ref *field, struct arena *arena)
{
	const struct event *event = context;
	struct value value = supplied(event, supply_of(field, event->kind), field, arena);

	value.masked = event->has_marks && has_mark(value.text);
	if (event->has_marks && value.count) {
		struct value *items = arena_copy(arena, value.items, value.count * sizeof(*items));

		for (size_t i = 0; i < value.count; i++)
			items[i].masked = has_mark(items[i].text);
		value.items = items;
	}
	return value;
}

struct event_view event_view(const struct event *event)
{
	return (struct event_view){ get, event };
}
