#include "kernel/growth.h"

#include "kernel/fence_watch.h"
#include "kernel/programs.h"
#include "kernel/proof.h"
#include "kernel/slim.h"
#include "kernel/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

static const char *pin_path(const struct pinned *pinned, const char *name, struct arena *arena)
{
	return arena_printf(arena, "%s/%s", pinned->folder, name);
}

static void set_standing(struct guard_state *state, enum store_standing standing)
{
	__atomic_store_n(&state->joined.store, (uint8_t)standing, __ATOMIC_SEQ_CST);
}

static void undo(const struct pinned *pinned, struct guard_state *state)
{
	AUTO(arena_free) struct arena arena = { 0 };

	unlink(pin_path(pinned, LARGER_STORE_PIN, &arena));
	set_standing(state, STORE_SMALL);
}

/* Each step may be repeated. The last proof was that of the new programs. */
static void finish(const struct pinned *pinned, struct guard_state *state)
{
	AUTO(arena_free) struct arena arena = { 0 };

	state->proved_set = state->program_set;
	pinned_detach_others(pinned, state->proved_set);
	/* Past this point no way leads back, and the old map must not be written. */
	if (rename(pin_path(pinned, LARGER_STORE_PIN, &arena), pin_path(pinned, STORE_PIN, &arena)) < 0 &&
	    errno != ENOENT)
		abort();
	set_standing(state, STORE_FINAL);
}

void growth_recover(const struct pinned *pinned)
{
	AUTO(close_fd) int map = pinned_map(pinned, "_data_state");
	struct guard_state *state = mmap(NULL, sizeof(*state), PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);

	if (state == MAP_FAILED)
		return;
	if (state->joined.store == STORE_COPIED) {
		pinned_detach_others(pinned, state->proved_set);
		undo(pinned, state);
	} else if (state->joined.store == STORE_PROVED) {
		finish(pinned, state);
	}
	munmap(state, sizeof(*state));
}

static int move(struct guard *guard, struct guard *larger, enum backend backend, const struct cgroup *scope)
{
	struct guard_needs needs = guard->needs;

	guard_needs_recall(guard, &needs);
	needs.scope = scope;
	needs.arena_bytes = needs.arena_bytes_most;
	needs.enlarges = true;
	set_standing(guard->state, STORE_COPIED);

	int err = guard_open_proved(larger, backend, &needs);

	if (!err && !backend_uses_hooks(backend)) {
		err = fence_watch_calls(larger);
		if (err < 0)
			pinned_drop_own(larger);
	}
	if (err < 0) {
		undo(needs.pinned, guard->state);
		return guard_fail(guard, 0, "policy_memory cannot grow: %s", larger->failure);
	}
	set_standing(guard->state, STORE_PROVED);
	finish(needs.pinned, guard->state);
	guard_await_runs(larger);
	larger->needs.enlarges = false;
	return 0;
}

int growth_beneath(struct guard *guard, enum backend backend, const struct cgroup *scope)
{
	AUTO(guard_close) struct guard larger = { 0 };

	return move(guard, &larger, backend, scope);
}

#define SWAP(a, b)                              \
	do {                                    \
		const __typeof__(a) was_ = (a); \
		(a) = (b);                      \
		(b) = was_;                     \
	} while (0)

int growth_in_place(struct guard *guard)
{
	AUTO(guard_close) struct guard larger = { 0 };
	const int err = move(guard, &larger, guard->backend, guard->needs.scope);

	if (err < 0)
		return err;
	guard_slim(&larger);
	SWAP(guard->bpf, larger.bpf);
	SWAP(guard->network, larger.network);
	guard->needs = larger.needs;
	guard->program_set = larger.program_set;
	for (enum guard_tool tool = 0; tool < GUARD_TOOLS; tool++)
		dup3(larger.tools[tool], guard->tools[tool], O_CLOEXEC);
	programs_list(guard);
	return 0;
}
