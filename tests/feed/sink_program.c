#include "deliveries.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

TestSuite(program, .init = block_signals);

/* The script runs in the test's folder. */
static struct test_sink *program(const char *script, const char *more)
{
	return test_sink_open(
		textf("{type: program, command: 'cd %s; %s', %s}", test_folder(), script, more));
}

static void assert_no_child(void)
{
	cr_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD, "a child is left");
}

Test(program, each_record_gets_a_process)
{
	Feed__Record *const records[] = { sample_record("a", HOSTILE "$(touch ran)"),
					  long_record("b", 70000) };
	const struct delivery *delivery =
		test_sink_send(program("cat >>lines; echo >>starts", ""), records, 2);

	assert_fates(delivery, PARCEL_DELIVERED);
	cr_assert_str_eq(read_file("lines"), delivered_lines(delivery));
	cr_assert_str_eq(read_file("starts"), "\n\n");
	cr_assert_not(file_exists("ran"));
	assert_fates(test_sink_send(program("true", ""), records, 2), PARCEL_DELIVERED);
	assert_no_child();
}

Test(program, inherits_no_descriptors_and_no_signal_state)
{
	AUTO(close_fd) int leaky = open(write_file("leaky", ""), O_RDONLY);

	cr_assert_geq(leaky, 0);
	signal(SIGHUP, SIG_IGN);
	assert_fates(
		test_sink_send(program("ls -l /proc/self/fd >fds; exec cat /proc/self/status >status", ""),
			       sample_records(1), 1),
		PARCEL_DELIVERED);
	assert_has(read_file("fds"), "0 -> pipe");
	assert_lacks(read_file("fds"), "leaky");
	assert_has(read_file("status"), "SigBlk:\t0000000000000000");

	const char *ignored = strstr(read_file("status"), "SigIgn:");

	/* glibc keeps two real-time signals for itself. */
	cr_assert(ignored && (strtoull(ignored + strlen("SigIgn:"), NULL, 16) & INT32_MAX) == 0);
}

Test(program, an_outage_keeps_records_waiting)
{
	struct test_sink *sink = program("test -e up && cat >>lines # made-up-secret", "");
	struct delivery *delivery = test_sink_send(sink, sample_records(3), 3);

	for (int i = 0; i < 10; i++)
		assert_waiting(send_waiting(sink, delivery), "status 1");
	assert_lacks(delivery->why.data, "made-up-secret");
	write_file("up", "");
	assert_fates(send_waiting(sink, delivery), PARCEL_DELIVERED);
	cr_assert_str_eq(read_file("lines"), delivered_lines(delivery));
}

/* How many calls it takes until none waits, up to 50. */
static size_t settle(struct test_sink *sink, size_t count, struct delivery **delivery)
{
	size_t calls = 1;

	for (*delivery = test_sink_send(sink, sample_records(count), count);
	     calls < 50 && count_fate(*delivery, PARCEL_WAITING); calls++)
		send_waiting(sink, *delivery);
	return calls;
}

Test(program, a_record_that_always_fails_is_set_aside)
{
	struct test_sink *const sinks[] = {
		program("grep -qv /decoy/1", ""),
		program("while read -r line; do case $line in */decoy/1*) exit 1;; esac; done",
			"keep_alive: true"),
	};
	struct delivery *delivery;

	for (size_t i = 0; i < ARRAY_SIZE(sinks); i++) {
		cr_assert_leq(settle(sinks[i], 8, &delivery), 6);
		cr_assert_eq(delivery->parcels[1].fate, PARCEL_REJECTED);
		cr_assert_eq(count_fate(delivery, PARCEL_DELIVERED), 7);
	}
}

Test(program, with_no_witness_patience_doubles)
{
	struct test_sink *sink = program("exit 1", "");
	struct delivery *delivery;

	cr_assert_eq(settle(sink, 2, &delivery), 50);
	cr_assert(delivery->parcels[0].fate == PARCEL_REJECTED &&
		  delivery->parcels[1].fate == PARCEL_WAITING);
}

Test(program, some_statuses_say_whose_fault_it_is)
{
	struct delivery *delivery;

	cr_assert_eq(settle(program("exit 65", ""), 1, &delivery), 1);
	assert_fates(delivery, PARCEL_REJECTED);
	settle(program("exit 75", ""), 1, &delivery);
	assert_waiting(delivery, "status 75");
	settle(program("./absent 2>/dev/null", "keep_alive: true"), 1, &delivery);
	assert_waiting(delivery, "check that it exists");
}

Test(program, is_killed_with_its_children_at_the_timeout_or_a_stop)
{
	/* Orphans come here, as to a container's first process. */
	cr_assert_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	assert_waiting(
		test_sink_send(program("sleep 600 | sleep 600", "timeout: 200ms"), sample_records(1), 1),
		"killed after 200 ms");
	assert_waiting(test_sink_send(program("sleep 600", "timeout: 200ms, keep_alive: true"),
				      sample_records(1), 1),
		       "killed after 200 ms");
	assert_stops(program("sleep 600", ""), sample_records(1), 1);

	struct test_sink *kept = program("sleep 600", "keep_alive: true");

	assert_stops(kept, sample_records(1), 1);
	sink_close(&kept->sink);
	assert_no_child();
}

Test(program, a_kept_one_gets_all_and_may_finish)
{
	struct test_sink *sink = program("echo >>starts; cat >held; mv held lines", "keep_alive: true");
	const struct delivery *first = test_sink_send(sink, sample_records(200), 200);
	const struct delivery *second =
		test_sink_send(sink, (Feed__Record *[]){ long_record("b", 70000) }, 1);

	assert_fates(first, PARCEL_DELIVERED);
	assert_fates(second, PARCEL_DELIVERED);
	sink_close(&sink->sink);
	cr_assert_str_eq(read_file("lines"), textf("%s%s", delivered_lines(first), delivered_lines(second)));
	cr_assert_str_eq(read_file("starts"), "\n");
	assert_no_child();
}

Test(program, a_kept_one_that_ends_is_started_again)
{
	struct test_sink *sink = program("head -n 2 >>lines", "keep_alive: true");
	const struct delivery *delivery = test_sink_send(sink, sample_records(6), 6);

	assert_fates(delivery, PARCEL_DELIVERED);
	sink_close(&sink->sink);
	cr_assert_str_eq(read_file("lines"), delivered_lines(delivery));
	assert_waiting(test_sink_send(program("true", "keep_alive: true"), sample_records(1), 1),
		       "without reading");
}
