#include "kernel/guard.h"

#include "base/log.h"
#include "bpf/scratch.h"
#include "kernel/ancestry.h"
#include "kernel/baseline.h"
#include "kernel/call_hooks.h"
#include "kernel/hooks.h"
#include "kernel/network.h"
#include "kernel/programs.h"
#include "kernel/sandboxes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

/* The analyser assumes that nothing declared only in a system header frees memory. */
void bpf_object__destroy_skeleton(struct bpf_object_skeleton *s);

#include <picket.skel.h>

enum {
	REPORTS_A_BATCH = 256,
	UPLOAD_ALIGNMENT = 64,
	CGROUP_LEVELS = 64,
};

int guard_fail(struct guard *guard, int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	guard->failure = arena_vprintf(&guard->arena, format, args);
	va_end(args);
	if (err)
		guard->failure = arena_printf(&guard->arena, "%s: %s", guard->failure, strerror(-err));
	return err ? err : -EIO;
}

/* A backend that the kernel refuses is an ordinary event, so libbpf only speaks on request. */
static PRINTF(2, 0) int on_libbpf_message(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN && getenv("PICKET_DEBUG") ? vfprintf(stderr, format, args) : 0;
}

static int64_t nanoseconds(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

void guard_needs_add(struct guard_needs *needs, const struct policy *policy)
{
	needs->watched |= policy->watched;
	needs->enforced |= policy->enforced;
	needs->killing |= policy->killing;
	needs->hooked |= policy->hooked;
	needs->environments |= policy->needs_environment;
	needs->names |= policy->needs_names;
	needs->arena_bytes += policy->image.len + UPLOAD_ALIGNMENT;
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++) {
		needs->watches[kind] |= policy->watches[kind];
		needs->foresees[kind] |= policy->foresees[kind];
		needs->observes[kind] |= policy->observes[kind];
	}
}

static int load(struct guard *guard)
{
	struct picket_bpf *bpf = guard->bpf;
	const int cpus = libbpf_num_possible_cpus();
	size_t room = ARENA_SLACK;

	if (cpus < 0)
		return guard_fail(guard, cpus, "cannot count the CPUs");
	while (room < guard->needs.arena_bytes + guard->needs.sockets.len + (size_t)2 * UPLOAD_ALIGNMENT)
		room *= 2;
	guard->boot_time = nanoseconds(CLOCK_REALTIME) - nanoseconds(CLOCK_BOOTTIME);
	bpf->rodata->arena_mask = (uint32_t)room - 1;
	bpf->rodata->knows_names = guard->needs.names;
	bpf->rodata->boot_time = (uint64_t)guard->boot_time;
	bpf_map__set_value_size(bpf->maps.arena, (uint32_t)(room + ARENA_SLACK));
	bpf_map__set_max_entries(bpf->maps.scratch_pool,
				 ((uint32_t)cpus - 1) * SCRATCHES_A_CPU + SCRATCHES_IN_REACH);
	call_hooks_choose(guard);
	programs_choose(guard);
	network_choose(guard);

	int err = baseline_choose(guard);

	if (!err)
		err = hooks_aim(guard);
	hooks_forget_types(guard);
	if (err < 0)
		return err;
	err = picket_bpf__load(bpf);
	if (err < 0)
		return guard_fail(guard, err, "the kernel refuses its programs");
	guard->state = &bpf->data_state->guard_state;

	char *base = mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(bpf->maps.arena), 0);

	if (base == MAP_FAILED)
		return guard_fail(guard, -errno, "cannot map the kernel's copy of the rules");
	guard->images.base = base;
	guard->images.size = room;
	guard->images.used = UPLOAD_ALIGNMENT; /* offset 0 stands for no image */
	return guard->needs.sockets.len ? guard_upload(guard, guard->needs.sockets, &guard->sockets) : 0;
}

static int locate_self(struct guard *guard)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &guard->self, .ctx_size_in = sizeof(guard->self));
	const int err = bpf_prog_test_run_opts(bpf_program__fd(guard->bpf->progs.locate), &options);

	if (err < 0)
		return guard_fail(guard, err, "cannot ask the kernel for picket's own pid");
	if (guard->self.cgroup_level + 1 >= CGROUP_LEVELS)
		return guard_fail(guard, 0, "picket's cgroup is more than %d levels deep", CGROUP_LEVELS - 2);
	return 0;
}

static int on_record(void *context, void *data, size_t size)
{
	struct guard *guard = context;

	guard->on_report((struct str){ data, size }, guard->context);
	return ++guard->batch < REPORTS_A_BATCH ? 0 : -EAGAIN;
}

