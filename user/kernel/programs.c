#include "kernel/programs.h"

#include "bpf/activity_abi.h"
#include "event/calls.h"

#include <bpf/bpf.h>
#include <picket.skel.h>

enum {
	HOOKS = 1 << BACKEND_LSM | 1 << BACKEND_FMOD_RET,
	TRACEPOINT = 1 << BACKEND_TRACEPOINT,
	ALL = HOOKS | TRACEPOINT,
};

enum need {
	ALWAYS,
	IF_WATCHED,
	IF_ENFORCED,
	IF_KILLING,
	IF_BASELINE,
	IF_HOOKED,
	IF_FEXIT,
	IF_FEXIT_OTHER,
	IF_FEXIT_32,
	IF_NO_FEXIT,
	IF_FILE_SIZE,
	IF_LEVELS,
	IF_PINNED,
	IF_HOLDING,
	IF_COUNTING,
	IF_COUNTING_ALONE, /* a daemon always has the network's programs, which count too */
	IF_ONLY_COUNTED,
	IF_MERGED, /* see merge_traces() and spare_closes() */
};

enum place {
	ON_HOOK, /* see hooks.h */
	ON_TRACE,
	ON_CGROUP,
	ON_CGROUP_LAST,
	ON_DEMAND,
};

#define HOOK(name) HOOK_BIT(HOOK_##name)

