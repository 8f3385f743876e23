#include "cli/monitor.h"

#include "alert/limit_alerts.h"
#include "alert/secret_alerts.h"
#include "base/json.h"
#include "base/log.h"
#include "delegate/rights.h"
#include "kernel/report.h"
#include "kernel/requests.h"
#include "kernel/sandboxes.h"
#include "kernel/tallies.h"
#include "sandbox/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/epoll.h>

enum {
	CHORE_SECONDS = 600,
	QUIET_SECONDS = 60,
	BATCHES_A_RING = 12,
	CROWDED_BATCH = 16, /* after a smaller one the buffer cannot have been full */
};

/* The daemon forgets a sandbox once its cgroup has gone. */
static void look_at_sandbox(struct monitor *monitor)
{
	struct sandbox box;

	if (sandboxes_read(monitor->guard, monitor->ward.id, &box) < 0)
		return;
	monitor->counters = box.counters;
	escort_add_counts(&monitor->escort, &monitor->counters);
	receipt_update(&monitor->receipt, monitor->guard, box.id, monitor->ward.policy->counts_calls);
	warden_reconcile(&monitor->warden, &monitor->ward, &box, NULL);
}

static void on_report(struct str record, void *context)
{
	struct monitor *monitor = context;
	struct event event = { .hostname = monitor->hostname, .identity = monitor->ward.identity };
	struct report report;

	if (report_decode(record, monitor->guard->boot_time, &report, &event) < 0) {
		monitor->malformed++;
		return;
	}
	event.serial = (int64_t)++monitor->reports;
	if (report.kill_failed)
		finish_kill(monitor->guard, &event);
	recorder_add_event(&monitor->recorder, &event, &report, record,
			   is_stopped_by_level(monitor->guard, &report));
	receipt_begin_report(&monitor->receipt, report.outcome);
	rights_borrow(monitor->caller);
	raise_report(&monitor->alerter, monitor->guard, &monitor->ward, &event, &report);
	rights_return(monitor->caller);
	receipt_end_report(&monitor->receipt);
	run_log_tend(&monitor->hush.log);
	if (report.level > monitor->ward.level)
		look_at_sandbox(monitor);
	lookout_take_report(&monitor->lookout, &event, &report);
}

static void on_escorts_report(struct str record, void *context)
{
	struct monitor *monitor = context;
	struct escort *escort = &monitor->escort;
	struct event event = { .hostname = monitor->hostname, .identity = monitor->ward.identity };
	struct report report;

	if (report_decode(record, escort->guard.boot_time, &report, &event) < 0) {
		monitor->malformed++;
		return;
	}
	event.serial = (int64_t)++monitor->reports;
	escort->ward.identity = monitor->ward.identity;
	receipt_begin_report(&monitor->receipt, report.outcome);
	raise_report(&monitor->alerter, &escort->guard, &escort->ward, &event, &report);
	receipt_end_report(&monitor->receipt);
	monitor->alerter.policy = monitor->ward.policy;
}

/* A batch from each ring. */
static size_t read_reports(struct monitor *monitor)
{
	struct escort *escort = &monitor->escort;
	const size_t count = guard_read_reports(monitor->guard, on_report, monitor);

	return count +
	       (escort_fd(escort) < 0 ? 0 : guard_read_reports(&escort->guard, on_escorts_report, monitor));
}

void monitor_take_secret(const char *kind, const char *stream, void *context)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct monitor *monitor = context;
	struct event event = { .time = wall_nanoseconds(),
			       .hostname = monitor->hostname,
			       .identity = monitor->ward.identity,
			       .level = monitor->ward.level };

	secret_event_fill(&event, kind, stream);

	const match_list matches =
		own_event_judge(&monitor->alerter, monitor->guard, &monitor->ward, &event, &arena);

	recorder_add_secret(&monitor->recorder,
			    &(struct recorded_secret){ event.time, event.level, kind, stream });
	raise_secret_alerts(&monitor->alerter, &event, &matches);
	if (event.level > monitor->ward.level)
		look_at_sandbox(monitor);
}

static void broadcast(const struct alert *alert, const Feed__Record *record, void *context)
{
	struct monitor *monitor = context;

	recorder_add_alert(&monitor->recorder, record);
	receipt_note_alert(&monitor->receipt, alert);
	hush_note(&monitor->hush, alert, record);
	server_broadcast(&monitor->warden.server, record);
}

static void record_news(const struct event *event, const struct news *news, void *recorder)
{
	recorder_add_news(recorder, event, news);
}

static void record_anomaly(const struct event *event, void *recorder)
{
	recorder_add_event(recorder, event, &(struct report){ 0 }, str_of(""), false);
}

