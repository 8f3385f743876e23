#include "kernel/ancestry.h"

#include "base/table.h"
#include "kernel/sandboxes.h"
#include "sandbox/clock.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <limits.h>
#include <picket.skel.h>
#include <poll.h>

/* Of /proc/PID/stat, as proc(5) numbers its fields. */
enum {
	STAT_NAME = 2,
	STAT_STATE = 3,
	STAT_FLAGS = 9,
	STAT_THREADS = 20,
	STAT_START = 22,
	FLAG_EXITING = 4,
};

enum {
	EXIT_PATIENCE_MS = 1000, /* for all processes together */
	EXIT_LOOK_MS = 1,
};

#define SECOND UINT64_C(1000000000)
#define YOUTH_NANOSECONDS (10 * SECOND)

static struct extent keep(char *to, size_t room, struct str text)
{
	const size_t len = MIN(text.len, room);

	memcpy(to, text.data, len);
	return (struct extent){ .len = (uint16_t)len, .held = HELD_PRESENT, .cut = len < text.len };
}

/* Gives the start of a longer file. */
static bool read_proc(struct buf *text, uint32_t pid, const char *name)
{
	char path[64];

	(void)snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);

	const int err = buf_add_file(text, path, (size_t)4 * VECTOR_ROOM);

	return !err || err == -EFBIG;
}

static struct str without_last_nul(struct str vector)
{
	return vector.len && !vector.data[vector.len - 1] ? str_slice(vector, 0, vector.len - 1) : vector;
}

static void describe_program(struct program *program, uint32_t pid)
{
	AUTO(buf_free) struct buf line = { 0 };
	char link[64];
	char target[PATH_MAX];

	(void)snprintf(link, sizeof(link), "/proc/%u/exe", pid);

	const ssize_t len = readlink(link, target, sizeof(target));

	if (len > 0)
		program->exepath_extent =
			keep(program->exepath, EXEPATH_ROOM, (struct str){ target, (size_t)len });
	if (!read_proc(&line, pid, "cmdline"))
		return;

	const struct str vector = without_last_nul(buf_str(&line));
	const size_t first = strlen(vector.data);

	program->exe_extent = keep(program->exe, EXE_ROOM, str_slice(vector, 0, first));
	if (first < (size_t)2 * VECTOR_ROOM)
		program->args_extent = keep(program->args, VECTOR_ROOM, str_slice(vector, first, vector.len));
}

static int record_program(struct guard *guard, uint64_t id, uint32_t pid, uint64_t users,
			  bool with_environment)
{
	struct program program = { .users = users };
	struct environment environment = { 0 };
	AUTO(buf_free) struct buf variables = { 0 };

	describe_program(&program, pid);

	const int err = bpf_map_update_elem(bpf_map__fd(guard->bpf->maps.programs), &id, &program, BPF_ANY);

	if (err < 0 || !with_environment || !read_proc(&variables, pid, "environ"))
		return err;
	environment.extent = keep(environment.text, VECTOR_ROOM, without_last_nul(buf_str(&variables)));
	return bpf_map_update_elem(bpf_map__fd(guard->bpf->maps.environments), &id, &environment, BPF_ANY);
}

/* Reads "PID (NAME) STATE PARENT ...". The name may hold anything. */
static bool describe_relative(struct relative *relative, uint32_t pid, uint32_t *parent)
{
	AUTO(buf_free) struct buf line = { 0 };

	if (!read_proc(&line, pid, "stat"))
		return false;

	const char *open = strchr(buf_str(&line).data, '(');
	const char *close = strrchr(buf_str(&line).data, ')');

	if (!open || !close || close < open || strlen(close) < sizeof(") S 0") - 1)
		return false;
	relative->pid = pid;
	relative->name_extent =
		keep(relative->name, NAME_ROOM - 1, (struct str){ open + 1, (size_t)(close - open - 1) });
	*parent = (uint32_t)strtoul(close + sizeof(") S"), NULL, 10);
	return true;
}

/* One process, as all that descend from it see it. */
struct forebear {
	struct relative relative;
	uint32_t parent;
	uint64_t users;
};

struct census {
	struct arena arena;
	struct guard *guard;
	struct table by_pid;
	VEC(struct forebear *) forebears;
	VEC(struct process *) processes;
	size_t depth;	   /* if not 0, a line ends there, and has no environments */
	uint64_t youngest; /* in a scope, processes that started later are left out */
};

