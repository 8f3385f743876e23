#include "sandbox/limit_controllers.h"

#include "sandbox/cgroup_loan.h"
#include "sandbox/clock.h"
#include "sandbox/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

enum {
	CPU_PERIOD_US = 100000,
	CHARGE_SLACK = 256 << 10, /* a charge of several pages fails this far below the limit */
	DISK_SAMPLE_MS = 500,
	DISK_BUSY_PERCENT = 80,
};

static const struct controller_names {
	const char *v2, *v1;
} names[LIMIT_KINDS] = {
	[LIMIT_MEMORY] = { "memory", "memory" }, [LIMIT_CPUS] = { "cpu", "cpu" },
	[LIMIT_PIDS] = { "pids", "pids" },	 [LIMIT_DISK_READ] = { "io", "blkio" },
	[LIMIT_DISK_WRITE] = { "io", "blkio" },
};

static const char *const v1_throttles[] = {
	"blkio.throttle.read_bps_device",
	"blkio.throttle.write_bps_device",
	"blkio.throttle.read_iops_device",
	"blkio.throttle.write_iops_device",
};

bool is_held_by_controller(enum limit_kind kind)
{
	return names[kind].v2 != NULL;
}

static PRINTF(3, 4) int fail(struct controller_setup *setup, int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	setup->failure = arena_vprintf(setup->arena, format, args);
	va_end(args);
	if (err != -EOPNOTSUPP)
		setup->failure = arena_printf(setup->arena, "%s: %s", setup->failure, strerror(-err));
	return err;
}

static PRINTF(4, 5) int put(const struct controller *controller, struct controller_setup *setup,
			    const char *file, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	const char *value = arena_vprintf(setup->arena, format, args);
	const int err = cgroup_write(controller->path, file, value);

	va_end(args);
	return err < 0 ? fail(setup, err, "cannot write '%s' to %s/%s", value, controller->path, file) : 0;
}

static bool has_file(const struct controller *controller, struct arena *arena, const char *file)
{
	return access(arena_printf(arena, "%s/%s", controller->path, file), F_OK) == 0;
}

/* A cgroup of v1 is not throttled by its parent, so the caller's throttles are repeated in it. */
static int inherit_throttles(const struct controller *controller, struct controller_setup *setup,
			     const char *parent)
{
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(v1_throttles); i++)
		for (char *lines = cgroup_read(setup->arena, parent, v1_throttles[i]);
		     !err && lines && *lines;)
			err = put(controller, setup, v1_throttles[i], "%s", strsep(&lines, "\n"));
	return err;
}

static int make_v1(struct controller *controller, struct controller_setup *setup, const char *parent)
{
	controller->is_v1 = true;
	controller->path = arena_printf(setup->arena, "%s/%s", parent, basename(setup->cgroup->path));
	/* Several limits can share a hierarchy. */
	if (access(controller->path, F_OK) == 0)
		return 0;

	int err = ledger_add(setup->ledger, LEDGER_CGROUP, controller->path);

	if (!err && mkdir(controller->path, 0755) < 0)
		err = -errno;
	if (err < 0)
		return fail(setup, err, "cannot make %s", controller->path);
	return inherit_throttles(controller, setup, parent);
}

static int borrow(struct controller_setup *setup, const char *name)
{
	if (setup->is_default && cgroup_loan_touches_others(setup->cgroup, name))
		return fail(
			setup, -EOPNOTSUPP,
			"it would rearrange the caller's cgroup, which picket does only for a limit in your own profile");

	const int err = cgroup_borrow(setup->cgroup, name, setup->ledger);

	if (err == -EOPNOTSUPP)
		return fail(setup, err, "picket's cgroup cannot have the %s controller", name);
	return err < 0 ? fail(setup, err, "cannot switch on the %s controller above %s", name,
			      setup->cgroup->path)
		       : 0;
}

static int find_place(struct controller *controller, enum limit_kind kind, struct controller_setup *setup)
{
	AUTO(free_text) char *v1_parent = NULL;

	if (cgroup_v1_path_of(setup->caller, names[kind].v1, &v1_parent) == 0)
		return make_v1(controller, setup, v1_parent);
	controller->path = arena_str(setup->arena, str_of(setup->cgroup->path)).data;

	const int err = borrow(setup, names[kind].v2);

	/* Writes from the page cache are charged to whom the memory controller knows as their owner. */
	return !err && kind == LIMIT_DISK_WRITE ? borrow(setup, names[LIMIT_MEMORY].v2) : err;
}

