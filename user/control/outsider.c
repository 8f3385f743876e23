#include "control/outsider.h"

#include "bpf/sandbox_abi.h"
#include "kernel/pinned.h"
#include "sandbox/folder.h"
#include "sandbox/pins.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/stat.h>

static bool has_left_one(int processes, pid_t pid, const sandbox_ids *own)
{
	struct process process;

	if (processes < 0 || bpf_map_lookup_elem(processes, &pid, &process) < 0)
		return false;
	VEC_EACH(id, own)
		if (*id == process.sandbox)
			return false;
	return process.sandbox;
}

bool has_left_a_sandbox(pid_t pid, const sandbox_ids *own)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(pinned_close) struct pinned pinned = PINNED_NONE;
	AUTO(close_fd) int daemons = pinned_find(&pinned) ?: pinned_map(&pinned, "processes");
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, PINS_ROOT);

	for (const char *name; (name = folder_next(list, DT_DIR));) {
		AUTO(close_fd)
		int processes = bpf_obj_get(arena_printf(&arena, PINS_ROOT "/%s/links/processes", name));

		if (has_left_one(processes, pid, own))
			return true;
	}
	return has_left_one(daemons, pid, own);
}

bool is_in_sandbox(const struct cgroup *top, const char *cgroup, pid_t pid, int processes)
{
	AUTO(pinned_close) struct pinned pinned = PINNED_NONE;
	AUTO(close_fd) int daemons_sandboxes = pinned_find(&pinned) ?: pinned_map(&pinned, "sandboxes");
	const sandbox_ids none = { 0 };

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
	return has_left_one(processes, pid, &none) || has_left_a_sandbox(pid, &none) ||
	       (pid && access(arena_printf(&pinned.arena, "/proc/%d/exe", pid), F_OK) < 0);
}

const char *describe_peer(const struct ucred *peer, struct arena *arena)
{
	const char *login = cgroup_read(arena, arena_printf(arena, "/proc/%d", peer->pid), "loginuid");
	const unsigned long login_uid = login ? strtoul(login, NULL, 10) : UINT32_MAX;

	return arena_printf(
		arena, "uid %u (pid %d%s)", peer->uid, peer->pid,
		login_uid == UINT32_MAX ? "" : arena_printf(arena, ", logged in as uid %lu", login_uid));
}
