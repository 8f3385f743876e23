#include "anomaly/lookout.h"

#include "alert/own_events.h"
#include "event/calls.h"
#include "kernel/activity.h"
#include "kernel/report.h"
#include "kernel/sandboxes.h"
#include "sandbox/clock.h"
#include "sandbox/limit_usage.h"

/* A caller's tick may come a little early. */
#define SAMPLE_NANOSECONDS INT64_C(950000000)

static int64_t time_now(const struct lookout *lookout)
{
	return lookout->warden->guard->boot_time + (int64_t)boot_nanoseconds();
}

static void announce(struct lookout *lookout, const struct anomaly *anomaly, const struct event *event)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *kind = anomaly_kind_name(anomaly->kind);

	warden_announce(
		lookout->warden, lookout->ward,
		&(struct news){
			.rule = arena_printf(&arena, "Anomaly: %s", kind),
			.text = event->texts[TEXT_ANOMALY_SUMMARY].text.data,
			.priority = anomaly->kind <= ANOMALY_SWEEP ? PRIORITY_WARNING : PRIORITY_NOTICE,
			.extras = { { "evt.arg.kind", kind, 0 },
				    { "evt.arg.signal", signal_name(anomaly->signal), 0 },
				    { "evt.arg.name", anomaly->name, 0 } },
		});
}

static void on_anomaly(const struct anomaly *anomaly, void *context)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct lookout *lookout = context;
	struct warden *warden = lookout->warden;
	struct ward *ward = lookout->ward;
	struct event event = { .time = anomaly->cause ? anomaly->cause->time : time_now(lookout),
			       .hostname = warden->hostname,
			       .identity = ward->identity,
			       .level = ward->level };
	struct sandbox box;

	if (!ward->policy->finds_anomalies)
		return;
	anomaly_event_fill(&event, anomaly, &arena);

	const match_list matches = own_event_judge(warden->alerter, warden->guard, ward, &event, &arena);

	if (lookout->on_event)
		lookout->on_event(&event, lookout->context);
	alerter_raise(warden->alerter, &event, matches.items, matches.count, true);
	if (!matches.count && (lookout->reports_all || !ward->policy->judges_anomalies))
		announce(lookout, anomaly, &event);
	if (event.level > ward->level && sandboxes_read(warden->guard, ward->id, &box) == 0)
		warden_reconcile(warden, ward, &box, NULL);
}

static struct outlook outlook_of(struct lookout *lookout)
{
	return (struct outlook){ .recorded = lookout->recorded,
				 .workspace = lookout->workspace,
				 .ignores_folders = lookout->ignores_folders,
				 .on_anomaly = on_anomaly,
				 .context = lookout };
}

/* A refusal of the network's may be of a question or of a client, and a connection is reported anyway. */
void lookout_take_report(struct lookout *lookout, const struct event *event, const struct report *report)
{
	const struct outlook outlook = outlook_of(lookout);

	if (lookout->ward->policy->finds_anomalies && !is_of_network(report))
		detector_take_event(&lookout->detector, &outlook, event);
}

static void take_sample(struct lookout *lookout)
{
	const struct guard *guard = lookout->warden->guard;
	const struct ward *ward = lookout->ward;
	const struct outlook outlook = outlook_of(lookout);
	AUTO(cgroup_close) struct cgroup cgroup = CGROUP_NONE;
	struct call_counts calls;

	if (!ward->policy->finds_anomalies && !ward->policy->records) {
		detector_free(
			&lookout->detector); /* A reload may have turned it off, and another on again. */
		return;
	}

	struct sample sample = { .time = time_now(lookout), .activity = activity_read(guard, ward->id) };

	if (ward->policy->counts_calls && activity_read_calls(guard, ward->id, &calls))
		sample.calls = &calls;
	if (cgroup_open_id(&lookout->warden->top, ward->id, &cgroup) == 0) {
		sample.cpu_microseconds = usage_cpu_microseconds(&cgroup);
		sample.memory_bytes = usage_anonymous_memory(&cgroup);
	}
	detector_take_sample(&lookout->detector, &outlook, &sample);
}

void lookout_look(struct lookout *lookout)
{
	if (time_now(lookout) - lookout->detector.sampled >= SAMPLE_NANOSECONDS)
		take_sample(lookout);
}

void lookout_finish(struct lookout *lookout)
{
	take_sample(lookout);
}

void lookout_free(struct lookout *lookout)
{
	detector_free(&lookout->detector);
}
