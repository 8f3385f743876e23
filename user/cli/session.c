#include "cli/session.h"

void session_init(struct session *session, struct run_options *options)
{
	*session = (struct session){
		.rules = { .policy = {
			.records = options->record != NULL,
			.redacts = options->redacts,
			.counts_calls = options->counts_calls,
			.finds_anomalies = options->reports_anomalies || options->compare,
		} },
		.join = JOIN_NONE,
		.cgroup = CGROUP_NONE,
		.ledger = LEDGER_NONE,
		.limits = LIMITS_NONE,
		.stats_fd = -1,
		.berth = -1,
		.is_on_terminal = isatty(STDERR_FILENO),
		.gives_receipt = !options->omits_receipt,
		.monitor = {
			.guard = &session->guard,
			.ward = { .identity = &session->identity, .profile_name = session_profile_name(options), .policy = &session->rules.policy,
 .profile = &session->rules.profile, .is_launched = true },
			.events = -1,
			.alerter = {
				.policy = &session->rules.policy,
				.origin.masker = &options->masker,
				.folds = true,
				.terminal = { .fd = STDERR_FILENO },
				.file = { .fd = -1, .is_json = true },
			},
			.recorder = { .fd = -1, .masker = &options->masker, .keeps_alerts = true },
		},
	};
}

void session_free(struct session *session)
{
	cgroup_destroy(&session->cgroup);
	ledger_settle(&session->ledger);
	limits_free(&session->limits);
	terminal_close(&session->redaction.terminal);
	guard_close(&session->guard);
	homes_close(&session->homes);
	fence_free(&session->fence);
	monitor_close(&session->monitor);
	widener_close(&session->widener);
	arena_free(&session->texts.arena);
	habits_free(&session->recorded);
	join_close(&session->join);
	close_fd(&session->stats_fd);
	close_fd(&session->berth);
	identity_free(&session->identity);
	buf_free(&session->listed_sockets);
	profile_rules_free(&session->by_hooks);
	profile_rules_free(&session->by_traces);
	rules_free(&session->rules);
}

const char *session_profile_name(const struct run_options *options)
{
	const struct profile_request *request = &options->sources.profile;

	return request->names.count ? request->names.items[request->names.count - 1] : PROFILE_NONE;
}

bool session_is_fenced(enum backend backend, enum mode mode)
{
	return !backend_uses_hooks(backend) && mode == MODE_ENFORCE;
}
