#include "sandbox/guise.h"

#include <errno.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* libc's setgroups() would change every thread. */
static int set_groups(size_t count, const gid_t *groups)
{
	return syscall(SYS_setgroups, count, groups) < 0 ? -errno : 0;
}

/* A change of ids clears the last two. */
void guise_drop(struct guise *guise)
{
	if (guise->is_worn) {
		setfsuid(geteuid());
		setfsgid(getegid());
		(void)set_groups((size_t)guise->group_count, guise->groups);
		(void)prctl(PR_SET_DUMPABLE, (unsigned long)(guise->dumpable == 1));
		(void)prctl(PR_SET_PDEATHSIG, (unsigned long)guise->death_signal);
	}
	arena_free(&guise->arena);
}

int guise_wear(struct guise *guise, const struct run_user *user)
{
	if (user->uid == geteuid() && user->gid == getegid())
		return 0;

	const int count = MAX(getgroups(0, NULL), 0);

	guise->groups = NEW_ARRAY(&guise->arena, gid_t, (size_t)count + 1);
	guise->group_count = getgroups(count, guise->groups);
	guise->dumpable = prctl(PR_GET_DUMPABLE);
	if (guise->group_count < 0 || prctl(PR_GET_PDEATHSIG, &guise->death_signal) < 0)
		return -errno;

	const int err = set_groups(user->group_count, user->groups);

	if (err < 0)
		return err;
	guise->is_worn = true;
	setfsgid(user->gid);
	setfsuid(user->uid);
	/* They tell of a failure only by what the next call returns. */
	return (uid_t)setfsuid(user->uid) == user->uid && (gid_t)setfsgid(user->gid) == user->gid ? 0
												  : -EPERM;
}
