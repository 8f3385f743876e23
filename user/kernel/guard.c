#include "kernel/guard.h"

#include "base/hash.h"
#include "base/log.h"
#include "bpf/activity_abi.h"
#include "bpf/scratch.h"
#include "kernel/activity.h"
#include "kernel/ancestry.h"
#include "kernel/baseline.h"
#include "kernel/call_hooks.h"
#include "kernel/hooks.h"
#include "kernel/knocks.h"
#include "kernel/linker.h"
#include "kernel/network.h"
#include "kernel/outline.h"
#include "kernel/programs.h"
#include "kernel/sandboxes.h"
#include "kernel/store.h"
#include "kernel/type_subset.h"
#include "sandbox/clock.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/random.h>

/* The analyser assumes that nothing declared only in a system header frees memory. */
void bpf_object__destroy_skeleton(struct bpf_object_skeleton *s);

#include <picket.skel.h>

enum {
	REPORTS_A_BATCH = 256,
	RUN_RING_BYTES = 2 << 20,

	/* The sizes of a daemon's maps. Their entries take memory only once they are made. */
	DAEMON_RING_BYTES = 4 << 20,
	DAEMON_SANDBOXES = 65536,
	DAEMON_POD_CONTAINERS = 32768, /* the largest max_sandboxes */
	DAEMON_PROCESSES = 65536,
	DAEMON_TALLIES = 65536,
	DAEMON_CONTAINERS = 4096,
	DAEMON_REQUESTS = 8192,
	DAEMON_COUNTED = 16384,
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

/* An act of a frozen sandbox is refused in the hook that would have judged it. */
static void complete_needs(struct guard_needs *needs)
{
	if (needs->levels)
		needs->enforced |= EVENT_BIT(EVENT_EXEC);
	if (needs->levels >= LEVEL_FROZEN) {
		needs->watched |= EVENTS_OPEN;
		needs->enforced |= EVENTS_OPEN;
		needs->hooked |= HOOK_BIT(HOOK_WRITES) | HOOK_BIT(HOOK_UNLINK) | HOOK_BIT(HOOK_RMDIR) |
				 HOOK_BIT(HOOK_MKDIR) | HOOK_BIT(HOOK_CHMOD) | HOOK_BIT(HOOK_CHOWN);
	}
	/* It has to be attached before track_exit, so it cannot be added later. */
	if (needs->pinned)
		needs->watched |= EVENT_BIT(EVENT_EXIT);
	/* Nor can these: an open would be counted twice, and a connection before its refusal. */
	if (needs->pinned)
		needs->watched |= EVENTS_OPEN | EVENT_BIT(EVENT_CONNECT);
	needs->counts |= needs->pinned != NULL;
}

static int size_maps(struct guard *guard)
{
	const struct picket_bpf *bpf = guard->bpf;
	const int cpus = libbpf_num_possible_cpus();

	if (cpus < 0)
		return guard_fail(guard, cpus, "cannot count the CPUs");
	bpf_map__set_value_size(bpf->maps.arena, (uint32_t)(store_choose_size(guard) + ARENA_SLACK));
	bpf_map__set_max_entries(bpf->maps.scratch_pool,
				 ((uint32_t)cpus - 1) * SCRATCHES_A_CPU + SCRATCHES_IN_REACH);
	if (backend_uses_hooks(guard->backend))
		bpf_map__set_max_entries(bpf->maps.fence_listeners, 1);
	network_choose(guard);
	if (!guard->needs.pinned) {
		bpf_map__set_max_entries(bpf->maps.run_rings, 1);
		bpf_map__set_max_entries(bpf->maps.pod_of, 1);
		return 0;
	}
	bpf_map__set_max_entries(bpf->maps.reports, DAEMON_RING_BYTES);
	bpf_map__set_max_entries(bpf->maps.sandboxes, DAEMON_SANDBOXES);
	bpf_map__set_max_entries(bpf->maps.activities, DAEMON_SANDBOXES);
	bpf_map__set_max_entries(bpf->maps.call_counts, DAEMON_COUNTED);
	bpf_map__set_max_entries(bpf->maps.processes, DAEMON_PROCESSES);
	bpf_map__set_max_entries(bpf->maps.programs, DAEMON_PROCESSES);
	bpf_map__set_max_entries(bpf->maps.runtime_tasks, DAEMON_CONTAINERS);
	bpf_map__set_max_entries(bpf->maps.held_starts, DAEMON_CONTAINERS);
	bpf_map__set_max_entries(bpf->maps.pod_of, DAEMON_POD_CONTAINERS);
	bpf_map__set_max_entries(bpf->maps.pod_members, DAEMON_CONTAINERS);
	bpf_map__set_max_entries(bpf->maps.pod_legacies, DAEMON_CONTAINERS);
	bpf_map__set_max_entries(bpf->maps.tallies, DAEMON_TALLIES);
	bpf_map__set_max_entries(bpf->maps.requests, DAEMON_REQUESTS);
	return 0;
}

struct str guard_programs(void)
{
	struct str bytes;

