#include "kernel/baseline.h"

#include "base/machine.h"
#include "base/mountinfo.h"
#include "bpf/baseline_abi.h"
#include "event/calls.h"
#include "kernel/hooks.h"
#include "kernel/share.h"
#include "lang/event_type.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <picket.skel.h>
#include <seccomp.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define ITEM(name) BASELINE_BIT(BASELINE_##name)
#define ANY_FILE (ITEM(LEAVE_CGROUP) | ITEM(KERNEL_SETTINGS) | ITEM(PICKET_FILES))
#define REQUESTS (ITEM(TERMINAL_INPUT) | ITEM(OUTSIDE_SIGNALS) | ITEM(PICKET_FILES))
#define RUN_FOLDER "/run/picket"

enum {
	LINKS_MOST = 40, /* that the kernel follows in one path */
};

static const struct {
	const char *program;
	uint32_t items;
} uses[] = {
	{ "baseline_capable", ITEM(MOUNTS) | ITEM(JOIN_NAMESPACES) | ITEM(MODULES) | ITEM(DEVICES) },
	{ "baseline_user_namespace", ITEM(USER_NAMESPACES) },
	{ "baseline_bpf", ITEM(BPF) },
	{ "baseline_io_uring", ITEM(IO_URING) },
	{ "baseline_socket", ITEM(RAW_SOCKETS) | ITEM(PACKET_SOCKETS) },
	{ "baseline_clone", ITEM(LEAVE_CGROUP) },
	{ "baseline_signal", ITEM(OUTSIDE_SIGNALS) },
	{ "baseline_limit", ITEM(OUTSIDE_SIGNALS) },
	{ "baseline_owner", ITEM(OUTSIDE_SIGNALS) },
	{ "baseline_ptrace", ITEM(OUTSIDE_PTRACE) },
	{ "baseline_stream", ITEM(OUTSIDE_SOCKETS) },
	{ "baseline_datagram", ITEM(OUTSIDE_SOCKETS) },
	{ "baseline_ioctl", REQUESTS },
	{ "baseline_ioctl32", REQUESTS },
	{ "baseline_open", ANY_FILE | ITEM(DEVICES) },
	{ "baseline_mknod", ITEM(DEVICES) | ITEM(PICKET_FILES) },
	{ "baseline_mkdir", ANY_FILE },
	{ "baseline_rmdir", ANY_FILE },
	{ "baseline_unlink", ANY_FILE },
	{ "baseline_symlink", ANY_FILE },
	{ "baseline_link", ITEM(PICKET_FILES) },
	{ "baseline_rename", ANY_FILE },
	{ "baseline_setattr", ANY_FILE },
	{ "baseline_setxattr", ANY_FILE },
	{ "baseline_set_acl", ITEM(PICKET_FILES) },
};

/* The rules' programs that ask what the baseline's on the same hook would. */
static const struct {
	const char *program, *instead;
} stand_ins[] = {
	{ "lsm_open", "baseline_open" },     { "lsm_create", "baseline_mknod" },
	{ "lsm_unlink", "baseline_unlink" }, { "lsm_mkdir", "baseline_mkdir" },
	{ "lsm_rmdir", "baseline_rmdir" },   { "lsm_symlink", "baseline_symlink" },
	{ "lsm_link", "baseline_link" },     { "lsm_rename", "baseline_rename" },
};

/* The calls that are refused where they ask for CAP_SYS_ADMIN or CAP_SYS_BOOT. */
static const struct {
	const char *name;
	uint32_t items;
} privileged_calls[] = {
	{ "mount", ITEM(MOUNTS) },
	{ "umount", ITEM(MOUNTS) },
	{ "umount2", ITEM(MOUNTS) },
	{ "pivot_root", ITEM(MOUNTS) },
	{ "setns", ITEM(JOIN_NAMESPACES) },
	{ "kexec_load", ITEM(MODULES) },
	{ "kexec_file_load", ITEM(MODULES) },
};

/* By number, which is the same in both tables, since libseccomp may be older than they are. */
static const int new_mount_calls[] = {
	428, /* open_tree */
	429, /* move_mount */
	430, /* fsopen */
	431, /* fsconfig */
	432, /* fsmount */
	433, /* fspick */
	442, /* mount_setattr */
	467, /* open_tree_attr */
};

