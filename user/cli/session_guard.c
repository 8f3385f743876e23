#include "base/log.h"
#include "cli/options.h"
#include "cli/session.h"
#include "delegate/lock_watch.h"
#include "delegate/rights.h"
#include "kernel/baseline.h"
#include "kernel/fence_watch.h"
#include "kernel/network.h"
#include "kernel/programs.h"
#include "kernel/proof.h"
#include "kernel/store.h"
#include "kernel/tallies.h"
#include "policy/named_files.h"
#include "policy/placing.h"
#include "policy/replacing.h"
#include "sandbox/fence_sockets.h"
#include "sandbox/tmp.h"

#include <errno.h>

enum {
	LOCKED_MS_MOST = 20000, /* for a member's run, once its programs are there */
};

static const struct profile_rules *profile_rules_for(const struct session *session, enum backend backend)
{
	return backend_uses_hooks(backend) ? &session->by_hooks : &session->by_traces;
}

const struct profile_rules *session_profile_rules(const struct session *session)
{
	return profile_rules_for(session, session->guard.backend);
}

struct guard_needs session_needs(const struct session *session, enum backend backend)
{
	const struct profile *profile = &session->rules.profile;
	AUTO(buf_free) struct buf binding = { 0 };
	struct guard_needs needs = { .baseline = profile->refused,
				     .file_size = profile->limits[LIMIT_FILE_SIZE].amount != 0,
				     .counts = session->gives_receipt ||
					       session->rules.policy.finds_anomalies ||
					       session->rules.policy.records };

	binding_build(&session->rules.policy.needs, &session->identity, &binding);
	needs.arena_bytes = store_size_of(binding.len) + store_size_of(session->listed_sockets.len);
	needs.spare_bytes = replacement_room(profile_rules_for(session, backend));
	guard_needs_add(&needs, &session->rules.policy);
	guard_needs_add(&needs, &profile_rules_for(session, backend)->policy);
	return needs;
}

static bool join_daemon(struct session *session)
{
	struct join *join = &session->join;

	if (join_open_guard(join, &session->guard, session_needs(session, join->backend)) == 0)
		return true;
	join_abandon(join, session->guard.failure);
	guard_close(&session->guard);
	return false;
}

static int open_guard(struct session *session, const struct run_options *options)
{
	struct guard *guard = &session->guard;
	const bool chosen = options->backend != BACKEND_STRONGEST;

	if (join_begin(&session->join, options, &session->rules.profile)) {
		if (!backend_uses_hooks(session->join.backend) && session_load_traces(session, options) < 0)
			return -EINVAL;
		if (join_daemon(session))
			return 0;
	}
	if (session_load_traces(session, options) < 0)
		return -EINVAL;

	const struct guard_needs first = session_needs(session, chosen ? options->backend : BACKEND_LSM);
	const struct guard_needs last = session_needs(session, BACKEND_TRACEPOINT);
	const int err = chosen ? guard_open_proved(guard, options->backend, &first)
			       : guard_open_strongest(guard, &first, &last);

	if (err < 0)
		log_line("%s backend works here: %s; see 'picket doctor'",
			 chosen ? arena_printf(&guard->arena, "no %s", backend_name(options->backend)) : "no",
			 guard->failure);
	return err;
}

int session_prepare_raise(void *context)
{
	struct session *session = context;

	if (session->monitor.warden.count && !session->guard.holds_levels &&
	    (!backend_uses_hooks(session->guard.backend) || !session->guard.needs.levels))
		log_line(
			"this level will not cut sockets that were handed in, or Unix connections that are open");
	return network_hold_levels(&session->guard, &session->cgroup);
}

static int open_for_root(struct session *session, const struct run_options *options)
{
	int err = open_guard(session, options);

	if (err < 0)
		return err;
	err = cgroup_create(arena_printf(&session->guard.arena, "picket-%s", session->identity.id),
			    &session->cgroup);
	return err < 0 ? log_errno(err, "cannot make the sandbox's cgroup")
		       : proxy_open(&session->monitor.proxy, &session->rules.profile, &session->cgroup);
}

static int protect_own_files(struct session *session)
{
	rights_borrow(session->caller);

	const int err = baseline_protect(&session->guard, session->own_paths.items, session->own_paths.count);

	rights_return(session->caller);
	return err;
}

