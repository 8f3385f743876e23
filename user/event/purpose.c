#include "event/purpose.h"

#include "event/calls.h"
#include "event/hook_table.h"

static enum purpose purpose_of_event(enum event_kind kind)
{
	if (EVENT_BIT(kind) & EVENTS_OPEN)
		return PURPOSE_OPEN;
	if (kind == EVENT_EXEC)
		return PURPOSE_RUN;
	return kind == EVENT_CONNECT ? PURPOSE_CONNECT : PURPOSE_NONE;
}

static enum purpose purpose_of_call(struct call_shape shape, uint64_t hooks)
{
	const uint64_t writing = HOOK_BIT(HOOK_MKDIR) | HOOK_BIT(HOOK_MKNOD) | HOOK_BIT(HOOK_SYMLINK) |
				 HOOK_BIT(HOOK_LINK) | HOOK_BIT(HOOK_CHMOD) | HOOK_BIT(HOOK_CHOWN) |
				 HOOK_BIT(HOOK_TRUNCATE);

	if (shape.flags & CALL_OPENS)
		return PURPOSE_OPEN;
	if (shape.flags & CALL_FAILURES)
		return shape.paths[0] ? PURPOSE_RUN : PURPOSE_NONE;
	if (shape.flags & CALL_CONNECTS)
		return PURPOSE_CONNECT;
	if (hooks & (HOOK_BIT(HOOK_UNLINK) | HOOK_BIT(HOOK_RMDIR)))
		return PURPOSE_DELETE;
	if (hooks & HOOK_BIT(HOOK_RENAME))
		return PURPOSE_MOVE;
	if (hooks & writing)
		return PURPOSE_WRITE;
	return hooks & HOOK_BIT(HOOK_SEND) ? PURPOSE_SEND : PURPOSE_NONE;
}

struct kind_traits traits_of_kind(struct known_kinds *known, enum event_kind kind)
{
	struct kind_traits *traits = &known->of[kind];

	if (!traits->is_known) {
		const bool is_call = kind >= EVENT_CALL;

		traits->hooks = is_call ? hooks_of(kind) : 0;
		traits->purpose = is_call ? purpose_of_call(call_shape_of(kind), traits->hooks)
					  : purpose_of_event(kind);
		traits->is_known = true;
	}
	return *traits;
}