static int watch_v1_oom(const struct controller *controller, struct controller_setup *setup)
{
	AUTO(close_fd)
	int control = open(arena_printf(setup->arena, "%s/memory.oom_control", controller->path),
			   O_RDONLY | O_CLOEXEC);

	if (control >= 0)
		*setup->oom_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (*setup->oom_fd < 0)
		return fail(setup, -errno, "cannot watch %s", controller->path);
	return put(controller, setup, "cgroup.event_control", "%d %d", *setup->oom_fd, control);
}

/* v2 has no limit on the sum of memory and swap, so there it gets no swap. */
static int set_memory(const struct controller *controller, struct controller_setup *setup)
{
	const bool v1 = controller->is_v1;
	const char *swap = v1 ? "memory.memsw.limit_in_bytes" : "memory.swap.max";
	const bool counts_swap = has_file(controller, setup->arena, swap);
	struct sysinfo machine;

	if (!counts_swap && (sysinfo(&machine) < 0 || machine.totalswap))
		return fail(setup, -EOPNOTSUPP, "this machine has swap, and its cgroups do not count it");

	int err = v1 ? watch_v1_oom(controller, setup) : put(controller, setup, "memory.oom.group", "1");

	if (!err)
		err = put(controller, setup, v1 ? "memory.limit_in_bytes" : "memory.max", "%" PRIu64,
			  controller->amount);
	if (!err && counts_swap)
		err = put(controller, setup, swap, "%" PRIu64, v1 ? controller->amount : 0);
	return err;
}

/* v1 refuses a quota above that of an ancestor, which then holds the limit. */
static bool is_under_tighter_quota(const struct controller *controller, struct arena *arena)
{
	for (const char *path = controller->path;; path = arena_printf(arena, "%s/..", path)) {
		const char *quota = cgroup_read(arena, path, "cpu.cfs_quota_us");
		const char *period = cgroup_read(arena, path, "cpu.cfs_period_us");

		if (!quota || !period)
			return false;
		if (*quota != '-')
			return strtoull(quota, NULL, 10) * 1000 <=
			       controller->amount * strtoull(period, NULL, 10);
	}
}

static int set_cpus(const struct controller *controller, struct controller_setup *setup)
{
	const uint64_t period = CPU_PERIOD_US;
	const uint64_t quota = controller->amount * period / 1000;

	if (!controller->is_v1)
		return put(controller, setup, "cpu.max", "%" PRIu64 " %" PRIu64, quota, period);
	if (is_under_tighter_quota(controller, setup->arena))
		return 0;

	const int err = put(controller, setup, "cpu.cfs_period_us", "%" PRIu64, period);

	return err < 0 ? err : put(controller, setup, "cpu.cfs_quota_us", "%" PRIu64, quota);
}

static int set_disk(const struct controller *controller, struct controller_setup *setup, bool writes,
		    const char *device)
{
	if (!controller->is_v1)
		return put(controller, setup, "io.max", "%s %s=%" PRIu64, device, writes ? "wbps" : "rbps",
			   controller->amount);

	const char *file = v1_throttles[writes];
	const uint64_t inherited = cgroup_count(controller->path, file, device);

	return put(controller, setup, file, "%s %" PRIu64, device,
		   inherited ? MIN(inherited, controller->amount) : controller->amount);
}

/* All of them: the sandbox reads and writes beyond its workspace, and a file system may span several. */
static int set_disks(const struct controller *controller, struct controller_setup *setup, bool writes)
{
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, "/sys/block");
	bool found = false;

	for (const char *name; (name = folder_next(list, DT_LNK));) {
		const char *disk = arena_printf(setup->arena, "/sys/block/%s", name);
		char *device = cgroup_read(setup->arena, disk, "dev");

		if (!device || !cgroup_count(disk, "size", NULL) || cgroup_count(disk, "hidden", NULL))
			continue;

		const int err = set_disk(controller, setup, writes, strsep(&device, "\n"));

		if (err < 0)
			return err;
		found = true;
	}
	return found ? 0 : fail(setup, -EOPNOTSUPP, "/sys/block shows no disk");
}

static int set_amount(const struct controller *controller, enum limit_kind kind,
		      struct controller_setup *setup)
{
	switch (kind) {
	case LIMIT_MEMORY:
		return set_memory(controller, setup);
	case LIMIT_CPUS:
		return set_cpus(controller, setup);
	case LIMIT_PIDS:
		return put(controller, setup, "pids.max", "%" PRIu64, controller->amount);
	default:
		return set_disks(controller, setup, kind == LIMIT_DISK_WRITE);
	}
}

