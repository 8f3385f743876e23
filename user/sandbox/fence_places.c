#include "sandbox/fence_places.h"

#include "base/buf.h"
#include "base/mountinfo.h"
#include "base/table.h"
#include "why/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

enum {
	LINKS_MOST = 40, /* in one path, as in the kernel */
	SOCKET_LIST_MOST = 64 << 20,
	SOCKET_PATH_COLUMN = 7, /* of /proc/net/unix */
};

static const char *const setting_types[] = {
	"sysfs",    "debugfs",	"tracefs", "securityfs", "selinuxfs", "smackfs",
	"configfs", "efivarfs", "pstore",  "resctrl",	 "fusectl",   "binfmt_misc",
};

/* Those names in /proc under which a file can be written, and which are not a process's. */
static const char *const proc_settings[] = { "/sys",  "/sysrq-trigger", "/irq", "/bus",
					     "/acpi", "/scsi",		"/fs",	"/driver",
					     "/mtrr", "/dynamic_debug" };

struct finder {
	struct fence_places *places;
	struct arena *arena;
	mount_list mounts;
	struct table seen;
};

static void add(struct finder *finder, const char *path, enum place_kind kind, enum baseline_item item)
{
	char *key = arena_printf(finder->arena, "%d %d %s", kind, item, path);
	void **seen = table_slot(finder->arena, &finder->seen, str_of(key));

	if (!*seen)
		VEC_PUSH(finder->arena, &finder->places->list,
			 { arena_str(finder->arena, str_of(path)).data, kind, item });
	*seen = key;
}

/* Follows no last link, starts no automount, and waits for no file server. */
static bool look_at(const char *path, struct statx *status)
{
	return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
		     STATX_TYPE | STATX_INO | STATX_NLINK | STATX_MNT_ID, status) == 0;
}

static bool lies_on(const char *path, const struct mount_entry *mount)
{
	struct statx status;

	return look_at(path, &status) && status.stx_mnt_id == mount->id;
}

/* What `path` becomes when the folder `from` is put at `to`. NULL if it lies elsewhere. */
static const char *moved(struct finder *finder, const char *path, const char *from, const char *to)
{
	if (!path_within(path, from))
		return NULL;
	if (strcmp(path, from) == 0)
		return to;
	return arena_printf(finder->arena, "%s%s", to[1] ? to : "", from[1] ? path + strlen(from) : path);
}

/* Protects `inner`, a path within the mount's file system, as far as this mount shows it. */
static void add_within(struct finder *finder, const struct mount_entry *mount, const char *inner,
		       enum baseline_item item)
{
	const char *path = path_within(mount->root, inner) ? mount->point
							   : moved(finder, inner, mount->root, mount->point);

	if (path && lies_on(path, mount))
		add(finder, path, PLACE_TREE, item);
}

/* The item that protects all of a mount, or BASELINE_ITEMS. */
static enum baseline_item item_of(const struct mount_entry *mount)
{
	if (strcmp(mount->type, "cgroup") == 0 || strcmp(mount->type, "cgroup2") == 0)
		return BASELINE_LEAVE_CGROUP;
	/* Pins come and go, and their whole folder is protected. */
	if (strcmp(mount->type, "bpf") == 0)
		return path_within(mount->point, PICKET_RUN_FOLDER) ? BASELINE_ITEMS : BASELINE_PICKET_FILES;
	for (size_t i = 0; i < ARRAY_SIZE(setting_types); i++) {
		if (strcmp(mount->type, setting_types[i]) == 0)
			return BASELINE_KERNEL_SETTINGS;
	}
	return path_within(mount->point, "/sys") ? BASELINE_KERNEL_SETTINGS : BASELINE_ITEMS;
}

static void add_kernel_mount(struct finder *finder, const struct mount_entry *mount)
{
	const enum baseline_item item = item_of(mount);

	if (item != BASELINE_ITEMS && lies_on(mount->point, mount))
		add(finder, mount->point, PLACE_MOUNT, item);
	for (size_t i = 0; strcmp(mount->type, "proc") == 0 && i < ARRAY_SIZE(proc_settings); i++)
		add_within(finder, mount, proc_settings[i], BASELINE_KERNEL_SETTINGS);
}