/* Programs on one tracepoint run in this order. One that has two rows is loaded if either asks. */
static const struct use {
	const char *program;
	uint32_t backends;
	enum need need;
	uint64_t mask; /* HOOK_BITs, BASELINE_BITs or EVENT_BITs, by the need */
	enum place place;
} uses[] = {
	{ "locate", ALL, ALWAYS, 0, ON_DEMAND },
	{ "amend", ALL, ALWAYS, 0, ON_DEMAND },
	{ "identify", ALL, ALWAYS, 0, ON_DEMAND },
	{ "trace_exit", ALL, IF_WATCHED, EVENT_BIT(EVENT_EXIT), ON_TRACE },
	{ "track_exit", ALL, ALWAYS, 0, ON_TRACE },
	{ "track_fork", ALL, ALWAYS, 0, ON_TRACE },
	{ "trace_fork", ALL, IF_WATCHED, EVENT_BIT(EVENT_FORK), ON_TRACE },
	{ "runtime_exec", ALL, IF_PINNED, 1, ON_TRACE },
	{ "runtime_fork", ALL, IF_PINNED, 1, ON_TRACE },
	{ "runtime_exit", ALL, IF_PINNED, 1, ON_TRACE },
	{ "hold_exec", HOOKS, IF_PINNED, 1, ON_HOOK },
	{ "hold_call", TRACEPOINT, IF_HOLDING, 1, ON_TRACE },
	{ "trace_exec", ALL, ALWAYS, 0, ON_TRACE },
	{ "adopt_cgroup", ALL, IF_PINNED, 1, ON_TRACE },
	{ "end_sandbox", ALL, IF_PINNED, 1, ON_TRACE },
	{ "follow_move", ALL, IF_PINNED, 1, ON_TRACE },
	{ "level_send", HOOKS, IF_LEVELS, 1, ON_HOOK },
	{ "level_stream", HOOKS, IF_LEVELS, 1, ON_HOOK },
	{ "count_oversized", ALL, IF_FILE_SIZE, 1, ON_TRACE },
	{ "lsm_exec", HOOKS, IF_ENFORCED, EVENT_BIT(EVENT_EXEC), ON_HOOK },
	{ "lsm_open", HOOKS, IF_WATCHED, EVENTS_OPEN, ON_HOOK },
	{ "lsm_unopened", HOOKS, IF_ENFORCED, EVENT_BIT(EVENT_CREATE), ON_HOOK },
	{ "trace_unopened", HOOKS, IF_MERGED, 1, ON_TRACE },
	{ "lsm_create", HOOKS, IF_ENFORCED, EVENT_BIT(EVENT_CREATE), ON_HOOK },
	{ "lsm_connect", HOOKS, IF_WATCHED, EVENT_BIT(EVENT_CONNECT), ON_HOOK },
	{ "lsm_send", HOOKS, IF_WATCHED, EVENT_BIT(EVENT_CONNECT), ON_HOOK },
	{ "lsm_create", HOOKS, IF_HOOKED, HOOK(MKNOD) | HOOK(BIND) | HOOK(WRITES), ON_HOOK },
	{ "lsm_unlink", HOOKS, IF_HOOKED, HOOK(UNLINK), ON_HOOK },
	{ "lsm_rmdir", HOOKS, IF_HOOKED, HOOK(RMDIR), ON_HOOK },
	{ "lsm_mkdir", HOOKS, IF_HOOKED, HOOK(MKDIR), ON_HOOK },
	{ "lsm_symlink", HOOKS, IF_HOOKED, HOOK(SYMLINK) | HOOK(WRITES), ON_HOOK },
	{ "lsm_link", HOOKS, IF_HOOKED, HOOK(LINK) | HOOK(WRITES) | HOOK(MOVES), ON_HOOK },
	{ "lsm_rename", HOOKS, IF_HOOKED,
	  HOOK(RENAME) | HOOK(UNLINK) | HOOK(RMDIR) | HOOK(WRITES) | HOOK(MOVES), ON_HOOK },
	{ "lsm_chmod", HOOKS, IF_HOOKED, HOOK(CHMOD), ON_HOOK },
	{ "lsm_chown", HOOKS, IF_HOOKED, HOOK(CHOWN), ON_HOOK },
	{ "lsm_truncate", HOOKS, IF_HOOKED, HOOK(TRUNCATE) | HOOK(WRITES), ON_HOOK },
	{ "lsm_truncate_open", HOOKS, IF_HOOKED, HOOK(TRUNCATE) | HOOK(WRITES), ON_HOOK },
	{ "lsm_chroot", HOOKS, IF_HOOKED, HOOK(CHROOT), ON_HOOK },
	{ "lsm_mount", HOOKS, IF_HOOKED, HOOK(MOUNT), ON_HOOK },
	{ "lsm_move_mount", HOOKS, IF_HOOKED, HOOK(MOVE_MOUNT), ON_HOOK },
	{ "lsm_unmount", HOOKS, IF_HOOKED, HOOK(UNMOUNT), ON_HOOK },
	{ "lsm_pivot_root", HOOKS, IF_HOOKED, HOOK(PIVOT_ROOT), ON_HOOK },
	{ "lsm_socket", HOOKS, IF_HOOKED, HOOK(SOCKET), ON_HOOK },
	{ "lsm_bind", HOOKS, IF_HOOKED, HOOK(BIND), ON_HOOK },
	{ "lsm_listen", HOOKS, IF_HOOKED, HOOK(LISTEN), ON_HOOK },
	{ "lsm_send", HOOKS, IF_HOOKED, HOOK(SEND), ON_HOOK },
	{ "lsm_unix_connect", HOOKS, IF_HOOKED, HOOK(UNIX_CONNECT), ON_HOOK },
	{ "lsm_unix_send", HOOKS, IF_HOOKED, HOOK(UNIX_CONNECT) | HOOK(SEND), ON_HOOK },
	{ "lsm_attach", HOOKS, IF_HOOKED, HOOK(ATTACH), ON_HOOK },
	{ "lsm_trace_me", HOOKS, IF_HOOKED, HOOK(TRACE_ME), ON_HOOK },
	{ "lsm_signal", HOOKS, IF_HOOKED, HOOK(SIGNAL), ON_HOOK },
	{ "lsm_set_user", HOOKS, IF_HOOKED, HOOK(SET_USER), ON_HOOK },
	{ "lsm_set_group", HOOKS, IF_HOOKED, HOOK(SET_GROUP), ON_HOOK },
	{ "lsm_clone", HOOKS, IF_HOOKED, HOOK(CLONE), ON_HOOK },
	{ "lsm_user_namespace", HOOKS, IF_HOOKED, HOOK(CLONE), ON_HOOK },
	{ "lsm_privilege", HOOKS, IF_HOOKED, HOOK(PRIVILEGE), ON_HOOK },
	{ "lsm_module_data", HOOKS, IF_HOOKED, HOOK(MODULE), ON_HOOK },
	{ "lsm_module_file", HOOKS, IF_HOOKED, HOOK(MODULE), ON_HOOK },
	{ "lsm_bpf", HOOKS, IF_HOOKED, HOOK(BPF), ON_HOOK },
	{ "lsm_pathless", HOOKS, IF_HOOKED, HOOK(IO_URING) | HOOK(USERFAULTFD), ON_HOOK },
	{ "lsm_map", HOOKS, IF_HOOKED, HOOK(MMAP) | HOOK(PROGRAMS), ON_HOOK },
	{ "lsm_protect", HOOKS, IF_HOOKED, HOOK(MPROTECT) | HOOK(PROGRAMS), ON_HOOK },
	{ "fexit_call", HOOKS, IF_FEXIT, EVENT_BIT(EVENT_CALL), ON_DEMAND },
	{ "fexit_other_call", HOOKS, IF_FEXIT_OTHER, EVENT_BIT(EVENT_CALL), ON_DEMAND },
	{ "fexit_call32", HOOKS, IF_FEXIT_32, EVENT_BIT(EVENT_CALL), ON_TRACE },
	{ "trace_call", ALL, IF_NO_FEXIT, EVENT_BIT(EVENT_CALL), ON_TRACE },
	{ "trace_open", TRACEPOINT, IF_WATCHED, EVENTS_OPEN, ON_TRACE },
	{ "trace_return", TRACEPOINT, IF_MERGED, 1, ON_TRACE },
	{ "trace_fence", TRACEPOINT, IF_BASELINE, BASELINE_ALL, ON_TRACE },
	{ "cgroup_device", TRACEPOINT, IF_BASELINE, BASELINE_BIT(BASELINE_DEVICES), ON_CGROUP },
	{ "trace_doomed", TRACEPOINT, IF_KILLING, EVENT_BIT(EVENT_CONNECT) | EVENT_BIT(EVENT_CALL),
	  ON_TRACE },
	{ "cgroup_connect4", TRACEPOINT, IF_WATCHED, EVENT_BIT(EVENT_CONNECT), ON_CGROUP },
	{ "cgroup_connect6", TRACEPOINT, IF_WATCHED, EVENT_BIT(EVENT_CONNECT), ON_CGROUP },
	{ "cgroup_send4", TRACEPOINT, IF_HOOKED, HOOK(SEND) | HOOK(DATAGRAMS), ON_CGROUP },
	{ "cgroup_send6", TRACEPOINT, IF_HOOKED, HOOK(SEND) | HOOK(DATAGRAMS), ON_CGROUP },
	{ "count_opening", HOOKS, IF_ONLY_COUNTED, 1, ON_HOOK },
	{ "count_return", TRACEPOINT, IF_ONLY_COUNTED, 1, ON_TRACE },
	{ "count_unlink", HOOKS, IF_COUNTING, 1, ON_HOOK },
	{ "count_connect4", ALL, IF_COUNTING_ALONE, 1, ON_CGROUP_LAST },
	{ "count_connect6", ALL, IF_COUNTING_ALONE, 1, ON_CGROUP_LAST },
	{ "count_send4", ALL, IF_COUNTING_ALONE, 1, ON_CGROUP_LAST },
	{ "count_send6", ALL, IF_COUNTING_ALONE, 1, ON_CGROUP_LAST },
	{ "count_call", ALL, IF_WATCHED, WATCH_EVERY_CALL, ON_TRACE },
};

