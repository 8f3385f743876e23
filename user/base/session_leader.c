#include "base/session_leader.h"

#include <signal.h>

pid_t spawn_session_leader(const char *path, const posix_spawn_file_actions_t *files, char *const *argv,
			   char *const *environment)
{
	posix_spawnattr_t attributes;
	sigset_t signals;
	pid_t pid = 0;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes,
				 POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);

	const int err = posix_spawn(&pid, path, files, &attributes, argv, environment);

	posix_spawnattr_destroy(&attributes);
	return err ? -err : pid;
}
