#include "base/json.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/survey.h"

#include <fnmatch.h>

static const char usage[] =
	"Usage: picket fields [--json] [PATTERN]\n"
	"List the fields and events that rules can use, and which can be enforced. Needs no privileges.\n"
	"PATTERN is a part of a name, or a shell pattern such as 'fd.*'.\n"
	"\n"
	"      --json           print one JSON object\n"
	"  -h, --help\n"
	"      --version\n"
	"\n"
	"Exits with 1 when nothing matches.\n";

enum {
	OPTION_JSON = 256,
	EVENTS_NAMED_MOST = 24,
};

static const struct option known[] = {
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

struct listing {
	struct arena arena;
	VEC(struct field_survey) fields;
	VEC(struct event_survey) events;
};

static void listing_free(struct listing *listing)
{
	arena_free(&listing->arena);
}

static bool is_wanted(const char *name, const char *pattern)
{
	return strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

/* "number", from "a number". */
static const char *bare_type(enum type type)
{
	const char *name = type_name(type);

	if (str_starts(str_of(name), str_of("a ")) || str_starts(str_of(name), str_of("an ")))
		return strchr(name, ' ') + 1;
	return name;
}

static void print_supply(const struct field_survey *field, struct buf *out)
{
	const bool few = field->events.count <= EVENTS_NAMED_MOST;

	if (field->absence) {
		buf_add_text(out, field->absence);
		return;
	}
	if (!field->other_events.count) {
		buf_add_text(out, "on every event");
		return;
	}

	const name_list *names = few || field->events.count <= field->other_events.count
					 ? &field->events
					 : &field->other_events;

	buf_add_text(out, names == &field->events ? "on " : "on every event but ");
	for (size_t i = 0; i < MIN(names->count, (size_t)EVENTS_NAMED_MOST); i++)
		buf_printf(out, "%s%s", i ? ", " : "", names->items[i]);
	if (names->count > EVENTS_NAMED_MOST)
		buf_printf(out, " and %zu more", names->count - EVENTS_NAMED_MOST);
}

static void print_text(const struct listing *listing, struct buf *out)
{
	if (listing->fields.count)
		buf_printf(out, "%-32s  %-13s  %-11s  %s\n", "FIELD", "TYPE", "ENFORCEABLE", "DESCRIPTION");
	VEC_EACH(field, &listing->fields) {
		buf_printf(out, "%-32s  %-13s  %-11s  %s\n%62s- ", field->info->name,
			   bare_type(field->info->type), field->enforceable ? "yes" : "no",
			   field->info->description, "");
		print_supply(field, out);
		buf_add_char(out, '\n');
	}
	if (listing->events.count) {
		buf_printf(out, "%s%-32s", listing->fields.count ? "\n" : "", "EVENT, IF ENFORCED ON");
		for (enum backend backend = 0; backend < BACKEND_COUNT; backend++)
			buf_printf(out, "  %-*s", backend + 1 < BACKEND_COUNT ? 19 : 0,
				   backend_name(backend));
		buf_add_char(out, '\n');
	}
	VEC_EACH(event, &listing->events) {
		buf_printf(out, "%-32s", event->name);
		for (enum backend backend = 0; backend < BACKEND_COUNT; backend++)
			buf_printf(out, "  %-*s", backend + 1 < BACKEND_COUNT ? 19 : 0,
				   strength_name(event->strengths[backend]));
		buf_add_char(out, '\n');
	}
}

static json_t *json_of_field(const struct field_survey *field)
{
	json_t *events = json_array();

	VEC_EACH(name, &field->events)
		json_array_append_new(events, json_string(*name));
	return json_pack("{ss ss ss so sb so}", "name", field->info->name, "type",
			 bare_type(field->info->type), "description", field->info->description, "events",
			 events, "enforceable", field->enforceable, "absence", json_of_text(field->absence));
}

static json_t *json_of_event(const struct event_survey *event)
{
	json_t *strengths = json_object();

	for (enum backend backend = 0; backend < BACKEND_COUNT; backend++)
		json_object_set_new(strengths, backend_name(backend),
				    json_string(strength_name(event->strengths[backend])));
	return json_pack("{ss so}", "name", event->name, "strength", strengths);
}

static void print_json(const struct listing *listing, struct buf *out)
{
	json_t *fields = json_array();
	json_t *events = json_array();

	VEC_EACH(field, &listing->fields)
		json_array_append_new(fields, json_of_field(field));
	VEC_EACH(event, &listing->events)
		json_array_append_new(events, json_of_event(event));
	buf_add_json_line(out, json_pack("{so so}", "fields", fields, "events", events));
}

static int list(const char *pattern, bool json)
{
	AUTO(listing_free) struct listing listing = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	struct arena *arena = &listing.arena;

	for (enum field_id id = 0; id < FIELD_COUNT; id++)
		if (is_wanted(field_info(id)->name, pattern))
			VEC_PUSH(arena, &listing.fields, survey_field(id, arena));
	for (size_t type = 0; type < event_type_count(); type++)
		if (is_wanted(event_type_name(type), pattern))
			VEC_PUSH(arena, &listing.events, survey_event(type));
	if (json)
		print_json(&listing, &out);
	else
		print_text(&listing, &out);
	if (listing.fields.count || listing.events.count)
		return finish_with(buf_str(&out), EXIT_SUCCESS);
	log_line("no field or event matches '%s'", pattern);
	return finish_with(buf_str(&out), EXIT_FAILURE);
}

int command_fields(int argc, char **argv)
{
	bool json = false;

	for (int id; (id = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
		if (id == 'h')
			return finish_with(str_of(usage), EXIT_SUCCESS);
		if (id == 'V')
			return finish_with_version();
		if (id != OPTION_JSON && complain_of_option("fields", id, argv, known) < 0)
			return EXIT_USAGE;
		json = true;
	}
	if (argc - optind <= 1)
		return list(optind < argc ? argv[optind] : "", json);
	log_line("give one pattern, in quotes; see 'picket fields --help'");
	return EXIT_USAGE;
}
