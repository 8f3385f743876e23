#include "deliveries.h"
#include "support/namespaces.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define LOG "{type: file, path: log}"

TestSuite(file, .init = block_signals);

static const char *deliver(struct test_sink *sink, size_t count)
{
	const struct delivery *delivery = test_sink_send(sink, sample_records(count), count);

	assert_fates(delivery, PARCEL_DELIVERED);
	return delivered_lines(delivery);
}

Test(file, appends_a_private_line_for_each_record)
{
	const char *first = deliver(test_sink_open(LOG), 3);
	const struct delivery *second =
		send_records(LOG, (Feed__Record *[]){ sample_record("r", HOSTILE) }, 1);
	struct stat status;

	cr_assert_str_eq(read_file("log"), textf("%s%s", first, delivered_lines(second)));
	cr_assert_eq(count_in(read_file("log"), "\n"), 4);
	cr_assert(stat(test_path("log"), &status) == 0 && (status.st_mode & 0777) == 0600);
}

Test(file, rotates_between_lines_and_keeps_the_newest)
{
	struct test_sink *sink = test_sink_open("{type: file, path: log, max_size: 8K, keep: 2}");
	const char *all = deliver(sink, 60);
	const char *kept = textf("%s%s%s", read_file("log.2"), read_file("log.1"), read_file("log"));

	cr_assert_not(file_exists("log.3"));
	cr_assert_lt(strlen(kept), strlen(all));
	cr_assert_str_eq(all + strlen(all) - strlen(kept) - 1, textf("\n%s", kept));
	cr_assert(strlen(read_file("log.1")) > 4096 && strlen(read_file("log.1")) <= 8192);

	const struct delivery *huge =
		test_sink_send(sink, (Feed__Record *[]){ long_record("huge", 9000) }, 1);

	assert_fates(huge, PARCEL_DELIVERED);
	cr_assert_str_eq(read_file("log"), delivered_lines(huge));
}

Test(file, a_rotation_that_fails_loses_nothing)
{
	struct test_sink *sink = test_sink_open("{type: file, path: log, max_size: 1K, keep: 1}");
	const char *first = deliver(sink, 1);
	const char *obstacle = make_folder("log.1");
	struct delivery *second = test_sink_send(sink, sample_records(1), 1);

	assert_waiting(second, "cannot rotate");
	cr_assert_eq(rmdir(obstacle), 0);
	assert_fates(send_waiting(sink, second), PARCEL_DELIVERED);
	cr_assert_str_eq(read_file("log.1"), first);
	cr_assert_str_eq(read_file("log"), delivered_lines(second));
}

Test(file, follows_a_file_that_is_moved_removed_or_emptied)
{
	struct test_sink *sink = test_sink_open(LOG);
	const char *lines = deliver(sink, 2);

	cr_assert_eq(rename(test_path("log"), test_path("moved")), 0);

	const char *later = deliver(sink, 1);

	cr_assert_str_eq(read_file("moved"), lines);
	cr_assert_str_eq(read_file("log"), later);
	cr_assert_eq(unlink(test_path("log")), 0);
	lines = deliver(sink, 1);
	cr_assert_str_eq(read_file("log"), lines);
	cr_assert_eq(truncate(test_path("log"), 0), 0);
	lines = deliver(sink, 1);
	cr_assert_str_eq(read_file("log"), lines);
}

Test(file, cuts_off_its_own_torn_line_and_ends_anothers)
{
	write_file("log", textf("{}\n{\"torn\":\"%9000s", ""));

	const char *lines = deliver(test_sink_open(LOG), 1);

	cr_assert_str_eq(read_file("log"), textf("{}\n%s", lines));
	write_file("log", "a note");
	lines = deliver(test_sink_open(LOG), 1);
	cr_assert_str_eq(read_file("log"), textf("a note\n%s", lines));
}

Test(file, a_batch_that_was_torn_and_written_again_verifies)
{
	struct test_sink *killed = test_sink_open(LOG);
	struct delivery *delivery = test_sink_send(killed, sample_records(4), 4);

	cr_assert_eq(truncate(test_path("log"), (off_t)strlen(read_file("log")) - 100), 0);
	for (size_t i = 1; i < delivery->count; i++)
		delivery->parcels[i].fate = PARCEL_WAITING;
	assert_fates(send_waiting(test_sink_open(LOG), delivery), PARCEL_DELIVERED);
	cr_assert_eq(count_in(read_file("log"), "\n"), 6);
	assert_status(RUN(.argv = ARGS(picket_path(), "verify", test_path("log"))), 0);
}

Test(file, waits_for_its_folder_and_refuses_a_hard_link)
{
	struct test_sink *sink = test_sink_open("{type: file, path: logs/log}");
	struct delivery *delivery = test_sink_send(sink, sample_records(1), 1);

	assert_waiting(delivery, "check that its folder exists");
	make_folder("logs");
	cr_assert_eq(link(write_file("other", "kept\n"), test_path("logs/log")), 0);
	assert_waiting(send_waiting(sink, delivery), "hard links");
	cr_assert_str_eq(read_file("other"), "kept\n");
	cr_assert_eq(unlink(test_path("other")), 0);
	assert_fates(send_waiting(sink, delivery), PARCEL_DELIVERED);
}

