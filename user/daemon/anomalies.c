/* Gives each sandbox a lookout. The host has none. */
#include "daemon/daemon.h"

void anomalies_describe(struct daemon *daemon, struct member *member, const struct selected *selected)
{
	struct lookout *lookout = &member->lookout;
	const struct profile *profile = member->ward.profile;

	lookout->warden = &daemon->warden;
	lookout->ward = &member->ward;
	lookout->on_event = history_take_own_event;
	lookout->context = daemon;
	lookout->recorded = selected ? selected->recorded : NULL;
	lookout->workspace = profile ? profile->workspace : NULL;
	if (!lookout->workspace && selected)
		lookout->workspace = selected->selector->workspace;
	lookout->ignores_folders = !selected; /* The workspace of a run is not known here. */
	lookout->reports_all = daemon->charter->config.anomalies.reports_all;
}

static bool is_watched(const struct member *member)
{
	return member->ward.id < HOST_ID && member->kind != SANDBOX_TURNED_AWAY;
}

void anomalies_take_report(struct daemon *daemon, struct member *member, const struct event *event,
			   const struct report *report)
{
	const enum level level = member->ward.level;

	if (is_watched(member))
		lookout_take_report(&member->lookout, event, report);
	if (member->ward.level > level)
		pods_after_order(daemon, &member->ward, ORDER_RAISE);
}

void anomalies_each_second(struct daemon *daemon)
{
	for (size_t place = 0; place < daemon->warden.count; place++) {
		struct member *member = (struct member *)daemon->warden.wards[place];
		const enum level level = member->ward.level;

		if (is_watched(member) && !member->ward.has_ended)
			lookout_look(&member->lookout);
		if (member->ward.level > level)
			pods_after_order(daemon, &member->ward, ORDER_RAISE);
	}
}