static void census_free(struct census *census)
{
	arena_free(&census->arena);
}

/* NULL if it has gone. */
static struct forebear *forebear_of(struct census *census, uint32_t pid)
{
	struct forebear *known = table_get(&census->by_pid, KEY_OF(pid));
	struct forebear fresh = { 0 };

	if (known || !describe_relative(&fresh.relative, pid, &fresh.parent))
		return known;
	fresh.relative.program = __atomic_add_fetch(&census->guard->state->last_program, 1, __ATOMIC_SEQ_CST);
	known = arena_copy(&census->arena, &fresh, sizeof(fresh));
	*table_slot(&census->arena, &census->by_pid, KEY_OF(pid)) = known;
	VEC_PUSH(&census->arena, &census->forebears, known);
	return known;
}

static struct process *add_process(struct census *census, uint32_t pid)
{
	struct process *process = NEW(&census->arena, struct process);
	struct process old = { 0 };

	bpf_map_lookup_elem(guard_process_map(census->guard), &pid, &old);
	process->pid = pid;
	process->sandbox = old.sandbox;
	for (struct forebear *forebear;
	     pid && process->count < LINEAGE_ROOM && (forebear = forebear_of(census, pid));) {
		forebear->users++;
		process->line[process->count++] = forebear->relative;
		pid = process->count == census->depth ? 0 : forebear->parent;
	}
	process->cut = pid != 0;
	process->count = MAX(process->count, 1);
	VEC_PUSH(&census->arena, &census->processes, process);
	return process;
}

/* The kernel's own record is the better one, unless it only stands for a process that it had not seen start.
 */
static bool is_known(const struct guard *guard, uint32_t pid)
{
	struct process known;

	return bpf_map_lookup_elem(guard_process_map(guard), &pid, &known) == 0 &&
	       known.line[known.first % LINEAGE_ROOM].program;
}

static int store_programs(struct census *census)
{
	int err = 0;

	VEC_EACH(forebear, &census->forebears)
		if (!err && (*forebear)->users)
			err = record_program(census->guard, (*forebear)->relative.program,
					     (*forebear)->relative.pid, (*forebear)->users,
					     census->guard->needs.environments && !census->depth);
	return err;
}

/* For a line that no record has. The kernel frees a program with its last user, and so never one without. */
static void release_line(struct census *census, const struct process *process)
{
	const struct picket_bpf *bpf = census->guard->bpf;

	for (size_t depth = 0; depth < process->count; depth++) {
		struct forebear *forebear = table_get(&census->by_pid, KEY_OF(process->line[depth].pid));

		if (!forebear || --forebear->users)
			continue;
		bpf_map_delete_elem(bpf_map__fd(bpf->maps.programs), &forebear->relative.program);
		bpf_map_delete_elem(bpf_map__fd(bpf->maps.environments), &forebear->relative.program);
	}
}

static int store(struct census *census)
{
	int err = store_programs(census);

	VEC_EACH(process, &census->processes) {
		if (!err && is_known(census->guard, (*process)->pid))
			release_line(census, *process);
		else if (!err)
			err = bpf_map_update_elem(guard_process_map(census->guard), &(*process)->pid,
						  *process, BPF_ANY);
	}
	return err < 0 ? guard_fail(census->guard, err, "cannot record the processes that run already") : 0;
}

int ancestry_record(struct guard *guard)
{
	AUTO(census_free) struct census census = { .guard = guard };
	struct process known;

	if (bpf_map_lookup_elem(guard_process_map(guard), &guard->self.pid, &known) == 0) {
		known.is_launcher = true;

		const int err = bpf_map_update_elem(guard_process_map(guard), &known.pid, &known, BPF_EXIST);

		return err < 0 ? guard_fail(guard, err, "cannot mark picket's own process") : 0;
	}

	struct process *process = add_process(&census, (uint32_t)getpid());

	process->pid = process->line[0].pid = guard->self.pid;
	process->is_launcher = true;
	return store(&census);
}

int ancestry_record_stranger(struct guard *guard, pid_t pid, size_t depth)
{
	AUTO(census_free) struct census census = { .guard = guard, .depth = depth };

	add_process(&census, (uint32_t)pid);
	return store(&census);
}