static int guard_sandbox(struct session *session, const struct run_options *options)
{
	const struct policy *policy = &session->rules.policy;
	struct guard *guard = &session->guard;
	struct sandbox model = { .kind = SANDBOX_LONE, .terms[0].mode = options->mode };
	struct terms *terms = &model.terms[0];

	if (policy->has_hours && !guard->needs.joins)
		tallies_set_zone(guard);

	int err = place_rules(guard, policy, &session->identity, terms);

	if (!err)
		err = place_profile(guard, &session->rules.profile, session_profile_rules(session),
				    buf_str(&session->listed_sockets), terms);
	if (!err)
		err = protect_own_files(session);
	if (!err && session->caller)
		err = session_add_daemons(session, options, &model);
	else if (!err && guard->needs.joins)
		err = join_add(guard, &session->cgroup, &session->identity, session_profile_name(options),
			       &model);
	if (!err)
		err = guard_add_sandbox(guard, &session->cgroup, model);
	if (!err && terms->network && !guard->needs.joins)
		err = network_attach(guard, &session->cgroup);
	if (!err && policy->escalates && options->mode == MODE_ENFORCE)
		err = session_prepare_raise(session);
	if (!err && !terms->network && !guard->needs.joins)
		err = programs_attach_counters(guard, &session->cgroup);
	if (err < 0)
		log_line("%s", guard->failure);
	session->monitor.ward.image = terms->images[IMAGE_RULES].image;
	return err;
}

static int make_private_folder(struct session *session, enum mode mode)
{
	const struct profile *profile = &session->rules.profile;
	const struct run_user *user = &profile->privileges.user;
	const uint64_t bytes = mode == MODE_ENFORCE ? profile->limits[LIMIT_TMP].amount : 0;

	if (!profile->has_private_tmp || session->is_nested)
		return 0;

	int err = launch_open_ledger(&session->cgroup, &session->ledger);

	if (err < 0)
		return err;
	err = tmp_create(&session->ledger, profile->tmp, bytes, user->uid, user->gid);
	return err < 0 ? log_errno(err, "cannot make the private folder %s", profile->tmp) : 0;
}

static int set_limits(struct session *session, enum mode mode)
{
	const struct profile *profile = &session->rules.profile;
	const bool enforced = mode == MODE_ENFORCE;
	const int err = limits_need_ledger(profile, enforced)
				? launch_open_ledger(&session->cgroup, &session->ledger)
				: 0;

	return err < 0 ? err
		       : limits_set(&session->limits, profile, enforced, &session->cgroup, &session->ledger);
}

/* Hooks hold the baseline by themselves. */
static int prepare_fence(struct session *session)
{
	const uint32_t refused = fence_items_of(&session->rules.profile);

	if (!refused || backend_uses_hooks(session->guard.backend))
		return 0;

	int err = fence_prepare(&session->fence, refused, session->own_paths.items, session->own_paths.count);

	if (err < 0)
		return err;
	fence_spare_sockets(&session->fence.places, &session->rules.profile);
	err = fence_watch(&session->guard, &session->fence);
	if (err < 0)
		log_line("%s", session->guard.failure);
	return err;
}

static void count_line(struct str message, void *count)
{
	(void)message;
	++*(size_t *)count;
}

/* The lines of this step name files, which an enclosing sandbox may not let the caller list. */
static void follow_files(struct session *session)
{
	const struct policy *const policies[] = { &session->rules.policy,
						  &session_profile_rules(session)->policy };
	size_t lines = 0;

	if (session->is_nested)
		log_divert(count_line, &lines);
	follow_named_files_for(session->caller, &session->homes, &session->guard, policies,
			       ARRAY_SIZE(policies));
	if (session->is_nested)
		log_divert(NULL, NULL);
	if (lines)
		log_line("this sandbox's rules do not follow some files to their other names");
}

static int furnish(struct session *session, const struct run_options *options)
{
	int err = guard_sandbox(session, options);

	if (!err)
		err = make_private_folder(session, options->mode);
	if (!err)
		err = set_limits(session, options->mode);
	if (err < 0)
		return err;
	rights_borrow(session->caller);
	err = prepare_fence(session);
	rights_return(session->caller);
	if (err < 0)
		return err;
	follow_files(session);
	return 0;
}

/* The caller's paths may lead to a file system that never answers, and a reload waits for the lock. */
static int furnish_in_time(struct session *session, const struct run_options *options)
{
	AUTO(lock_watch_stop)
	const pid_t watcher = lock_watch_start(session->join.pinned.lock, LOCKED_MS_MOST);

	return watcher < 0 ? log_errno(watcher, "cannot time the start") : furnish(session, options);
}

int session_guard(struct session *session, const struct run_options *options)
{
	int err =
		session->caller ? session_open_for_caller(session, options) : open_for_root(session, options);

	if (!err)
		err = session->caller && session->guard.needs.joins ? furnish_in_time(session, options)
								    : furnish(session, options);
	if (!err)
		join_finish(&session->join);
	return err;
}
