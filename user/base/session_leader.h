/* Starts a program that takes nothing of the caller's signal state or terminal. */
#pragma once

#include <spawn.h>

/* As posix_spawn(), in a session of its own. The pid, or a negative errno. */
pid_t spawn_session_leader(const char *path, const posix_spawn_file_actions_t *files, char *const *argv,
			   char *const *environment);