static uint16_t kind_of(const char *name)
{
	enum event_kind kind;
	size_t type = 0;

	if (name && call_kind(name, &kind))
		return (uint16_t)kind;
	if (!name || !event_type_find(str_of(name), &type))
		event_type_find(str_of("syscall"), &type);
	return (uint16_t)(EVENT_CALL + type);
}

static void describe_calls(uint32_t architecture, uint16_t *kinds, uint32_t *items)
{
	for (int number = 0; number < CALL_NUMBERS; number++) {
		AUTO(free_text) char *name = seccomp_syscall_resolve_num_arch(architecture, number);

		kinds[number] = kind_of(name);
		for (size_t i = 0; name && i < ARRAY_SIZE(privileged_calls); i++)
			if (strcmp(name, privileged_calls[i].name) == 0)
				items[number] = privileged_calls[i].items;
	}
	for (size_t i = 0; i < ARRAY_SIZE(new_mount_calls); i++)
		items[new_mount_calls[i]] = ITEM(MOUNTS);
	/* The last entry stands for x32's own calls, of which only kexec_load asks for CAP_SYS_BOOT. */
	items[CALL_NUMBERS - 1] = ITEM(MODULES);
}

int baseline_choose(struct guard *guard)
{
	struct picket_bpf *bpf = guard->bpf;
	const uint32_t refused = guard->needs.baseline;

	if (!refused || !backend_uses_hooks(guard->backend))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
		bpf_program__set_autoload(bpf_object__find_program_by_name(bpf->obj, uses[i].program),
					  uses[i].items & refused);
	for (size_t i = 0; i < ARRAY_SIZE(stand_ins); i++)
		if (bpf_program__autoload(bpf_object__find_program_by_name(bpf->obj, stand_ins[i].program)) ||
		    pinned_has(guard, stand_ins[i].program))
			bpf_program__set_autoload(
				bpf_object__find_program_by_name(bpf->obj, stand_ins[i].instead), false);
	/* The tables are shared with the daemon, and this entry is written last. */
	if (!guard->needs.joins ||
	    !bpf->bss->baseline_call_items[ARRAY_SIZE(bpf->bss->baseline_call_items) - 1]) {
		describe_calls(ARCH_64, bpf->bss->baseline_call_kinds, bpf->bss->baseline_call_items);
		describe_calls(ARCH_32, bpf->bss->baseline_call_kinds + CALL_NUMBERS,
			       bpf->bss->baseline_call_items + CALL_NUMBERS);
	}
	if (pinned_has(guard, bpf_program__name(bpf->progs.baseline_setattr)))
		return 0;

	const int place = hooks_argument(guard, "inode_setattr", "dentry");

	if (place < 0)
		return place;
	bpf->rodata->setattr_dentry_place = (uint32_t)place;
	return 0;
}

static void set_bit_of(const struct guard *guard, struct file_key file)
{
	const uint64_t bit = file.ino ? home_bit(file.ino) : device_bit(file.device);

	__atomic_fetch_or(&guard->state->home_bits[bit / 64], UINT64_C(1) << bit % 64, __ATOMIC_SEQ_CST);
	if (!file.ino) /* which a file may have too */
		__atomic_fetch_or(&guard->state->home_bits[0], 1, __ATOMIC_SEQ_CST);
}

void baseline_adopt_files(const struct guard *guard)
{
	const int map = bpf_map__fd(guard->bpf->maps.own_files);
	struct own_key key;

	for (int err = bpf_map_get_next_key(map, NULL, &key); !err;
	     err = bpf_map_get_next_key(map, &key, &key))
		set_bit_of(guard, key.file);
}

/* A role is only ever raised. */
static int set_role(struct guard *guard, struct file_key file, struct own_file own)
{
	const struct own_key key = { guard->owner, file };
	const int map = bpf_map__fd(guard->bpf->maps.own_files);
	struct own_file old;
	const bool known = bpf_map_lookup_elem(map, &key, &old) == 0;

	if (!known && !share_take(guard, SHARED_OWN_FILES))
		return -EDQUOT;
	set_bit_of(guard, file);
	return known && old.role >= own.role ? 0 : bpf_map_update_elem(map, &key, &own, BPF_ANY);
}