	bytes.data = picket_bpf__elf_bytes(&bytes.len);
	return bytes;
}

/* Two builds whose programs differ must not take each other's for their own, nor those of another arena. */
static uint64_t program_set_of(const struct guard *guard)
{
	return hash_add(hash_of(guard_programs()), hash_of(network_programs())) + guard->backend +
	       bpf_map__value_size(guard->bpf->maps.arena);
}

static int load(struct guard *guard, int type_file, bool is_outline)
{
	struct picket_bpf *bpf = guard->bpf;
	int err = size_maps(guard);

	guard->state = &bpf->data_state->guard_state;
	guard->program_set = guard->needs.pinned ? program_set_of(guard) : 0;
	if (!err)
		err = pinned_take_maps(guard, bpf->obj);
	if (err < 0)
		return err;
	if (guard->needs.joins && guard->state->proved_set != guard->program_set)
		return guard_fail(guard, 0, "it is another build of picket");
	guard->boot_time = wall_nanoseconds() - (int64_t)boot_nanoseconds();
	guard->state->knows_names |= guard->needs.names;
	bpf->rodata->arena_mask = bpf_map__value_size(bpf->maps.arena) - ARENA_SLACK - 1;
	bpf->rodata->boot_time = (uint64_t)guard->boot_time;
	bpf->rodata->program_set = guard->program_set;
	call_hooks_choose(guard);
	programs_choose(guard);
	err = baseline_choose(guard);
	knocks_choose(guard);
	pinned_skip_programs(guard, bpf->obj);
	/* Together, the two would judge each call twice. */
	if (!err && bpf_program__autoload(bpf->progs.trace_call) &&
	    pinned_has(guard, bpf_program__name(bpf->progs.fexit_call)))
		err = guard_fail(guard, 0, "a call that the rules name cannot be watched as the others are");
	if (!err)
		err = hooks_aim(guard);
	if (!err && !pinned_is_whole(bpf->obj))
		err = is_outline ? -ENOEXEC : hooks_write_types(guard, type_file, bpf->obj);
	hooks_forget_types(guard);
	if (err < 0)
		return err;
	err = pinned_is_whole(bpf->obj) ? 0 : linker_load(guard, bpf->skeleton);
	if (err < 0)
		return guard_fail(guard, err, "the kernel refuses its programs");
	err = pinned_keep_maps(guard, bpf->obj);
	return err < 0 ? err
		       : store_open(guard, bpf_map__fd(bpf->maps.arena), bpf->rodata->arena_mask + (size_t)1);
}

int guard_keep(struct guard *guard, int fd, const char *name)
{
	if (guard->needs.pinned)
		return pinned_keep(guard, fd, name);
	VEC_PUSH(&guard->arena, &guard->links, fd);
	return 0;
}

static int take_tools(struct guard *guard)
{
	const struct bpf_program *const tools[GUARD_TOOLS] = {
		[TOOL_LOCATE] = guard->bpf->progs.locate,
		[TOOL_IDENTIFY] = guard->bpf->progs.identify,
		[TOOL_AMEND] = guard->bpf->progs.amend,
	};

	for (enum guard_tool tool = 0; tool < GUARD_TOOLS; tool++) {
		const int fd = pinned_program(guard, tools[tool]);

		if (fd < 0)
			return fd;
		guard->tools[tool] = fd;
		VEC_PUSH(&guard->arena, &guard->held, fd);
	}
	return 0;
}

int guard_run(const struct guard *guard, enum guard_tool tool, void *context, size_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = context, .ctx_size_in = (uint32_t)size);
	const int err = bpf_prog_test_run_opts(guard->tools[tool], &options);