enum phase {
	PHASE_RUNNING,
	PHASE_EXITING, /* its last thread is, and may yet pass the kernel's programs */
	PHASE_OVER,
};

struct life {
	enum phase phase;
	uint64_t started; /* nanoseconds since boot */
};

static struct life life_of(uint32_t pid)
{
	AUTO(buf_free) struct buf line = { 0 };
	const char *at = read_proc(&line, pid, "stat") ? strrchr(buf_str(&line).data, ')') : NULL;
	struct life life = { .phase = PHASE_OVER };
	bool is_dead = false;
	unsigned long flags = 0;

	for (int field = STAT_NAME + 1; field <= STAT_START && at && (at = strchr(at + 1, ' ')); field++) {
		if (field == STAT_STATE)
			is_dead = at[1] == 'Z' || at[1] == 'X';
		if (field == STAT_FLAGS)
			flags = strtoul(at, NULL, 10);
		if (field == STAT_THREADS && (!(flags & FLAG_EXITING) || strtoul(at, NULL, 10) > 1))
			life.phase = PHASE_RUNNING;
		else if (field == STAT_THREADS && !is_dead)
			life.phase = PHASE_EXITING;
		if (field == STAT_START)
			life.started = strtoull(at, NULL, 10) * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
	}
	return life;
}

static void add_members(const char *path, void *context)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct census *census = context;

	for (char *lines = cgroup_read(&arena, path, "cgroup.procs"); lines;) {
		const uint32_t pid = (uint32_t)strtoul(strsep(&lines, "\n"), NULL, 10);

		if (pid && !is_known(census->guard, pid) &&
		    (!census->youngest || life_of(pid).started <= census->youngest) &&
		    forebear_of(census, pid))
			add_process(census, pid);
	}
}

/*
 * A cgroup still lists a process whose exit the kernel's programs have seen, and one in an exec looks unknown
 * for a moment. The programs that either shares with others would be counted once too often, and stay.
 */
static void drop_passers(struct census *census)
{
	size_t kept = 0;

	VEC_EACH(process, &census->processes) {
		if (!is_known(census->guard, (*process)->pid) &&
		    life_of((*process)->pid).phase == PHASE_RUNNING)
			census->processes.items[kept++] = *process;
		else
			release_line(census, *process);
	}
	census->processes.count = kept;
}

/* A record that outlasts its process was made after the exit that would have removed it. */
static void drop_latecomers(struct census *census)
{
	const int table = guard_process_map(census->guard);
	const int64_t deadline = monotonic_ms() + EXIT_PATIENCE_MS;

	VEC_EACH(process, &census->processes) {
		const uint32_t pid = (*process)->pid;
		struct process left;
		enum phase phase;

		while ((phase = life_of(pid).phase) == PHASE_EXITING && ms_until(deadline))
			poll(NULL, 0, EXIT_LOOK_MS);
		if (phase == PHASE_OVER && bpf_map_lookup_elem(table, &pid, &left) == 0 &&
		    left.line[left.first % LINEAGE_ROOM].program == (*process)->line[0].program &&
		    bpf_map_delete_elem(table, &pid) == 0)
			release_line(census, *process);
	}
}

/*
 * One that has just come into a scope which was followed is as one that comes a moment later. It is also the
 * likeliest to end while it is recorded, and a kill of the daemon then would leave its record for good.
 */
static uint64_t youngest_to_record(const struct guard *guard)
{
	const uint64_t now = boot_nanoseconds();
	struct sandbox host;

	return sandboxes_read(guard, HOST_ID, &host) < 0
		       ? 0
		       : MAX(host.started, now - MIN(now, YOUTH_NANOSECONDS));
}

int ancestry_record_scope(struct guard *guard, bool was_followed)
{
	AUTO(census_free)
	struct census census = { .guard = guard, .youngest = was_followed ? youngest_to_record(guard) : 0 };

	if (guard->self.pid != (uint32_t)getpid())
		return guard_fail(
			guard, 0,
			"picket is in a pid namespace, so older processes have unknown names and ancestors");
	cgroup_each(guard->needs.scope->path, add_members, &census);
	drop_passers(&census);

	const int err = store(&census);

	drop_latecomers(&census);
	return err;
}