/* Takes the descriptor if the file needs one: overlayfs numbers a folder anew once it has left the cache. */
static int mark(struct guard *guard, int *fd, bool is_folder, enum own_role role)
{
	struct file_query query;
	struct statfs system;
	int err = guard_identify(guard, *fd, &query);

	if (!err && is_folder && role == OWN_WHOLE)
		err = set_role(guard, (struct file_key){ .device = query.key.device },
			       (struct own_file){ .role = OWN_DEVICE });
	if (!err)
		err = set_role(guard, query.key, (struct own_file){ .mount = query.mount, .role = role });
	if (err < 0 || !is_folder || fstatfs(*fd, &system) < 0 || system.f_type != OVERLAYFS_SUPER_MAGIC)
		return err;

	void **held = table_slot(&guard->arena, &guard->held_folders, KEY_OF(query.key));

	if (!*held)
		VEC_PUSH(&guard->arena, &guard->held, move_fd(fd));
	*held = guard;
	return 0;
}

/* Where a link leads, by a way that does not pass the links before it again. NULL with errno set on failure.
 */
static const char *destination(const char *link, struct arena *arena)
{
	char target[PATH_MAX];
	const ssize_t len = readlink(link, target, sizeof(target));

	if (len < 0)
		return NULL;

	AUTO(free_text) char *folder = realpath(dirname(arena_printf(arena, "%s", link)), NULL);

	return folder ? arena_printf(arena, "%s/%.*s", *target == '/' ? "" : folder, (int)len, target) : NULL;
}

/* Marks each name in an absolute path, and in what its links say. A link in /proc may say no path at all. */
static int mark_way(struct guard *guard, const char *path, int *links_left, struct arena *arena)
{
	int err = 0;

	for (size_t end = strspn(path, "/"); !err && path[end]; end += strspn(path + end, "/")) {
		end += strcspn(path + end, "/");

		const char *name = arena_printf(arena, "%.*s", (int)end, path);
		AUTO(close_fd) int fd = open(name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		struct stat status;

		if (fd < 0 || fstat(fd, &status) < 0)
			return errno == ENOENT ? 0 : -errno;
		err = mark(guard, &fd, S_ISDIR(status.st_mode), OWN_WAY);
		if (err < 0 || !S_ISLNK(status.st_mode))
			continue;

		const char *next = destination(name, arena);

		if (!next)
			return -errno;
		err = (*links_left)-- ? mark_way(guard, next, links_left, arena) : -ELOOP;
	}
	return err;
}

static int protect(struct guard *guard, const char *path)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(free_text) char *folder = *path == '/' ? NULL : realpath(".", NULL);
	AUTO(close_fd) int fd = open(path, O_PATH | O_CLOEXEC);
	int links_left = LINKS_MOST;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return 0;

	const int err = mark(guard, &fd, S_ISDIR(status.st_mode), OWN_WHOLE);

	/* Without a name for the working folder there is no way that could be changed. */
	if (err < 0 || (*path != '/' && !folder))
		return err;
	return mark_way(guard, folder ? arena_printf(&arena, "%s/%s", folder, path) : path, &links_left,
			&arena);
}

int baseline_protect(struct guard *guard, const char *const *paths, size_t count)
{
	if (!(guard->needs.baseline & ITEM(PICKET_FILES)) || !backend_uses_hooks(guard->backend))
		return 0;
	for (size_t i = 0; i < count; i++) {
		const int err = protect(guard, paths[i]);

		if (err == -EDQUOT)
			return guard_fail(guard, err, "cannot protect %s: " SHARE_SPENT, paths[i]);
		if (err < 0)
			return guard_fail(guard, err, "cannot protect %s", paths[i]);
	}
	/* Where it cannot be made, there will be no pins either, and the launcher says so. */
	if (mkdir(RUN_FOLDER, 0755) < 0 && errno != EEXIST && access(RUN_FOLDER, F_OK) < 0)
		return 0;

	int err = protect(guard, RUN_FOLDER);

	if (!err && access(state_folder(), F_OK) == 0)
		err = protect(guard, state_folder());
	return err < 0 ? guard_fail(guard, err, "cannot protect picket's state") : 0;
}

bool paths_cover(const char *const *paths, size_t count, const char *path)
{
	for (size_t i = 0; i < count; i++) {
		AUTO(free_text) char *real = realpath(paths[i], NULL);

		if (real && path_within(path, real))
			return true;
	}
	return false;
}
