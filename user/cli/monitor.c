#include "cli/monitor.h"

#include "alert/call_alerts.h"
#include "alert/file_alerts.h"
#include "alert/limit_alerts.h"
#include "alert/network_alerts.h"
#include "base/json.h"
#include "base/log.h"
#include "kernel/report.h"
#include "kernel/sandboxes.h"

#include <inttypes.h>
#include <signal.h>
#include <time.h>

enum {
	CROWDED_BATCH = 16, /* after a smaller one the buffer cannot have been full */
};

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
	const struct policy *policy = monitor->alerter.policy;
	struct rule_match matches[MATCH_ROOM];
	size_t count = 0;
	struct report report;

	if (report_decode(record, monitor->guard->boot_time, &report, &event) < 0) {
		monitor->malformed++;
		return;
	}
	event.serial = (int64_t)++monitor->reports;
	if (report.kill_failed)
		finish_kill(monitor, &event);
	recorder_add_event(&monitor->recorder, &event, &report, record);
	if (is_of_network(&report)) {
		raise_network_alert(&monitor->alerter, &event, report.matches[0].rule, report.outcome);
		return;
	}
	if (is_of_baseline(&report)) {
		alerter_raise_baseline(&monitor->alerter, &event, report.matches[0].rule, report.outcome);
		return;
	}
	for (size_t i = 0; i < report.match_count; i++)
		if (report.matches[i].image == IMAGE_RULES && report.matches[i].rule < policy->plans.count)
			matches[count++] =
				(struct rule_match){ policy->plans.items[report.matches[i].rule].rule,
						     report.outcome, report.matches[i].certain };

	raise_call_alert(&monitor->alerter, monitor->profile, &event, monitor->mode);

	const bool stopped = raise_file_alert(&monitor->alerter, monitor->profile, monitor->profile_rules,
					      monitor->fenced_files, &event, &report);

	alerter_raise(&monitor->alerter, &event, matches, count,
		      stopped && report.outcome != OUTCOME_ALLOWED);
}

static struct losses losses_of(const struct monitor *monitor)
{
	const struct counters counters = sandboxes_counters(monitor->guard, monitor->sandbox);

	return (struct losses){
		.reports = counters.lost + monitor->malformed,
		.unjudged = counters.unjudged,
		.untracked = counters.untracked,
		.skipped = guard_skipped_runs(monitor->guard),
		.undecided = monitor->alerter.undecided,
		.unwritten = monitor->alerter.file.failures,
	};
}

static void tell_loss(uint64_t now, uint64_t before, const char *what, const char *detail)
{
	if (now > before)
		log_line("%" PRIu64 " %s%s", now - before, what, detail);
}

static void tell_losses(struct monitor *monitor, struct losses now)
{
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
		  monitor->alerter.undecided_rule ? monitor->alerter.undecided_rule->name : "");
	tell_loss(now.unwritten, told->unwritten,
		  "alerts could not be written to the file: ", strerror(-monitor->alerter.file.last_error));
	monitor->told = now;
}

static int64_t nanoseconds_now(void)
{
	struct timespec clock = { 0 };

	clock_gettime(CLOCK_REALTIME, &clock);
	return clock.tv_sec * INT64_C(1000000000) + clock.tv_nsec;
}

static void tell_limits(struct monitor *monitor)
{
	struct limits *limits = monitor->limits;

	if (limits_is_pending(limits, LIMIT_FILE_SIZE) &&
	    sandboxes_counters(monitor->guard, monitor->sandbox).oversized)
		limits_note(limits, LIMIT_FILE_SIZE);
	if (limits->reached == monitor->limits_told)
		return;
	raise_limit_alerts(&monitor->alerter, limits, limits->reached & ~monitor->limits_told,
			   &(struct event){ .time = nanoseconds_now(),
					    .hostname = monitor->hostname,
					    .identity = monitor->identity });
	monitor->limits_told = limits->reached;
}

/* Raises the alarm where a recording marks the skipped runs, so that a replay raises it at the same place. */
static struct losses note_losses(struct monitor *monitor)
{
	const struct losses now = losses_of(monitor);
	const int64_t time = nanoseconds_now();

	recorder_add_losses(&monitor->recorder, (struct recorded_losses){ now.reports, now.unjudged,
									  now.untracked, now.skipped, time });
	if (now.skipped > monitor->alarmed) {
		alerter_raise_skipped(&monitor->alerter,
				      &(struct event){ .time = time,
						       .hostname = monitor->hostname,
						       .identity = monitor->identity },
				      now.skipped - monitor->alarmed);
		monitor->alarmed = now.skipped;
	}
	return now;
}

void monitor_poll(void *context)
{
	struct monitor *monitor = context;
	const time_t now = time(NULL);
	const uint64_t alerts = monitor->alerter.alerts;
	const size_t batch = guard_read_reports(monitor->guard, on_report, monitor);
	const bool look = now != monitor->last_look;

	tell_limits(monitor);
	if (look)
		tell_losses(monitor, note_losses(monitor));
	else if (monitor->recorder.writer && batch >= CROWDED_BATCH)
		note_losses(monitor);
	/* What led up to an alert is the part that must outlive a killed picket. */
	if (look || monitor->alerter.alerts != alerts)
		recorder_flush(&monitor->recorder);
	monitor->last_look = now;
}

void monitor_finish(struct monitor *monitor)
{
	while (guard_read_reports(monitor->guard, on_report, monitor))
		continue;
	tell_limits(monitor);
	tell_losses(monitor, note_losses(monitor));
	recorder_finish(&monitor->recorder);
}

void monitor_stats(const struct monitor *monitor, struct buf *out)
{
	const struct losses *losses = &monitor->told;
	const struct {
		const char *key;
		uint64_t count;
	} counts[] = {
		{ "reports", monitor->reports },
		{ "alerts", monitor->alerter.alerts },
		{ "lost", losses->reports },
		{ "unjudged", losses->unjudged },
		{ "untracked", losses->untracked },
		{ "skipped", losses->skipped },
		{ "undecided", losses->undecided },
		{ "unwritten", losses->unwritten },
		{ "unrecorded", monitor->recorder.unrecorded },
	};
	json_t *object = json_pack("{ss}", "backend", backend_name(monitor->guard->backend));

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		json_object_set_new(object, counts[i].key, json_integer((json_int_t)counts[i].count));
	buf_add_json_line(out, object);
}
