#include "base/log.h"
#include "cli/commands.h"
#include "cli/operator.h"
#include "cli/options.h"
#include "control/widener.h"

#include <errno.h>

static const char usage[] =
	"Usage: picket allow SANDBOX ENTRY... [--save] [--json]\n"
	"Add entries to the profile of a running 'picket run', from outside it.\n"
	"\n"
	"      --net HOST:PORT     may be reached; or a Unix socket's path, or @NAME\n"
	"      --listen ADDR:PORT  others may reach the sandbox there\n"
	"      --read PATH         may be read, with all below it\n"
	"      --write PATH        may be changed too\n"
	"      --save              also keep them for later runs of this user, workspace and profile\n"
	"      --json              give the answer as an object\n"
	"\n"
	"SANDBOX is a name, an id or its first four digits or more, or a cgroup. A PATH has no wildcards.\n"
	"Denied and protected files, the baseline, rules and levels still win. On the tracepoint backend\n"
	"a path holds only from the next run on, with --save. Exits with 1 unless all are in force.\n";

enum option_id {
	OPTION_SAVE = 256, /* those of entries are their kinds */
	OPTION_JSON,
};

static const struct option known[] = {
	{ "net", required_argument, NULL, CONTROL__ENTRY__KIND__NET },
	{ "listen", required_argument, NULL, CONTROL__ENTRY__KIND__LISTEN },
	{ "read", required_argument, NULL, CONTROL__ENTRY__KIND__READ },
	{ "write", required_argument, NULL, CONTROL__ENTRY__KIND__WRITE },
	{ "save", no_argument, NULL, OPTION_SAVE },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct allow_line {
	struct arena arena;
	VEC(Control__Entry *) entries;
	const char *sandbox;
	bool saves, json;
};

static void allow_line_free(struct allow_line *line)
{
	arena_free(&line->arena);
}

/* Links are left to the run, which knows where its sandbox could have planted one. */
static int take_entry(struct allow_line *line, Control__Entry__Kind kind, const char *text)
{
	const bool is_relative =
		(kind == CONTROL__ENTRY__KIND__READ || kind == CONTROL__ENTRY__KIND__WRITE) && *text != '/';
	AUTO(free_text) char *folder = is_relative ? realpath(".", NULL) : NULL;
	Control__Entry *entry = NEW(&line->arena, Control__Entry);

	if (!*text) {
		log_line("an entry cannot be empty");
		return -EINVAL;
	}
	if (is_relative && *text == '~') {
		log_line("cannot use '%s': leave ~ to the shell, or write ./%s", text, text);
		return -EINVAL;
	}
	if (is_relative && !folder)
		return log_errno(-errno, "cannot use '%s': there is no working folder", text);
	control__entry__init(entry);
	entry->kind = kind;
	entry->text = arena_printf(&line->arena, "%s%s%s", folder ?: "", folder ? "/" : "", text);
	VEC_PUSH(&line->arena, &line->entries, entry);
	return 0;
}

/* -1 to go on, or else the exit status. */
static int parse(struct allow_line *line, int argc, char **argv)
{
	for (int id; (id = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
		if (id == 'h')
			return finish_with(str_of(usage), EXIT_SUCCESS);
		if (id == OPTION_SAVE)
			line->saves = true;
		else if (id == OPTION_JSON)
			line->json = true;
		else if ((id == '?' || id == ':' ? complain_of_option("allow", id, argv, known)
						 : take_entry(line, (Control__Entry__Kind)id, optarg)) < 0)
			return EXIT_USAGE;
	}
	line->sandbox = argv[optind];
	if (!line->sandbox)
		log_line("name a sandbox; see 'picket ps'");
	else if (argc - optind > 1)
		log_line("cannot use '%s': each entry follows a flag of its own; see 'picket allow --help'",
			 argv[optind + 1]);
	else if (!line->entries.count)
		log_line("say what to allow: --net, --listen, --read or --write");
	else if (line->entries.count > EXTRAS_A_REQUEST_MOST)
		log_line("give at most %d entries at a time", EXTRAS_A_REQUEST_MOST);
	else
		return -1;
	return EXIT_USAGE;
}

int command_allow(int argc, char **argv)
{
	AUTO(allow_line_free) struct allow_line line = { 0 };
	AUTO(listing_free) struct listing listing = { 0 };
	Control__Request request = control_request(CONTROL__COMMAND__ALLOW);
	int status = parse(&line, argc, argv);

	if (status >= 0)
		return status;

	const struct listed *only = listing_only(&listing, line.sandbox);

	if (!only)
		return EXIT_FAILURE;
	request.sandbox = (char *)json_text_at(only->row, "id");
	request.entries = line.entries.items;
	request.n_entries = line.entries.count;
	request.has_saves = request.saves = line.saves;
	if (control__request__get_packed_size(&request) > CONTROL_REQUEST_MOST) {
		log_line("the entries come to more than %d bytes; give fewer at a time",
			 CONTROL_REQUEST_MOST);
		return EXIT_USAGE;
	}
	status = operator_ask(only->warden, request, line.json, CONTROL_TIMEOUT_MS);
	if (status == CONTROL__STATUS__NOTHING)
		log_line("the sandbox '%s' has gone", line.sandbox);
	return status == CONTROL__STATUS__DONE ? EXIT_SUCCESS : EXIT_FAILURE;
}
