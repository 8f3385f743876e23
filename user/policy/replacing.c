#include "policy/replacing.h"

#include "kernel/network.h"
#include "kernel/rows.h"
#include "kernel/sandboxes.h"
#include "kernel/store.h"

enum {
	PATIENCE_MS = 5000,
	GROWTH_BYTES = 128 << 10,
};

/* The next image lies beside the one in force, and both may have grown. */
size_t replacement_room(const struct profile_rules *rules)
{
	const bool can_widen = rules->policy.image.len && rules->means != PROFILE_BY_FENCE;

	return can_widen ? store_size_of(rules->policy.image.len + ((size_t)2 * GROWTH_BYTES)) : 0;
}

static int stage_rules(struct guard *guard, const struct policy *policy, uint32_t other, struct terms *terms)
{
	if (policy->hooked & ~terms->hooked || policy->watched & ~terms->watched ||
	    policy->enforced & ~terms->enforced)
		return guard_fail(guard, 0, "that takes programs which this run has not loaded");
	return store_put_apart(guard, buf_str(&policy->image), other, &terms->images[IMAGE_PROFILE].image);
}

static int replace(struct guard *guard, uint64_t sandbox, const struct replacement *replacement)
{
	struct sandbox box;
	int err = sandboxes_read(guard, sandbox, &box);

	if (err < 0)
		return guard_fail(guard, err, "cannot find the sandbox in the kernel");

	const uint32_t slot = terms_slot(guard);
	struct terms terms = box.terms[slot];
	uint64_t network = terms.network;
	/* In a run's own small arena, images take turns at its two ends. */
	const uint32_t other = guard->needs.pinned ? 0 : terms.images[IMAGE_PROFILE].image;

	if (replacement->rules)
		err = stage_rules(guard, &replacement->rules->policy, other, &terms);
	if (!err && replacement->sockets)
		err = store_put_apart(guard, buf_str(replacement->sockets), other, &terms.sockets);
	if (!err && replacement->network)
		err = network_store_wider(guard, replacement->network, replacement->setting, &network);
	if (err < 0)
		return err;
	terms.network = network;
	/* The three words are read apart, and each one's old and new value both hold meanwhile. */
	err = sandboxes_set_terms(guard, sandbox, slot, &terms);
	return err < 0 ? guard_fail(guard, err, "cannot change the sandbox's terms") : 0;
}

/* A daemon's reload copies the terms in force to the other slot, and does so under the lock. */
int replace_profile(struct guard *guard, uint64_t sandbox, const struct replacement *replacement)
{
	const struct pinned *pinned = guard->needs.pinned;

	if (pinned && pinned_lock(pinned, PATIENCE_MS) < 0)
		return guard_fail(guard, 0, "the daemon is busy; try again");

	const int err = replace(guard, sandbox, replacement);

	/* Under the lock, so that every report which names the old image is in the ring before a sweep. */
	guard_await_runs(guard);
	if (pinned)
		pinned_unlock(pinned);
	return err;
}

void replacement_sweep(struct guard *guard)
{
	if (!guard->needs.pinned)
		rows_sweep(guard);
}
