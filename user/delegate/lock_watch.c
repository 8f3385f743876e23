#include "delegate/lock_watch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void watch(int holder, int lock, int timeout_ms)
{
	struct pollfd end = { .fd = holder, .events = POLLIN };

	if (TEMP_FAILURE_RETRY(poll(&end, 1, timeout_ms)) <= 0)
		pidfd_send_signal(holder, SIGKILL, NULL, 0);
	flock(lock, LOCK_UN);
	_exit(EXIT_SUCCESS);
}

pid_t lock_watch_start(int lock, int timeout_ms)
{
	const int self = pidfd_open(getpid(), 0);

	if (self < 0)
		return -errno;

	const pid_t pid = fork();
	const int err = -errno;

	if (pid == 0)
		watch(self, lock, timeout_ms);
	close(self);
	return pid < 0 ? err : pid;
}

void lock_watch_stop(const pid_t *watcher)
{
	if (*watcher <= 0)
		return;
	kill(*watcher, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(*watcher, NULL, 0));
}
