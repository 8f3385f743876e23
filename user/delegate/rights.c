#include "delegate/rights.h"

#include "base/macros.h"
#include "sandbox/fence_domain.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <pthread.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* All are in the first word of a set. The last would open other users' /proc/PID. */
#define OVER_FILES                                                                                   \
	(CAP_TO_MASK(CAP_CHOWN) | CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH) | \
	 CAP_TO_MASK(CAP_FOWNER) | CAP_TO_MASK(CAP_FSETID) | CAP_TO_MASK(CAP_MKNOD) |                \
	 CAP_TO_MASK(CAP_LINUX_IMMUTABLE) | CAP_TO_MASK(CAP_SYS_PTRACE))

int rights_prepare(const struct caller *caller)
{
	return setgroups(caller->groups.count, caller->groups.items) < 0 ? -errno : 0;
}

/* To go on with the wrong rights would be worse than to end the sandbox, which the guardian then does. */
static void act_as(uid_t uid, gid_t gid, uint32_t withheld)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	setfsgid(gid);
	setfsuid(uid);
	if ((gid_t)setfsgid((gid_t)-1) != gid || (uid_t)setfsuid((uid_t)-1) != uid ||
	    syscall(SYS_capget, &header, sets) < 0)
		abort();
	sets[0].effective = sets[0].permitted & ~withheld;
	if (syscall(SYS_capset, &header, sets) < 0)
		abort();
}

void rights_borrow(const struct caller *caller)
{
	if (caller)
		act_as(caller->uid, caller->gid, OVER_FILES);
}

void rights_return(const struct caller *caller)
{
	if (caller)
		act_as(geteuid(), getegid(), 0);
}

struct errand {
	const struct caller *caller;
	int (*work)(void *context);
	void *context;
	int result;
};

/*
 * The C library's calls would change every thread. The real and saved ids stay root's, so the caller can
 * neither stop nor trace it.
 */
static void *run_errand(void *argument)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	struct errand *errand = argument;
	const struct caller *caller = errand->caller;

	if (syscall(SYS_setresgid, -1, caller->gid, -1) < 0 ||
	    syscall(SYS_setresuid, -1, caller->uid, -1) < 0 || syscall(SYS_capset, &header, none) < 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) < 0)
		errand->result = -errno;
	else
		errand->result = errand->work(errand->context);
	return NULL;
}

int rights_call(const struct caller *caller, int (*work)(void *context), void *context)
{
	struct errand errand = { .caller = caller, .work = work, .context = context };
	pthread_t thread;
	int err = pthread_create(&thread, NULL, run_errand, &errand);

	if (!err)
		err = pthread_join(thread, NULL);
	return err ? -err : errand.result;
}

/* Folders can still be listed: a profile protects the targets of the links in some. */
int rights_shut_files(void)
{
	const uint64_t of_first_abi = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;
	const struct landlock_ruleset_attr handled = { .handled_access_fs =
							       of_first_abi & ~LANDLOCK_ACCESS_FS_READ_DIR };

	if (!landlock_abi())
		return 0;

	AUTO(close_fd) int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

	return ruleset < 0 || syscall(SYS_landlock_restrict_self, ruleset, 0) < 0 ? -errno : 0;
}
