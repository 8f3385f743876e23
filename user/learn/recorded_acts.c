#include "learn/recorded_acts.h"

#include "git/preflight.h"
#include "learn/act_draft.h"

#include <errno.h>

static void draft_free(struct act_draft *draft)
{
	arena_free(&draft->arena);
}

static void take_baseline(struct act_draft *draft)
{
	const struct value *texts = draft->event->texts;
	struct act *act = &draft->act;

	act->is_reported = true;
	act->kind = ACT_BASELINE;
	act->item = draft->recorded->item;
	if (act->item == BASELINE_OUTSIDE_SOCKETS)
		give_socket(draft, &texts[draft_text(draft, &texts[TEXT_PATH]) ? TEXT_PATH : TEXT_FD_NAME]);
	else
		draft_give(draft, *act);
}

static void take_call(struct act_draft *draft)
{
	const struct kind_traits traits = traits_of_kind(&draft->reader->kinds, draft->event->kind);
	const bool is_ip = event_has(draft->event, FACT_SERVER_PORT);
	const bool derives = !draft->reader->judge->setting.reports_network;

	if (event_number(draft->event, FACT_FAILED) && !draft->recorded->fenced) {
		if (is_ip && derives && draft_is_call(draft, "connect") &&
		    event_number(draft->event, FACT_ERRNO) == ECONNREFUSED)
			take_outgoing(draft, ACT_UNANSWERED);
	} else if (traits.purpose == PURPOSE_OPEN) {
		take_open(draft, true);
	} else if (traits.purpose == PURPOSE_RUN) {
		give_file(draft, &draft->event->texts[TEXT_PATH], DEED_RUN, true);
	} else if (traits.purpose == PURPOSE_WRITE || traits.purpose == PURPOSE_MOVE ||
		   traits.purpose == PURPOSE_DELETE) {
		take_change(draft, traits.hooks);
	} else if (event_number(draft->event, FACT_FD_TYPE) == FD_UNIX) {
		take_unix_call(draft, traits.hooks);
	} else if (is_ip && derives) {
		take_ip_call(draft, traits.hooks);
	}
}

/* No profile would have let it pass. */
static bool is_stopped_by_rule(const struct recorded_event *recorded)
{
	bool by_rule = recorded->by_level;

	for (size_t i = 0; i < recorded->match_count; i++)
		by_rule |= recorded->matches[i].fate == FATE_REFUSES;
	return by_rule && (recorded->outcome == OUTCOME_DENIED || recorded->outcome == OUTCOME_KILLED);
}

static bool starts_preflight(struct act_draft *draft)
{
	const char *tmp = draft->reader->judge->setting.tmp;
	const char *typed =
		draft->event->kind == EVENT_EXEC ? draft_text(draft, &draft->event->texts[TEXT_PATH]) : NULL;

	return tmp && typed && strcmp(typed, arena_printf(&draft->arena, "%s/" PREFLIGHT_LINK, tmp)) == 0;
}

/*
 * A run admits its preflight by itself. That is the program behind the link in the private folder, whatever
 * its file is called. The git that follows has events of its own.
 */
static bool is_preflight(struct act_draft *draft)
{
	struct act_reader *reader = draft->reader;
	const struct value *texts = draft->event->lineage[0].texts;

	if (strcmp(draft_text(draft, &texts[TEXT_NAME]) ?: "", "git") != 0)
		return false;

	const char *program = draft_text(draft, &texts[TEXT_EXEPATH]);

	if (program && !reader->preflight && starts_preflight(draft))
		reader->preflight = arena_str(&reader->arena, str_of(program)).data;
	return program && reader->preflight && strcmp(program, reader->preflight) == 0;
}

void act_reader_add(struct act_reader *reader, const struct recorded_event *recorded)
{
	const struct event *event = &recorded->event;
	AUTO(draft_free)
	struct act_draft draft = { .reader = reader, .recorded = recorded, .event = event };

	if (is_stopped_by_rule(recorded) ||
	    (!recorded->of_network && !recorded->of_baseline && is_preflight(&draft)))
		return;
	draft.act.program = draft_text(&draft, &event->lineage[0].texts[TEXT_NAME]);
	draft.act.was_refused = recorded->fenced || recorded->outcome == OUTCOME_DENIED ||
				recorded->outcome == OUTCOME_KILLED;
	if (recorded->of_network) {
		take_report(&draft);
		return;
	}
	if (recorded->of_baseline) {
		take_baseline(&draft);
		return;
	}
	if (reader->judge->denies_call[event->kind] && !event->only_enforced)
		reader->take(
			&(struct act){ .kind = ACT_CALL, .call = event->kind, .program = draft.act.program },
			reader->context);
	if (EVENT_BIT(event->kind) & EVENTS_OPEN)
		take_open(&draft, false);
	else if (event->kind == EVENT_EXEC)
		take_exec(&draft);
	else if (event->kind == EVENT_CONNECT && !reader->judge->setting.reports_network)
		take_outgoing(&draft, ACT_CONNECT);
	else if (event->kind >= EVENT_CALL)
		take_call(&draft);
}

void act_reader_free(struct act_reader *reader)
{
	for (size_t i = 0; i < FOLDER_SLOTS; i++) {
		buf_free(&reader->folders[i].typed);
		buf_free(&reader->folders[i].real);
	}
	arena_free(&reader->arena);
	memset(reader, 0, sizeof(*reader));
}
