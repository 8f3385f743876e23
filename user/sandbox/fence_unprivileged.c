#include "sandbox/fence_unprivileged.h"

#include "base/buf.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/wait.h>

static int put(const char *path, const char *text)
{
	AUTO(close_fd) int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -errno : write_all(fd, str_of(text));
}

static int map_to_itself(const char *path, unsigned int id)
{
	char line[32];

	(void)snprintf(line, sizeof(line), "%u %u 1", id, id);
	return put(path, line);
}

int fence_enter_user_namespace(void)
{
	const uid_t uid = geteuid();
	const gid_t gid = getegid();

	if (unshare(CLONE_NEWUSER) < 0)
		return -errno;
	return put("/proc/self/setgroups", "deny") ?: map_to_itself("/proc/self/uid_map", uid) ?: map_to_itself("/proc/self/gid_map", gid);
}

/* Under AppArmor the namespace may be made, and then give no capability. */
const char *fence_why_no_user_namespace(void)
{
	const pid_t child = fork();
	int status;

	if (child == 0)
		_exit(fence_enter_user_namespace() < 0 || unshare(CLONE_NEWNS) < 0 ||
		      mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0);
	return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0
		       ? NULL
		       : "without sudo mounts need a user namespace, and this system gives you none";
}
