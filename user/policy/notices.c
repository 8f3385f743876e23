#include "policy/notices.h"

#include "base/log.h"
#include "compile/rule_table.h"
#include "event/calls.h"
#include "policy/builtin.h"
#include "sandbox/folder.h"

#include <fcntl.h>
#include <sys/socket.h>

const char *backend_caveat(enum backend backend)
{
	if (backend != BACKEND_FMOD_RET)
		return NULL;
	return "best effort: while one check is preempted, the kernel skips the next on that CPU and allows the "
	       "act; picket then raises an alarm";
}

void format_diagnostics(const struct diagnostics *diagnostics, struct buf *text)
{
	VEC_EACH(diagnostic, &diagnostics->list)
		if (diagnostic->code != CODE_UNUSED_LIST && diagnostic->code != CODE_UNUSED_MACRO)
			diagnostic_format(diagnostic, text);
}

void tell_diagnostics(const struct diagnostics *diagnostics)
{
	AUTO(buf_free) struct buf text = { 0 };

	format_diagnostics(diagnostics, &text);
	write_all(STDERR_FILENO, buf_str(&text));
}

/* One cause, and the rules that it weakens. */
struct notice {
	const char *cause;
	struct buf rules;
};

struct notices {
	struct arena arena;
	VEC(struct notice *) list;
	struct table by_cause;
};

static void note(struct notices *notices, const char *cause, const struct rule *rule)
{
	void **slot = table_slot(&notices->arena, &notices->by_cause, str_of(cause));
	struct notice *notice = *slot;

	if (!notice) {
		*slot = notice = NEW(&notices->arena, struct notice);
		notice->cause = cause;
		VEC_PUSH(&notices->arena, &notices->list, notice);
	}
	buf_printf(&notice->rules, "%s\"%s\"", notice->rules.len ? ", " : "", rule->name);
}

static void note_plan(struct notices *notices, const struct plan *plan, enum backend backend,
		      const struct identity *identity)
{
	struct arena *arena = &notices->arena;
	const bool enforced = rule_enforces(plan->rule) && !plan->rule->response.audits;
	const char *why;
	const enum strength strength = plan_strength(plan, backend, arena, &why);

	/* Some built-in rules wait for a label, and the user has not written them. */
	const bool is_optional = !enforced && strcmp(plan->rule->where.file, BUILTIN_NAME) == 0;

	if (strength != STRENGTH_NONE && !is_optional && !plan_reaches(plan, identity))
		note(notices, "cannot match in this sandbox, by its container.* and k8s.* fields",
		     plan->rule);
	if (enforced && strength < STRENGTH_REFUSED && verdict_of_rule(plan->rule) != VERDICT_ALLOW)
		note(notices,
		     arena_printf(arena, "%s, not refused, because %s", strength_name(strength), why),
		     plan->rule);
	else if (strength == STRENGTH_NONE && !plan->gaps.count)
		note(notices, why, plan->rule);
	else if (enforced && strength < STRENGTH_REFUSED)
		note(notices, arena_printf(arena, "escalates after the act, because %s", why), plan->rule);
	if (enforced && plan_caveat(plan, backend))
		note(notices, plan_caveat(plan, backend), plan->rule);
	VEC_EACH(gap, &plan->gaps)
		if (gap->kind != GAP_LATE &&
		    !(gap->kind == GAP_NO_RUNTIME && identity_knows(identity, gap->field)))
			note(notices,
			     arena_printf(arena, "%s%s", enforced ? "enforced in part: " : "",
					  gap_text(gap, arena)),
			     plan->rule);
}

void tell_rules(const char *subject, const struct policy *policy, const struct guard *guard,
		const struct identity *identity, enum mode mode)
{
	struct notices notices = { 0 };
	size_t enabled = 0;
	size_t enforced = 0;

	VEC_EACH(plan, &policy->plans) {
		if (!plan->rule->enabled)
			continue;
		enabled++;
		enforced += rule_enforces(plan->rule) && !plan->rule->response.audits;
		note_plan(&notices, plan, guard->backend, identity);
		if (plan->on_secret && !policy->redacts)
			note(&notices, SECRET_EVENT " comes only to the rules of 'picket run --redact'",
			     plan->rule);
		if (plan->on_call_anomaly && !policy->counts_calls)
			note(&notices,
			     "no anomaly of system calls is found without 'picket run --count-syscalls', or the daemon's anomalies.count_syscalls",
			     plan->rule);
	}
	if (!enabled)
		log_line("the files hold no enabled rule, so nothing is watched");
	log_line("%s, %s backend, %zu rule%s, %zu %s", subject, backend_name(guard->backend), enabled,
		 enabled == 1 ? "" : "s", enforced,
		 mode == MODE_AUDIT ? "audited and none enforced" : "enforced");
	VEC_EACH(notice, &notices.list) {
		log_line("%s (%s)", (*notice)->cause, buf_str(&(*notice)->rules).data);
		buf_free(&(*notice)->rules);
	}
	arena_free(&notices.arena);
}

void tell_handed_sockets(enum backend backend)
{
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, "/proc/self/fd");
	const char *unstopped = backend_uses_hooks(backend)
					? "sendfile and splice to it before Linux 6.5"
					: "what is sent on it with the tracepoint backend";

	for (const char *name; (name = folder_next(list, DT_LNK));) {
		const int fd = (int)strtol(name, NULL, 10);
		int family = AF_UNSPEC;

		getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){ sizeof(family) });
		if (family == AF_INET || family == AF_INET6)
			log_line(
				"descriptor %d is a network socket from outside the sandbox: no level stops %s",
				fd, unstopped);
	}
}

void tell_backend(const struct guard *guard)
{
	if (guard->failure)
		log_line("not using %s; see 'picket doctor'", guard->failure);
	if (backend_caveat(guard->backend))
		log_line("%s is %s", backend_name(guard->backend), backend_caveat(guard->backend));
	if (backend_uses_hooks(guard->backend) && guard->needs.watched & EVENT_BIT(EVENT_CALL) &&
	    !guard->calls_by_fexit)
		log_line(
			"cannot attach to each watched call, so every system call of the host passes a tracepoint");
}
