#include "why/refusal.h"

#include "event/calls.h"
#include "lang/template.h"
#include "why/held_tests.h"

#include <inttypes.h>

enum {
	SHORT_MOST = 200, /* bytes of a name or a test */
	LONG_MOST = 600,  /* of a path or a sentence */
};

const char *retry_name(enum retry retry)
{
	static const char *const names[RETRY_KINDS] = {
		[RETRY_NO] = "no",
		[RETRY_YES] = "yes",
		[RETRY_IF_APPROVED] = "if_approved",
		[RETRY_IF_RELEASED] = "if_released",
		[RETRY_LATER] = "later",
		[RETRY_WITH_LESS] = "with_less",
	};

	return names[retry];
}

static bool continues_character(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

/* The middle goes, since both ends of a path or a sentence tell much. */
static json_t *bounded(const char *text, size_t most)
{
	AUTO(buf_free) struct buf cut = { 0 };
	const size_t len = strlen(text);
	size_t head = most / 2;
	size_t tail = len - MIN(len, head);

	if (len <= most)
		return json_of_text(text);
	while (head && continues_character(text[head]))
		head--;
	while (continues_character(text[tail]))
		tail++;
	buf_printf(&cut, "%.*s[...]%s", (int)head, text, text + tail);
	return json_of_str(buf_str(&cut));
}

static void put(json_t *facts, const char *key, const char *text, size_t most)
{
	if (text && *text)
		json_object_set_new(facts, key, bounded(text, most));
}

/* NULL if the act has none. */
static const char *target_of(const struct alert *alert, const Feed__Record *record, struct arena *arena)
{
	const Feed__Destination *to = record->destination;

	if (alert->cause)
		return record_field_text(record, "picket.target");
	if (alert->event->kind == EVENT_EXEC && record->n_lineage)
		return record->lineage[0]->executable;
	if (!to)
		return record->path;

	const char *host = to->name ?: to->address;

	return arena_printf(arena, strchr(host, ':') ? "[%s]:%" PRIu32 : "%s:%" PRIu32, host, to->port);
}

static const char *act_of(const struct alert *alert, const Feed__Record *record, const char *target,
			  struct arena *arena)
{
	const struct event *event = alert->event;
	const char *route = record_field_text(record, "picket.route");
	const char *call = record->action ?: "the kernel";
	const bool writes = event_number(event, FACT_OPEN_WRITE);

	if (!target)
		return arena_printf(arena, "Calling %s", call);
	if (route)
		return arena_printf(arena, "Using %s by %s", target, route);
	if (event->kind == EVENT_EXEC)
		return arena_printf(arena, "Running %s", target);
	if (event->kind == EVENT_CONNECT)
		return arena_printf(arena, "Connecting to %s", target);
	if (event->kind < EVENT_CALL && EVENT_BIT(event->kind) & EVENTS_OPEN)
		return arena_printf(arena, "%s %s", writes ? "Writing" : "Reading", target);
	return arena_printf(arena, "Calling %s on %s", call, target);
}

/* A rule's own output is left out: it is written for the operator, and may show what lies outside. */
static const char *sentence_of(const struct alert *alert, const Feed__Record *record, struct arena *arena)
{
	return alert->cause
		       ?: arena_printf(arena, "%s %s against a rule",
				       act_of(alert, record, target_of(alert, record, arena), arena),
				       alert->certain ? "is" : "may be");
}

struct fingerprint refusal_print(const struct alert *alert, const Feed__Record *record)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct fingerprint print = { 0 };

	fingerprint_add_text(&print, record->rule);
	fingerprint_add_text(&print, record_field_text(record, "picket.target"));
	fingerprint_add_text(&print, arena_printf(&arena, "%s\n%s\n%s\n%s", record->outcome,
						  record_field_text(record, "picket.request") ?: "",
						  record->n_lineage ? record->lineage[0]->name ?: "" : "",
						  sentence_of(alert, record, &arena)));
	return print;
}

static enum retry retry_of(const struct alert *alert, const Feed__Record *record)
{
	const struct response *response = &alert->rule->response;

