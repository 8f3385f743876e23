/* The method of docs/anomalies.md, on made-up counts and events. */
#include "anomaly/detector.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <sys/syscall.h>

#define SECOND INT64_C(1000000000)
#define READS(...) reads_of((const uint64_t[]){ __VA_ARGS__ }, sizeof((const uint64_t[]){ __VA_ARGS__ }) / 8)

static struct detector detector;
static struct habits recorded;
static struct outlook outlook;
static struct sample sample;
static const char *told;

static void on_anomaly(const struct anomaly *anomaly, void *context)
{
	(void)context;
	told = textf("%s%s %s@%d;", told, anomaly_kind_name(anomaly->kind), anomaly->name,
		     (int)anomaly->seconds);
}

static void finish(void)
{
	detector_free(&detector);
	habits_free(&recorded);
}

static void restart(void)
{
	detector_free(&detector);
	outlook.on_anomaly = on_anomaly;
	outlook.workspace = "/work";
	sample = (struct sample){ .time = 1000 * SECOND };
	told = "";
	detector_take_sample(&detector, &outlook, &sample);
}

TestSuite(anomaly, .init = restart, .fini = finish);

static void pass(int64_t nanoseconds)
{
	sample.time += nanoseconds;
	detector_take_sample(&detector, &outlook, &sample);
}

static const char *reads_of(const uint64_t *seconds, size_t count)
{
	restart();
	for (size_t i = 0; i < count; i++) {
		sample.activity.acts[ACT_READ] += seconds[i];
		pass(SECOND);
	}
	return told;
}

Test(anomaly, a_jump_is_told_once_whatever_the_start_and_the_jitter)
{
	cr_assert_str_eq(READS(50, 50, 50, 50, 500, 500, 500), "jump reads@5;");
	cr_assert_str_eq(READS(9000, 52, 48, 55, 45, 470), "jump reads@6;");
	cr_assert_str_eq(READS(1, 50, 50, 50, 50, 300, 500), "jump reads@7;");
	cr_assert_str_eq(READS(0, 0, 0, 50, 50, 50, 50, 500), "jump reads@5;");
	cr_assert_str_eq(READS(50, 50, 50, 50, 500, 50, 50, 50, 50, 500), "jump reads@5;jump reads@10;");
	cr_assert_str_eq(READS(9, 0, 0, 0, 0, 32), "jump reads@6;");
}

Test(anomaly, less_is_no_jump)
{
	cr_assert_str_empty(READS(50, 50, 50, 50, 50, 399, 399, 399));
	cr_assert_str_empty(READS(1, 1, 1, 1, 1, 31));
	cr_assert_str_empty(READS(5, 5, 5000, 5000));
	cr_assert_str_empty(READS(900, 900, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 900));
	cr_assert_str_empty(READS(5, 900, 5, 900, 5, 5, 900, 5, 5, 900));

	/* picket was stopped for a while. */
	READS(50, 50, 50, 50, 50);
	sample.activity.acts[ACT_READ] += 1000;
	pass(20 * SECOND);
	/* The kernel has dropped the counts. */
	sample.activity.acts[ACT_READ] = 0;
	pass(SECOND / 100);
	cr_assert_str_empty(told);
}

Test(anomaly, each_signal_can_jump)
{
	struct call_counts *calls = NEW(test_arena(), struct call_counts);

	sample.calls = calls;
	for (uint64_t second = 1; second <= 6; second++) {
		const uint64_t factor = second < 6 ? 1 : 10;

		for (enum act act = 0; act < ACT_KINDS; act++)
			sample.activity.acts[act] += 10 * factor;
		calls->of[TABLE_64][SYS_getpid] += 300 * factor;
		calls->of[TABLE_64][SYS_futex] += second == 6;
		calls->of[TABLE_64][SYS_kill] += second == 6;
		calls->of[TABLE_64][SYS_close] += second == 3;
		sample.cpu_microseconds += 100000 * factor;
		sample.memory_bytes = factor * (100 << 20);
		pass(SECOND);
	}
	for (const char *const *name =
		     (const char *const[]){ "reads", "writes", "deletions", "forks", "programs",
					    "connections", "datagrams", "cpu", "memory", "getpid", NULL };
	     *name; name++)
		assert_has(told, textf("jump %s@6;", *name));
	assert_has(told, "new_syscall kill@6;");
	cr_assert_eq(count_in(told, ";"), 11, "%s", told);
}

