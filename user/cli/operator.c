#include "cli/operator.h"

#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "door/seats.h"

#include <errno.h>

enum {
	RUN_PATIENCE_MS = 3000, /* A run that Ctrl-Z has stopped never answers. */
};

int operator_parse(struct operator_line *line, int argc, char **argv, const char *usage, unsigned int takes)
{
	struct option known[5] = { { "json", no_argument, NULL, 'j' }, { "help", no_argument, NULL, 'h' } };

	if (takes & TAKES_RULE)
		known[2] = (struct option){ "rule", required_argument, NULL, 'r' };
	if (takes & TAKES_DURATION)
		known[2] = (struct option){ "for", required_argument, NULL, 'f' };
	for (int id; (id = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
		if (id == 'h')
			return finish_with(str_of(usage), EXIT_SUCCESS);
		if (id == '?' || id == ':') {
			complain_of_option(argv[0], id, argv, known);
			return EXIT_USAGE;
		}
		line->json |= id == 'j';
		line->rule = id == 'r' ? optarg : line->rule;
		line->duration = id == 'f' ? optarg : line->duration;
	}
	line->operand = argv[optind];
	if (argc - optind <= 1)
		return -1;
	log_line("cannot use '%s'; see 'picket %s --help'", argv[optind + 1], argv[0]);
	return EXIT_USAGE;
}

static void log_lines(struct buf *lines)
{
	for (char *rest = lines->data; rest && *rest;)
		log_line("%s", strsep(&rest, "\n"));
}

static int complain(const char *warden, int err)
{
	if (err == -EACCES) {
		log_line("%s", control_failure(err));
		return err;
	}
	if (strcmp(warden, CONTROL_DAEMON) != 0)
		return log_errno(err, "the run of sandbox %s does not answer", warden);
	if (err != -ENOENT)
		return log_errno(err, "the daemon does not answer");
	log_line("no daemon is running");
	return err;
}

static void add_rows(struct listing *listing, const char *warden, struct buf *lines, struct table *seen)
{
	for (char *rest = lines->data; rest && *rest;) {
		json_t *row = json_loads(strsep(&rest, "\n"), 0, NULL);
		void **slot = table_slot(&listing->arena, seen, str_of(json_text_at(row, "id")));

		if (row && !*slot)
			VEC_PUSH(&listing->arena, &listing->sandboxes, { warden, row });
		else
			json_decref(row);
		*slot = listing;
	}
}

int listing_fetch(struct listing *listing, const char *sandbox)
{
	Control__Request request = control_request(CONTROL__COMMAND__LIST);
	warden_names names = { 0 };
	struct table seen = { 0 };
	const int err = control_list(&listing->arena, &names);

	if (err < 0) {
		log_line("cannot reach the sandboxes, which takes root, or the daemon and its group: %s",
			 control_failure(err));
		return err;
	}
	listing->has_answer = geteuid() != 0;
	request.sandbox = (char *)sandbox;
	VEC_EACH(name, &names) {
		AUTO(buf_free) struct buf lines = { 0 };
		const int status = control_ask(*name, request, &lines,
					       strcmp(*name, CONTROL_DAEMON) == 0 ? CONTROL_TIMEOUT_MS
										  : RUN_PATIENCE_MS);

		if (status == CONTROL__STATUS__FAILED) {
			log_lines(&lines);
			return -EPERM;
		}
		if (status > 0) {
			listing->has_answer = true;
			VEC_PUSH(&listing->arena, &listing->wardens, *name);
			add_rows(listing, *name, &lines, &seen);
		} else if (status != -ENOENT && status != -EPIPE) { /* Those have ended. */
			complain(*name, status);
			listing->is_partial = true;
		}
	}
	return 0;
}

/* A member chooses their run's name, and must not take it from the operator. NULL unless one other is left.
 */
static const struct listed *only_of_no_member(const struct listing *listing, const char *name)
{
	AUTO(seats_close) struct seats seats = SEATS_NONE;
	const struct listed *only = NULL;

	if (geteuid() != 0 || listing->is_partial || seats_open(&seats) < 0)
		return NULL;
	VEC_EACH(listed, &listing->sandboxes) {
		if (seats_owner_of(&seats, json_text_at(listed->row, "id")) &&
		    strcmp(json_text_at(listed->row, "name"), name) == 0)
			continue;
		if (only)
			return NULL;
		only = listed;
	}
	return only;
}

const struct listed *listing_only(struct listing *listing, const char *sandbox)
{
	if (listing_fetch(listing, sandbox) < 0)
		return NULL;
	if (listing->sandboxes.count == 1)
		return listing->sandboxes.items;

	const struct listed *only = listing->sandboxes.count ? only_of_no_member(listing, sandbox) : NULL;

	if (only) {
		log_line("taking '%s' for %s; a member's run of that name needs its id", sandbox,
			 json_text_at(only->row, "id"));
		return only;
	}
	if (!listing->sandboxes.count)
		log_line("there is no sandbox '%s'%s", sandbox,
			 listing->has_answer ? "; see 'picket ps'"
					     : ", and neither a daemon nor a run answers");
	VEC_EACH(listed, &listing->sandboxes)
		log_line("'%s' may be %s, in %s", sandbox, json_text_at(listed->row, "id"),
			 json_text_at(listed->row, "cgroup"));
	return NULL;
}

void listing_free(struct listing *listing)
{
	VEC_EACH(listed, &listing->sandboxes)
		json_decref(listed->row);
	arena_free(&listing->arena);
}

int operator_ask(const char *warden, Control__Request request, bool json, int timeout_ms)
{
	AUTO(buf_free) struct buf lines = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	const int status = control_ask(warden, request, &lines, timeout_ms);

	if (status < 0)
		return complain(warden, status);
	if (json && status != CONTROL__STATUS__NOTHING)
		buf_add_json_line(&out, json_pack("{sb so}", "ok", status == CONTROL__STATUS__DONE, "message",
						  json_of_str(buf_str(&lines))));
	else if (status == CONTROL__STATUS__DONE)
		buf_add_str(&out, buf_str(&lines));
	else
		log_lines(&lines);
	return finish_with(buf_str(&out), 0) ? -EIO : status;
}
