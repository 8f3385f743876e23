#include "base/log.h"
#include "cli/commands.h"
#include "cli/operator.h"
#include "cli/options.h"
#include "why/ask.h"
#include "why/text.h"

#include <errno.h>

static const char usage[] =
	"Usage: picket why [--json] [SANDBOX]\n"
	"Explain the latest refusals: the act, the rule and its tests that held, what would allow it,\n"
	"and whether approval can be asked.\n"
	"\n"
	"  --json   each sandbox as one object\n"
	"\n"
	"Inside a sandbox it needs no privilege, and tells of that sandbox alone. Outside, without SANDBOX,\n"
	"it tells root of every sandbox that has had a refusal, and a member of the group of their own.\n";

enum {
	RUN_PATIENCE_MS = 3000,
};

static void add_answer(json_t *answer, enum why_reader reader, bool json, struct buf *out)
{
	if (json) {
		buf_add_json_line(out, json_incref(answer));
		return;
	}
	buf_add_text(out, out->len ? "\n" : "");
	why_text(answer, reader, out);
}

static int tell_own(json_t *answer, const struct operator_line *line)
{
	AUTO(buf_free) struct buf out = { 0 };
	const bool is_other = line->operand && strcmp(line->operand, json_text_at(answer, "name")) != 0 &&
			      (strlen(line->operand) < ID_PREFIX_LEAST ||
			       !str_starts(str_of(json_text_at(answer, "id")), str_of(line->operand)));

	if (is_other)
		log_line("inside a sandbox only its own refusals can be read, and this is %s",
			 json_text_at(answer, "name"));
	else
		add_answer(answer, WHY_FOR_SANDBOX, line->json, &out);
	json_decref(answer);
	return finish_with(buf_str(&out), is_other ? EXIT_FAILURE : EXIT_SUCCESS);
}

/* `answers` is by id. The runs are asked first, so the daemon's word only completes theirs. */
static bool gather(const char *warden, const char *id, json_t *answers)
{
	AUTO(buf_free) struct buf lines = { 0 };
	Control__Request request = control_request(CONTROL__COMMAND__WHY);

	request.sandbox = (char *)id;

	const int status =
		control_ask(warden, request, &lines,
			    strcmp(warden, CONTROL_DAEMON) == 0 ? CONTROL_TIMEOUT_MS : RUN_PATIENCE_MS);

	if (status == -ENOENT || status == -EPIPE) /* It has ended. */
		return !id;
	if (status != CONTROL__STATUS__DONE) {
		log_line("cannot ask %s: %s", warden,
			 status < 0 ? strerror(-status) : strsep(&(char *){ lines.data }, "\n") ?: "it declines");
		return false;
	}

	json_t *own = json_lines_by(buf_str(&lines), "id");

	for (void *at = json_object_iter(own); at; at = json_object_iter_next(own, at)) {
		json_t *first = json_object_get(answers, json_object_iter_key(at));

		if (first)
			why_merge(first, json_object_iter_value(at));
	}
	json_object_update_missing(answers, own);
	json_decref(own);
	return true;
}

static int tell_operator(const struct operator_line *line)
{
	AUTO(listing_free) struct listing listing = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	const struct listed *only = line->operand ? listing_only(&listing, line->operand) : NULL;

	if (line->operand ? !only : listing_fetch(&listing, NULL) < 0) {
		if (!listing.has_answer && geteuid() != 0)
			log_line("this is no sandbox of picket's, or " DESK_FOLDER " is not mounted in it");
		return EXIT_FAILURE;
	}
	if (!listing.has_answer) {
		log_line("neither a daemon nor a run answers; the refusals of a run end with it");
		return EXIT_FAILURE;
	}

	json_t *answers = json_object();
	bool is_whole = only || !listing.is_partial;

	VEC_EACH(warden, &listing.wardens)
		if (!only || strcmp(*warden, only->warden) == 0 || strcmp(*warden, CONTROL_DAEMON) == 0)
			is_whole &= gather(*warden, only ? json_text_at(only->row, "id") : NULL, answers);
	for (void *at = json_object_iter(answers); at; at = json_object_iter_next(answers, at))
		add_answer(json_object_iter_value(at), WHY_FOR_OPERATOR, line->json, &out);
	json_decref(answers);
	if (!out.len && !line->json && is_whole)
		buf_add_text(&out, "No sandbox has a refusal to explain.\n");
	return finish_with(buf_str(&out), is_whole ? EXIT_SUCCESS : EXIT_FAILURE);
}

int command_why(int argc, char **argv)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct operator_line line = { 0 };
	const int status = operator_parse(&line, argc, argv, usage, 0);

	if (status >= 0)
		return status;

	const struct asking own = why_ask((struct desk_question){ .verb = DESK_WHY }, &arena);

	if (own.answer)
		return tell_own(own.answer, &line);
	if (own.failure)
		log_line("%s", own.failure);
	if (own.failure && geteuid() != 0)
		return EXIT_FAILURE;
	return tell_operator(&line);
}