int controller_set(struct controller *controller, enum limit_kind kind, uint64_t amount,
		   struct controller_setup *setup)
{
	struct controller made = { .amount = amount, .seen_at = monotonic_ms() };
	int err = find_place(&made, kind, setup);

	if (!err)
		err = set_amount(&made, kind, setup);
	if (!err)
		*controller = made;
	return err;
}

int controller_admit(const struct controller *controller, pid_t pid)
{
	AUTO(arena_free) struct arena arena = { 0 };

	return controller->is_v1
		       ? cgroup_write(controller->path, "cgroup.procs", arena_printf(&arena, "%d", pid))
		       : 0;
}

static uint64_t bytes_on_busiest_disk(const struct controller *controller, bool writes)
{
	static const char *const keys[2][2] = { { " rbytes=", " wbytes=" }, { " Read ", " Write " } };
	AUTO(arena_free) struct arena arena = { 0 };
	const char *key = keys[controller->is_v1][writes];
	const char *at = cgroup_read(&arena, controller->path,
				     controller->is_v1 ? "blkio.throttle.io_service_bytes" : "io.stat");
	uint64_t most = 0;

	while (at && (at = strstr(at, key))) {
		at += strlen(key);

		const uint64_t bytes = strtoull(at, NULL, 10);

		most = MAX(most, bytes);
	}
	return most;
}

/* The kernel does not count how often it held a transfer back, so this goes by the rate. */
static bool runs_at_disk_limit(struct controller *controller, bool writes)
{
	const int64_t elapsed = monotonic_ms() - controller->seen_at;

	if (elapsed < DISK_SAMPLE_MS)
		return false;

	const uint64_t before = controller->bytes_seen;

	controller->bytes_seen = bytes_on_busiest_disk(controller, writes);
	controller->seen_at += elapsed;
	return controller->bytes_seen > before &&
	       (controller->bytes_seen - before) * 1000 / (uint64_t)elapsed >=
		       controller->amount / 100 * DISK_BUSY_PERCENT;
}

/* A limit of the caller's is announced in the same way, so these check the sandbox's own peak. */
static bool ran_out_of_v1_memory(const struct controller *controller)
{
	const uint64_t memory = cgroup_count(controller->path, "memory.max_usage_in_bytes", NULL);
	const uint64_t with_swap = cgroup_count(controller->path, "memory.memsw.max_usage_in_bytes", NULL);

	return MAX(memory, with_swap) + CHARGE_SLACK >= controller->amount;
}

void controller_close(struct controller *controller)
{
	if (controller->has_events)
		close_fd(&controller->events);
	controller->has_events = false;
}

/* The usual answer, without the cost of an open. */
static bool has_no_refusals(struct controller *controller)
{
	static const char none[] = "max 0\n";
	AUTO(arena_free) struct arena arena = { 0 };
	char start[sizeof(none) - 1];

	if (!controller->has_events)
		controller->events =
			open(arena_printf(&arena, "%s/pids.events", controller->path), O_RDONLY | O_CLOEXEC);
	controller->has_events = controller->events >= 0;
	return controller->has_events &&
	       pread(controller->events, start, sizeof(start), 0) == sizeof(start) &&
	       memcmp(start, none, sizeof(start)) == 0;
}

static bool was_refused_a_process(struct controller *controller)
{
	if (has_no_refusals(controller) || !cgroup_count(controller->path, "pids.events", "max"))
		return false;

	const uint64_t peak = cgroup_count(controller->path, "pids.peak", NULL);

	return !peak || peak >= controller->amount;
}

bool controller_was_reached(struct controller *controller, enum limit_kind kind)
{
	if (!controller->path)
		return false;
	switch (kind) {
	case LIMIT_MEMORY:
		return controller->is_v1 ? ran_out_of_v1_memory(controller)
					 : cgroup_count(controller->path, "memory.events.local", "oom") > 0;
	case LIMIT_CPUS:
		return cgroup_count(controller->path, "cpu.stat", "nr_throttled") > 0;
	case LIMIT_PIDS:
		return was_refused_a_process(controller);
	default:
		return runs_at_disk_limit(controller, kind == LIMIT_DISK_WRITE);
	}
}
