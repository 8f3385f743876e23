#include "unit/learn_support.h"

#include "base/log.h"
#include "event/calls.h"

#include <fcntl.h>

static void release_tape(void *context)
{
	struct tape *tape = context;

	recording_writer_free(&tape->writer);
	identity_free(&tape->identity);
	close_fd(&tape->fd);
}

struct tape *new_tape(const char *backend)
{
	struct tape *tape = NEW(test_arena(), struct tape);

	tape->identity = (struct identity){ .id = "0123456789ab", .name = "sample" };
	tape->setting = (struct run_setting){
		.workspace = ANNS_WORKSPACE, .home = ANNS_HOME, .tmp = ANNS_TMP, .baseline = BASELINE_ALL
	};
	tape->header = (struct recording_header){ .identity = &tape->identity,
						  .hostname = "elsewhere",
						  .backend = backend,
						  .setting = &tape->setting };
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++)
		tape->header.kinds[kind] = is_usual_kind(kind);
	tape->fd = memory_file();
	tape->program = "tool";
	at_test_end(release_tape, tape);
	return tape;
}

struct recorded_event *tape_next(struct tape *tape, enum event_kind kind)
{
	struct event *event = &tape->event.event;

	if (!tape->writer)
		tape->writer = recording_start(tape->fd, &tape->header);
	memset(&tape->event, 0, sizeof(tape->event));
	event->kind = kind;
	event->lineage_count = 1;
	event->lineage[0].pid = 100;
	event->lineage[0].texts[TEXT_NAME] = value_of_text(tape->program);
	return &tape->event;
}

struct recorded_event *tape_next_call(struct tape *tape, const char *call)
{
	enum event_kind kind;

	cr_assert(call_kind(call, &kind));
	return tape_next(tape, kind);
}

void tape_fact(struct tape *tape, enum fact fact, uint64_t number)
{
	tape->event.event.facts.held[fact] = HELD_PRESENT;
	tape->event.event.facts.number[fact] = number;
}

void tape_keep(struct tape *tape)
{
	cr_assert_eq(recording_add_event(tape->writer, &tape->event), 0);
}

void tape_open(struct tape *tape, const char *path, int flags)
{
	tape_next(tape, flags & O_CREAT ? EVENT_CREATE : EVENT_OPEN)->event.texts[TEXT_FD_NAME] =
		value_of_text(path);
	tape_fact(tape, FACT_FD_TYPE, flags & O_DIRECTORY ? FD_DIRECTORY : FD_FILE);
	tape_fact(tape, FACT_OPEN_FLAGS, (uint64_t)flags);
	tape_fact(tape, FACT_OPEN_WRITE, (flags & O_ACCMODE) != O_RDONLY);
	tape_fact(tape, FACT_OPEN_CREATED, !!(flags & O_CREAT));
	tape_keep(tape);
}

void tape_call(struct tape *tape, const char *call, const char *path, const char *second)
{
	struct value *texts = tape_next_call(tape, call)->event.texts;

	texts[TEXT_PATH] = value_of_text(path);
	if (second)
		texts[TEXT_SECOND_PATH] = value_of_text(second);
	tape_keep(tape);
}

void tape_next_socket(struct tape *tape, const char *call, const char *address, uint16_t port,
		      const char *name)
{
	struct recorded_event *recorded = call ? tape_next_call(tape, call) : tape_next(tape, EVENT_CONNECT);
	struct net_address server;

	cr_assert(net_address_parse(address, &server));
	tape_fact(tape, FACT_PROTOCOL, PROTOCOL_TCP);
	tape_fact(tape, FACT_SERVER, server.high);
	tape_fact(tape, FACT_SERVER_LOW, server.low);
	tape_fact(tape, FACT_SERVER_PORT, port);
	if (name)
		recorded->event.texts[TEXT_SERVER_NAMES] =
			value_of_str((struct str){ name, strlen(name) + 1 });
}

void tape_connect(struct tape *tape, const char *address, uint16_t port, const char *name)
{
	tape_next_socket(tape, NULL, address, port, name);
	tape_keep(tape);
}

int tape_end(struct tape *tape)
{
	cr_assert_eq(recording_finish(tape->writer), 0);
	cr_assert_eq(lseek(tape->fd, 0, SEEK_SET), 0);
	return tape->fd;
}

static void release_judge(void *judge)
{
	judge_close(judge);
}

static void add_message(struct str message, void *text)
{
	*(const char **)text = textf("%s%s\n", *(const char **)text, message.data);
}

/* A warning of the loader's, such as that an entry is defeated or misspelt, would be a fault too. */
static const struct profile *load_for_ann(const char *text)
{
	static const struct judge_options ann = { .workspace = ANNS_WORKSPACE, .home = ANNS_HOME };
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(buf_free) struct buf said = { 0 };
	struct judge *judge = NEW(test_arena(), struct judge);

	at_test_end(release_judge, judge);
	cr_assert_eq(judge_open(judge, &ann, NULL, NULL), 0);
	profile_free(&judge->profile);

	const int err =
		profile_load_text(&judge->profile, &(struct profile_request){ .context = judge->context },
				  "learned.yaml", str_of(text), &diagnostics);

	VEC_EACH(diagnostic, &diagnostics.list)
		diagnostic_format(diagnostic, &said);
	cr_assert(!err && !said.len, "%s\n%s", buf_str(&said).data, text);
	return &judge->profile;
}

struct learned learn_from(const char *base, const int *fds, size_t count)
{
	AUTO(learner_free) struct learner learner = { 0 };
	AUTO(buf_free) struct buf text = { 0 };
	struct study study = { .learner = &learner, .is_profile_given = base };
	struct learned learned = { .in_force = "", .withheld = "", .logged = "" };

	VEC_PUSH(test_arena(), &learner.options.profiles, base ?: PROFILE_AGENT);
	log_divert(add_message, (void *)&learned.logged);
	for (size_t i = 0; i < count; i++) {
		const enum source_result result = study_source(&study, fds[i], "sample");

		learned.result = MAX(learned.result, result);
	}
	log_divert(NULL, NULL);

	const struct lesson *lesson = study_finish(&study);

	VEC_EACH(entry, &lesson->entries) {
		const char **list = (*entry)->warning ? &learned.withheld : &learned.in_force;

		*list = textf("%s%s;", *list, (*entry)->value);
	}
	lesson_format_yaml(lesson, &text);
	learned.text = textf("%s", buf_str(&text).data);
	learned.profile = load_for_ann(learned.text);
	return learned;
}

struct learned learn_tape(struct tape *tape)
{
	return learn_from(NULL, &(int){ tape_end(tape) }, 1);
}

struct learned learn_alerts(const char *base, const char *lines)
{
	AUTO(close_fd) int fd = memory_file();

	cr_assert_eq(pwrite(fd, lines, strlen(lines), 0), (ssize_t)strlen(lines));
	return learn_from(base, &fd, 1);
}

bool lets(const struct learned *learned, enum deed deed, const char *path)
{
	for (size_t i = 0; i < JUDGING_LISTS; i++)
		if (list_refuses(learned->profile, judging_lists[i], deed, path))
			return false;
	return true;
}
