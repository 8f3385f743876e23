#include "kernel/ancestry.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <limits.h>
#include <picket.skel.h>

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

static int record_program(struct guard *guard, uint64_t id, uint32_t pid)
{
	struct program program = { .users = 1 };
	struct environment environment = { 0 };
	AUTO(buf_free) struct buf variables = { 0 };

	describe_program(&program, pid);

	const int err = bpf_map_update_elem(bpf_map__fd(guard->bpf->maps.programs), &id, &program, BPF_ANY);

	if (err < 0 || !guard->needs.environments || !read_proc(&variables, pid, "environ"))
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

int ancestry_record(struct guard *guard)
{
	struct process process = { .pid = guard->self.pid };
	uint32_t pid = (uint32_t)getpid();
	int err = 0;

	while (!err && pid && process.count < LINEAGE_ROOM) {
		struct relative *relative = &process.line[process.count];

		if (!describe_relative(relative, pid, &pid))
			break;
		relative->program = ++process.count;
		err = record_program(guard, relative->program, relative->pid);
	}
	process.cut = pid != 0;
	process.count = MAX(process.count, 1);
	process.line[0].pid = guard->self.pid;
	if (!err)
		err = bpf_map_update_elem(bpf_map__fd(guard->bpf->maps.processes), &process.pid, &process,
					  BPF_ANY);
	return err < 0 ? guard_fail(guard, err, "cannot record picket's ancestors") : 0;
}
