/* A collector that is down, then slow, then refuses, while picket is killed again and again. */
#include "kernel/daemon_stage.h"
#include "support/web.h"

enum {
	ALERTS = 100000,
	KILLS = 10,
	BURST = 500,	      /* well within the ring, which would lose reports */
	GROWTH_KIB = 6 << 10, /* the first delivery, and not the backlog, takes this */
};

enum mood {
	MOOD_SLOW,
	MOOD_BUSY,
	MOOD_BROKEN,
	MOOD_WELL,
};

struct collector {
	enum mood mood;
	size_t answers[MOOD_WELL + 1];
	size_t count, arrived;
	bool *has;
	bool has_stranger;
	struct buf lines;
};

#define MARK "\"fd.name\":\"/nowhere/n"

static void collect(const struct web_request *request, struct web_answer *answer, void *context)
{
	struct collector *collector = context;

	collector->answers[collector->mood]++;
	if (collector->mood == MOOD_BUSY)
		*answer = (struct web_answer){ .status = 429, .header = "Retry-After", .value = "1" };
	if (collector->mood == MOOD_BROKEN)
		answer->status = 500;
	if (answer->status != 200)
		return;
	answer->delay_ms = collector->mood == MOOD_SLOW ? 300 : 0;
	buf_printf(&collector->lines, "%s%s", request->body.data,
		   request->body.data[request->body.len - 1] == '\n' ? "" : "\n");
	for (const char *at = request->body.data; (at = strstr(at, MARK)); at++) {
		const size_t number = strtoul(at + strlen(MARK), NULL, 10);

		collector->has_stranger |= number >= collector->count;
		collector->arrived += number < collector->count && !collector->has[number];
		collector->has[number % collector->count] = true;
	}
}

struct trial {
	struct test_daemon *daemon;
	struct web *web;
	struct collector collector;
	size_t raised;
	int kills;
	int least_kib, most_kib;
};

static size_t locked(const struct trial *trial, const size_t *count)
{
	web_lock(trial->web);

	const size_t value = *count;

	web_unlock(trial->web);
	return value;
}

static void note_memory(struct trial *trial)
{
	const int kib = number_in(process_status(trial->daemon->child->pid, "RssAnon"));

	trial->least_kib = trial->least_kib ? MIN(trial->least_kib, kib) : kib;
	trial->most_kib = MAX(trial->most_kib, kib);
}

static void restart(struct trial *trial)
{
	note_memory(trial);
	daemon_kill(trial->daemon);
	daemon_up(trial->daemon);
	trial->kills++;
}

static int64_t spooled(const struct trial *trial)
{
	return daemon_metric(trial->daemon, "picket_exporter_backlog", "") +
	       daemon_metric(trial->daemon, "picket_exporter_delivered_total", "");
}

/* Raises a tenth of the alerts, and kills the daemon while the last of them are on their way. */
static void raise_a_tenth(struct trial *trial)
{
	const size_t end = trial->raised + (trial->collector.count / KILLS);

	while (trial->raised < end) {
		const size_t from = trial->raised;

		EVENTUALLY(spooled(trial) >= (int64_t)from, "only %jd of %zu are spooled", spooled(trial),
			   from);
		trial->raised = MIN(from + BURST, end);
		DAEMON_RUN_IN(trial->daemon, "boxes/a",
			      .argv = SHELL(textf("exec 2>&-; i=%zu; while [ $i -lt %zu ]; do "
						  "true </nowhere/n$i; i=$((i + 1)); done",
						  from, trial->raised)));
	}
	restart(trial);
}

static void set_mood(struct trial *trial, enum mood mood)
{
	web_lock(trial->web);
	trial->collector.mood = mood;
	web_unlock(trial->web);
}

static void go_through(struct trial *trial, enum mood mood)
{
	set_mood(trial, mood);
	raise_a_tenth(trial);
	EVENTUALLY(locked(trial, &trial->collector.answers[mood]), "no request meets mood %d", mood);
	raise_a_tenth(trial);
}

static void free_lines(void *collector)
{
	buf_free(&((struct collector *)collector)->lines);
}

Test(feed_pressure, the_backlog_arrives_and_memory_stays_flat)
{
	struct trial *trial = NEW(test_arena(), struct trial);
	struct collector *collector = &trial->collector;
	const uint16_t port = reserve_port();

	collector->count = counted(ALERTS);
	collector->has = NEW_ARRAY(test_arena(), bool, collector->count);
	at_test_end(free_lines, collector);
	trial->daemon =
		DAEMON_START(.rules = rule_text(
				     "Noise", "evt.type = openat and fd.name startswith /nowhere/n", "alert"),
			     .config = textf(
				     "spool: {dir: spool}\nheartbeat: off\n"
				     "sandboxes: [{match: {cgroup: boxes/*}, profile: none}]\n"
				     "exporters: [{type: http, url: 'http://127.0.0.1:%u/', batch: %zu}]\n",
				     port, collector->count / 500 + 10));
	for (int tenth = 0; tenth < 3; tenth++)
		raise_a_tenth(trial);
	trial->web = WEB_START(.script = collect, .context = collector, .port = port, .forgets = true);
	for (enum mood mood = 0; mood < MOOD_WELL; mood++)
		go_through(trial, mood);
	cr_assert_lt(locked(trial, &collector->arrived), collector->count * 9 / 10, "there is no backlog");
	set_mood(trial, MOOD_WELL);
	raise_a_tenth(trial);
	for (size_t seen = 0; seen < collector->count; seen = locked(trial, &collector->arrived)) {
		EVENTUALLY(locked(trial, &collector->arrived) > seen, "only %zu arrive", seen);
		note_memory(trial);
	}
	EVENTUALLY(!daemon_metric(trial->daemon, "picket_exporter_backlog", ""), "some still wait");
	web_stop(trial->web);
	cr_log_info("%zu alerts, %d kills: from %d to %d KiB", collector->count, trial->kills,
		    trial->least_kib, trial->most_kib);
	cr_assert(trial->kills == KILLS && !collector->has_stranger);
	cr_assert_lt(trial->most_kib - trial->least_kib, GROWTH_KIB);
	/* What came twice has the same id and hash. */
	assert_status(
		RUN(.argv = ARGS(picket_path(), "verify", write_file("arrived", collector->lines.data))), 0);
}
