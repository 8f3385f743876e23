#include "sandbox/own_terminals.h"

#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#define TERMINALS "/dev/pts"
#define FAILED "cannot give the sandbox terminals of its own: "

int own_terminals_enter(struct own_terminals *terminals, const struct landlock_lists *lists)
{
	AUTO(close_fd) int mounts = open("/proc/thread-self/ns/mnt", O_RDONLY | O_CLOEXEC);

	terminals->root = open("/", O_PATH | O_CLOEXEC);
	terminals->folder = open(".", O_PATH | O_CLOEXEC);
	if (mounts < 0 || terminals->root < 0 || terminals->folder < 0 || unshare(CLONE_NEWNS) < 0)
		return log_errno(-errno, FAILED "cannot make a mount namespace");
	terminals->mounts = move_fd(&mounts);
	if (mount(NULL, TERMINALS, NULL, MS_PRIVATE, NULL) < 0 ||
	    mount("picket", TERMINALS, "devpts", MS_NOSUID | MS_NOEXEC, "mode=0600,ptmxmode=0666,max=256") <
		    0)
		return log_errno(-errno, FAILED "cannot mount on " TERMINALS);
	return lists ? landlock_lists_add_writable(lists, TERMINALS) : 0;
}

/* setns() also changes the root and the working folder. */
void own_terminals_leave(struct own_terminals *terminals)
{
	if (terminals->mounts >= 0 &&
	    (setns(terminals->mounts, CLONE_NEWNS) < 0 || fchdir(terminals->root) < 0 || chroot(".") < 0 ||
	     fchdir(terminals->folder) < 0))
		log_errno(-errno, "cannot return to the caller's mounts and folder");
	close_fd(&terminals->mounts);
	close_fd(&terminals->root);
	close_fd(&terminals->folder);
}
