#include "base/log.h"
#include "cli/session.h"
#include "delegate/rights.h"
#include "kernel/baseline.h"
#include "policy/notices.h"

#include <malloc.h>
#include <time.h>

enum {
	USUAL_TRIM_BYTES = 128 << 10,
};

static void catch_up(void *context)
{
	struct session *session = context;

	monitor_catch_up(&session->monitor);
}

static bool is_own_file(void *context, const char *path)
{
	const struct session *session = context;

	rights_borrow(session->caller);

	const bool is_own = paths_cover(session->own_paths.items, session->own_paths.count, path);

	rights_return(session->caller);
	return is_own;
}

static int confine(void *session, int (*work)(void *argument), void *argument)
{
	return session_confined(session, work, argument);
}

static int as_caller(void *session, int (*work)(void *argument), void *argument)
{
	return session_as_caller(session, work, argument);
}

static void tell_proxy(void *context, const struct network_policy *network)
{
	struct session *session = context;

	proxy_set_policy(&session->monitor.proxy, network);
}

static int start_monitor(struct session *session, enum mode mode)
{
	struct monitor *monitor = &session->monitor;

	uname(&session->host);
	tzset();
	monitor->hostname = getenv("FALCO_HOSTNAME") ? getenv("FALCO_HOSTNAME") : session->host.nodename;
	monitor->limits = &session->limits;
	monitor->ward.id = session->cgroup.id;
	monitor->ward.fenced_files =
		session_is_fenced(session->guard.backend, mode) ? &session->fence.files : NULL;
	monitor->ward.mode = mode;
	monitor->ward.profile_rules = session_profile_rules(session);
	monitor->warden.host = (struct warden_host){ .context = session,
						     .catch_up = catch_up,
						     .prepare_raise = session_prepare_raise,
						     .is_own_file = is_own_file };
	monitor->warden.widener = &session->widener;
	session->widener.context = session;
	session->widener.confine = confine;
	session->widener.as_caller = as_caller;
	session->widener.on_network = tell_proxy;
	widener_start(&session->widener, &session->rules.profile);
	return monitor_start(monitor);
}

int session_begin_watch(struct session *session, const struct run_options *options)
{
	struct monitor *monitor = &session->monitor;

	tell_backend(&session->guard);
	tell_rules(arena_printf(&session->guard.arena, "sandbox %s%s", session->identity.name,
				session->is_nested				? ", nested"
				: session->guard.needs.joins || session->caller ? " of the daemon"
										: ""),
		   &session->rules.policy, &session->guard, &session->identity, options->mode);
	if (session->saved_path)
		log_line("the profile has the entries saved in %s; --no-saved leaves them out",
			 session->saved_path);
	rights_borrow(session->caller);
	recorder_note_profile(&monitor->recorder, &session->rules.profile, session_profile_rules(session),
			      &options->sources.profile.context);
	rights_return(session->caller);

	const int err = start_monitor(session, options->mode);

	if (err < 0)
		return err;
	recorder_start(&monitor->recorder, &session->rules.policy, &session->identity, monitor->hostname,
		       session->guard.backend);
	/* That reads the caller's files, so a client does it itself. */
	if (session->gives_receipt && !session->caller)
		changes_begin(&monitor->receipt.protected_files, &session->rules.profile);
	if (session->is_on_terminal)
		hush_prepare(&monitor->hush, &monitor->alerter, &monitor->ward, options->shows_alerts,
			     session->is_nested);
	/* Compiling and loading leave much behind, and the command may run for days. */
	mallopt(M_TRIM_THRESHOLD, USUAL_TRIM_BYTES);
	malloc_trim(0);
	return 0;
}

struct launch session_launch(struct session *session)
{
	return (struct launch){
		.cgroup = &session->cgroup,
		.ledger = &session->ledger,
		.limits = &session->limits,
		.links = session->guard.links.items,
		.link_count = session->guard.links.count,
		.process_map = guard_process_map(&session->guard),
		.events_fd = session->monitor.events,
		.on_events = monitor_poll,
		.on_tick = monitor_tick,
		.on_start = monitor_begin,
		.context = &session->monitor,
	};
}

static void write_stats(const struct session *session)
{
	AUTO(buf_free) struct buf line = { 0 };

	monitor_stats(&session->monitor, &line);

	const int err = session->stats_fd < 0 ? 0 : write_all(session->stats_fd, buf_str(&line));

	if (err < 0)
		log_errno(err, "cannot write the counts");
}

void session_conclude(struct session *session, int status)
{
	write_stats(session);
	if (status >= 0 && session->gives_receipt) {
		monitor_give_receipt(&session->monitor);
		widener_tell(&session->widener);
	}
	hush_tell(&session->monitor.hush, session->gives_receipt);
}