/* Under its real path, and wherever else its file system is mounted. */
static void add_own_tree(struct finder *finder, const char *path, const struct statx *status)
{
	add(finder, path, PLACE_TREE, BASELINE_PICKET_FILES);
	if (S_ISREG(status->stx_mode) && status->stx_nlink > 1)
		finder->places->linked = arena_str(finder->arena, str_of(path)).data;
	VEC_EACH(home, &finder->mounts) {
		const char *inner =
			home->id == status->stx_mnt_id ? moved(finder, path, home->point, home->root) : NULL;

		if (!inner)
			continue;
		VEC_EACH(other, &finder->mounts) {
			if (other != home && strcmp(other->device, home->device) == 0)
				add_within(finder, other, inner, BASELINE_PICKET_FILES);
		}
	}
}

static bool is_in_proc(const char *folder)
{
	struct statfs filesystem;

	return statfs(folder, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
}

/* Resolves the path as the kernel does, and notes each name on the way: to change one redirects the path. */
static void add_way(struct finder *finder, const char *absolute)
{
	const char *folder = "";
	char *rest = arena_printf(finder->arena, "%s", absolute);

	for (int links = 0; rest && links < LINKS_MOST;) {
		const char *name = strsep(&rest, "/");
		const char *path = arena_printf(finder->arena, "%s/%s", folder, name);
		char target[PATH_MAX] = "";
		struct statx status;

		if (!*name || strcmp(name, ".") == 0)
			continue;
		if (strcmp(name, "..") == 0) {
			folder = *folder ? arena_copy(finder->arena, folder, strrchr(folder, '/') - folder)
					 : "";
			continue;
		}
		if (!look_at(path, &status) || is_in_proc(folder))
			return;
		if (readlink(path, target, sizeof(target) - 1) < 0) {
			if (S_ISDIR(status.stx_mode) && !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
				add(finder, path, PLACE_FOLDER, BASELINE_PICKET_FILES);
			folder = path;
			continue;
		}
		add(finder, path, PLACE_LINK, BASELINE_PICKET_FILES);
		rest = arena_printf(finder->arena, "%s/%s", target, rest ? rest : "");
		folder = *target == '/' ? "" : folder;
		links++;
	}
}

/* An output may be a terminal, a pipe or /dev/null, which is not picket's alone. */
static int add_own(struct finder *finder, const char *given)
{
	AUTO(free_text) char *real = realpath(given, NULL);
	struct statx status;

	if (!real || !look_at(real, &status))
		return errno == ENOENT ? 0 : -errno;
	if (!S_ISREG(status.stx_mode) && !S_ISDIR(status.stx_mode))
		return 0;

	AUTO(free_text) char *start = *given == '/' ? strdup("") : realpath(".", NULL);

	if (!start)
		return -errno;
	add_own_tree(finder, real, &status);
	add_way(finder, arena_printf(finder->arena, "%s/%s", start, given));
	add_way(finder, real);
	return 0;
}

static void add_socket(struct finder *finder, const char *path)
{
	struct statx status;

	if (*path == '/' && !path_within(path, DESK_FOLDER) && look_at(path, &status) &&
	    S_ISSOCK(status.stx_mode))
		add(finder, path, PLACE_SOCKET, BASELINE_OUTSIDE_SOCKETS);
}

/* Those that are bound in this network namespace, and those that were mounted in from elsewhere. */
static int add_sockets(struct finder *finder)
{
	AUTO(buf_free) struct buf text = { 0 };
	const int err = buf_add_file(&text, "/proc/net/unix", SOCKET_LIST_MOST);

	if (err < 0)
		return err;
	for (char *lines = text.data; lines;) {
		const char *line = strsep(&lines, "\n");

		for (int column = 0; column < SOCKET_PATH_COLUMN; column++) {
			line += strcspn(line, " ");
			line += strspn(line, " ");
		}
		add_socket(finder, line);
	}
	VEC_EACH(mount, &finder->mounts) {
		if (strcmp(mount->root, "/") != 0)
			add_socket(finder, mount->point);
	}
	return 0;
}

int fence_places_find(struct fence_places *places, struct arena *arena, const char *const *own,
		      size_t own_count, bool sockets)
{
	struct finder finder = { .places = places, .arena = arena };
	int err = mountinfo_read(arena, &finder.mounts);

	/* Otherwise the command could make it. If it cannot be made, no run has pins. */
	(void)mkdir(PICKET_RUN_FOLDER, 0755);
	if (!err && sockets)
		err = add_sockets(&finder);
	VEC_EACH(mount, &finder.mounts)
		add_kernel_mount(&finder, mount);
	if (!err)
		err = add_own(&finder, PICKET_RUN_FOLDER);
	for (size_t i = 0; !err && i < own_count; i++)
		err = add_own(&finder, own[i]);
	return err;
}
