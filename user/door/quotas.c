#include "door/quotas.h"

struct seat_record seat_for(const struct seats *seats, const struct caller *caller)
{
	if (!caller->sandboxes.count)
		return (struct seat_record){ .owner = caller->uid };
	return (struct seat_record){ .owner = seats_owner_of(seats, caller->sandboxes.items[0].run),
				     .outermost = caller->sandboxes.items[0].id };
}

const char *quota_objection(const struct door_settings *settings, const struct seats *seats,
			    const struct seat_record *wanted, size_t depth, struct arena *arena)
{
	uint32_t own = 0, nested = 0, beside = 0;

	VEC_EACH(seat, &seats->taken) {
		own += !seat->outermost && seat->owner == wanted->owner;
		nested += seat->outermost != 0;
		/* A member's sandboxes share one quota, or a few of them could take every place. */
		beside += seat->outermost && (seat->outermost == wanted->outermost ||
					      (seat->owner && seat->owner == wanted->owner));
	}
	if (!wanted->outermost)
		return own < settings->runs_per_user
			       ? NULL
			       : arena_printf(arena,
					      "uid %u has as many runs as 'members.runs_per_user' allows: %u",
					      wanted->owner, settings->runs_per_user);
	if (depth > settings->nested_depth)
		return arena_printf(arena, "runs are nested as deep as 'nested.depth' allows: %u",
				    settings->nested_depth);
	if (beside >= settings->nested_per_sandbox)
		return arena_printf(arena, "%s as many nested runs as 'nested.per_sandbox' allows: %u",
				    wanted->owner ? "this user's sandboxes have" : "this sandbox has",
				    settings->nested_per_sandbox);
	return nested < settings->nested_total
		       ? NULL
		       : arena_printf(arena, "there are as many nested runs as 'nested.total' allows: %u",
				      settings->nested_total);
}