	return err < 0 ? err : (int)options.retval;
}

static int locate_self(struct guard *guard)
{
	struct guard_state *state = guard->state;
	const int err = guard_run(guard, TOOL_LOCATE, &guard->self, sizeof(guard->self));

	if (err < 0)
		return guard_fail(guard, err, "cannot ask the kernel for picket's own pid");
	if (guard->needs.joins)
		return state->own_top_mount == guard->self.top_mount &&
				       state->chroot_dentry == guard->self.chroot_dentry
			       ? 0
			       : guard_fail(guard, 0, "it sees other mounts");
	state->own_top_mount = guard->self.top_mount;
	state->own_top_root = guard->self.top_root;
	state->chroot_dentry = guard->self.chroot_dentry;
	return 0;
}

struct picket_bpf *guard_open_outline(void)
{
	struct picket_bpf *bpf = memset(must_realloc(NULL, 1, sizeof(*bpf)), 0, sizeof(*bpf));

	if (picket_bpf__create_skeleton(bpf) == 0 && outline_open(bpf->skeleton) == 0)
		return bpf;
	picket_bpf__destroy(bpf);
	return NULL;
}

static int open_object(struct guard *guard, enum backend backend, const struct guard_needs *needs,
		       bool is_outline)
{
	guard->backend = backend;
	guard->needs = *needs;
	complete_needs(&guard->needs);
	libbpf_set_print(on_libbpf_message);

	const int err = linker_take_sections();

	if (err < 0)
		return guard_fail(guard, err, "libbpf refuses picket's sections");

	LIBBPF_OPTS(bpf_object_open_opts, options);
	AUTO(close_fd)
	int type_file = is_outline ? -1 : type_subset_open(&options.btf_custom_path, &guard->arena);

	guard->bpf = is_outline ? guard_open_outline() : picket_bpf__open_opts(&options);
	return guard->bpf ? load(guard, type_file, is_outline)
			  : guard_fail(guard, -errno, "cannot open picket's programs");
}

/* False, with the guard closed, if the daemon lacks a program or cannot be joined. */
static bool join_in_outline(struct guard *guard, enum backend backend, const struct guard_needs *needs)
{
	if (open_object(guard, backend, needs, true) == 0)
		return true;
	guard_close(guard);
	return false;
}

static int open_programs(struct guard *guard, enum backend backend, const struct guard_needs *needs)
{
	int err = needs->joins && join_in_outline(guard, backend, needs)
			  ? 0
			  : open_object(guard, backend, needs, false);

	if (!err && needs->pinned && !needs->joins)
		baseline_adopt_files(guard);
	if (!err)
		err = activity_prepare(guard);
	if (!err)
		err = take_tools(guard);
	if (!err)
		err = locate_self(guard);
	if (!err)
		err = knocks_attach(guard);
	if (!err)
		err = programs_attach(guard);
	if (!err)
		err = hooks_attach(guard);
	if (!err)
		err = call_hooks_attach(guard);
	if (!err && needs->pinned)
		err = programs_attach_cgroup(guard, needs->scope);
	return !err && needs->pinned ? network_attach(guard, needs->scope) : err;
}

static int open_ring(struct guard *guard)
{
	int ring = bpf_map__fd(guard->bpf->maps.reports);

	if (guard->needs.joins) {
		ring = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "run_reports", 0, 0, RUN_RING_BYTES, NULL);
		if (ring < 0)
			return guard_fail(guard, ring, "cannot make a ring for reports");
		VEC_PUSH(&guard->arena, &guard->held, ring);
		guard->own_ring = ring;
	}

	const int err = ring_open(&guard->ring, ring);

	return err < 0 ? guard_fail(guard, err, "cannot map the ring of reports") : 0;
}

int guard_renew_owner(struct guard *guard)
{
	if (getrandom(&guard->owner, sizeof(guard->owner), 0) < 0)
		return guard_fail(guard, -errno, "cannot make up an id");
	guard->owner |= 1;
	return 0;
}

