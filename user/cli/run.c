#include "cli/commands.h"
#include "cli/options.h"
#include "cli/session.h"
#include "control/outsider.h"
#include "sandbox/fence_bare.h"
#include "sandbox/fence_planted.h"
#include "sandbox/unit_scope.h"

static int launch_command(struct session *session, const struct run_options *options)
{
	const struct profile *profile = &session->rules.profile;
	const bool was_bare = workspace_looks_bare(profile);
	struct launch launch = session_launch(session);

	launch.argv = options->command;
	launch.fence = session_is_fenced(session->guard.backend, options->mode) ? &session->fence : NULL;
	launch.privileges = &profile->privileges;
	launch.filters = options->mode == MODE_ENFORCE ? &session->rules.filters : NULL;
	if (profile->privileges.user.differs)
		terminal_give_to(&session->redaction.terminal, profile->privileges.user.uid);

	const int status = launch_run(&launch);

	monitor_finish(&session->monitor);
	if (launch.fence)
		fence_tell_planted(&launch.fence->files);
	tell_if_made_bare(profile, was_bare);
	session_conclude(session, status);
	return status;
}

/* The command's wait status, or a negative errno if it never started. */
static int run(struct run_options *options)
{
	AUTO(session_free) struct session session;

	session_init(&session, options);

	int err = session_make_identity(&session, options);

	if (!err)
		err = session_prepare(&session, options);
	if (!err)
		err = session_guard(&session, options);
	if (!err)
		err = session_prepare_command(&session, options, session.guard.backend);
	if (!err)
		err = session_begin_watch(&session, options);
	if (err < 0)
		return err;
	session_tell_command(&session, session.guard.backend, options->mode);
	return launch_command(&session, options);
}

/* It comes before the helpers are forked, so that they are in the scope too. */
static void take_own_scope(void)
{
	AUTO(cgroup_close) struct cgroup top = CGROUP_NONE;
	AUTO(cgroup_close) struct cgroup own = CGROUP_NONE;

	if (unit_scope_find(&top, &own) && !is_in_sandbox(&top, own.path, getpid(), -1) &&
	    !join_is_daemons_scope(&own))
		unit_scope_take(&top, &own);
}

int command_run(int argc, char **argv)
{
	AUTO(run_options_free) struct run_options options = { 0 };

	if (run_options_parse(&options, argc, argv) < 0)
		return EXIT_OWN_FAILURE;
	if (options.help)
		return finish_with(str_of(run_usage), EXIT_SUCCESS);
	if (options.version)
		return finish_with_version();
	take_own_scope();
	launch_prepare();

	const int status = run(&options);

	if (status < 0)
		return EXIT_OWN_FAILURE;
	launch_exit(status);
}
