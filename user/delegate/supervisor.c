#include "delegate/supervisor.h"

#include "base/log.h"
#include "cli/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

enum {
	FAREWELL_MS = 60000,
	SET_UP_SECONDS = 600,
};

static void supervisor_free(struct supervisor *supervisor)
{
	for (enum outlet outlet = 0; outlet < OUTLETS; outlet++)
		close_fd(&supervisor->outlets[outlet]);
	run_options_free(&supervisor->options);
	request_free(&supervisor->request);
	line_free(&supervisor->line);
	/* The seat first: the client may ask for another as soon as the connection ends. */
	close_fd(&supervisor->admission.seat.fd);
	admission_close(&supervisor->admission);
}

static int open_outlets(struct supervisor *supervisor)
{
	for (enum outlet outlet = 0; outlet < OUTLETS; outlet++) {
		supervisor->outlets[outlet] = memfd_create("outlet", MFD_CLOEXEC);
		if (supervisor->outlets[outlet] < 0 ||
		    fcntl(supervisor->outlets[outlet], F_SETFL, O_APPEND) < 0)
			return -errno;
	}
	return dup2(supervisor->outlets[OUTLET_STDERR], STDERR_FILENO) < 0 ? -errno : 0;
}

static int copy_if_wanted(const struct supervisor *supervisor, enum outlet outlet, const char *path, int *fd)
{
	if (!path)
		return 0;
	*fd = fcntl(supervisor->outlets[outlet], F_DUPFD_CLOEXEC, 0);
	return *fd < 0 ? log_errno(-errno, "cannot make a buffer for %s", path) : 0;
}

static int connect_outputs(struct supervisor *supervisor)
{
	const struct run_options *options = &supervisor->options;
	struct session *session = &supervisor->session;
	struct monitor *monitor = &session->monitor;

	monitor->recorder.path = options->record;
	return copy_if_wanted(supervisor, OUTLET_ALERTS, options->alerts, &monitor->alerter.file.fd) ?:
	       copy_if_wanted(supervisor, OUTLET_RECORD, options->record, &monitor->recorder.fd) ?:
	       copy_if_wanted(supervisor, OUTLET_STATS, options->stats, &session->stats_fd);
}

/* A path of the caller's may lead to a file system that never answers. 0 lifts the limit. */
static void die_after(unsigned int seconds)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, SIGALRM);
	alarm(seconds);
	sigprocmask(seconds ? SIG_UNBLOCK : SIG_BLOCK, &only, NULL);
}

static int serve(struct supervisor *supervisor)
{
	struct session *session = &supervisor->session;

	die_after(SET_UP_SECONDS);

	int err = supervisor_load(supervisor);

	if (!err)
		err = connect_outputs(supervisor);
	if (!err)
		err = session_guard(session, &supervisor->options);
	if (!err)
		err = session_begin_watch(session, &supervisor->options);
	if (err < 0)
		return err;
	die_after(0);
	err = supervisor_watch(supervisor);
	session_conclude(session, err);
	return err;
}

int command_supervise(int argc, char **argv)
{
	AUTO(supervisor_free)
	struct supervisor supervisor = { .admission = ADMISSION_NONE, .outlets = { -1, -1, -1, -1 } };

	(void)argv;
	if (argc != 1 || admission_take(&supervisor.admission) < 0) {
		log_line("'picket " SUPERVISOR_COMMAND "' is only for the daemon to start");
		return EXIT_OWN_FAILURE;
	}
	supervisor.line.fd = supervisor.admission.connection;
	launch_prepare();
	if (open_outlets(&supervisor) < 0)
		return EXIT_OWN_FAILURE;
	session_init(&supervisor.session, &supervisor.options);

	const int err = serve(&supervisor);

	session_free(&supervisor.session);
	supervisor_forward(&supervisor, FAREWELL_MS);
	return err < 0 ? EXIT_OWN_FAILURE : EXIT_SUCCESS;
}
