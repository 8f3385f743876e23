#include "daemon/trail.h"

#define PREFIX "picket trail: "

static const struct {
	enum trail_part part;
	const char *name, *condition, *output;
} rules[] = {
	{ TRAIL_EXEC, "exec", "evt.type in (execve, execveat) and evt.failed = false",
	  "Program started | proc_exepath=%proc.exepath cwd=%proc.cwd" },
	{ TRAIL_CONNECT, "connect", "evt.type = connect",
	  "Connection | connection=%fd.name address=%fd.sip port=%fd.sport protocol=%fd.l4proto" },
	{ TRAIL_WRITE, "write",
	  "evt.type in (open, openat, openat2, creat, open_by_handle_at) and evt.is_open_write = true and "
	  "fd.num >= 0",
	  "File opened for writing | file=%fd.name" },
	{ TRAIL_WRITE, "remove", "evt.type in (unlink, unlinkat, rmdir) and evt.failed = false",
	  "File removed | file=%fs.path.name" },
	{ TRAIL_WRITE, "rename", "evt.type in (rename, renameat, renameat2) and evt.failed = false",
	  "File renamed | file=%fs.path.source target=%fs.path.target" },
};

const char *trail_part_name(enum trail_part part)
{
	static const char *const names[TRAIL_PARTS] = {
		[TRAIL_EXEC] = "exec",
		[TRAIL_CONNECT] = "connect",
		[TRAIL_WRITE] = "write",
	};

	return names[part];
}

struct str trail_rules(uint32_t parts, struct arena *arena)
{
	AUTO(buf_free) struct buf text = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (parts >> rules[i].part & 1)
			buf_printf(
				&text,
				"- rule: '" PREFIX "%s'\n"
				"  desc: Part of the audit trail\n"
				"  condition: %s and container.id != host\n"
				"  output: '%s user=%%user.name process=%%proc.name command=%%proc.cmdline'\n"
				"  priority: DEBUG\n"
				"  tags: [audit_trail]\n",
				rules[i].name, rules[i].condition, rules[i].output);
	return arena_str(arena, buf_str(&text));
}

void trail_restore(struct ruleset *set)
{
	VEC_EACH(rule, &set->rules) {
		if (strcmp(rule->where.file, TRAIL_SOURCE) != 0)
			continue;
		rule->is_trail = true;
		rule->enabled = true;
		rule->response = (struct response){ 0 };
	}
}
