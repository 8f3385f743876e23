#include "kernel/pinned.h"

#include "base/buf.h"
#include "bpf/sandbox_abi.h"
#include "sandbox/clock.h"
#include "sandbox/folder.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define HOST_BPFFS "/sys/fs/bpf"
#define STATE_VARIABLE "PICKET_STATE_DIR"

enum {
	LOCK_RETRY_MS = 2,
};

const char *state_folder(void)
{
	const char *given = secure_getenv(STATE_VARIABLE);

	return given && *given == '/' ? given : "/run/picket";
}

static int make_folder(const char *path, mode_t mode)
{
	return mkdir(path, mode) == 0 || errno == EEXIST ? 0 : -errno;
}

const char *state_make_folder(struct arena *arena, const char *name)
{
	const char *path = arena_printf(arena, "%s/%s", state_folder(), name);

	return make_folder(state_folder(), 0755) < 0 || make_folder(path, 0700) < 0 ? NULL : path;
}

static bool is_bpffs(const char *path)
{
	struct statfs system;

	return statfs(path, &system) == 0 && system.f_type == BPF_FS_MAGIC;
}

static const char *own_bpffs(struct pinned *pinned)
{
	return arena_printf(&pinned->arena, "%s/daemon/bpf", state_folder());
}

/* One that picket has mounted stays in use when the host mounts its own later. */
static int locate(struct pinned *pinned)
{
	const char *own = own_bpffs(pinned);
	const bool uses_hosts = !secure_getenv(STATE_VARIABLE) && !is_bpffs(own) && is_bpffs(HOST_BPFFS);

	pinned->root = uses_hosts ? HOST_BPFFS "/picket" : arena_printf(&pinned->arena, "%s/picket", own);
	pinned->folder = arena_printf(&pinned->arena, "%s/v%d", pinned->root, PINS_VERSION);
	pinned->lock = open(arena_printf(&pinned->arena, "%s/daemon", state_folder()),
			    O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return pinned->lock < 0 ? -errno : 0;
}

int pinned_find(struct pinned *pinned)
{
	const int err = locate(pinned);

	/* The host's bpffs may outlast the state folder. */
	if (err == -ENOENT && access(pinned->root, F_OK) == 0 && state_make_folder(&pinned->arena, "daemon"))
		return locate(pinned);
	return err;
}

static int claim_pid_file(struct pinned *pinned)
{
	pinned->pid_file = openat(pinned->lock, "pid", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (pinned->pid_file < 0)
		return -errno;
	if (fcntl(pinned->pid_file, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0)
		return errno == EAGAIN || errno == EACCES ? -EBUSY : -errno;
	if (ftruncate(pinned->pid_file, 0) < 0)
		return -errno;
	return write_all(pinned->pid_file, str_of(arena_printf(&pinned->arena, "%d\n", getpid())));
}

static bool has_other_version(const struct pinned *pinned)
{
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, pinned->root);

	for (const char *name; (name = folder_next(list, DT_DIR));)
		if (strcmp(name, basename(pinned->folder)) != 0)
			return true;
	return false;
}

/* A mount that only a pod has ends with it, and so would every verdict. */
static bool ends_with_pod(struct pinned *pinned, const char *mount_point)
{
	return getenv("KUBERNETES_SERVICE_HOST") && !secure_getenv(STATE_VARIABLE) && is_bpffs(mount_point) &&
	       !is_bpffs(arena_printf(&pinned->arena, "/proc/1/root%s", mount_point));
}

int pinned_claim(struct pinned *pinned)
{
	int err = state_make_folder(&pinned->arena, "daemon") ? locate(pinned) : -errno;

	if (!err)
		err = claim_pid_file(pinned);
	if (err < 0)
		return err;

	const char *own = own_bpffs(pinned);

	if (str_starts(str_of(pinned->root), str_of(own)) && !is_bpffs(own) &&
	    (make_folder(own, 0700) < 0 ||
	     mount("picket", own, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=0700") < 0))
		return -errno;
	if (ends_with_pod(pinned, own))
		return -EXDEV;
	if (has_other_version(pinned))
		return -EPROTO;
	err = make_folder(pinned->root, 0700);
	return err < 0 ? err : make_folder(pinned->folder, 0700);
}

pid_t pinned_daemon(const struct pinned *pinned)
{
	AUTO(close_fd) int file = openat(pinned->lock, "pid", O_RDONLY | O_CLOEXEC);
	struct flock holder = { .l_type = F_WRLCK };

	if (file < 0 || fcntl(file, F_GETLK, &holder) < 0 || holder.l_type == F_UNLCK)
		return 0;
	return holder.l_pid > 0 ? holder.l_pid : -1;
}

int pinned_lock(const struct pinned *pinned, int timeout_ms)
{
	const int64_t deadline = monotonic_ms() + timeout_ms;

	while (flock(pinned->lock, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return -errno;
		if (!ms_until(deadline))
			return -ETIMEDOUT;
		poll(NULL, 0, LOCK_RETRY_MS);
	}
	return 0;
}

void pinned_unlock(const struct pinned *pinned)
{
	flock(pinned->lock, LOCK_UN);
}

static bool has_values_of(int map, size_t size)
{
	struct bpf_map_info info = { 0 };
	uint32_t len = sizeof(info);

	return bpf_obj_get_info_by_fd(map, &info, &len) == 0 && info.value_size == size;
}

int pinned_map(const struct pinned *pinned, const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };

	return bpf_obj_get(arena_printf(&arena, "%s/%s", pinned->folder, name));
}

const struct guard_state *pinned_state(const struct pinned *pinned, struct arena *arena)
{
	AUTO(close_fd) int map = pinned_map(pinned, "_data_state");
	struct guard_state *state = NEW(arena, struct guard_state);
	const uint32_t only = 0;

	return map >= 0 && has_values_of(map, sizeof(*state)) && bpf_map_lookup_elem(map, &only, state) == 0
		       ? state
		       : NULL;
}

static void clear_in_state(const struct pinned *pinned, size_t offset)
{
	AUTO(close_fd) int map = pinned_map(pinned, "_data_state");
	const size_t size = sizeof(struct guard_state);
	uint64_t *words = has_values_of(map, size)
				  ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0)
				  : MAP_FAILED;

	if (words == MAP_FAILED)
		return;
	words[offset / sizeof(*words)] = 0;
	munmap(words, size);
}

void pinned_stop_selecting(const struct pinned *pinned)
{
	clear_in_state(pinned, offsetof(struct guard_state, scope));
}

int pinned_remove(struct pinned *pinned)
{
	/* A hook that outlasts the program which answers its knocks must not refuse for that. */
	clear_in_state(pinned, offsetof(struct guard_state, proved_set));

	/* Unmounting is not enough: another mount namespace may have a copy of the mount. */
	const int err = folder_remove_tree(pinned->root);
	const char *own = own_bpffs(pinned);

	if (err < 0)
		return err;
	umount2(own, MNT_DETACH | UMOUNT_NOFOLLOW);
	rmdir(own);
	unlinkat(pinned->lock, "pid", 0);
	rmdir(arena_printf(&pinned->arena, "%s/daemon", state_folder()));
	return 0;
}

void pinned_close(struct pinned *pinned)
{
	close_fd(&pinned->lock);
	close_fd(&pinned->pid_file);
	arena_free(&pinned->arena);
}
