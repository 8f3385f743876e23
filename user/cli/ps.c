#include "base/escape.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/operator.h"
#include "cli/options.h"

static const char usage[] =
	"Usage: picket ps [--json] [SANDBOX]\n"
	"List the sandboxes of the daemon and of each run, with their levels, budgets and requests.\n"
	"\n"
	"  --json   one object a line\n"
	"\n"
	"SANDBOX is a name, an id or its first four digits or more, or a cgroup.\n";

static json_int_t row_number(const json_t *row, const char *key)
{
	return json_integer_value(json_object_get(row, key));
}

static void add_line(struct buf *out, const char *text)
{
	buf_add_printable(out, str_of(text));
	buf_add_char(out, '\n');
}

static void add_details(const json_t *row, struct arena *arena, struct buf *out)
{
	const json_t *item;
	size_t i;

	json_array_foreach(json_object_get(row, "causes"), i, item)
		add_line(out, arena_printf(arena, "  %s by %s", json_text_at(item, "level"),
					   *json_text_at(item, "rule")
						   ? arena_printf(arena, "\"%s\"", json_text_at(item, "rule"))
						   : "hand"));
	json_array_foreach(json_object_get(row, "budgets"), i, item) add_line(
		out, arena_printf(arena, "  %lld of %lld spent for \"%s\"", row_number(item, "spent"),
				  row_number(item, "after"), json_text_at(item, "rule")));
	json_array_foreach(json_object_get(row, "requests"), i, item)
		add_line(out, arena_printf(arena, "  request %s%s: %s", json_text_at(item, "id"),
					   row_number(item, "granted_seconds")
						   ? arena_printf(arena, ", granted for %lld s",
								  row_number(item, "granted_seconds"))
						   : "",
					   json_text_at(item, "object")));
}

static void add_row(const json_t *row, struct buf *out)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const json_t *counts = json_object_get(row, "counts");
	const char *standing = json_text_at(row, "standing");
	const char *pod = *json_text_at(row, "pod")
				  ? arena_printf(&arena, "%s/%s/", json_text_at(row, "namespace"),
						 json_text_at(row, "pod"))
				  : "";

	add_line(out, arena_printf(&arena, "%-12s  %-10s  %-7s  %5lld  %7lld  %-10s  %s%s%s",
				   json_text_at(row, "id"), json_text_at(row, "level"),
				   json_text_at(row, "mode"), row_number(row, "processes"),
				   row_number(counts, "denied") + row_number(counts, "killed"),
				   basename(json_text_at(row, "profile")), pod, json_text_at(row, "name"),
				   *standing && strcmp(standing, "guarded") != 0
					   ? arena_printf(&arena, " (%s)", standing)
					   : ""));
	add_details(row, &arena, out);
}

int command_ps(int argc, char **argv)
{
	AUTO(listing_free) struct listing listing = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	struct operator_line line = { 0 };
	const int status = operator_parse(&line, argc, argv, usage, 0);

	if (status >= 0)
		return status;
	if (listing_fetch(&listing, line.operand) < 0)
		return EXIT_FAILURE;
	if (!listing.has_answer && !listing.is_partial)
		log_line(
			"neither a daemon nor a run answers; what a daemon has left in force is listed once it runs again");
	if (!line.json)
		buf_printf(&out, "%-12s  %-10s  %-7s  %5s  %7s  %-10s  %s\n", "ID", "LEVEL", "MODE", "PROCS",
			   "REFUSED", "PROFILE", "NAME");
	VEC_EACH(listed, &listing.sandboxes) {
		if (line.json)
			buf_add_json_line(&out, json_incref(listed->row));
		else
			add_row(listed->row, &out);
	}
	return finish_with(buf_str(&out), listing.is_partial || (line.operand && !listing.sandboxes.count)
						  ? EXIT_FAILURE
						  : EXIT_SUCCESS);
}
