/* Waits for reports, requests, signals and the clock. */
#include "base/log.h"
#include "daemon/daemon.h"
#include "kernel/containers.h"
#include "kernel/requests.h"
#include "kernel/tallies.h"
#include "sandbox/clock.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

enum {
	TICKS_A_SECOND = 1000 / WATCH_INTERVAL_MS,
	START_LOOK_MS = 2, /* while a container waits for the daemon */
	TRIM_SECONDS = 10,
	PROOF_SECONDS = 15,
	CHORE_SECONDS = 60,
};

enum wait {
	WAIT_SIGNALS,
	WAIT_REPORTS,
	WAIT_CONTROL,
	WAIT_DESK,
	WAIT_DOOR,
	WAIT_OUTPUTS,
	WAIT_HTTP,
	WAIT_RUNTIMES,
	WAITS,
};

static void reload(struct daemon *daemon, const char *who)
{
	AUTO(buf_free) struct buf messages = { 0 };

	daemon_reload(daemon, who, &messages);
}

/* Tells whether to go on. */
static bool take_signals(struct daemon *daemon, int signals)
{
	AUTO(arena_free) struct arena arena = { 0 };

	for (struct signalfd_siginfo info; read(signals, &info, sizeof(info)) == sizeof(info);) {
		if (info.ssi_signo == SIGHUP)
			reload(daemon, arena_printf(&arena, "SIGHUP from uid %u (pid %u)", info.ssi_uid,
						    info.ssi_pid));
		else if (info.ssi_signo == SIGUSR1)
			outputs_reopen(daemon->outputs);
		else
			return false;
	}
	return true;
}

static void each_second(struct daemon *daemon, uint64_t second)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct drop_settings *drops = &daemon->charter->config.drops;

	daemon->drop_tokens = MIN(daemon->drop_tokens + drops->rate, drops->max_burst);
	if (second % CHORE_SECONDS == 0) {
		requests_expire(&daemon->guard);
		tallies_set_zone(&daemon->guard);
		daemon->has_litter =
			true; /* The kernel may have forgotten a sandbox that was never seen here. */
	}
	members_look(daemon);
	anomalies_each_second(daemon);
	containers_each_second(daemon);
	status_see_to_containers(daemon);
	status_tell_losses(daemon);
	feed_news_tell(daemon);
	members_sweep(daemon);
	if (second % PROOF_SECONDS == 0 || (!daemon->ailment && pinned_lost_link(&daemon->guard)))
		status_prove(daemon);
	notify_alive(&daemon->notifier, status_line(daemon, &arena));
	/* A listing or a scrape of many sandboxes leaves megabytes of the heap free, and resident. */
	if (second % TRIM_SECONDS == 0)
		room_trim(daemon);
}

int daemon_serve(struct daemon *daemon, int signals, uint32_t seconds)
{
	struct pollfd waits[WAITS] = {
		[WAIT_SIGNALS] = { signals, POLLIN, 0 },
		[WAIT_REPORTS] = { guard_reports_fd(&daemon->guard), POLLIN, 0 },
		[WAIT_CONTROL] = { daemon->warden.server.epoll, POLLIN, 0 },
		[WAIT_DESK] = { desk_fd(&daemon->warden.desk), POLLIN, 0 },
		[WAIT_DOOR] = { door_fd(&daemon->door), POLLIN, 0 },
		[WAIT_OUTPUTS] = { outputs_fd(daemon->outputs), POLLIN, 0 },
		[WAIT_HTTP] = { http_fd(daemon->http), POLLIN, 0 },
	};
	const int64_t end = seconds ? monotonic_ms() + (seconds * INT64_C(1000)) : INT64_MAX;
	int64_t next_tick = monotonic_ms() + WATCH_INTERVAL_MS;
	uint64_t ticks = 0;

	while (!daemon->must_stop && monotonic_ms() < end) {
		const int until_saving = history_saves_work(daemon);
		const bool is_awaited = daemon->awaits_starts || daemon->tenants.has_unsettled;

		waits[WAIT_RUNTIMES] =
			(struct pollfd){ daemon->tenants.finder ? finder_fd(daemon->tenants.finder) : -1,
					 POLLIN, 0 };
		poll(waits, WAITS,
		     MIN(ms_until(next_tick),
			 MIN(until_saving, is_awaited ? START_LOOK_MS : WATCH_INTERVAL_MS)));

		const bool has_ticked = !ms_until(next_tick);

		if (waits[WAIT_SIGNALS].revents && !take_signals(daemon, signals))
			break;
		if (waits[WAIT_REPORTS].revents)
			members_read_reports(daemon);
		if (waits[WAIT_RUNTIMES].revents)
			tenants_listen(&daemon->tenants);
		containers_settle(daemon);
		members_bind(daemon);
		if (waits[WAIT_CONTROL].revents || has_ticked)
			server_poll(&daemon->warden.server);
		if (waits[WAIT_DESK].revents)
			desk_poll(&daemon->warden.desk, &daemon->warden);
		if (waits[WAIT_DOOR].revents || has_ticked)
			door_poll(&daemon->door);
		if (waits[WAIT_OUTPUTS].revents)
			outputs_poll(daemon->outputs);
		if (waits[WAIT_HTTP].revents)
			http_poll(daemon->http);
		if (!has_ticked)
			continue;
		if (daemon->charter->config.watches_files && watch_poll(&daemon->watch))
			reload(daemon, "a change of its files");
		if (++ticks % TICKS_A_SECOND == 0)
			each_second(daemon, ticks / TICKS_A_SECOND);
		next_tick = monotonic_ms() + WATCH_INTERVAL_MS;
	}
	notify_stopping(&daemon->notifier);
	containers_abandon(&daemon->guard);
	members_drain_reports(daemon);
	history_saves_finish(daemon);
	feed_news_flush(daemon);
	log_line("stopped; the policy stays in force until 'picket disarm'");
	return daemon->must_stop ? EXIT_FAILURE : EXIT_SUCCESS;
}
