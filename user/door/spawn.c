#include "door/spawn.h"

#include "base/session_leader.h"
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>

char **spawn_environment(struct arena *arena)
{
	static const char *const kept[] = { "PICKET_STATE_DIR", "PICKET_SAVED_DIR", "FALCO_HOSTNAME", "TZ" };
	char **variables = NEW_ARRAY(arena, char *, ARRAY_SIZE(kept) + 2);
	size_t count = 0;

	variables[count++] = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		if (getenv(kept[i]))
			variables[count++] = arena_printf(arena, "%s=%s", kept[i], getenv(kept[i]));
	return variables;
}

static int arrange_files(posix_spawn_file_actions_t *files, int input, int output)
{
	int err = posix_spawn_file_actions_adddup2(files, input, STDIN_FILENO);

	if (!err && output >= 0)
		err = posix_spawn_file_actions_adddup2(files, output, STDOUT_FILENO);
	for (int fd = output >= 0 ? STDERR_FILENO : STDOUT_FILENO; !err && fd <= STDERR_FILENO; fd++)
		err = posix_spawn_file_actions_addopen(files, fd, "/dev/null", O_WRONLY, 0);
	err = err ?: posix_spawn_file_actions_addchdir_np(files, "/");
	return err ?: posix_spawn_file_actions_addclosefrom_np(files, STDERR_FILENO + 1);
}

pid_t spawn_command(const char *command, int input, int output)
{
	AUTO(arena_free) struct arena arena = { 0 };
	char *const argv[] = { "picket", (char *)command, NULL };
	posix_spawn_file_actions_t files;

	posix_spawn_file_actions_init(&files);

	const int err = arrange_files(&files, input, output);
	const pid_t pid =
		err ? -err : spawn_session_leader(OWN_PROGRAM, &files, argv, spawn_environment(&arena));

	posix_spawn_file_actions_destroy(&files);
	return pid;
}