int guard_open(struct guard *guard, enum backend backend, const struct guard_needs *needs)
{
	guard->backend = backend;
	guard->needs = *needs;
	libbpf_set_print(on_libbpf_message);
	guard->bpf = picket_bpf__open();
	if (!guard->bpf)
		return guard_fail(guard, -errno, "cannot open picket's programs");

	int err = load(guard);

	if (!err)
		err = locate_self(guard);
	if (!err)
		err = programs_attach(guard);
	if (!err)
		err = hooks_attach(guard);
	if (!err)
		err = call_hooks_attach(guard);
	if (!err)
		err = ancestry_record(guard);
	if (err < 0)
		return err;
	guard->ring = ring_buffer__new(bpf_map__fd(guard->bpf->maps.reports), on_record, guard, NULL);
	return guard->ring ? 0 : guard_fail(guard, -errno, "cannot map the ring of reports");
}

void guard_close(struct guard *guard)
{
	VEC_EACH(link, &guard->links)
		close_fd(link);
	VEC_EACH(stub, &guard->stubs)
		close_fd(stub);
	VEC_EACH(file, &guard->held)
		close_fd(file);
	ring_buffer__free(guard->ring);
	if (guard->images.base)
		munmap(guard->images.base, guard->images.size);
	hooks_forget_types(guard);
	network_close(guard);
	picket_bpf__destroy(guard->bpf);
	arena_free(&guard->arena);
	*guard = (struct guard){ 0 };
}

int guard_upload(struct guard *guard, struct str bytes, uint32_t *offset)
{
	if (bytes.len > guard->images.size - guard->images.used)
		return guard_fail(guard, -ENOSPC, "cannot give the kernel the rules");
	memcpy(guard->images.base + guard->images.used, bytes.data, bytes.len);
	*offset = (uint32_t)guard->images.used;
	guard->images.used += bytes.len + -bytes.len % UPLOAD_ALIGNMENT;
	return 0;
}

/* When picket was located, it was either in the cgroup's parent or in CGROUP_ANNEX beside it. */
int guard_find_level(struct guard *guard, const struct cgroup *cgroup, uint32_t *level)
{
	struct stat parent;

	if (fstatat(cgroup->fd, "..", &parent, 0) < 0)
		return guard_fail(guard, -errno, "cannot find the parent of the sandbox's cgroup");
	*level = guard->self.cgroup_level + (parent.st_ino == guard->self.cgroup_id);
	return 0;
}

int guard_add_sandbox(struct guard *guard, const struct cgroup *cgroup,
		      const struct placed_policy images[static SANDBOX_IMAGES], enum mode mode)
{
	struct terms terms = { .mode = mode, .baseline = guard->needs.baseline, .sockets = guard->sockets };
	uint32_t depth;
	int err = guard_find_level(guard, cgroup, &depth);

	for (size_t i = 0; i < SANDBOX_IMAGES && images[i].policy; i++)
		terms_add(&terms, i, &images[i]);
	if (!err)
		err = sandboxes_add(guard, cgroup->id, depth, &terms);
	if (err < 0)
		return err;
	return programs_attach_cgroup(guard, cgroup);
}

int guard_identify(struct guard *guard, int fd, struct file_query *answer)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = answer, .ctx_size_in = sizeof(*answer));

	*answer = (struct file_query){ .fd = (uint64_t)fd };

	int err = bpf_prog_test_run_opts(bpf_program__fd(guard->bpf->progs.identify), &options);

	if (!err && options.retval)
		err = -EBADF;
	return err < 0 ? guard_fail(guard, err, "cannot ask the kernel about a file") : 0;
}

int guard_process_map(const struct guard *guard)
{
	return bpf_map__fd(guard->bpf->maps.processes);
}

static uint64_t skipped_runs_of(int program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	return bpf_obj_get_info_by_fd(program, &info, &size) == 0 ? info.recursion_misses : 0;
}

uint64_t guard_skipped_runs(const struct guard *guard)
{
	struct bpf_program *program;
	uint64_t count = 0;

	/* count_oversized judges nothing, and is skipped whenever an interrupt sends a signal during it. */
	bpf_object__for_each_program(program, guard->bpf->obj) count +=
		bpf_program__autoload(program) && program != guard->bpf->progs.count_oversized
			? skipped_runs_of(bpf_program__fd(program))
			: 0;
	VEC_EACH(stub, &guard->stubs)
		count += skipped_runs_of(*stub);
	return count;
}

int guard_reports_fd(const struct guard *guard)
{
	return ring_buffer__epoll_fd(guard->ring);
}

size_t guard_read_reports(struct guard *guard, report_handler *handler, void *context)
{
	guard->on_report = handler;
	guard->context = context;
	guard->batch = 0;
	ring_buffer__consume(guard->ring);
	return guard->batch;
}
