#include "report/effects.h"

#include "report/clip.h"

#include <errno.h>

static struct str path_of(const struct event *event)
{
	const struct str typed = text_in(&event->texts[TEXT_PATH]);
	const struct str real = text_in(&event->texts[TEXT_FD_NAME]);

	if (event->kind == EVENT_EXEC)
		return text_in(&event->lineage[0].texts[TEXT_EXEPATH]);
	if (event->kind < EVENT_CALL)
		return real.len ? real : typed;
	return typed.len ? typed : real;
}

static bool has_failed(const struct event *event)
{
	return event_number(event, FACT_FAILED) && event_number(event, FACT_ERRNO) != EINPROGRESS &&
	       event_number(event, FACT_ERRNO) != EALREADY;
}

/* An act that was judged beforehand, and went on, is an event of its own too. */
static bool had_effect(const struct recorded_event *recorded, bool kills_late)
{
	const struct event *event = &recorded->event;

	if (recorded->of_baseline || recorded->of_network || event->only_enforced || has_failed(event) ||
	    recorded->outcome == OUTCOME_DENIED)
		return false;
	return recorded->outcome != OUTCOME_KILLED || (kills_late && event->kind != EVENT_EXEC);
}

static struct effect network_effect(const struct recorded_event *recorded, enum purpose purpose,
				    bool kills_late)
{
	const struct event *event = &recorded->event;
	const bool is_local = event_has(event, FACT_FD_TYPE) && event_number(event, FACT_FD_TYPE) == FD_UNIX;
	const uint64_t error = event_number(event, FACT_ERRNO);
	struct effect effect = { .verb = VERBS, .path = str_of(""), .new_path = str_of("") };

	effect.has_destination = purpose == PURPOSE_CONNECT ? is_local || event_has(event, FACT_SERVER)
							    : event_has(event, FACT_SERVER) &&
								      event_number(event, FACT_NEW_PEER) &&
								      !event_number(event, FACT_IS_SERVER);
	if (!effect.has_destination)
		return effect;
	if (had_effect(recorded, kills_late) && error != EALREADY)
		effect.verb = VERB_CONTACTED;
	effect.ends_attempt = purpose == PURPOSE_CONNECT && has_failed(event) && error != EISCONN;
	if (effect.ends_attempt && recorded->outcome == OUTCOME_ALLOWED && error != EPERM &&
	    error != EACCES && error != ENOENT)
		effect.verb = VERB_UNREACHED;
	return effect;
}

struct effect effect_of(struct known_kinds *kinds, const struct recorded_event *recorded, bool kills_late)
{
	static const enum verb verbs[] = { [PURPOSE_OPEN] = VERB_READ,
					   [PURPOSE_RUN] = VERB_RAN,
					   [PURPOSE_WRITE] = VERB_WROTE,
					   [PURPOSE_MOVE] = VERB_MOVED,
					   [PURPOSE_DELETE] = VERB_DELETED };
	const struct event *event = &recorded->event;
	struct effect effect = { .verb = VERBS, .path = str_of(""), .new_path = str_of("") };
	const enum purpose purpose = traits_of_kind(kinds, event->kind).purpose;

	effect.has_destination = recorded->of_network;
	if (recorded->of_network || purpose == PURPOSE_NONE)
		return effect;
	if (purpose == PURPOSE_CONNECT || purpose == PURPOSE_SEND)
		return network_effect(recorded, purpose, kills_late);
	effect.path = path_of(event);
	if (!effect.path.len)
		effect.path = str_of(UNKNOWN_NAME);
	if (!had_effect(recorded, kills_late))
		return effect;
	effect.verb = purpose == PURPOSE_OPEN && (event_number(event, FACT_OPEN_WRITE) ||
						  event_number(event, FACT_OPEN_CREATED))
			      ? VERB_WROTE
			      : verbs[purpose];
	if (purpose == PURPOSE_MOVE)
		effect.new_path = text_in(&event->texts[TEXT_SECOND_PATH]);
	return effect;
}
