#include "cli/join.h"

#include "base/log.h"
#include "base/mountinfo.h"
#include "cli/options.h"
#include "control/client.h"
#include "daemon/run_names.h"
#include "kernel/sandboxes.h"
#include "kernel/store.h"

#include <bpf/bpf.h>
#include <errno.h>

enum {
	PATIENCE_MS = 10000,
};

/* The daemon also takes the chance to look at its table. NULL if it answers. */
static const char *greet(struct arena *arena)
{
	AUTO(buf_free) struct buf answer = { 0 };
	const int status =
		control_ask(CONTROL_DAEMON, control_request(CONTROL__COMMAND__GREET), &answer, PATIENCE_MS);

	if (status == CONTROL__STATUS__DONE)
		return NULL;
	return status < 0 ? "it does not answer"
			  : arena_printf(arena, "%.*s", (int)strcspn(buf_str(&answer).data, "\n"),
					 buf_str(&answer).data);
}

static bool read_state(struct join *join)
{
	AUTO(cgroup_close) struct cgroup top = CGROUP_NONE;
	AUTO(free_text) char *path = NULL;
	AUTO(arena_free) struct arena arena = { 0 };
	const struct guard_state *state = pinned_state(&join->pinned, &arena);

	if (!state || !state->backend)
		return false;
	join->backend = (enum backend)(state->backend - 1);
	return cgroup_top_path(&path) == 0 && cgroup_open(path, &top) == 0 &&
	       cgroup_open_id(&top, state->scope, &join->scope) == 0;
}

bool join_is_daemons_scope(const struct cgroup *cgroup)
{
	AUTO(pinned_close) struct pinned pinned = PINNED_NONE;
	const struct guard_state *state =
		pinned_find(&pinned) == 0 ? pinned_state(&pinned, &pinned.arena) : NULL;

	return state && state->scope == cgroup->id;
}

/* On tracepoint the daemon's table of the fence's refusals is that of the whole baseline. */
const char *join_misfit(const struct join *join, const struct run_options *options,
			const struct profile *profile)
{
	if (options->record)
		return "a recording would flood it";
	if (options->counts_calls)
		return "it would go on counting system calls after the run";
	if (options->backend != BACKEND_STRONGEST && options->backend != join->backend)
		return "it has another backend";
	if (!backend_uses_hooks(join->backend) && profile->refused && profile->refused != BASELINE_ALL)
		return "on the tracepoint backend it holds only the whole baseline";
	return NULL;
}

static const char *take_lock(struct join *join)
{
	return greet(&join->pinned.arena)
		       ?: pinned_lock(&join->pinned, PATIENCE_MS) < 0 ? "it is busy"
								      : NULL;
}

bool join_begin(struct join *join, const struct run_options *options, const struct profile *profile)
{
	AUTO(free_text) char *own = NULL;

	/* Outside its scope a daemon is none of this run's concern. */
	if (pinned_find(&join->pinned) < 0 || !pinned_daemon(&join->pinned) || !read_state(join) ||
	    cgroup_own_path(&own) < 0 || !path_within(own, join->scope.path)) {
		join_close(join);
		return false;
	}

	const char *why = join_misfit(join, options, profile) ?: take_lock(join);

	if (why)
		join_abandon(join, why);
	return !why;
}

int join_find(struct join *join)
{
	if (pinned_find(&join->pinned) == 0 && read_state(join))
		return 0;
	log_line("cannot use the daemon: it has gone");
	return -ENOENT;
}

int join_insist(struct join *join)
{
	const char *why = take_lock(join);

	if (why)
		log_line("cannot use the daemon: %s", why);
	return why ? -EBUSY : 0;
}

bool join_is_selected(const struct join *join, const struct cgroup *cgroup)
{
	AUTO(close_fd) int table = pinned_map(&join->pinned, "sandboxes");
	struct sandbox box;

	return table >= 0 && bpf_map_lookup_elem(table, &cgroup->id, &box) == 0;
}

int join_open_guard(struct join *join, struct guard *guard, struct guard_needs needs)
{
	needs.pinned = &join->pinned;
	needs.scope = &join->scope;
	needs.joins = true;

	const int err = guard_open(guard, join->backend, &needs);

	if (err < 0 || !store_lacks(guard, needs.arena_bytes))
		return err;
	guard_close(guard);
	pinned_unlock(&join->pinned);
	control_ask_for_room();
	return pinned_lock(&join->pinned, PATIENCE_MS) < 0 ? guard_fail(guard, 0, "it is busy")
							   : guard_open(guard, join->backend, &needs);
}

void join_abandon(struct join *join, const char *why)
{
	log_line("not using the daemon: %s. This run loads programs of its own", why);
	join_close(join);
}

int join_add(struct guard *guard, const struct cgroup *cgroup, const struct identity *identity,
	     const char *profile, struct sandbox *model)
{
	AUTO(buf_free) struct buf names = { 0 };
	struct sandbox selected;

	if (sandboxes_read(guard, cgroup->id, &selected) == 0) {
		log_line(
			"one of the daemon's selectors picks %s; this run's profile holds there in its place",
			cgroup->path);
		sandboxes_remove(guard, cgroup->id);
	}
	model->kind = SANDBOX_JOINED;
	terms_add_daemons(&model->terms[0], &guard->state->daemon_terms[terms_slot(guard)]);
	run_names_write(identity, profile, &names);
	return store_put(guard, buf_str(&names), &model->identity);
}

void join_finish(struct join *join)
{
	if (!join->scope.path)
		return;
	pinned_unlock(&join->pinned);
	greet(&join->pinned.arena);
}

void join_close(struct join *join)
{
	if (join->pinned.lock >= 0)
		pinned_unlock(&join->pinned);
	pinned_close(&join->pinned);
	cgroup_close(&join->scope);
}