int guard_open(struct guard *guard, enum backend backend, const struct guard_needs *needs)
{
	int err = open_programs(guard, backend, needs);

	if (!err)
		err = guard_renew_owner(guard);
	if (!err && (!needs->pinned || needs->joins))
		err = ancestry_record(guard);
	if (!err && needs->joins)
		guard_needs_note(guard, false);
	if (!err)
		programs_list(guard);
	return err < 0 ? err : open_ring(guard);
}

int guard_extend(struct guard *guard, const struct guard_needs *needs)
{
	AUTO(guard_close) struct guard more = { 0 };
	struct guard_needs beside = *needs;

	beside.pinned = guard->needs.pinned;
	beside.scope = guard->needs.scope;
	beside.no_fexit = guard->needs.no_fexit;
	beside.no_knocks = guard->needs.no_knocks;

	const int err = open_programs(&more, guard->backend, &beside);

	if (err < 0)
		return guard_fail(guard, 0, "%s", more.failure);
	guard->needs = more.needs;
	programs_list(guard);
	return 0;
}

/* The kernel waits for them whenever a map in a map is replaced. No cgroup has the id 0. */
void guard_await_runs(const struct guard *guard)
{
	const uint64_t nobody = 0;
	const int ring = bpf_map__fd(guard->bpf->maps.reports);

	bpf_map_update_elem(bpf_map__fd(guard->bpf->maps.run_rings), &nobody, &ring, BPF_ANY);
}

void guard_close(struct guard *guard)
{
	VEC_EACH(link, &guard->links)
		close_fd(link);
	VEC_EACH(program, &guard->programs)
		close_fd(program);
	VEC_EACH(file, &guard->held)
		close_fd(file);
	buf_free(&guard->link_names);
	ring_close(&guard->ring);
	store_close(guard);
	if (guard->owns_state)
		munmap(guard->state, sizeof(*guard->state));
	hooks_forget_types(guard);
	network_close(guard);
	picket_bpf__destroy(guard->bpf);
	arena_free(&guard->type_index);
	arena_free(&guard->arena);
	*guard = (struct guard){ 0 };
}

int guard_identify(struct guard *guard, int fd, struct file_query *answer)
{
	*answer = (struct file_query){ .fd = (uint64_t)fd };

	const int result = guard_run(guard, TOOL_IDENTIFY, answer, sizeof(*answer));

	return result ? guard_fail(guard, result < 0 ? result : -EBADF, "cannot ask the kernel about a file")
		      : 0;
}

int guard_find_depth(struct guard *guard, const struct cgroup *cgroup, uint32_t *depth)
{
	struct file_query query;
	const int err = guard_identify(guard, cgroup->fd, &query);

	if (err < 0)
		return err;
	if (query.depth >= SANDBOX_DEPTHS)
		return guard_fail(guard, -ELOOP, "%s is more than %d levels deep", cgroup->path,
				  SANDBOX_DEPTHS - 1);
	*depth = (uint32_t)query.depth;
	return 0;
}

int guard_add_sandbox(struct guard *guard, const struct cgroup *cgroup, struct sandbox model)
{
	int err = guard_find_depth(guard, cgroup, &model.depth);

	model.id = cgroup->id;
	model.terms[0].holds = true;
	model.terms[1] = model.terms[0];
	if (!err)
		err = sandboxes_add(guard, &model);
	if (!err && model.kind == SANDBOX_JOINED) {
		err = bpf_map_update_elem(bpf_map__fd(guard->bpf->maps.run_rings), &model.id,
					  &guard->own_ring, BPF_ANY);
		if (err < 0)
			guard_fail(guard, err, "the daemon has no room for another run");
	}
	return err < 0 || guard->needs.pinned ? err : programs_attach_cgroup(guard, cgroup);
}

int guard_program_map(const struct guard *guard)
{
	return bpf_map__fd(guard->bpf->maps.programs);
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
	uint64_t count = 0;

	VEC_EACH(program, &guard->programs)
		count += skipped_runs_of(*program);
	return count;
}

int guard_reports_fd(const struct guard *guard)
{
	return guard->ring.map;
}

size_t guard_read_reports(struct guard *guard, report_handler *handler, void *context)
{
	return ring_read(&guard->ring, REPORTS_A_BATCH, handler, context);
}
