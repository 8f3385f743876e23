#include "cli/monitor.h"

#include "base/json.h"
#include "base/log.h"
#include "kernel/report.h"

#include <inttypes.h>
#include <signal.h>
#include <time.h>

static void send_alert(struct monitor *monitor, struct alert alert)
{
	AUTO(buf_free) struct buf id = { 0 };

	buf_printf(&id, "%s-%" PRIu64, monitor->identity->id, ++monitor->alerts);
	alert.id = id.data;
	file_sink_send(&monitor->file, &alert);
	file_sink_send(&monitor->terminal, &alert);
}

/* As in Falco, only the first rule that matches alerts. */
static void try_alert_rules(struct monitor *monitor, const struct event *event)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct event_view view = event_view(event);
	const struct rule *undecided = NULL;

	VEC_EACH(plan, &monitor->policy->plans) {
		if (!plan->rule->enabled || !plan->conditions[event->kind] ||
		    plan_enforces(plan, event->kind))
			continue;

		const enum truth truth = interpret(plan->conditions[event->kind], &view, &arena);

		if (truth == TRUTH_TRUE) {
			send_alert(monitor,
				   (struct alert){ .rule = plan->rule, .event = event, .certain = true });
			return;
		}
		if (truth == TRUTH_UNKNOWN && !undecided)
			undecided = plan->rule;
	}
	if (undecided) {
		monitor->undecided++;
		monitor->undecided_rule = undecided;
	}
}

/* The kernel will not signal some processes. Late is then better than never. */
static void finish_kill(const struct monitor *monitor, const struct event *event)
{
	const pid_t pid = (pid_t)event->facts.number[FACT_PID];
	const bool same_numbers = monitor->guard->self.pid == (uint32_t)getpid();

	log_line("the kernel did not kill process %d at once; %s", pid,
		 pid > 1 && same_numbers && kill(pid, SIGKILL) == 0 ? "it is killed now"
								    : "it may still be running");
}

static void on_report(struct str record, void *context)
{
	struct monitor *monitor = context;
	struct event event = { .hostname = monitor->hostname, .identity = monitor->identity };
	struct report report;

	if (report_decode(record, monitor->guard->boot_time, &report, &event) < 0) {
		monitor->malformed++;
		return;
	}
	event.serial = (int64_t)++monitor->reports;
	if (report.kill_failed)
		finish_kill(monitor, &event);
	for (size_t i = 0; i < report.match_count; i++)
		if (report.matches[i].rule < monitor->policy->plans.count)
			send_alert(monitor,
				   (struct alert){
					   .rule = monitor->policy->plans.items[report.matches[i].rule].rule,
					   .event = &event,
					   .outcome = report.outcome,
					   .certain = report.matches[i].certain });
	if (report.outcome == OUTCOME_ALLOWED || report.outcome == OUTCOME_WOULD_DENY)
		try_alert_rules(monitor, &event);
}

static struct losses losses_of(const struct monitor *monitor)
{
	const struct counters counters = guard_counters(monitor->guard, monitor->sandbox);

	return (struct losses){
		.reports = counters.lost + monitor->malformed,
		.unjudged = counters.unjudged,
		.untracked = counters.untracked,
		.skipped = guard_skipped_runs(monitor->guard),
		.undecided = monitor->undecided,
		.unwritten = monitor->file.failures,
	};
}

static void tell_loss(uint64_t now, uint64_t before, const char *what, const char *detail)
{
	if (now > before)
		log_line("%" PRIu64 " %s%s", now - before, what, detail);
}

static void tell_losses(struct monitor *monitor)
{
	const struct losses now = losses_of(monitor);
	const struct losses *told = &monitor->told;

	tell_loss(now.reports, told->reports, "reports were lost to a full buffer; no verdict was changed",
		  "");
	tell_loss(now.unjudged, told->unjudged, "events could not be judged for lack of kernel memory",
		  ", and were refused if a rule is enforced on their kind");
	tell_loss(now.untracked, told->untracked, "processes could not be recorded; their facts are unknown",
		  "");
	tell_loss(now.skipped, told->skipped, "runs of picket's programs were skipped by the kernel",
		  ": a denied act may have gone through");
	tell_loss(now.undecided, told->undecided,
		  "events had an unknown fact, and could not be judged by the alert rule ",
		  monitor->undecided_rule ? monitor->undecided_rule->name : "");
	tell_loss(now.unwritten, told->unwritten,
		  "alerts could not be written to the file: ", strerror(-monitor->file.last_error));
	monitor->told = now;
}

void monitor_poll(void *context)
{
	struct monitor *monitor = context;
	const time_t now = time(NULL);

	guard_read_reports(monitor->guard, on_report, monitor);
	if (now != monitor->last_look)
		tell_losses(monitor);
	monitor->last_look = now;
}

void monitor_finish(struct monitor *monitor)
{
	while (guard_read_reports(monitor->guard, on_report, monitor))
		continue;
	tell_losses(monitor);
}

void monitor_stats(const struct monitor *monitor, struct buf *out)
{
	const struct losses *losses = &monitor->told;
	const struct {
		const char *key;
		uint64_t count;
	} counts[] = {
		{ "reports", monitor->reports },    { "alerts", monitor->alerts },
		{ "lost", losses->reports },	    { "unjudged", losses->unjudged },
		{ "untracked", losses->untracked }, { "skipped", losses->skipped },
		{ "undecided", losses->undecided }, { "unwritten", losses->unwritten },
	};
	json_t *object = json_pack("{ss}", "backend", backend_name(monitor->guard->backend));

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		json_object_set_new(object, counts[i].key, json_integer((json_int_t)counts[i].count));
	buf_add_json_line(out, object);
}
