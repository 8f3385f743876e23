#include "support/story.h"

#include "alert/own_alerts.h"
#include "event/calls.h"
#include "event/names.h"
#include "lang/level.h"

#include <inttypes.h>

enum {
	STEP_NANOSECONDS = 1000000,
};

static struct kin kin_of(uint32_t pid, const char *program, struct str arguments)
{
	const char *slash = strrchr(program, '/');
	struct kin kin = { .pid = pid };

	kin.texts[TEXT_NAME] = value_of_text(slash ? slash + 1 : program);
	kin.texts[TEXT_EXE] = kin.texts[TEXT_EXEPATH] = value_of_text(program);
	kin.texts[TEXT_ARGS] = value_of_str(arguments);
	return kin;
}

static void set_fact(struct event *event, enum fact fact, uint64_t number)
{
	event->facts.held[fact] = HELD_PRESENT;
	event->facts.number[fact] = number;
}

static struct recorded_event *next_event(struct story *story, enum event_kind kind)
{
	struct recorded_event *recorded = &story->recorded;
	struct event *event = &recorded->event;

	recorded->outcome = OUTCOME_ALLOWED;
	recorded->of_network = event->only_enforced = false;
	event->kind = kind;
	event->serial++;
	event->time += STEP_NANOSECONDS;
	memset(event->facts.held, HELD_MISSING, sizeof(event->facts.held));
	memset(event->texts, 0, sizeof(event->texts));
	set_fact(event, FACT_PID, event->lineage[0].pid);
	set_fact(event, FACT_UID, 1000);
	return recorded;
}

struct story *story_start(int fd, const char *name, bool keeps_alerts)
{
	struct story *story = memset(must_realloc(NULL, 1, sizeof(*story)), 0, sizeof(*story));
	struct event *event = &story->recorded.event;
	struct recording_header header = {
		.identity = &story->identity, .hostname = "devbox", .backend = "lsm", .alerts = keeps_alerts
	};

	story->identity = (struct identity){ .id = "0123456789ab",
					     .name = name,
					     .started = INT64_C(1767323045000000000),
					     .has_launcher = true };
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++)
		header.kinds[kind] = is_usual_kind(kind) && event_names(kind).of[0];
	story->writer = recording_start(fd, &header);
	event->time = story->identity.started;
	event->hostname = header.hostname;
	event->identity = &story->identity;
	event->lineage[0] = kin_of(STORY_AGENT_PID, "/usr/bin/python3", (struct str){ "\0agent.py", 9 });
	event->lineage[1] = kin_of(STORY_PICKET_PID, "/usr/bin/picket", (struct str){ "\0run", 4 });
	event->lineage_count = 2;
	next_event(story, EVENT_EXEC);
	story_add(story);
	return story;
}

int story_finish(struct story *story)
{
	const int err = recording_finish(story->writer);

	recording_writer_free(&story->writer);
	identity_free(&story->identity);
	buf_free(&story->arguments);
	free(story);
	return err;
}

void story_add(struct story *story)
{
	recording_add_event(story->writer, &story->recorded);
}

void story_run(struct story *story, const char *program, const char *argument)
{
	struct event *event = &story->recorded.event;

	if (event->lineage_count == 2) {
		event->lineage[2] = event->lineage[1];
		event->lineage[1] = event->lineage[0];
		event->lineage_count = 3;
	}
	buf_cut(&story->arguments, 0);
	buf_add_char(&story->arguments, '\0');
	buf_add_text(&story->arguments, argument);
	event->lineage[0] = kin_of(event->lineage[0].pid + 1, program, buf_str(&story->arguments));
	next_event(story, EVENT_EXEC);
	story_add(story);
}

struct recorded_event *story_open(struct story *story, const char *path, bool writes)
{
	struct recorded_event *recorded = next_event(story, writes ? EVENT_CREATE : EVENT_OPEN);

	recorded->event.texts[TEXT_FD_NAME] = value_of_text(path);
	set_fact(&recorded->event, FACT_FD_TYPE, FD_FILE);
	set_fact(&recorded->event, FACT_OPEN_READ, !writes);
	set_fact(&recorded->event, FACT_OPEN_WRITE, writes);
	return recorded;
}

struct recorded_event *story_call(struct story *story, const char *call, const char *path, int error)
{
	enum event_kind kind;

	if (!call_kind(call, &kind))
		abort();

	struct recorded_event *recorded = next_event(story, kind);

	recorded->event.texts[TEXT_PATH] = value_of_text(path);
	set_fact(&recorded->event, FACT_FAILED, error != 0);
	set_fact(&recorded->event, FACT_ERRNO, (uint64_t)error);
	return recorded;
}

struct recorded_event *story_connect(struct story *story, const char *name, uint32_t ipv4, uint16_t port)
{
	struct recorded_event *recorded = next_event(story, EVENT_CONNECT);
	struct event *event = &recorded->event;

	if (name)
		event->texts[TEXT_SERVER_NAMES] = value_of_str((struct str){ name, strlen(name) + 1 });
	set_fact(event, FACT_FD_TYPE, FD_IPV4);
	set_fact(event, FACT_PROTOCOL, PROTOCOL_TCP);
	set_fact(event, FACT_SERVER, 0);
	event->facts.number[FACT_SERVER_LOW] = UINT64_C(0xffff00000000) | ipv4;
	set_fact(event, FACT_SERVER_PORT, port);
	return recorded;
}

void story_alert(struct story *story, const char *rule, const char *outcome, const char *message)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct rule model = { .name = rule,
				    .priority = PRIORITY_WARNING,
				    .output = NEW(&arena, struct template) };
	const struct alert alert = { .rule = &model,
				     .event = &story->recorded.event,
				     .certain = true,
				     .id = arena_printf(&arena, "%s-%" PRIu64, story->identity.id,
							++story->alerts) };
	Feed__Record *record = alert_record(&alert, &(struct alert_origin){ 0 }, &arena);

	record->outcome = record_string(&arena, str_of(outcome));
	record->message = record_string(&arena, str_of(message));
	recording_add_alert(story->writer, record);
}

void story_level(struct story *story, enum level level, const char *cause)
{
	struct event *event = &story->recorded.event;
	const struct recorded_news news = {
		.time = event->time,
		.level = level,
		.rule = "Level changed",
		.text = "The level has changed",
		.priority = PRIORITY_WARNING,
		.fields = { { "picket.previous_level", level_name(event->level) },
			    { "picket.cause", cause } },
	};

	recording_add_news(story->writer, &news);
	event->level = level;
}