static bool is_needed(const struct use *use, const struct guard *guard)
{
	const uint64_t masks[] = {
		[IF_HOOKED] = guard->needs.hooked,
		[IF_WATCHED] = guard->needs.watched,
		[IF_ENFORCED] = guard->needs.enforced,
		[IF_KILLING] = guard->needs.killing,
		[IF_FILE_SIZE] = guard->needs.file_size,
		[IF_LEVELS] = guard->needs.levels != LEVEL_NORMAL,
		[IF_PINNED] = guard->needs.pinned != NULL,
		[IF_HOLDING] = guard->needs.holds_starts,
		[IF_COUNTING] = guard->needs.counts,
		[IF_COUNTING_ALONE] = guard->needs.counts && !guard->needs.pinned,
		[IF_ONLY_COUNTED] = guard->needs.counts && !(guard->needs.watched & EVENTS_OPEN),
		[IF_MERGED] = 0,
		[IF_BASELINE] = guard->needs.baseline,
		[IF_FEXIT] =
			guard->calls_by_fexit && guard->calls[0].functions.count ? guard->needs.watched : 0,
		[IF_FEXIT_OTHER] =
			guard->calls_by_fexit && guard->calls[1].functions.count ? guard->needs.watched : 0,
		[IF_FEXIT_32] = guard->calls_by_fexit && guard->has_32_bit_calls ? guard->needs.watched : 0,
		[IF_NO_FEXIT] = guard->calls_by_fexit ? 0 : guard->needs.watched,
	};

	return use->backends & 1U << guard->backend && (use->need == ALWAYS || masks[use->need] & use->mask);
}

