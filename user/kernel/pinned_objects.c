/* The part of pinned.h that is about one guard's maps and programs. */
#include "kernel/growth.h"
#include "kernel/guard.h"
#include "kernel/knocks.h"
#include "sandbox/clock.h"
#include "sandbox/folder.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define SET_PREFIX "set-"
#define MAP_PREFIX "map-" /* within a set */

enum {
	DETACH_PATIENCE_MS = 30000,
	DETACH_LOOK_MS = 20,
};

static const char *set_folder(const struct guard *guard, uint64_t set, struct arena *arena)
{
	return arena_printf(arena, "%s/" SET_PREFIX "%016" PRIx64, guard->needs.pinned->folder, set);
}

static const char *path_in_set(const struct guard *guard, const char *name, struct arena *arena)
{
	return arena_printf(arena, "%s/%s", set_folder(guard, guard->program_set, arena), name);
}

/* Their layouts are no part of PINS_VERSION. */
static bool is_working_memory(const struct bpf_map *map)
{
	static const char *const names[] = {
		"scratch_pool", "scratch_overflow",	"held_creations",  "request_drafts", "net_works",
		"fence_key",	"fence_device_openers", "weighed_scripts", "knockers",	     "net_memos"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(bpf_map__name(map), names[i]) == 0)
			return true;
	return bpf_map__type(map) == BPF_MAP_TYPE_PROG_ARRAY || strstr(bpf_map__name(map), ".bss");
}

/* NULL for constants, which each load has for itself. A bpffs takes no dot in a name. */
static const char *path_of_map(const struct guard *guard, const struct bpf_map *map, struct arena *arena)
{
	char *name = arena_printf(arena, "%s", bpf_map__name(map));

	if (!guard->needs.pinned || strstr(name, ".rodata"))
		return NULL;
	for (char *dot; (dot = strchr(name, '.'));)
		*dot = '_';
	if (guard->needs.enlarges && strcmp(name, STORE_PIN) == 0)
		return arena_printf(arena, "%s/" LARGER_STORE_PIN, guard->needs.pinned->folder);
	/* Hooks do not use it, and must not leave their stub of it to another backend. */
	if (is_working_memory(map) ||
	    (backend_uses_hooks(guard->backend) && strcmp(name, "fence_listeners") == 0))
		return path_in_set(guard, arena_printf(arena, MAP_PREFIX "%s", name), arena);
	return arena_printf(arena, "%s/%s", guard->needs.pinned->folder, name);
}

/* The skeleton's own view of variables is replaced too, so that they can be used without a load. */
static int take_map(struct bpf_map *map, int fd)
{
	const uint32_t key_size = bpf_map__key_size(map);
	const uint32_t value_size = bpf_map__value_size(map);
	size_t size = 0;
	void *variables = bpf_map__is_internal(map) && bpf_map__map_flags(map) & BPF_F_MMAPABLE
				  ? (void *)bpf_map__initial_value(map, &size)
				  : NULL;
	const int err = bpf_map__reuse_fd(map, fd);

	if (err < 0)
		return err;
	if (bpf_map__key_size(map) != key_size ||
	    (bpf_map__value_size(map) != value_size && strcmp(bpf_map__name(map), "arena") != 0))
		return -EPROTO;
	if (variables &&
	    mmap(variables, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED)
		return -errno;
	return 0;
}

int pinned_take_maps(struct guard *guard, struct bpf_object *object)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct bpf_map *map;

	bpf_object__for_each_map(map, object)
	{
		const char *path = path_of_map(guard, map, &arena);
		AUTO(close_fd) int fd = path ? bpf_obj_get(path) : -ENOENT;
		const int err = fd < 0 ? fd : take_map(map, fd);

		if (err < 0 && fd != -ENOENT)
			return guard_fail(guard, err, "cannot use %s", path);
	}
	return 0;
}

int pinned_keep_maps(struct guard *guard, const struct bpf_object *object)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct bpf_map *map;

	if (guard->needs.pinned && mkdir(set_folder(guard, guard->program_set, &arena), 0700) < 0 &&
	    errno != EEXIST)
		return guard_fail(guard, -errno, "cannot make a folder in %s", guard->needs.pinned->folder);
	bpf_object__for_each_map(map, object)
	{
		const char *path = path_of_map(guard, map, &arena);
		const int err = path && access(path, F_OK) < 0 ? bpf_obj_pin(bpf_map__fd(map), path) : 0;

		if (err < 0)
			return guard_fail(guard, err, "cannot pin %s", path);
	}
	return 0;
}

static bool is_of_cgroup(const struct bpf_program *program)
{
	return str_starts(str_of(bpf_program__section_name(program)), str_of("cgroup"));
}

const char *pinned_name(struct guard *guard, const struct bpf_program *program)
{
	if (!guard->needs.pinned || !is_of_cgroup(program))
		return bpf_program__name(program);
	return arena_printf(&guard->arena, "%s@%" PRIu64, bpf_program__name(program), guard->needs.scope->id);
}

bool pinned_has(const struct guard *guard, const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };

	return guard->needs.pinned && access(path_in_set(guard, name, &arena), F_OK) == 0;
}

void pinned_skip_programs(struct guard *guard, struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
	{
		if (bpf_program__autoload(program) && pinned_has(guard, pinned_name(guard, program)))
			bpf_program__set_autoload(program, false);
	}
}

bool pinned_is_whole(const struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
	{
		if (bpf_program__autoload(program))
			return false;
	}
	return true;
}

