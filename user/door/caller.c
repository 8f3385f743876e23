#include "door/caller.h"

#include "base/json.h"
#include "bpf/sandbox_abi.h"
#include "control/client.h"
#include "control/outsider.h"
#include "kernel/pinned.h"
#include "lang/level.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

enum {
	RUN_PATIENCE_MS = 3000,
};

int caller_read_ids(struct caller *caller, int socket)
{
	struct ucred peer;
	socklen_t size = 0;

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0 ||
	    (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, &(gid_t){ 0 }, &size) < 0 && errno != ERANGE))
		return -errno;

	gid_t *groups = arena_alloc(&caller->arena, 1, size);

	if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
		return -errno;
	caller->uid = peer.uid;
	caller->gid = peer.gid;
	caller->pid = peer.pid;
	caller->groups.items = groups;
	caller->groups.count = caller->groups.room = size / sizeof(*groups);
	return 0;
}

bool caller_is_in_group(const struct caller *caller, gid_t group)
{
	VEC_EACH(one, &caller->groups)
		if (*one == group)
			return true;
	return caller->gid == group;
}

bool caller_lives(const struct caller *caller)
{
	return caller->pidfd >= 0 && poll(&(struct pollfd){ caller->pidfd, POLLIN, 0 }, 1, 0) == 0;
}

/* The root of a caller may be a file system that it serves itself. */
static bool shares(struct caller *caller, const char *link)
{
	struct statx own;
	struct statx other;

	return statx(AT_FDCWD, arena_printf(&caller->arena, "/proc/self/%s", link), 0, STATX_INO, &own) ==
		       0 &&
	       statx(AT_FDCWD, arena_printf(&caller->arena, "/proc/%d/%s", caller->pid, link),
		     AT_STATX_DONT_SYNC, STATX_INO, &other) == 0 &&
	       own.stx_ino == other.stx_ino && own.stx_dev_major == other.stx_dev_major &&
	       own.stx_dev_minor == other.stx_dev_minor;
}

/* The socket has only the effective ids, which a set-user-ID program has from its file. */
static bool has_one_user(struct caller *caller, const char *process)
{
	const uid_t uid = caller->uid;

	return strstr(cgroup_read(&caller->arena, process, "status") ?: "",
		      arena_printf(&caller->arena, "\nUid:\t%u\t%u\t%u\t%u\n", uid, uid, uid, uid));
}

static bool is_where_it_called(struct caller *caller, const char *process, const struct cgroup *top)
{
	struct arena *arena = &caller->arena;
	const char *path = caller->cgroup.path + strlen(top->path);

	return strstr(arena_printf(arena, "\n%s", cgroup_read(arena, process, "cgroup") ?: ""),
		      arena_printf(arena, "\n0::%s\n", *path ? path : "/"));
}

static int open_daemons_table(void)
{
	AUTO(pinned_close) struct pinned pinned = PINNED_NONE;

	return pinned_find(&pinned) ?: pinned_map(&pinned, "sandboxes");
}

static int find_sandboxes(struct caller *caller, const struct cgroup *top)
{
	AUTO(close_fd) int table = open_daemons_table();
	const char *whole = caller->cgroup.path;

	for (size_t end = strlen(top->path); table >= 0 && whole[end];) {
		struct sandbox box;
		struct stat status;

		end += 1 + strcspn(whole + end + 1, "/");

		const char *path = arena_copy(&caller->arena, whole, end);
		const char *name = basename(path);

		if (stat(path, &status) < 0)
			return -errno;

		const int err = bpf_map_lookup_elem(table, &status.st_ino, &box);

		if (err < 0 && err != -ENOENT)
			return err;

		const struct enclosure found = {
			.id = status.st_ino,
			.path = path,
			.run = cgroup_is_of_run(name) ? strchr(name, '-') + 1 : NULL,
			.is_daemons = err == 0,
		};

		if (found.run || found.is_daemons)
			VEC_PUSH(&caller->arena, &caller->sandboxes, found);
	}
	return MIN(table, 0);
}

static bool has_strayed(struct caller *caller)
{
	sandbox_ids own = { 0 };

	VEC_EACH(sandbox, &caller->sandboxes)
		VEC_PUSH(&caller->arena, &own, sandbox->id);
	return has_left_a_sandbox(caller->pid, &own);
}

const char *caller_identify(struct caller *caller, int socket, uint64_t cgroup, int pidfd)
{
	AUTO(cgroup_close) struct cgroup top = CGROUP_NONE;
	AUTO(free_text) char *top_path = NULL;

	caller->pidfd = pidfd;
	if (caller_read_ids(caller, socket) < 0 || caller->pid <= 0)
		return "the caller's process cannot be found";
	if (cgroup_top_path(&top_path) < 0 || cgroup_open(top_path, &top) < 0 ||
	    cgroup_open_id(&top, cgroup, &caller->cgroup) < 0 ||
	    !str_starts(str_of(caller->cgroup.path), str_of(top.path)) || find_sandboxes(caller, &top) < 0)
		return "the caller's cgroup cannot be found";

	const char *process = arena_printf(&caller->arena, "/proc/%d", caller->pid);

	caller->shares_users = shares(caller, "ns/user");
	caller->shares_pids = shares(caller, "ns/pid");
	caller->shares_mounts = shares(caller, "ns/mnt");
	caller->shares_root = shares(caller, "root");
	if (!has_one_user(caller, process))
		return "the caller has changed its user, or has more than one";
	if (!is_where_it_called(caller, process, &top))
		return "the socket was made in another cgroup than the caller's";
	if (has_strayed(caller))
		return "the caller has left a sandbox";
	/* The record of a process goes when its exit begins, a little before its pidfd tells. */
	return access(arena_printf(&caller->arena, "%s/exe", process), F_OK) == 0 && caller_lives(caller)
		       ? NULL
		       : "the caller has gone";
}

/* Anyone who has a cgroup of their own can name another like a run's. False unless the run owns up to it. */
static bool ask_level(const struct enclosure *sandbox, enum level *level)
{
	AUTO(buf_free) struct buf line = { 0 };
	Control__Request request = control_request(CONTROL__COMMAND__LIST);

	request.sandbox = (char *)sandbox->path;
	if (control_ask(sandbox->run, request, &line, RUN_PATIENCE_MS) != CONTROL__STATUS__DONE)
		return false;

	json_t *row = json_loads(buf_str(&line).data, 0, NULL);
	const bool is_known = strcmp(json_text_at(row, "id"), sandbox->run) == 0 &&
			      level_find(str_of(json_text_at(row, "level")), level);

	json_decref(row);
	return is_known;
}

const char *caller_level_objection(struct caller *caller)
{
	AUTO(close_fd) int table = open_daemons_table();

	VEC_EACH(sandbox, &caller->sandboxes) {
		struct sandbox box = { 0 };
		enum level level = LEVEL_NORMAL;

		if (sandbox->is_daemons && bpf_map_lookup_elem(table, &sandbox->id, &box) < 0)
			return "the caller's sandbox has gone";
		if (sandbox->run && !ask_level(sandbox, &level))
			return arena_printf(&caller->arena, "the run of sandbox %s does not answer",
					    sandbox->run);
		level = MAX(level, (enum level)box.level);
		if (level >= LEVEL_ISOLATED)
			return arena_printf(&caller->arena, "no run can start in a sandbox that is %s",
					    level_name(level));
	}
	return NULL;
}

void caller_free(struct caller *caller)
{
	close_fd(&caller->pidfd);
	cgroup_close(&caller->cgroup);
	arena_free(&caller->arena);
}
