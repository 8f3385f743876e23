#include "kernel/homes.h"

#include "base/log.h"
#include "kernel/share.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <picket.skel.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
	HELD_MOST = 4096,
	HELD_FROM = 1024, /* the usual soft limit: the numbers below stay free for picket's other work */
	NULL_MAJOR = 1,
	NULL_MINOR = 3,
};

static void note_lack(struct homes *homes, enum home_lack lack, const char *path)
{
	if (!homes->lacks[lack].count++)
		homes->lacks[lack].first = arena_str(&homes->arena, str_of(path)).data;
}

static void note_failure(struct homes *homes, int err, const char *path)
{
	note_lack(homes, LACK_FAILURE, arena_printf(&homes->arena, "%s (%s)", path, strerror(-err)));
}

/* The limit is raised only for the moment, since the command inherits it. */
static bool hold(struct homes *homes, int fd)
{
	struct rlimit limit;

	if (homes->held.count == HELD_MOST || getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return false;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });

	const int copy = fcntl(fd, F_DUPFD_CLOEXEC, (int)MIN(limit.rlim_max / 2, (rlim_t)HELD_FROM));

	setrlimit(RLIMIT_NOFILE, &limit);
	if (copy >= 0)
		VEC_PUSH(&homes->arena, &homes->held, copy);
	return copy >= 0;
}

static uint64_t *count_of(struct homes *homes, struct file_key file)
{
	void **slot = table_slot(&homes->arena, &homes->counts, KEY_OF(file));

	if (!*slot)
		*slot = NEW(&homes->arena, uint64_t);
	return *slot;
}

static void add_home(struct homes *homes, const struct guard *guard, struct file_key file, uint64_t mounts,
		     const char *path)
{
	const size_t len = strcmp(path, "/") == 0 ? 0 : strlen(path);
	uint64_t *count = count_of(homes, file);
	struct home home = { .mounts = mounts, .len = (uint32_t)len };

	if (len >= HOME_ROOM || *count == HOMES_A_FILE) {
		note_lack(homes, len >= HOME_ROOM ? LACK_LONG_PATH : LACK_MANY_NAMES, path);
		return;
	}
	if (!share_take(guard, SHARED_HOMES)) {
		note_lack(homes, LACK_SHARE, path);
		return;
	}
	memcpy(home.path, path, len);

	const int err =
		bpf_map_update_elem(bpf_map__fd(guard->bpf->maps.homes),
				    &(struct home_key){ guard->owner, file, *count }, &home, BPF_NOEXIST);

	if (err < 0) {
		note_failure(homes, err, path);
		return;
	}
	++*count;
	__atomic_fetch_or(&guard->state->home_bits[home_bit(file.ino) / 64],
			  UINT64_C(1) << home_bit(file.ino) % 64, __ATOMIC_SEQ_CST);
}

static void unmark(const struct guard *guard, uint64_t chain)
{
	__u64 *slots = guard->state->plain_mounts + plain_slot(chain);

	for (size_t way = 0; way < PLAIN_WAYS; way++)
		if (slots[way] == chain)
			slots[way] = 0;
}

/* A mount that finds no slot is only slower to judge. */
static void mark_plain(const struct guard *guard, uint64_t chain)
{
	__u64 *slots = guard->state->plain_mounts + plain_slot(chain);

	for (size_t way = 0; way < PLAIN_WAYS; way++) {
		if (!slots[way] || slots[way] == chain) {
			slots[way] = chain;
			return;
		}
	}
}

/* With an empty mask, even a FUSE mount that shuts root out answers. */
static bool describe(int fd, struct statx *status)
{
	return statx(fd, "", AT_EMPTY_PATH | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC, 0, status) == 0;
}

/* What cannot be described may be a folder. */
static bool is_file(int fd)
{
	struct statx status;

	return describe(fd, &status) && status.stx_mode & S_IFMT && !S_ISDIR(status.stx_mode);
}

void homes_add_file(struct homes *homes, struct guard *guard, int fd, const char *path)
{
	void **given = table_slot(&homes->arena, &homes->given, str_of(path));
	struct file_query query = { 0 };

	if (*given)
		return;
	*given = homes;

	const int err = guard_identify(guard, fd, &query);

	/* Without a generation, a new file that got the number of a deleted one would be taken for it. */
	if (err < 0)
		note_failure(homes, err, path);
	else if (!query.key.generation && !hold(homes, fd))
		note_lack(homes, LACK_DESCRIPTORS, path);
	else
		add_home(homes, guard, query.key, 0, path);
	/* Any file of that file system may lie in the folder, wherever it is moved. */
	if (!err && !is_file(fd))
		VEC_EACH(mount, &homes->mounts)
			if (mount->device == query.key.device)
				unmark(guard, mount->chain);
}

bool mount_is_plain(const struct seen_mount *mounts, size_t count, size_t index)
{
	const struct seen_mount *mount = &mounts[index];

	for (const struct seen_mount *other = mounts; other < mounts + count; other++)
		if (other != mount && other->device == mount->device && !other->is_file &&
		    (!other->root || !mount->root || path_within(other->root, mount->root) ||
		     path_within(mount->root, other->root)))
			return false;
	return true;
}

