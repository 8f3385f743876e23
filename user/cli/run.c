#include "cli/commands.h"
#include "cli/options.h"
#include "cli/session.h"
#include "control/outsider.h"
#include "sandbox/unit_scope.h"

#include "delegate/client.h"
#include <errno.h>
#include <malloc.h>

/* Until the command starts. Each step then has the pages of the one before, which the kernel need not clear.
 */
static void keep_freed_memory(void)
{
	mallopt(M_MMAP_THRESHOLD, 512 << 10);
	mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

/* The command's wait status, or a negative errno if it never started. */
static int run(struct run_options *options)
{
	AUTO(session_free) struct session session;

	keep_freed_memory();
	session_init(&session, options);

	int err = session_make_identity(&session, options, NULL);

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

	const int status =
		session_run_command(&session, options, session.guard.backend, session_launch(&session));

	session_conclude(&session, status);
	return status;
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

	const bool asks_daemon = client_is_wanted(&options);

	if (!asks_daemon)
		take_own_scope();
	launch_prepare();

	int status = asks_daemon ? client_run(&options, argv) : -EALREADY;

	if (status == -EALREADY)
		status = run(&options);
	if (status < 0)
		return EXIT_OWN_FAILURE;
	launch_exit(status);
}
