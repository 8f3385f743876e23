#include "support/namespaces.h"

#include "support/support.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

static bool has_entered;

void enter_own_namespaces(void)
{
	if (has_entered)
		return;
	cr_assert(unshare(CLONE_NEWNS | CLONE_NEWNET) == 0 &&
			  mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0,
		  "cannot make namespaces: %s", strerror(errno));
	has_entered = true;
	assert_status(RUN(.argv = ARGS("ip", "link", "set", "lo", "up")), 0);
}

/* mount() would follow a link, and /etc/resolv.conf is often one that leads nowhere in a guest. */
void cover_file(const char *path, const char *text)
{
	enter_own_namespaces();

	const char *cover = write_file(textf("covers%s", path), text);
	AUTO(close_fd) int copy = open_tree(AT_FDCWD, cover, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);

	cr_assert(copy >= 0 && move_mount(copy, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) == 0,
		  "cannot cover %s: %s", path, strerror(errno));
}
