#include "learn/act_draft.h"

#include "base/digest.h"
#include "lang/ascii.h"
#include "lang/event_type.h"
#include "mask/mask.h"

const char *draft_text(struct act_draft *draft, const struct value *value)
{
	return value->presence == VALUE_PRESENT && value->text.len && !value->cut &&
			       !str_has(value->text, '\0')
		       ? arena_str(&draft->arena, value->text).data
		       : NULL;
}

bool draft_is_call(const struct act_draft *draft, const char *name)
{
	const size_t type = (size_t)draft->event->kind - EVENT_CALL;

	return draft->event->kind >= EVENT_CALL && type < event_type_count() &&
	       strcmp(event_type_name(type), name) == 0;
}

void draft_give(struct act_draft *draft, struct act act)
{
	struct act_reader *reader = draft->reader;
	const struct recorded_event *recorded = draft->recorded;
	const bool is_early = recorded->event.only_enforced || recorded->of_network || recorded->of_baseline;
	const uint64_t who =
		(uint64_t)draft->event->lineage[0].pid << 32 | (uint32_t)act.kind << 16 | act.port;
	const uint64_t digest = digest_of(str_of(act.path ?: ""), DIGEST_START ^ who) + act.address.high * 3 +
				act.address.low;
	const bool is_echo = digest == reader->last_digest && is_early != reader->last_was_early;

	reader->last_digest = is_echo ? 0 : digest;
	reader->last_was_early = is_early;
	act.is_echo = is_echo;
	if (act.path && reader->judge->is_old) {
		const char *masked = mask_string(NULL, act.path, &draft->arena);

		act.is_masked |= strcmp(masked, act.path) != 0;
		act.path = masked;
	}
	reader->take(&act, reader->context);
}