/* With room for 16 KiB. */
static void check_full(const char *path, const char *cause, void (*make_room)(void))
{
	struct test_sink *sink = test_sink_open(textf("{type: file, path: %s}", path));
	struct delivery *delivery = test_sink_send(sink, sample_records(40), 40);

	cr_assert(count_fate(delivery, PARCEL_DELIVERED) && count_fate(delivery, PARCEL_WAITING));
	assert_has(delivery->why.data, cause);
	cr_assert_str_eq(read_file(path), delivered_lines(delivery));
	cr_assert_gt(count_fate(send_waiting(sink, delivery), PARCEL_WAITING), 0);
	cr_assert_str_eq(read_file(path), delivered_lines(delivery));
	make_room();
	assert_fates(send_waiting(sink, delivery), PARCEL_DELIVERED);
	cr_assert_str_eq(read_file(path), delivered_lines(delivery));
}

static void grow_disk(void)
{
	cr_assert_eq(mount(NULL, test_path("disk"), NULL, MS_REMOUNT, "size=1m"), 0);
}

static void unmount(void *path)
{
	umount2(path, MNT_DETACH);
}

Test(file, a_full_disk_keeps_records_waiting_and_lines_whole)
{
	if (geteuid() != 0)
		cr_skip_test("needs root, to mount a small disk");
	enter_own_namespaces();

	const char *disk = make_folder("disk");

	cr_assert_eq(mount("small", disk, "tmpfs", 0, "size=16k"), 0);
	at_test_end(unmount, (void *)disk);
	check_full("disk/log", "make room", grow_disk);
}

static void limit_size(rlim_t bytes)
{
	struct rlimit limit;

	cr_assert_eq(getrlimit(RLIMIT_FSIZE, &limit), 0);
	limit.rlim_cur = MIN(bytes, limit.rlim_max);
	cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void lift_limit(void)
{
	limit_size(RLIM_INFINITY);
}

Test(file, so_does_a_limit_on_its_size)
{
	limit_size(16 << 10);
	check_full("log", "File too large", lift_limit);
}

static void read_all(int fd, struct buf *text)
{
	char chunk[4096];

	for (ssize_t got; (got = read(fd, chunk, sizeof(chunk))) > 0;)
		buf_add(text, chunk, (size_t)got);
}

Test(file, a_named_pipe_needs_a_reader)
{
	struct test_sink *sink = test_sink_open(LOG);
	AUTO(buf_free) struct buf text = { 0 };

	cr_assert_eq(mkfifo(test_path("log"), 0600), 0);

	struct delivery *delivery = test_sink_send(sink, sample_records(2), 2);
	AUTO(close_fd) int reader = open(test_path("log"), O_RDONLY | O_NONBLOCK);

	assert_waiting(delivery, "check that something reads it");
	assert_fates(send_waiting(sink, delivery), PARCEL_DELIVERED);
	if (reader >= 0)
		read_all(reader, &text);
	cr_assert_str_eq(buf_str(&text).data, delivered_lines(delivery));
}

TestSuite(stdout, .init = block_signals);

/* Makes stdout a pipe, and gives its other end. */
static int pipe_stdout(void)
{
	int ends[2] = { -1, -1 };

	cr_assert(pipe(ends) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0 && close(ends[1]) == 0 &&
		  fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0);
	return ends[0];
}

Test(stdout, a_stalled_reader_gets_each_line_once)
{
	AUTO(close_fd) int reader = pipe_stdout();
	struct test_sink *sink = test_sink_open("{type: stdout, timeout: 20ms}");
	Feed__Record **records = sample_records(150);
	AUTO(buf_free) struct buf text = { 0 };

	records[100] = long_record("longer-than-a-pipe", 70000);

	struct delivery *delivery = test_sink_send(sink, records, 150);

	assert_has(buf_str(&delivery->why).data, "check that something reads it");
	cr_assert_eq(fcntl(STDOUT_FILENO, F_GETFL) & O_NONBLOCK, 0);
	for (read_all(reader, &text); count_fate(delivery, PARCEL_WAITING); read_all(reader, &text))
		send_waiting(sink, delivery);
	cr_assert_str_eq(buf_str(&text).data, delivered_lines(delivery));
}

Test(stdout, a_long_line_waits_for_room_so_that_nobody_comes_between)
{
	AUTO(close_fd) int reader = pipe_stdout();
	struct test_sink *sink = test_sink_open("{type: stdout, timeout: 20ms}");
	const char *others = textf("%55000s\n", "another writer");
	AUTO(buf_free) struct buf text = { 0 };

	cr_assert_eq(write_all(STDOUT_FILENO, str_of(others)), 0);

	struct delivery *delivery = test_sink_send(sink, (Feed__Record *[]){ long_record("long", 9000) }, 1);

	read_all(reader, &text);
	cr_assert_str_eq(buf_str(&text).data, others);
	assert_fates(send_waiting(sink, delivery), PARCEL_DELIVERED);
	read_all(reader, &text);
	cr_assert_str_eq(buf_str(&text).data, textf("%s%s", others, delivered_lines(delivery)));
}

Test(stdout, stops_at_once_and_survives_its_reader)
{
	int reader = pipe_stdout();

	assert_stops(test_sink_open("{type: stdout}"), sample_records(150), 150);

	struct test_sink *sink = test_sink_open("{type: stdout}");

	close_fd(&reader);
	assert_waiting(test_sink_send(sink, sample_records(1), 1), "Broken pipe");
}
