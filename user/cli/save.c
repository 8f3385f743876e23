#include "base/log.h"
#include "cli/commands.h"
#include "cli/operator.h"
#include "cli/options.h"

static const char usage[] =
	"Usage: picket save [--json] SANDBOX\n"
	"Have the daemon save a sandbox's recent events as a recording, and print the file's path.\n"
	"The daemon keeps them only with 'history: {enabled: true}' in its configuration.\n"
	"\n"
	"  --json   give the answer as an object\n"
	"\n"
	"SANDBOX is a name, an id or its first four digits or more, or a cgroup.\n";

int command_save(int argc, char **argv)
{
	AUTO(listing_free) struct listing listing = { 0 };
	Control__Request request = control_request(CONTROL__COMMAND__SAVE);
	struct operator_line line = { 0 };
	int status = operator_parse(&line, argc, argv, usage, 0);

	if (status >= 0)
		return status;
	if (!line.operand) {
		log_line("name a sandbox; see 'picket ps'");
		return EXIT_USAGE;
	}

	const struct listed *only = listing_only(&listing, line.operand);

	if (!only)
		return EXIT_FAILURE;
	if (!json_is_true(json_object_get(only->row, "daemon")) &&
	    !json_is_true(json_object_get(only->row, "escorted"))) {
		log_line(
			"'%s' is a run without the daemon, which has no history; 'picket run --record' keeps its events",
			line.operand);
		return EXIT_FAILURE;
	}
	request.sandbox = (char *)json_text_at(only->row, "id");
	status = operator_ask(CONTROL_DAEMON, request, line.json, CONTROL_DEFERRED_MS);
	if (status == CONTROL__STATUS__NOTHING)
		log_line("the sandbox '%s' has gone", line.operand);
	return status == CONTROL__STATUS__DONE ? EXIT_SUCCESS : EXIT_FAILURE;
}
