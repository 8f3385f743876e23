/* The part of guard.h that adds up what programs are needed for. */
#include "kernel/guard.h"
#include "kernel/store.h"

void guard_needs_add(struct guard_needs *needs, const struct policy *policy)
{
	needs->watched |= policy->watched;
	needs->enforced |= policy->enforced;
	needs->killing |= policy->killing;
	needs->hooked |= policy->hooked;
	needs->environments |= policy->needs_environment;
	needs->names |= policy->needs_names;
	needs->arena_bytes += store_size_of(policy->image.len);
	needs->levels = MAX(needs->levels, policy->escalates);
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++) {
		needs->watches[kind] |= policy->watches[kind];
		needs->foresees[kind] |= policy->foresees[kind];
		needs->observes[kind] |= policy->observes[kind];
	}
}

void guard_needs_recall(const struct guard *guard, struct guard_needs *needs)
{
	const __typeof__(guard->state->joined) *joined = &guard->state->joined;

	needs->hooked |= joined->hooked;
	needs->watched |= joined->watched;
	needs->enforced |= joined->enforced;
	needs->killing |= joined->killing;
	needs->file_size |= joined->file_size;
	needs->holds_starts |= joined->holds_starts;
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++) {
		needs->watches[kind] |= joined->watches[kind];
		needs->foresees[kind] |= joined->foresees[kind];
		needs->observes[kind] |= joined->observes[kind];
	}
}

void guard_needs_note(const struct guard *guard, bool alone)
{
	__typeof__(guard->state->joined) *joined = &guard->state->joined;
	struct guard_needs all = guard->needs;

	if (!alone)
		guard_needs_recall(guard, &all);
	joined->hooked = all.hooked;
	joined->watched = all.watched;
	joined->enforced = all.enforced;
	joined->killing = all.killing;
	joined->file_size = all.file_size;
	joined->holds_starts = all.holds_starts;
	memcpy(joined->watches, all.watches, sizeof(all.watches));
	memcpy(joined->foresees, all.foresees, sizeof(all.foresees));
	memcpy(joined->observes, all.observes, sizeof(all.observes));
}
