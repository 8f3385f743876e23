/* Takes memory only as it is needed: the rest of policy_memory for the kernel's store, and the daemon's own.
 */
#include "base/log.h"
#include "daemon/daemon.h"
#include "kernel/growth.h"
#include "kernel/slim.h"
#include "kernel/store.h"
#include "sandbox/clock.h"

#include <malloc.h>

enum {
	SMALLEST_STORE = 4 << 20,
	RETRY_MS = 60000,
};

/* A reload may replace all of the policy while a run is there. */
size_t room_at_first(const struct config *config, size_t policy_bytes, size_t run_bytes)
{
	const size_t wanted = MAX((2 * policy_bytes) + run_bytes, (size_t)SMALLEST_STORE);

	return config->fixes_policy_memory ? config->policy_memory : MIN(wanted, config->policy_memory);
}

static bool can_grow(const struct guard *guard)
{
	return store_limit(guard) > store_size(guard);
}

static void tell_growth(int err, const struct guard *guard, size_t limit)
{
	if (err < 0)
		log_line("%s", guard->failure);
	else
		log_line("the kernel now holds all %zu KiB of policy_memory, with new programs", limit >> 10);
}

void room_make(void *context)
{
	struct daemon *daemon = context;
	struct guard *guard = &daemon->guard;
	const size_t limit = store_limit(guard);

	if (!can_grow(guard) || ms_until(daemon->next_growth_ms))
		return;
	tell_growth(growth_in_place(guard), guard, limit);
	daemon->next_growth_ms = monotonic_ms() + RETRY_MS;
}

void room_make_for_run(void *context)
{
	struct daemon *daemon = context;

	if (!can_grow(&daemon->guard) || pinned_lock(&daemon->pinned, LOCK_PATIENCE_MS) < 0)
		return;
	room_make(daemon);
	pinned_unlock(&daemon->pinned);
}

/* Otherwise the old programs would go before it is known that the new policy can take over. */
bool room_make_beforehand(struct daemon *daemon)
{
	struct guard *guard = &daemon->guard;
	const struct guard_state *state = guard->state;
	AUTO(cgroup_close) struct cgroup scope = CGROUP_NONE;
	struct guard_needs needs = { 0 };
	const size_t limit = store_limit(guard);

	if (!can_grow(guard) || charter_needs(daemon->charter, guard->backend, &needs) < 0 ||
	    !store_lacks(guard, needs.arena_bytes))
		return false;

	const bool is_there = cgroup_open_id(&daemon->grounds.top, state->scope, &scope) == 0;
	const int err = growth_beneath(guard, state->backend - 1, is_there ? &scope : &daemon->grounds.scope);

	tell_growth(err, guard, limit);
	return !err;
}

void room_trim(struct daemon *daemon)
{
	store_unmap(&daemon->guard);
	unmap_programs();
	malloc_trim(0);
}
