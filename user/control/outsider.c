#include "control/outsider.h"

#include "bpf/sandbox_abi.h"
#include "kernel/pinned.h"
#include "sandbox/folder.h"
#include "sandbox/pins.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/stat.h>

static bool has_left_one(int processes, pid_t pid)
{
	struct process process;

	return processes >= 0 && bpf_map_lookup_elem(processes, &pid, &process) == 0 && process.sandbox;
}

static bool has_left_a_run(pid_t pid)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, PINS_ROOT);

	for (const char *name; (name = folder_next(list, DT_DIR));) {
		AUTO(close_fd)
		int processes = bpf_obj_get(arena_printf(&arena, PINS_ROOT "/%s/links/processes", name));

		if (has_left_one(processes, pid))
			return true;
	}
	return false;
}

bool is_in_sandbox(const struct cgroup *top, const char *cgroup, pid_t pid, int processes)
{
	AUTO(pinned_close) struct pinned pinned = PINNED_NONE;
	const bool has_daemon = pinned_find(&pinned) == 0;
	AUTO(close_fd) int daemons_sandboxes = has_daemon ? pinned_map(&pinned, "sandboxes") : -1;
	AUTO(close_fd) int daemons_processes = has_daemon ? pinned_map(&pinned, "processes") : -1;

	for (char *path = arena_printf(&pinned.arena, "%s", cgroup); strlen(path) > strlen(top->path);
	     *strrchr(path, '/') = 0) {
		struct sandbox box;
		struct stat status;

		if (cgroup_is_of_run(basename(path)) || stat(path, &status) < 0 ||
		    (daemons_sandboxes >= 0 &&
		     bpf_map_lookup_elem(daemons_sandboxes, &status.st_ino, &box) == 0))
			return true;
	}
	/* The record of one that has exited is gone, so that is asked last. */
	return has_left_one(processes, pid) || has_left_one(daemons_processes, pid) || has_left_a_run(pid) ||
	       (pid && access(arena_printf(&pinned.arena, "/proc/%d/exe", pid), F_OK) < 0);
}