Test(anomaly, a_recording_stands_for_the_past_where_it_has_counts)
{
	outlook.recorded = &recorded;
	cr_assert_str_eq(READS(900, 9, 9, 9, 90), "jump reads@5;");
	habits_add_peak(&recorded, "reads")->count = 100;
	cr_assert_str_eq(READS(900, 9, 9, 9, 799), "jump reads@1;");
}

static struct event *event_at(int second, enum event_kind kind)
{
	struct event *event = NEW(test_arena(), struct event);

	event->kind = kind;
	event->time = sample.time + (second * SECOND);
	return event;
}

static void set_fact(struct event *event, enum fact fact, uint64_t number)
{
	event->facts.held[fact] = HELD_PRESENT;
	event->facts.number[fact] = number;
}

static void runs(int second, const char *path)
{
	struct event *event = event_at(second, EVENT_EXEC);

	event->lineage_count = 1;
	event->lineage[0].texts[TEXT_EXEPATH] = value_of_text(path);
	detector_take_event(&detector, &outlook, event);
}

/* To 192.0.2.HOST. */
static void connects(int second, uint8_t host, uint16_t port, const char *name)
{
	struct event *event = event_at(second, EVENT_CONNECT);

	set_fact(event, FACT_SERVER, 0);
	set_fact(event, FACT_SERVER_LOW, UINT64_C(0xffffc0000200) | host);
	set_fact(event, FACT_SERVER_PORT, port);
	set_fact(event, FACT_PROTOCOL, PROTOCOL_UDP);
	if (name)
		event->texts[TEXT_SERVER_NAMES] = value_of_str((struct str){ name, strlen(name) + 1 });
	detector_take_event(&detector, &outlook, event);
}

static void opens(int second, const char *top, int folders, bool writes)
{
	struct event *event = event_at(second, EVENT_OPEN);

	set_fact(event, FACT_OPEN_WRITE, writes);
	for (int i = 0; i < folders; i++) {
		event->texts[TEXT_DIRECTORY] = value_of_text(textf("%s/%d", top, i));
		detector_take_event(&detector, &outlook, event);
	}
}

Test(anomaly, a_program_or_destination_is_new_once)
{
	runs(0, "/usr/bin/sh");
	runs(3, "/tmp/go-build1/test");
	connects(3, 1, 443, "example.org");
	runs(4, "/usr/bin/sh");
	runs(4, "/tmp/go-build2/test");
	connects(4, 2, 443, "example.org");
	connects(4, 2, 443, NULL);
	connects(4, 9, 0, NULL);
	cr_assert_str_empty(told);
	for (int second = 5; second <= 6; second++) {
		runs(second, "/tmp/sh");
		connects(second, 1, 443, "example.net");
		connects(second, 1, 22, NULL);
	}
	cr_assert_str_eq(told, "new_program /tmp/sh@5;new_destination example.net:443@5;"
			       "new_destination 192.0.2.1:22@5;");
}

Test(anomaly, a_sweep_is_many_new_folders_outside_the_workspace)
{
	opens(0, "/usr/lib", 100, false);
	opens(5, "/usr/lib", 100, false);
	opens(5, "/work", 100, false);
	opens(5, "/proc", 100, false);
	opens(5, "/srv/out", 100, true);
	opens(5, "/srv/out", 100, false);
	opens(20, "/etc", 39, false);
	opens(31, "/home/ann", 39, false);
	cr_assert_str_empty(told);
	opens(32, "/home/anna", 100, false);
	opens(50, "/workshop", 40, false);
	cr_assert_str_eq(told, "sweep /home@32;sweep /workshop@50;");
}

Test(anomaly, memory_is_bounded_and_a_full_one_hides_nothing)
{
	opens(0, "/srv", 40000, false);
	cr_assert_lt(detector.own.arena.size, 4 << 20);
	runs(5, "/usr/bin/nc");
	cr_assert_str_eq(told, "new_program /usr/bin/nc@5;");
}

Test(anomaly, an_old_recording_gives_its_names_and_says_what_it_lacks)
{
	const char *remark;

	cr_assert(habits_read(&recorded, "tests/recordings/v1.rec", &remark));
	assert_has(remark, "has no rates");
	cr_assert_gt(recorded.known.count, 0);
	cr_assert_not(habits_read(&recorded, "tests", &remark));
	cr_assert_str_eq(remark, "is not a regular file");
	cr_assert_not(habits_read(&recorded, test_path("absent"), &remark));
	assert_has(remark, "No such file");
}
