#include "sandbox/privileges.h"

#include "base/log.h"
#include "sandbox/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <linux/securebits.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <termios.h>

static bool called_sudo(uid_t uid)
{
	const char *caller = getenv("SUDO_UID");
	char number[16];

	(void)snprintf(number, sizeof(number), "%u", uid);
	return caller && strcmp(caller, number) == 0;
}

/*
 * Opening /dev/stdout is checked against the owner of what it leads to. Only its holders can reach a pipe
 * without a name, and root's terminal under sudo is one that sudo made for its caller. Other files stay as
 * they are. A failure here costs nothing but that open.
 */
static void let_reopen(int fd, const struct run_user *user)
{
	const bool writes = (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
	struct statfs filesystem;
	struct stat status;

	if (fstat(fd, &status) < 0 || fstatfs(fd, &filesystem) < 0 || status.st_uid == user->uid)
		return;
	if (filesystem.f_type == PIPEFS_MAGIC)
		(void)fchmod(fd, (status.st_mode & ACCESSPERMS) |
					 (writes ? S_IWGRP | S_IWOTH : S_IRGRP | S_IROTH));
	else if (filesystem.f_type == DEVPTS_SUPER_MAGIC && status.st_uid == 0 && called_sudo(user->uid) &&
		 tcgetsid(fd) == getsid(0))
		(void)!fchown(fd, user->uid, (gid_t)-1);
}

void privileges_share_streams(const struct privileges *privileges, const struct inheritance *inheritance)
{
	for (size_t i = 0; privileges->are_dropped && privileges->user.differs && i < inheritance->fds.count;
	     i++)
		let_reopen(inheritance->fds.items[i], &privileges->user);
}

/* These need CAP_SETPCAP. A caller without it loses nothing: under no_new_privs no exec adds a capability. */
static int seal_capabilities(void)
{
	const unsigned long bits = SECBIT_NOROOT | SECBIT_NOROOT_LOCKED | SECBIT_KEEP_CAPS_LOCKED |
				   SECBIT_NO_CAP_AMBIENT_RAISE | SECBIT_NO_CAP_AMBIENT_RAISE_LOCKED;

	for (unsigned long number = 0; prctl(PR_CAPBSET_READ, number) >= 0; number++) {
		if (prctl(PR_CAPBSET_DROP, number) < 0 && errno != EPERM)
			return -errno;
	}
	return prctl(PR_SET_SECUREBITS, bits) < 0 && errno != EPERM ? -errno : 0;
}

/* The ambient set goes with the permitted one. */
static int clear_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) < 0
		       ? -errno
		       : 0;
}

static int become(const struct run_user *user)
{
	const pid_t parent = getppid();
	int death_signal = 0;

	/* A change of user clears that signal, and the parent may die before it is set again. */
	if (prctl(PR_GET_PDEATHSIG, &death_signal) < 0 || setgroups(user->group_count, user->groups) < 0 ||
	    setresgid(user->gid, user->gid, user->gid) < 0 ||
	    setresuid(user->uid, user->uid, user->uid) < 0 ||
	    prctl(PR_SET_PDEATHSIG, (unsigned long)death_signal) < 0)
		return -errno;
	return getppid() == parent ? 0 : -ESRCH;
}

static int drop(const struct run_user *user)
{
	int err = seal_capabilities();

	if (err < 0)
		return log_errno(err, "cannot empty the bounding set of capabilities");
	err = user->differs ? become(user) : 0;
	if (err < 0)
		return log_errno(err, "cannot become user %u", user->uid);
	err = clear_capabilities();
	return err < 0 ? log_errno(err, "cannot drop the capabilities") : 0;
}

/* execvp searches the PATH of `environ`. */
int privileges_drop(const struct privileges *privileges)
{
	struct arena until_exec = { 0 };
	const int err = privileges->are_dropped ? drop(&privileges->user) : 0;

	if (!err && (privileges->filters_env || privileges->set.count))
		environ = environment_for(privileges, environ, &until_exec);
	return err;
}

void privileges_tell(const struct profile *profile)
{
	if (profile->privileges.filters_env && !(profile->refused & BASELINE_BIT(BASELINE_OUTSIDE_PTRACE)))
		log_line("env: the variables that are left out can be read in /proc/PID/environ, since "
			 "outside_ptrace is not refused");
}
