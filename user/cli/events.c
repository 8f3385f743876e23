#include "base/log.h"
#include "cli/commands.h"
#include "cli/operator.h"
#include "cli/options.h"

#include <poll.h>

static const char usage[] =
	"Usage: picket events [--json] [SANDBOX]\n"
	"Print alerts, changes of level, approvals and reloads as they happen, until their source ends.\n"
	"\n"
	"  --json   each as a line of Falco's JSON\n"
	"\n"
	"Without SANDBOX it follows the daemon, and the runs with programs of their own that are there now.\n";

struct source {
	int fd;
	struct buf part; /* of a line */
};

/* The daemon answers last, and only to root. */
static bool is_told_by_daemon(const struct listing *listing, const char *warden)
{
	if (strcmp(listing->wardens.items[listing->wardens.count - 1], CONTROL_DAEMON) != 0)
		return false;
	VEC_EACH(listed, &listing->sandboxes)
		if (strcmp(listed->warden, warden) == 0)
			return json_is_true(json_object_get(listed->row, "daemon"));
	return false;
}

/* Tells whether it goes on. */
static bool pass_on(struct source *source)
{
	const int status = control_receive(source->fd, &source->part, 0);
	const bool is_whole = source->part.len && source->part.data[source->part.len - 1] == '\n';

	if (is_whole && write_all(STDOUT_FILENO, buf_str(&source->part)) < 0)
		return false;
	if (is_whole)
		buf_cut(&source->part, 0);
	return status == 0 || status == CONTROL__STATUS__DONE;
}

static void follow(struct source *sources, size_t count, struct arena *arena)
{
	struct pollfd *waits = NEW_ARRAY(arena, struct pollfd, count);

	for (size_t i = 0; i < count; i++)
		waits[i] = (struct pollfd){ sources[i].fd, POLLIN, 0 };
	for (size_t left = count; left && poll(waits, count, -1) >= 0;) {
		for (size_t i = 0; i < count; i++) {
			if (!waits[i].revents || pass_on(&sources[i]))
				continue;
			close_fd(&waits[i].fd);
			buf_free(&sources[i].part);
			left--;
		}
	}
}

int command_events(int argc, char **argv)
{
	AUTO(listing_free) struct listing listing = { 0 };
	Control__Request request = control_request(CONTROL__COMMAND__FOLLOW);
	VEC(struct source) sources = { 0 };
	struct operator_line line = { 0 };
	const int status = operator_parse(&line, argc, argv, usage, 0);
	const struct listed *only = status < 0 && line.operand ? listing_only(&listing, line.operand) : NULL;

	if (status >= 0)
		return status;
	if (line.operand ? !only : listing_fetch(&listing, NULL) < 0)
		return EXIT_FAILURE;
	request.has_json = request.json = line.json;
	request.sandbox = only ? (char *)json_text_at(only->row, "id") : NULL;
	VEC_EACH(warden, &listing.wardens) {
		if (only ? strcmp(*warden, only->warden) != 0
			 : strcmp(*warden, CONTROL_DAEMON) != 0 && is_told_by_daemon(&listing, *warden))
			continue;

		AUTO(buf_free) struct buf refusal = { 0 };
		AUTO(close_fd) int fd = control_send(*warden, request);

		if (fd >= 0 && control_receive(fd, &refusal, CONTROL_TIMEOUT_MS) == CONTROL__STATUS__DONE)
			VEC_PUSH(&listing.arena, &sources, { .fd = move_fd(&fd) });
		else
			log_line("cannot follow %s%s%.*s", *warden, refusal.len ? ": " : "",
				 (int)strcspn(buf_str(&refusal).data, "\n"), buf_str(&refusal).data);
	}
	if (!sources.count) {
		log_line("there is no daemon or run to follow");
		return EXIT_FAILURE;
	}
	log_line("following events");
	follow(sources.items, sources.count, &listing.arena);
	return EXIT_SUCCESS;
}