static struct bpf_program *program_of(const struct use *use, const struct guard *guard)
{
	return bpf_object__find_program_by_name(guard->bpf->obj, use->program);
}

/* A daemon's stay apart, since it may need the second only later. */
static void merge_traces(const struct guard *guard)
{
	const struct picket_bpf *bpf = guard->bpf;

	if (guard->needs.pinned || !bpf_program__autoload(bpf->progs.trace_call) ||
	    !bpf_program__autoload(bpf->progs.trace_open))
		return;
	bpf_program__set_autoload(bpf->progs.trace_call, false);
	bpf_program__set_autoload(bpf->progs.trace_open, false);
	bpf_program__set_autoload(bpf->progs.trace_return, true);
}

/*
 * See trace_unopened. It would miss some of io_uring's opens, and a daemon cannot know what its later
 * sandboxes will permit.
 */
static void spare_closes(const struct guard *guard)
{
	const struct picket_bpf *bpf = guard->bpf;
	enum event_kind open;

	if (guard->needs.pinned || !bpf_program__autoload(bpf->progs.lsm_unopened) ||
	    !(guard->needs.baseline & BASELINE_BIT(BASELINE_IO_URING)) || !guard->calls_by_fexit ||
	    !call_kind("openat", &open) || !guard->needs.observes[open] ||
	    bpf_program__set_attach_target(bpf->progs.trace_unopened, 0, "put_unused_fd") < 0)
		return;
	bpf_program__set_autoload(bpf->progs.lsm_unopened, false);
	bpf_program__set_autoload(bpf->progs.trace_unopened, true);
	bpf->rodata->sees_only_failed_calls = true;
}

void programs_choose(struct guard *guard)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, guard->bpf->obj) bpf_program__set_autoload(program, false);
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
		if (is_needed(&uses[i], guard))
			bpf_program__set_autoload(program_of(&uses[i], guard), true);
	merge_traces(guard);
	spare_closes(guard);
}

int program_attach(struct guard *guard, const struct bpf_program *program, int target)
{
	if (!bpf_program__autoload(program))
		return 0;

	const int link = bpf_link_create(bpf_program__fd(program), target,
					 bpf_program__expected_attach_type(program), NULL);

	if (link < 0)
		return guard_fail(guard, link, "cannot attach to %s", bpf_program__section_name(program));
	return guard_keep(guard, link, pinned_name(guard, program));
}

static int attach_all(struct guard *guard, enum place place, int target)
{
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(uses); i++)
		if (uses[i].place == place)
			err = program_attach(guard, program_of(&uses[i], guard), target);
	return err;
}

/* It is no alarm when the kernel skips one that only counts. A knock that it skips is counted by its hook. */
void programs_list(struct guard *guard)
{
	const char *ignored = "count_";
	struct bpf_program *program;

	if (guard->needs.pinned) {
		pinned_list_programs(guard, ignored);
		return;
	}
	bpf_object__for_each_program(program, guard->bpf->obj)
	{
		if (bpf_program__autoload(program) && program != guard->bpf->progs.answer_knock &&
		    !str_starts(str_of(bpf_program__name(program)), str_of(ignored)))
			VEC_PUSH(&guard->arena, &guard->programs, pinned_program(guard, program));
	}
}

int programs_attach(struct guard *guard)
{
	return attach_all(guard, ON_TRACE, 0);
}

int programs_attach_cgroup(struct guard *guard, const struct cgroup *cgroup)
{
	return attach_all(guard, ON_CGROUP, cgroup->fd);
}

int programs_attach_counters(struct guard *guard, const struct cgroup *cgroup)
{
	return attach_all(guard, ON_CGROUP_LAST, cgroup->fd);
}