/* The root does not count: nothing runs without it. An automounter only waits for what is not mounted. */
bool mount_is_behind_server(const mount_list *mounts, const struct mount_entry *mount)
{
	VEC_EACH(other, mounts)
		if (mount_has_server(other) && strcmp(other->point, "/") != 0 &&
		    strcmp(other->point, mount->point) != 0 && path_within(mount->point, other->point))
			return true;
	return false;
}

/* O_PATH sets off no automount at the last name, and asks no server about the root of a mount. */
static int open_point(const char *point, uint64_t resolve)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS | resolve };
	const int fd = (int)syscall(SYS_openat2, AT_FDCWD, point, &how, sizeof(how));

	return fd < 0 ? -errno : fd;
}

/* Containers hide a file by mounting /dev/null on it. A rule on that file does not mean /dev/null. */
static bool is_mask(const struct statx *status)
{
	return S_ISCHR(status->stx_mode) && status->stx_rdev_major == NULL_MAJOR &&
	       status->stx_rdev_minor == NULL_MINOR;
}

/* The root of a mount is not held, which would keep it from being unmounted. The mount itself holds it. */
static void add_mount(struct homes *homes, struct guard *guard, int fd, const struct mount_entry *mount)
{
	struct file_query query = { 0 };
	const int err = guard_identify(guard, fd, &query);

	if (err < 0) {
		note_failure(homes, err, mount->point);
		return;
	}
	add_home(homes, guard, query.key, query.mounts, mount->point);
	VEC_PUSH(&homes->arena, &homes->mounts,
		 (struct seen_mount){ query.key.device, mount->root, query.mounts, is_file(fd) });
}

static void add_root(struct homes *homes, struct guard *guard, const mount_list *mounts)
{
	AUTO(close_fd) int fd = open_point("/", 0);
	struct mount_entry root = { .point = "/" };
	struct statx status;

	if (fd < 0 || !describe(fd, &status)) {
		note_failure(homes, -errno, "/");
		return;
	}
	VEC_EACH(mount, mounts)
		if (mount->id == status.stx_mnt_id)
			root.root = mount->root;
	add_mount(homes, guard, fd, &root);
}

static void add_if_seen(struct homes *homes, struct guard *guard, const mount_list *mounts,
			const struct mount_entry *mount)
{
	AUTO(close_fd) int fd = open_point(mount->point, RESOLVE_CACHED);
	struct statx status;

	if (fd == -EAGAIN && mount_is_behind_server(mounts, mount)) {
		note_lack(homes, LACK_REMOTE, mount->point);
		return;
	}
	if (fd == -EAGAIN)
		fd = open_point(mount->point, 0);
	/* A mount that lies under another leads nowhere, or to that other. */
	if (fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP)
		return;
	if (fd < 0 || !describe(fd, &status))
		note_failure(homes, fd < 0 ? fd : -errno, mount->point);
	else if (status.stx_mnt_id == mount->id && !is_mask(&status))
		add_mount(homes, guard, fd, mount);
}

void homes_add_mounts(struct homes *homes, struct guard *guard)
{
	mount_list mounts = { 0 };
	const int err = mountinfo_read(&homes->arena, &mounts);

	if (err < 0)
		note_failure(homes, err, "the list of mounts");
	add_root(homes, guard, &mounts);
	VEC_EACH(mount, &mounts)
		if (strcmp(mount->point, "/") != 0)
			add_if_seen(homes, guard, &mounts, mount);

	const struct seen_mount *seen = homes->mounts.items;

	for (size_t i = 0; i < homes->mounts.count; i++)
		if (!mount_is_plain(seen, homes->mounts.count, i))
			unmark(guard, seen[i].chain);
		else if (!guard->state->generation) /* Later, others' homes may rest on its having no mark. */
			mark_plain(guard, seen[i].chain);
}

void homes_tell(const struct homes *homes)
{
	_Static_assert(HOME_ROOM == 1024 && HOMES_A_FILE == 8, "the reasons give these numbers");
	static const char *const reasons[HOME_LACKS] = {
		[LACK_LONG_PATH] = "the path has 1,024 bytes or more",
		[LACK_MANY_NAMES] = "the file has more than 8 names",
		[LACK_DESCRIPTORS] =
			"the file system reuses inode numbers, and no more files can be held open",
		[LACK_REMOTE] = "the mount lies below a network or FUSE file system",
		[LACK_SHARE] = SHARE_SPENT,
		[LACK_FAILURE] = "it could not be looked up or stored",
	};

	for (enum home_lack lack = 0; lack < HOME_LACKS; lack++) {
		const size_t count = homes->lacks[lack].count;

		if (count == 1)
			log_line("rules on %s do not follow it to its other names: %s",
				 homes->lacks[lack].first, reasons[lack]);
		else if (count)
			log_line("rules on %s and %zu more do not follow them to their other names: %s",
				 homes->lacks[lack].first, count - 1, reasons[lack]);
	}
}

void homes_close(struct homes *homes)
{
	VEC_EACH(fd, &homes->held)
		close_fd(fd);
	arena_free(&homes->arena);
	*homes = (struct homes){ 0 };
}
