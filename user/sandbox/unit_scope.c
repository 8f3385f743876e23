#include "sandbox/unit_scope.h"

#include "base/log.h"
#include "sandbox/clock.h"
#include "sandbox/folder.h"
#include "sandbox/systemd.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>

#define UNIFIED_TREE "/sys/fs/cgroup"

enum {
	LOOK_AGAIN_MS = 1,
};

/* The first pattern that fits a file says how that starts while nobody has set it. It may also be empty. */
static const struct {
	const char *pattern, *unset;
} settings[] = {
	{ "pids.max", "" },	   { "*.max", "max" },	      { "*.high", "max" },
	{ "cgroup.max.*", "max" }, { "cpu.weight", "100\n" }, { "io.*weight", "default 100\n" },
	{ "cpu.idle", "0\n" },	   { "cpuset.cpus", "\n" },   { "cpuset.mems", "\n" },
};

bool unit_scope_is_plain(const char *path)
{
	AUTO(arena_free) struct arena arena = { 0 };
	char *rest = arena_printf(&arena, "%s", path + (*path == '/'));
	const char *name = strsep(&rest, "/");

	while (rest && fnmatch("*.slice", name, 0) == 0)
		name = strsep(&rest, "/");
	/* systemd escapes a unit's name with an underscore where it could be that of a cgroup's file. */
	return !rest && *name != '_' && fnmatch("?*.scope", name, 0) == 0;
}

static bool is_set(const char *folder, const char *file)
{
	AUTO(arena_free) struct arena arena = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (fnmatch(settings[i].pattern, file, 0) != 0)
			continue;

		const char *value = cgroup_read(&arena, folder, file);

		return !value || (*value && !str_starts(str_of(value), str_of(settings[i].unset)));
	}
	return false;
}

bool unit_scope_has_limits(const char *folder)
{
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, folder);

	for (const char *file; (file = folder_next(list, DT_REG));)
		if (is_set(folder, file))
			return true;
	return !list;
}

/* Such are systemd's filters of devices, addresses and ports. A type that is not for cgroups gives EINVAL. */
static bool has_programs(const struct cgroup *cgroup)
{
	for (enum bpf_attach_type type = BPF_CGROUP_INET_INGRESS; type <= BPF_LSM_CGROUP; type++) {
		uint32_t count = 0;

		if (bpf_prog_query(cgroup->fd, type, 0, NULL, NULL, &count) == -EPERM || count)
			return true;
	}
	return false;
}

/* On a hybrid host the limits lie in other trees, which the caller would leave too. */
bool unit_scope_find(struct cgroup *top, struct cgroup *own)
{
	AUTO(free_text) char *path = NULL;

	return geteuid() == 0 && access("/run/systemd/system", F_OK) == 0 &&
	       access(UNIFIED_TREE "/cgroup.controllers", F_OK) == 0 && cgroup_own_path(&path) == 0 &&
	       str_starts(str_of(path), str_of(UNIFIED_TREE "/")) &&
	       unit_scope_is_plain(path + strlen(UNIFIED_TREE)) && cgroup_open(UNIFIED_TREE, top) == 0 &&
	       cgroup_open(path, own) == 0;
}

static int ask_scope(sd_bus *bus, const char *unit, const char *property, char type, void *value)
{
	AUTO(free_text) char *object = NULL;
	const int err = systemd.sd_bus_path_encode(SYSTEMD_OBJECT "/unit", unit, &object);

	return err < 0 ? err
		       : systemd.sd_bus_get_property_trivial(bus, SYSTEMD, object, SYSTEMD ".Scope", property,
							     NULL, type, value);
}

/* Every scope but a login session's has systemd's default limit of tasks, and so will the new one. */
static bool systemd_lets_go(sd_bus *bus, const struct cgroup *own, uint64_t *tasks)
{
	const char *unit = basename(own->path);
	const uint64_t written_tasks = cgroup_count(own->path, "pids.max", NULL);
	uint64_t usual_tasks = 0;
	uint64_t lifetime = 0;
	int is_delegated = true;

	*tasks = written_tasks ?: UINT64_MAX;
	return ask_scope(bus, unit, "Delegate", 'b', &is_delegated) >= 0 && !is_delegated &&
	       ask_scope(bus, unit, "RuntimeMaxUSec", 't', &lifetime) >= 0 && lifetime == UINT64_MAX &&
	       systemd.sd_bus_get_property_trivial(bus, SYSTEMD, SYSTEMD_OBJECT, SYSTEMD ".Manager",
						   "DefaultTasksMax", NULL, 't', &usual_tasks) >= 0 &&
	       *tasks >= usual_tasks;
}

static int start_scope(sd_bus *bus, const char *name, const char *slice, const char *callers, uint64_t tasks)
{
	/* clang-format off */
	return systemd.sd_bus_call_method(bus, SYSTEMD, SYSTEMD_OBJECT, SYSTEMD ".Manager", "StartTransientUnit", NULL, NULL,
		"ssa(sv)a(sa(sv))", name, "fail", 7,
		"Description", "s", "picket run",
		"PIDs", "au", 1, (uint32_t)getpid(),
		"Slice", "s", slice,
		"PartOf", "as", 1, callers,
		"Delegate", "b", 1,
		"TasksMax", "t", tasks,
		"CollectMode", "s", "inactive-or-failed",
		0);
	/* clang-format on */
}

/* The answer only says that a job is queued. */
static int await_move(const char *name)
{
	for (const int64_t deadline = monotonic_ms() + SYSTEMD_PATIENCE_MS; ms_until(deadline);) {
		AUTO(arena_free) struct arena arena = { 0 };

		if (strstr(cgroup_read(&arena, "/proc/self", "cgroup") ?: "", name))
			return 0;
		poll(NULL, 0, LOOK_AGAIN_MS);
	}
	return -ETIMEDOUT;
}

void unit_scope_take(const struct cgroup *top, const struct cgroup *own)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(systemd_close) sd_bus *bus = NULL;
	uint64_t tasks;

	if (unit_scope_has_limits(own->path) || has_programs(own) || systemd_connect(&bus) < 0 ||
	    !systemd_lets_go(bus, own, &tasks))
		return;

	const char *callers = basename(own->path);
	const char *parent = arena_copy(&arena, own->path, (size_t)(callers - 1 - own->path));
	const char *slice = strcmp(parent, top->path) == 0 ? "-.slice" : basename(parent);
	/* The scope of an earlier run with this pid may still hold its guardian. */
	const char *name =
		arena_printf(&arena, "picket-run-%d-%llx.scope", getpid(), (long long)monotonic_ms());
	int err = start_scope(bus, name, slice, callers, tasks);

	if (err >= 0)
		err = await_move(name);
	if (err < 0)
		log_errno(err, "staying in %s: systemd gives no scope", callers);
}