	if (alert->outcome == OUTCOME_WOULD_DENY)
		return RETRY_YES;
	if (alert->cause && str_starts(str_of(record->rule), str_of("Level: ")))
		return RETRY_IF_RELEASED;
	if (alert->cause && str_starts(str_of(record->rule), str_of("Limit: ")))
		return RETRY_WITH_LESS;
	if (record_field(record, "picket.request"))
		return RETRY_IF_APPROVED;
	/* A move that would get round a rule is refused whatever its budget and hours. */
	if (alert->event->route == ROUTE_LINK || alert->event->route == ROUTE_RENAME)
		return RETRY_NO;
	return (response->after && response->per) || response->from != response->until ? RETRY_LATER
										       : RETRY_NO;
}

static void add_rule(struct refusal_note *note, const struct alert *alert, const struct masker *masker,
		     struct arena *arena)
{
	const held_test_list tests = held_tests(alert->rule->condition, alert->event, masker, arena);
	json_t *whole = json_array();

	note->guarded_tests = json_array();
	VEC_EACH(test, &tests) {
		json_array_append_new(whole, bounded(test->text, SHORT_MOST));
		json_array_append_new(note->guarded_tests, bounded(test->guarded, SHORT_MOST));
	}
	json_object_set_new(note->facts, "tests", whole);
	put(note->facts, "description", mask_string(masker, alert->rule->description, arena), LONG_MOST);
	put(note->facts, "terms", response_text(&alert->rule->response, arena), SHORT_MOST);
}

/* One that is too long or masked is left out: the rest of it would allow something else. */
static const char *hint_of(const Feed__Record *record, struct arena *arena)
{
	const char *hint = record_field_text(record, "picket.hint");
	const char *permit = record_field_text(record, "picket.permit");

	if (hint && strlen(hint) <= LONG_MOST && !strstr(hint, MASK_MARK))
		return hint;
	return permit ? arena_printf(arena, "permit: [%s]", permit) : NULL;
}

struct refusal_note refusal_note_of(const struct alert *alert, const Feed__Record *record,
				    const struct masker *masker)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct refusal_note note = { .facts = json_object(),
				     .retry = retry_of(alert, record),
				     .level = alert->event->level,
				     .request = alert->event->request };

	put(note.facts, "outcome", record->outcome, SHORT_MOST);
	put(note.facts, "rule", record->rule, SHORT_MOST);
	put(note.facts, "what", mask_string(masker, sentence_of(alert, record, &arena), &arena), LONG_MOST);
	put(note.facts, "target", target_of(alert, record, &arena), LONG_MOST);
	put(note.facts, "process", record->n_lineage ? record->lineage[0]->name : NULL, SHORT_MOST);
	put(note.facts, "entry", record_field_text(record, "picket.entry"), LONG_MOST);
	put(note.facts, "hint", hint_of(record, &arena), LONG_MOST);
	put(note.facts, "request", record_field_text(record, "picket.request"), SHORT_MOST);
	if (!alert->cause && alert->rule->condition)
		add_rule(&note, alert, masker, &arena);
	return note;
}

void refusal_note_count(struct refusal_note *note, const Feed__Record *record)
{
	const char *call = record_field_text(record, CLAIMED_CALL);

	note->count++;
	note->is_lifted = false;
	note->time = record->time;
	free(note->claimed_call);
	note->claimed_call = call ? strdup(call) : NULL;
}

json_t *refusal_note_json(const struct refusal_note *note, enum retry retry, enum why_reader reader)
{
	AUTO(arena_free) struct arena arena = { 0 };
	json_t *object = json_copy(note->facts);

	json_object_set_new(object, "time", json_string(format_time(note->time, TIME_RFC3339, &arena)));
	json_object_set_new(object, "count", json_integer((json_int_t)note->count));
	json_object_set_new(object, "retry", json_string(retry_name(retry)));
	put(object, "claimed_tool_use_id", note->claimed_call, SHORT_MOST);
	if (note->guarded_tests && reader != WHY_FOR_OPERATOR)
		json_object_set(object, "tests", note->guarded_tests);
	return object;
}

void refusal_note_free(struct refusal_note *note)
{
	json_decref(note->facts);
	json_decref(note->guarded_tests);
	free(note->claimed_call);
	*note = (struct refusal_note){ 0 };
}