static int await(const struct monitor *monitor, int fd)
{
	return epoll_ctl(monitor->events, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN }) < 0
		       ? -errno
		       : 0;
}

static void on_proxy_report(struct str record, enum outcome outcome, void *context)
{
	struct monitor *monitor = context;

	monitor->receipt.uncounted[outcome] += outcome != OUTCOME_ALLOWED;
	on_report(record, monitor);
}

static int start_proxy(struct monitor *monitor)
{
	struct proxy *proxy = &monitor->proxy;

	if (!proxy->policy)
		return 0;
	proxy->guard = monitor->guard;
	proxy->ward = &monitor->ward;
	proxy->hostname = monitor->hostname;
	proxy->daemons = monitor->guard->needs.joins ? monitor->guard : NULL;
	if (escort_fd(&monitor->escort) >= 0)
		proxy->daemons = &monitor->escort.guard;
	proxy->members = monitor->caller ? &monitor->caller->cgroup : NULL;
	proxy->on_report = on_proxy_report;
	proxy->context = monitor;

	int err = proxy_start(proxy);

	if (err < 0)
		return err;
	err = await(monitor, proxy->link);
	return err < 0 ? log_errno(err, "cannot wait for the proxy's relay") : 0;
}

int monitor_start(struct monitor *monitor)
{
	struct warden *warden = &monitor->warden;

	warden->guard = monitor->guard;
	if (escort_fd(&monitor->escort) >= 0) {
		warden->escort = &monitor->escort.guard;
		warden->guard->state->last_request = FIRST_ESCORTED_REQUEST;
	}
	warden->alerter = &monitor->alerter;
	warden->hostname = monitor->hostname;
	warden->on_news = record_news;
	warden->news_context = &monitor->recorder;
	warden->uncounted = monitor->receipt.uncounted;
	warden_add(warden, &monitor->ward);
	monitor->lookout.warden = warden;
	monitor->lookout.ward = &monitor->ward;
	monitor->lookout.on_event = record_anomaly;
	monitor->lookout.context = &monitor->recorder;
	monitor->alerter.forward = broadcast;
	monitor->alerter.context = monitor;
	/* What was skipped before a run joins the daemon is not about its sandbox. */
	monitor->skips.before = monitor->guard->needs.joins ? guard_skipped_runs(monitor->guard) : 0;
	monitor->last_look = time(NULL);
	monitor->events = epoll_create1(EPOLL_CLOEXEC);

	int err = monitor->events < 0 ? -errno : await(monitor, guard_reports_fd(monitor->guard));

	if (!err && escort_fd(&monitor->escort) >= 0)
		err = await(monitor, escort_fd(&monitor->escort));
	if (err < 0)
		return log_errno(err, "cannot wait for reports");
	err = start_proxy(monitor);
	if (err < 0)
		return err;
	err = warden_open(warden, monitor->ward.identity->id);
	if (!err)
		err = await(monitor, warden->server.epoll);
	if (!err && desk_fd(&warden->desk) >= 0)
		err = await(monitor, desk_fd(&warden->desk));
	if (err < 0)
		log_errno(err, "'picket ps' and its kin will not reach this sandbox: cannot listen in %s",
			  state_folder());
	lookout_look(&monitor->lookout);
	return 0;
}

void monitor_begin(void *context)
{
	struct monitor *monitor = context;

	hush_begin(&monitor->hush);
}

void monitor_close(struct monitor *monitor)
{
	hush_close(&monitor->hush);
	warden_close(&monitor->warden);
	escort_close(&monitor->escort);
	proxy_close(&monitor->proxy);
	close_fd(&monitor->events);
	alerter_close(&monitor->alerter);
	recorder_close(&monitor->recorder);
	lookout_free(&monitor->lookout);
	receipt_free(&monitor->receipt);
}

static uint64_t work_of(const struct monitor *monitor)
{
	uint64_t work = monitor->reports;

	for (enum act act = 0; act < ACT_KINDS; act++)
		work += monitor->receipt.activity.acts[act];
	return work;
}

/* It takes a system call for each program. */
static void count_skips(struct monitor *monitor, time_t now)
{
	monitor->skips.count = guard_skipped_runs(monitor->guard) - monitor->skips.before;
	monitor->skips.work = work_of(monitor);
	monitor->skips.time = now;
}

/* On lsm the hooks that refuse are not at stake, so a sandbox that shows no sign of work can wait. */
static bool are_skips_due(const struct monitor *monitor, time_t now)
{
	const struct guard *guard = monitor->guard;

	return guard->backend != BACKEND_LSM || !guard->needs.counts ||
	       work_of(monitor) != monitor->skips.work || now < monitor->skips.time ||
	       now >= monitor->skips.time + QUIET_SECONDS;
}

static struct losses losses_of(const struct monitor *monitor)
{
	const struct counters counters = monitor->counters;