int pinned_keep(struct guard *guard, int fd, const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *path = path_in_set(guard, name, &arena);
	const int err = bpf_obj_pin(fd, path);

	close(fd);
	return err < 0 ? guard_fail(guard, err, "cannot pin %s", path) : 0;
}

int pinned_program(struct guard *guard, const struct bpf_program *program)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *name = bpf_program__name(program);
	const char *path = guard->needs.pinned ? path_in_set(guard, name, &arena) : NULL;
	int fd = path && bpf_program__autoload(program) ? bpf_obj_pin(bpf_program__fd(program), path) : 0;

	if (!fd)
		fd = path ? bpf_obj_get(path)
			  : fcntl(bpf_program__fd(program), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return fd < 0 ? guard_fail(guard, -errno, "cannot keep the program %s", name) : fd;
}

/* What a pin leads to does not say whether it is a link. */
static bool is_link(int descriptors, int fd, struct arena *arena)
{
	char target[32] = { 0 };

	return descriptors >= 0 &&
	       readlinkat(descriptors, arena_printf(arena, "%d", fd), target, sizeof(target) - 1) > 0 &&
	       strstr(target, "link");
}

void pinned_list_programs(struct guard *guard, const char *ignored)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, set_folder(guard, guard->program_set, &arena));
	AUTO(close_fd) int descriptors = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);

	while (guard->programs.count)
		close_fd(&guard->programs.items[--guard->programs.count]);
	buf_free(&guard->link_names);
	for (const char *name; (name = folder_next(list, DT_REG));) {
		/* A run only asks which were skipped, and a cgroup's never are. */
		if (str_starts(str_of(name), str_of(ignored)) ||
		    str_starts(str_of(name), str_of(MAP_PREFIX)) || (guard->needs.joins && strchr(name, '@')))
			continue;

		AUTO(close_fd) int link = bpf_obj_get(path_in_set(guard, name, &arena));
		struct bpf_link_info info = { 0 };
		uint32_t size = sizeof(info);

		if (link < 0 || !is_link(descriptors, link, &arena) ||
		    bpf_obj_get_info_by_fd(link, &info, &size) < 0)
			continue;
		if (strcmp(name, KNOCK_ANSWERER) != 0)
			VEC_PUSH(&guard->arena, &guard->programs, bpf_prog_get_fd_by_id(info.prog_id));
		buf_add(&guard->link_names, name, strlen(name) + 1);
	}
}

const char *pinned_lost_link(const struct guard *guard)
{
	const struct str names = buf_str(&guard->link_names);

	for (size_t at = 0; at < names.len; at += strlen(names.data + at) + 1)
		if (!pinned_has(guard, names.data + at))
			return names.data + at;
	return NULL;
}

static void drop_other_scopes(const char *set, uint64_t scope)
{
	AUTO(folder_close) DIR *links = folder_list(AT_FDCWD, set);

	for (const char *name; (name = folder_next(links, DT_REG));)
		if (strchr(name, '@') && strtoull(strchr(name, '@') + 1, NULL, 10) != scope)
			folder_unlink(links, name, DT_REG);
}

void pinned_drop_others(const struct guard *guard)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *own = set_folder(guard, guard->program_set, &arena);
	AUTO(folder_close) DIR *sets = folder_list(AT_FDCWD, guard->needs.pinned->folder);

	for (const char *name; (name = folder_next(sets, DT_DIR));)
		if (strcmp(name, basename(own)) != 0)
			folder_remove_tree(arena_printf(&arena, "%s/%s", guard->needs.pinned->folder, name));
	drop_other_scopes(own, guard->state->scope);
}

struct held_link {
	int fd;
	uint32_t id;
};

/* A pin lets go of its link some time after it is removed, and the last descriptor at once. */
static void detach_set(const char *set)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, set);
	AUTO(close_fd) int descriptors = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
	VEC(struct held_link) links = { 0 };

	for (const char *name; (name = folder_next(list, DT_REG));) {
		int fd = bpf_obj_get(arena_printf(&arena, "%s/%s", set, name));
		struct bpf_link_info info = { 0 };

		if (fd >= 0 && is_link(descriptors, fd, &arena) &&
		    bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }) == 0)
			VEC_PUSH(&arena, &links, { fd, info.id });
		else
			close_fd(&fd);
	}
	folder_remove_tree(set);

	const int64_t deadline = monotonic_ms() + DETACH_PATIENCE_MS;

	VEC_EACH(link, &links) {
		close(link->fd);
		for (int fd; ms_until(deadline) && (fd = bpf_link_get_fd_by_id(link->id)) >= 0; close(fd))
			poll(NULL, 0, DETACH_LOOK_MS);
	}
}

void pinned_detach_others(const struct pinned *pinned, uint64_t set)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(folder_close) DIR *sets = folder_list(AT_FDCWD, pinned->folder);
	const char *kept = arena_printf(&arena, SET_PREFIX "%016" PRIx64, set);

	for (const char *name; (name = folder_next(sets, DT_DIR));)
		if (strcmp(name, kept) != 0)
			detach_set(arena_printf(&arena, "%s/%s", pinned->folder, name));
}

void pinned_drop_own(const struct guard *guard)
{
	AUTO(arena_free) struct arena arena = { 0 };

	if (!guard->needs.pinned || !guard->state)
		return;
	if (guard->state->proved_set == guard->program_set)
		drop_other_scopes(set_folder(guard, guard->program_set, &arena), guard->state->scope);
	else if (guard->needs.enlarges)
		detach_set(set_folder(guard, guard->program_set, &arena));
	else
		folder_remove_tree(set_folder(guard, guard->program_set, &arena));
}
