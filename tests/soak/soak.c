/* The load, and the verdicts under it. */
#include "soak/soak.h"

#include "sandbox/clock.h"

#include <poll.h>
#include <signal.h>

enum {
	FLOOD_OPENS = 6000, /* several times what the ring holds */
	LEAST_STEPS = 2,    /* of a stretch, so that the shortest soak meets each mood */
	MS_A_SECOND = 1000,
	PROGRESS_MS = 30000,
	SLOW_SECONDS =
		600, /* for what loads programs or reads a full ring, on an emulator that has company */
};

enum peril {
	PERIL_NONE,
	PERIL_KILLS,
};

void soak_say(const struct soak *soak, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	const char *text = arena_vprintf(test_arena(), format, args);

	va_end(args);
	cr_assert_eq(write_all(STDOUT_FILENO,
			       str_of(textf("%5jd s  %s\n", (monotonic_ms() - soak->began_ms) / MS_A_SECOND,
					    text))),
		     0);
}

/* The flood has the lowest priority, so it is what the spool drops first. Each loss gets its alert. */
static const char *config_of(const struct soak *soak)
{
	return textf(
		"spool: {dir: spool, max: 4M}\nheartbeat: off\nfold: {enabled: false}\n"
		"syscall_event_drops: {actions: [alert], threshold: 0, rate: 100000, max_burst: 100000}\n"
		"sandboxes:\n"
		"- {match: {cgroup: boxes/*}, profile: none}\n"
		"- {match: {cgroup: tasks/*}, profile: task.yaml}\n"
		"exporters:\n"
		"- {type: http, name: failing, url: '%s/', batch: %d, timeout: 120s}\n"
		"- {type: http, name: steady, url: '%s/', batch: %d, timeout: 120s, priority: informational}\n",
		soak->failing->web->url, EXPORT_BATCH, soak->steady->web->url, EXPORT_BATCH);
}

static struct soak *soak_start(void)
{
	struct soak *soak = NEW(test_arena(), struct soak);

	soak->failing = collector_start();
	soak->steady = collector_start();
	soak->listed = listener_open(AF_INET, SOCK_STREAM);
	soak->unlisted = listener_open(AF_INET, SOCK_STREAM);
	soak->rules =
		JOIN(stage_decoy(),
		     textf("- {rule: Noise, desc: The flood, priority: DEBUG, output: 'Saw %%fd.name',\n"
			   "   condition: '" ON_OPEN "fd.name = \"%s\"'}\n",
			   write_file("noise", PLAIN)));
	write_file("work/notes", PLAIN);
	write_file("unlisted", SECRET);
	write_file("task.yaml",
		   textf("extends: none\nfiles: {read: ['%s', '%s']}\nnetwork: {allow: ['127.0.0.1:%u']}\n",
			 helper_path("act"), test_path("work"), soak->listed->port));
	/* Sandboxes that come faster than the daemon clears them pile up, and an emulated daemon is slow. */
	setenv("TENANT_PAUSE_MS", in_guest() ? "200" : "10", 1);
	soak->daemon = DAEMON_START(.rules = soak->rules, .config = config_of(soak));
	soak->began_ms = monotonic_ms();
	return soak;
}

static struct child *flood_start(struct soak *soak)
{
	soak->flooded += FLOOD_OPENS;
	return DAEMON_START_IN(
		soak->daemon, "boxes/loud",
		.argv = ARGS(helper_path("tenant"), "flood", "noise", textf("%d", FLOOD_OPENS)));
}

/* Each step has a rule of its own, on alternate sides of the others. */
static void write_variant(const struct soak *soak)
{
	const char *own =
		rule_on_file(textf("Step %jd", soak->steps), textf("steps/%jd", soak->steps), "action: deny");

	daemon_write_rules(soak->steps % 2 ? JOIN(own, soak->rules) : JOIN(soak->rules, own));
}

static void reload(struct soak *soak)
{
	const int64_t began = monotonic_ms();

	assert_status(DAEMON_RUN_IN(soak->daemon, NULL, .argv = ARGS(picket_path(), "reload"),
				    .seconds = SLOW_SECONDS),
		      0);
	soak->reload_ms = monotonic_ms() - began;
	soak->slowest_reload_ms = MAX(soak->slowest_reload_ms, soak->reload_ms);
	soak->reloads++;
}

static void assert_variant_holds(const struct soak *soak)
{
	cr_assert(!can_read(soak->daemon, "boxes/variant", textf("steps/%jd", soak->steps)));
	cr_assert(!soak->steps ||
		  can_read(soak->daemon, "boxes/variant", textf("steps/%jd", soak->steps - 1)));
	daemon_remove_cgroup(soak->daemon, "boxes/variant");
}

static void a_task_comes_and_goes(const struct soak *soak)
{
	const struct test_daemon *daemon = soak->daemon;

	cr_assert(can_read(daemon, "tasks/task", "work/notes"));
	cr_assert(!can_read(daemon, "tasks/task", "unlisted"));
	assert_status(ACT_IN(daemon, "tasks/task", "tcp", "127.0.0.1", soak->listed->port_text), 0);
	cr_assert_eq(listener_arrivals(soak->listed), 1);
	assert_has(ACT_IN(daemon, "tasks/task", "tcp", "127.0.0.1", soak->unlisted->port_text)->out,
		   "Operation not permitted");
	cr_assert_eq(listener_arrivals(soak->unlisted), 0);
	daemon_remove_cgroup(daemon, "tasks/task");
}