	return (struct losses){
		.reports =
			(monitor->guard->needs.joins ? counters.unheard : counters.lost) + monitor->malformed,
		.unjudged = counters.unjudged,
		.untracked = counters.untracked,
		.skipped = monitor->skips.count,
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
	tell_loss(now.unjudged, told->unjudged,
		  "events could not be judged, for lack of kernel memory or of a program",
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

static void tell_limits(struct monitor *monitor)
{
	struct limits *limits = monitor->limits;

	if (limits_is_pending(limits, LIMIT_FILE_SIZE) && monitor->counters.oversized)
		limits_note(limits, LIMIT_FILE_SIZE);
	if (limits->reached == monitor->limits_told)
		return;
	raise_limit_alerts(&monitor->alerter, limits, limits->reached & ~monitor->limits_told,
			   &(struct event){ .time = wall_nanoseconds(),
					    .hostname = monitor->hostname,
					    .identity = monitor->ward.identity,
					    .level = monitor->ward.level });
	monitor->limits_told = limits->reached;
}

/* Raises the alarm where a recording marks the skipped runs, so that a replay raises it at the same place. */
static struct losses note_losses(struct monitor *monitor)
{
	const struct losses now = losses_of(monitor);
	const int64_t time = wall_nanoseconds();

	recorder_add_losses(&monitor->recorder, (struct recorded_losses){ now.reports, now.unjudged,
									  now.untracked, now.skipped, time });
	if (now.skipped > monitor->alarmed) {
		alerter_raise_skipped(&monitor->alerter,
				      &(struct event){ .time = time,
						       .hostname = monitor->hostname,
						       .identity = monitor->ward.identity,
						       .level = monitor->ward.level },
				      now.skipped - monitor->alarmed);
		monitor->alarmed = now.skipped;
	}
	return now;
}

static bool has_clients(const struct server *server)
{
	for (size_t i = 0; server->path && i < CONTROL_CLIENTS_MOST; i++)
		if (server->clients[i].fd >= 0)
			return true;
	return false;
}

static void attend(struct monitor *monitor, bool has_events)
{
	const time_t now = time(NULL);
	const uint64_t alerts = monitor->alerter.alerts;
	const size_t batch = read_reports(monitor);
	const bool look = now != monitor->last_look;

	proxy_poll(&monitor->proxy);
	run_log_tend(&monitor->hush.log);
	if (has_events || has_clients(&monitor->warden.server))
		server_poll(&monitor->warden.server);
	if (has_events)
		desk_poll(&monitor->warden.desk, &monitor->warden);
	look_at_sandbox(monitor);
	lookout_look(&monitor->lookout);
	tell_limits(monitor);
	if (now / CHORE_SECONDS != monitor->last_look / CHORE_SECONDS) {
		requests_expire(monitor->guard);
		if (monitor->ward.policy->has_hours && !monitor->guard->needs.joins)
			tallies_set_zone(monitor->guard);
	}
	if (look && are_skips_due(monitor, now))
		count_skips(monitor, now);
	if (look)
		tell_losses(monitor, note_losses(monitor));
	else if (monitor->recorder.writer && batch >= CROWDED_BATCH)
		note_losses(monitor);
	/* What led up to an alert is the part that must outlive a killed picket. */
	if (look || monitor->alerter.alerts != alerts)
		recorder_flush(&monitor->recorder);
	monitor->last_look = now;
}

void monitor_poll(void *monitor)
{
	attend(monitor, true);
}

void monitor_tick(void *monitor)
{
	attend(monitor, false);
}

void monitor_catch_up(struct monitor *monitor)
{
	for (int batch = 0; batch < BATCHES_A_RING && read_reports(monitor); batch++)
		continue;
	look_at_sandbox(monitor);
	tell_limits(monitor);
}

void monitor_finish(struct monitor *monitor)
{
	while (read_reports(monitor))
		continue;
	look_at_sandbox(monitor);
	lookout_finish(&monitor->lookout);
	tell_limits(monitor);
	count_skips(monitor, time(NULL));
	tell_losses(monitor, note_losses(monitor));
	VEC_EACH(peak, &monitor->lookout.detector.own.peaks)
		recorder_add_peak(&monitor->recorder, *peak);
	recorder_finish(&monitor->recorder);
	hush_end(&monitor->hush);
}

void monitor_give_receipt(struct monitor *monitor)
{
	const struct losses *losses = &monitor->told;

	repeats_tell(&monitor->alerter.repeats);
	repeats_free(&monitor->alerter.repeats);
	proxy_give_receipt(&monitor->proxy);
	receipt_give(&monitor->receipt, &monitor->counters,
		     losses->reports + losses->unjudged + losses->skipped + monitor->recorder.unrecorded);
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
