/* The commands by which an operator changes something: levels, approvals and the daemon's policy. */
#include "base/escape.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/operator.h"
#include "cli/options.h"
#include "lang/ascii.h"
#include "lang/profile.h"

#include <errno.h>

#define DEFAULT_GRANT "10m"

enum {
	RELOAD_PATIENCE_MS = 600000,
};

static const char level_usage[] =
	"Usage: picket tighten|isolate|freeze|kill|release SANDBOX\n"
	"       picket release --rule NAME\n"
	"Change a sandbox's level by hand.\n"
	"\n"
	"  tighten   restricted: only network.restricted is left, and no new or changed program runs\n"
	"  isolate   isolated: no network, open connections included\n"
	"  freeze    frozen: its processes stand still\n"
	"  kill      killed: its processes die, and so does any that enters it\n"
	"  release   normal, and the budgets that raised it start anew\n"
	"\n"
	"  --rule NAME   undo what that rule has raised, in every sandbox\n"
	"  --json        give the answer as an object\n"
	"\n"
	"SANDBOX is a name, an id or its first four digits or more, or a cgroup.\n";

static const char approve_usage[] =
	"Usage: picket approve [REQUEST] [--for DURATION] [--json]\n"
	"Let a sandbox do the exact act that a rule with 'action: ask' has refused, for " DEFAULT_GRANT
	" or DURATION.\n"
	"Without REQUEST, list those that are on file.\n";

static const char reload_usage[] =
	"Usage: picket reload [--json]\n"
	"Have the daemon load its configuration, rules and profiles again. If one is bad, the last good policy stays.\n";

static int exit_for(int status)
{
	return status == CONTROL__STATUS__DONE ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int ask_about(const char *sandbox, Control__Request request, bool json)
{
	AUTO(listing_free) struct listing listing = { 0 };
	const struct listed *only = listing_only(&listing, sandbox);

	if (!only)
		return -ENOENT;
	request.sandbox = (char *)json_text_at(only->row, "id");
	return operator_ask(only->warden, request, json, CONTROL_TIMEOUT_MS);
}

static int release_rule(const struct operator_line *line)
{
	AUTO(listing_free) struct listing listing = { 0 };
	Control__Request request = control_request(CONTROL__COMMAND__RELEASE);
	bool has_failed = listing_fetch(&listing, NULL) < 0 || listing.is_partial;
	bool has_released = false;

	request.rule = (char *)line->rule;
	request.sandbox = (char *)line->operand;
	VEC_EACH(warden, &listing.wardens) {
		const int status = operator_ask(*warden, request, line->json, CONTROL_TIMEOUT_MS);

		has_released |= status == CONTROL__STATUS__DONE;
		has_failed |= status != CONTROL__STATUS__DONE && status != CONTROL__STATUS__NOTHING;
	}
	if (!has_released && !has_failed)
		log_line("no sandbox has been raised by a rule '%s'; see 'picket ps'", line->rule);
	return has_released && !has_failed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_level(int argc, char **argv)
{
	static const char *const commands[LEVEL_COUNT] = { "release", "tighten", "isolate", "freeze",
							   "kill" };
	const enum level level = (enum level)index_of(str_of(argv[0]), commands, LEVEL_COUNT);
	Control__Request request =
		control_request(level ? CONTROL__COMMAND__RAISE : CONTROL__COMMAND__RELEASE);
	struct operator_line line = { 0 };
	int status = operator_parse(&line, argc, argv, level_usage, level ? 0 : TAKES_RULE);

	if (status >= 0)
		return status;
	if (line.rule)
		return release_rule(&line);
	if (!line.operand) {
		log_line("name a sandbox; see 'picket ps'");
		return EXIT_USAGE;
	}
	request.level = (char *)level_name(level);
	status = ask_about(line.operand, request, line.json);
	if (status == CONTROL__STATUS__NOTHING)
		log_line("the sandbox '%s' has gone", line.operand);
	return exit_for(status);
}

static int list_requests(bool json)
{
	AUTO(listing_free) struct listing listing = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	json_t *request;
	size_t i;

	if (listing_fetch(&listing, NULL) < 0)
		return EXIT_FAILURE;
	VEC_EACH(listed, &listing.sandboxes) {
		json_array_foreach(json_object_get(listed->row, "requests"), i, request)
		{
			json_object_set(request, "sandbox", json_object_get(listed->row, "name"));
			if (json) {
				buf_add_json_line(&out, json_incref(request));
				continue;
			}
			buf_add_printable(
				&out, str_of(arena_printf(
					      &listing.arena, "%s  %-7s  %s, by \"%s\": %s",
					      json_text_at(request, "id"),
					      json_integer_value(json_object_get(request, "granted_seconds"))
						      ? "granted"
						      : "waiting",
					      json_text_at(request, "sandbox"), json_text_at(request, "rule"),
					      json_text_at(request, "object"))));
			buf_add_char(&out, '\n');
		}
	}
	return finish_with(buf_str(&out), listing.is_partial ? EXIT_FAILURE : EXIT_SUCCESS);
}

int command_approve(int argc, char **argv)
{
	AUTO(arena_free) struct arena arena = { 0 };
	Control__Request request = control_request(CONTROL__COMMAND__APPROVE);
	struct operator_line line = { .duration = DEFAULT_GRANT };
	int status = operator_parse(&line, argc, argv, approve_usage, TAKES_DURATION);

	if (status >= 0)
		return status;
	if (!line.operand)
		return list_requests(line.json);

	const char *mark = strstr(line.operand, "-r");

	if (!mark || !read_decimal(str_of(mark + strlen("-r")), UINT32_MAX, &request.request)) {
		log_line("'%s' is no request; 'picket approve' lists them", line.operand);
		return EXIT_USAGE;
	}
	if (!duration_parse(line.duration, &request.milliseconds)) {
		log_line("cannot use --for '%s': write a duration such as 90s, 10m or 1h30m", line.duration);
		return EXIT_USAGE;
	}
	request.has_request = request.has_milliseconds = true;
	status = ask_about(arena_printf(&arena, "%.*s", (int)(mark - line.operand), line.operand), request,
			   line.json);
	if (status == CONTROL__STATUS__NOTHING)
		log_line("there is no request %s; 'picket approve' lists them", line.operand);
	return exit_for(status);
}

int command_reload(int argc, char **argv)
{
	struct operator_line line = { 0 };
	const int status = operator_parse(&line, argc, argv, reload_usage, 0);

	if (status >= 0)
		return status;
	if (line.operand) {
		log_line("cannot use '%s': the daemon loads the files that it was started with",
			 line.operand);
		return EXIT_USAGE;
	}
	return exit_for(operator_ask(CONTROL_DAEMON, control_request(CONTROL__COMMAND__RELOAD), line.json,
				     RELOAD_PATIENCE_MS));
}