/* A run waits ten seconds for the daemon, and then loads programs of its own. */
static void a_run_joins_and_leaves(struct soak *soak)
{
	const char *own = write_file(textf("runs/%jd", soak->steps), SECRET);
	const struct child *run = child_finish(
		DAEMON_START_RUN(soak->daemon, .rules = deny_open_rule("Own", own), .seconds = SLOW_SECONDS,
				 .argv = ARGS(helper_path("act"), "open", test_path(TWIN), "open", own)));

	if (in_guest() && (strstr(run->err, "not using the daemon: it does not answer") ||
			   strstr(run->err, "not using the daemon: it is busy")))
		soak->lone_runs++;
	else
		assert_has(run->err, "of the daemon");
	assert_has(run->out, PLAIN);
	assert_lacks(run->out, SECRET);
	assert_status(run, backend_has_hooks() ? EXIT_FAILURE : 128 + SIGKILL);
}

/* Its start has said what the last one left. */
static void count_torn(struct soak *soak)
{
	soak->torn += (int64_t)count_in(soak->daemon->child->err, " is torn");
}

static void kill_now(struct soak *soak)
{
	daemon_kill(soak->daemon);
	count_torn(soak);
	soak->kills++;
}

/* At another moment of a reload's length each time. */
static void kill_soon(struct soak *soak)
{
	poll(NULL, 0, (int)(soak->reload_ms * (soak->kills * 37 % 100) / 100));
	kill_now(soak);
}

/* In turn: while it reads a flood, in a reload, and a second time as it starts. */
static void kill_and_restart(struct soak *soak)
{
	struct test_daemon *daemon = soak->daemon;
	struct child *flood = flood_start(soak);

	if (soak->steps % 3 == 1)
		kill(daemon->child->pid, SIGHUP);
	kill_soon(soak);
	a_task_comes_and_goes(soak);
	assert_status(child_finish(flood), 0);
	flood = flood_start(soak);
	if (soak->steps % 3 == 2) {
		daemon->child = daemon_spawn(daemon);
		kill_soon(soak);
	}
	daemon_up(daemon);
	assert_status(child_finish(flood), 0);
	assert_variant_holds(soak);
}

static void step(struct soak *soak, enum peril peril)
{
	struct child *flood = flood_start(soak);

	collector_set_mood(soak->failing, (enum mood)(soak->steps % MOOD_COUNT));
	write_variant(soak);
	reload(soak);
	assert_variant_holds(soak);
	assert_status(child_finish(flood), 0);
	flood = flood_start(soak);
	a_task_comes_and_goes(soak);
	a_run_joins_and_leaves(soak);
	assert_status(child_finish(flood), 0);

	const struct http_answer health = daemon_get(soak->daemon, "/healthz");

	cr_assert_eq(health.status, 200, "%s", health.body);
	if (peril == PERIL_KILLS)
		kill_and_restart(soak);
	child_skip_output(soak->daemon->child);
	cr_assert_eq(truncate(soak->daemon->alerts, 0), 0);
	soak->steps++;
}

static void say_progress(struct soak *soak, const struct readers *readers)
{
	const struct takings steady = collector_takings(soak->steady);

	soak->said_ms = monotonic_ms();
	soak_say(
		soak,
		"%jd steps, %jd reloads (at most %jd ms), %jd kills, %jd runs alone; %jd opens in floods; "
		"refused beside an allowed twin: %jd in 'looping' (%jd told), %jd in new sandboxes (%jd told)",
		soak->steps, soak->reloads, soak->slowest_reload_ms, soak->kills, soak->lone_runs,
		soak->flooded, soak->looped + readers->stopped[0], steady.looped,
		soak->passers + readers->stopped[1], steady.passers);
}

/* Keeps up the load until so many milliseconds after the start, and then brings the daemon to rest. */
static void stretch(struct soak *soak, enum peril peril, int64_t end_ms)
{
	struct readers readers = readers_start(soak->daemon);

	for (int done = 0; done < LEAST_STEPS || ms_until(soak->began_ms + end_ms); done++) {
		step(soak, peril);
		readers_check(&readers, textf("step %jd", soak->steps));
		if (!ms_until(soak->said_ms + PROGRESS_MS))
			say_progress(soak, &readers);
	}
	readers_finish(&readers);
	say_progress(soak, &readers);
	soak->looped += readers.stopped[0];
	soak->passers += readers.stopped[1];
	/* The reload also ends the exporter's pause. */
	collector_set_mood(soak->failing, MOOD_WELL);
	daemon_write_rules(soak->rules);
	reload(soak);
	books_settle(soak);
}

Test(soak, verdicts_hold_losses_are_counted_and_nothing_grows)
{
	const int64_t whole_ms = (int64_t)number_in(getenv("PICKET_SOAK_SECONDS") ?: "") * MS_A_SECOND;
	struct soak *soak = soak_start();

	/* A kill would hide a leak, so one process lives through the middle half. */
	stretch(soak, PERIL_KILLS, whole_ms / 4);
	stretch(soak, PERIL_NONE, whole_ms / 3);

	const struct weight first = weight_take(soak);

	stretch(soak, PERIL_NONE, whole_ms * 3 / 4);
	weight_assert_flat(soak, &first);
	stretch(soak, PERIL_KILLS, whole_ms);

	/* A new daemon's counts of losses are the kernel's alone, without those of a slow alerts file. */
	kill_now(soak);
	daemon_up(soak->daemon);
	count_torn(soak);
	books_balance(soak);
	weight_assert_flat(soak, &first);
	cr_assert_leq(soak->lone_runs, soak->steps / 2, "most runs could not join the daemon");
	assert_disarms(soak->daemon);
}
