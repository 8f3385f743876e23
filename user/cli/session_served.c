/* Where the sandbox of a member or of another sandbox goes, and whose programs judge it. */
#include "base/log.h"
#include "base/mountinfo.h"
#include "cli/options.h"
#include "cli/session.h"
#include "kernel/proof.h"
#include "kernel/share.h"
#include "sandbox/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
	SHARED_BYTES_MOST =
		1 << 20, /* the daemon's policy memory is the operator's: a reload needs room in it */
	/* Of members' runs with programs of their own. A hook takes 38, and the daemon must be able to
	 * upgrade. */
	BERTHS_WITH_HOOKS = 6,
	BERTHS_WITHOUT = 16,
};

/* As cgroup_create() does, unless that would lead out of a sandbox. */
static const char *parent_for(const struct caller *caller, struct arena *arena)
{
	const char *path = caller->cgroup.path;
	const char *name = basename(path);
	bool may_climb = strcmp(name, CGROUP_ANNEX) == 0;

	VEC_EACH(enclosure, &caller->sandboxes)
		may_climb &= enclosure->id != caller->cgroup.id;
	return may_climb ? arena_copy(arena, path, (size_t)(name - path) - 1) : path;
}

/*
 * Rules of the member's own stay out of the daemon's programs: they could add to those for good, and an
 * approval for one would also answer the operator's rule on the same object.
 */
static bool may_share_programs(const struct session *session, const struct run_options *options)
{
	const struct rule_sources *sources = &options->sources;
	/* The built-in rules are stored once for all runs. */
	const size_t own_bytes =
		session_needs(session, session->join.backend).arena_bytes - session->rules.policy.image.len;

	return options->mode == MODE_ENFORCE && !sources->files.count && !sources->denied.count &&
	       !join_misfit(&session->join, options, &session->rules.profile) &&
	       own_bytes <= SHARED_BYTES_MOST;
}

/* The outermost sandbox in the daemon's table holds all below it, so a second entry would hold nothing. */
static bool needs_daemons_rules(const struct session *session)
{
	return !session->is_nested && !join_is_selected(&session->join, &session->cgroup);
}

/* To the operator's rules it has its default name and no label, so it can pass for no other sandbox. */
static struct identity plain_names(const struct identity *identity, struct arena *arena)
{
	struct identity names = { .name = arena_printf(arena, "picket-%s", identity->id),
				  .launcher = identity->launcher,
				  .policy = identity->policy };

	memcpy(names.id, identity->id, sizeof(names.id));
	return names;
}

static int share_programs(struct session *session)
{
	struct join *join = &session->join;
	int err = join_insist(join);

	if (err < 0)
		return err;
	err = join_open_guard(join, &session->guard, session_needs(session, join->backend));
	if (err < 0)
		log_line("cannot use the daemon: %s", session->guard.failure);
	else
		share_impose(&session->guard);
	return err;
}

/* The door counts nested runs. */
static int take_berth(struct session *session)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const int count = backend_uses_hooks(session->join.backend) ? BERTHS_WITH_HOOKS : BERTHS_WITHOUT;
	const char *folder = state_make_folder(&arena, "berths");

	if (!folder)
		return log_errno(-errno, "cannot count the runs that have programs of their own");
	for (int number = 0; session->berth < 0 && number < count; number++) {
		const char *path = arena_printf(&arena, "%s/%d", folder, number);

		(void)mkdir(path, 0700);
		session->berth = folder_seize(AT_FDCWD, path);
	}
	if (session->berth >= 0)
		return 0;
	log_line(
		"this run needs programs of its own, and members have %d such runs already; wait for one to end, or use sudo",
		count);
	return -EDQUOT;
}

static int load_own_programs(struct session *session)
{
	const enum backend backend = session->join.backend;
	const struct guard_needs needs = session_needs(session, backend);
	const int err = guard_open_proved(&session->guard, backend, &needs);

	if (err < 0)
		log_line("cannot load programs for this run: %s", session->guard.failure);
	return err;
}

/* The relay lies outside the selected cgroup, and knows neither its profile, its rules nor its level. */
static int check_selected(const struct session *session)
{
	if (!session->rules.profile.network.proxy.is_used)
		return 0;
	log_line(
		"this run cannot have network.proxy: a selector picks it, whose policy would not hold behind "
		"the proxy. Give '--proxy none'");
	return -EPERM;
}

static int add_escort(struct session *session, const struct run_options *options)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct identity names = plain_names(&session->identity, &arena);
	int err = join_insist(&session->join);

	/* Asked again under the lock, since a reload may have come between. */
	if (!err && needs_daemons_rules(session))
		err = escort_open(&session->monitor.escort, &session->join, &session->cgroup, &names,
				  session_profile_name(options));
	else if (!err)
		err = check_selected(session);
	join_finish(&session->join);
	return err;
}

int session_open_for_caller(struct session *session, const struct run_options *options)
{
	AUTO(arena_free) struct arena arena = { 0 };
	int err = join_find(&session->join);

	if (err < 0)
		return err;
	if (options->backend != BACKEND_STRONGEST && options->backend != session->join.backend) {
		log_line("cannot use --backend %s: this run has the daemon's, %s",
			 backend_name(options->backend), backend_name(session->join.backend));
		return -EPERM;
	}
	err = cgroup_create_in(parent_for(session->caller, &arena),
			       arena_printf(&arena, "picket-%s", session->identity.id), &session->cgroup);
	if (err < 0)
		return log_errno(err, "cannot make the sandbox's cgroup");
	/* Before the lock: this forks into a cgroup that the caller may be able to freeze. */
	err = proxy_open(&session->monitor.proxy, &session->rules.profile, &session->cgroup);
	if (err < 0)
		return err;
	if (needs_daemons_rules(session) && may_share_programs(session, options)) {
		session->widener.bytes_most = SHARED_BYTES_MOST;
		return share_programs(session);
	}
	if (session->is_nested)
		return load_own_programs(session);
	return take_berth(session) ?: load_own_programs(session) ?: add_escort(session, options);
}

int session_add_daemons(struct session *session, const struct run_options *options, struct sandbox *model)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct identity names = plain_names(&session->identity, &arena);
	struct guard *guard = &session->guard;

	if (!guard->needs.joins)
		return 0;
	if (!needs_daemons_rules(session))
		return guard_fail(guard, 0, "the daemon's selectors have just changed; try again");
	return join_add(guard, &session->cgroup, &names, session_profile_name(options), model);
}
