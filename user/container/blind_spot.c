#include "container/blind_spot.h"

#include "base/mountinfo.h"
#include "container/cgroup_names.h"
#include "sandbox/cgroup.h"

#include <poll.h>

enum {
	PROCESSES_TRIED_MOST = 16,
	SETTLING_MS = 20, /* a runtime moves a new process into one hierarchy after another */
};

struct search {
	const char *top;
	const char *found;
	struct arena *arena;
};

/* With `wanted` NULL, the outermost container in the path. */
static bool find_id(const char *path, const char *wanted, char id[static CONTAINER_ID_DIGITS + 1])
{
	AUTO(arena_free) struct arena arena = { 0 };

	for (char *rest = arena_copy(&arena, path, strcspn(path, "\n")); rest;)
		if (container_id_of_cgroup(strsep(&rest, "/"), id) && (!wanted || strcmp(id, wanted) == 0))
			return true;
	return false;
}

static bool is_astray(long pid, const char *id, struct arena *arena)
{
	const char *cgroups = cgroup_read(arena, arena_printf(arena, "/proc/%ld", pid), "cgroup");
	const char *line = cgroups ? strstr(arena_printf(arena, "\n%s", cgroups), "\n0::") : NULL;
	char same[CONTAINER_ID_DIGITS + 1];

	/* A process on its way out names no v1 cgroup any more. */
	return line && strstr(cgroups, id) && !find_id(line + 1, id, same);
}

static void visit(const char *path, void *context)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct search *search = context;
	char id[CONTAINER_ID_DIGITS + 1];

	if (search->found || !find_id(path + strlen(search->top), NULL, id))
		return;

	char *rest = cgroup_read(&arena, path, "cgroup.procs");

	for (int tried = 0; rest && *rest && tried < PROCESSES_TRIED_MOST && !search->found; tried++) {
		const long pid = strtol(strsep(&rest, "\n"), NULL, 10);

		if (is_astray(pid, id, &arena) && poll(NULL, 0, SETTLING_MS) <= 0 &&
		    is_astray(pid, id, &arena))
			search->found = arena_printf(
				search->arena,
				"container %.12s has a cgroup of its own only in cgroup v1, so it is taken for the host; "
				"boot with systemd.unified_cgroup_hierarchy=1",
				id);
	}
}

static const char *below(const char *path, const char *folder)
{
	return path + (strcmp(folder, "/") == 0 ? 0 : strlen(folder));
}

/* As /proc/PID/cgroup spells it, but empty for the top. NULL if it is on no mount of cgroup v2. */
static const char *path_in_tree(const mount_list *mounts, const char *scope, struct arena *arena)
{
	const char *path = NULL;

	VEC_EACH(mount, mounts)
		if (strcmp(mount->type, "cgroup2") == 0 && path_within(scope, mount->point))
			path = arena_printf(arena, "%s%s", strcmp(mount->root, "/") == 0 ? "" : mount->root,
					    below(scope, mount->point));
	return path;
}

static bool has_controller(const struct mount_entry *mount, const char *word, struct arena *arena)
{
	return strcmp(mount->type, "cgroup") == 0 &&
	       strstr(arena_printf(arena, ",%s,", mount->options), arena_printf(arena, ",%s,", word));
}

const char *container_blind_spot(const char *scope, struct arena *arena)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct search search = { .arena = arena };
	mount_list mounts = { 0 };
	const char *path =
		mountinfo_read(&scratch, &mounts) < 0 ? NULL : path_in_tree(&mounts, scope, &scratch);

	/* A runtime makes the same cgroup in each hierarchy, and none does without these. */
	VEC_EACH(mount, &mounts) {
		if (!path || search.found ||
		    !(has_controller(mount, "devices", &scratch) || has_controller(mount, "pids", &scratch)))
			continue;
		if (*path && path_within(path, mount->root))
			search.top = arena_printf(&scratch, "%s%s", mount->point, below(path, mount->root));
		else if (!*path || path_within(mount->root, path))
			search.top = mount->point;
		else
			continue;
		cgroup_each(search.top, visit, &search);
	}
	return search.found;
}
