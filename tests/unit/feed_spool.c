#include "exporters/spool.h"
#include "exporters/spool_frame.h"
#include "support/child.h"
#include "support/generate_dice.h"
#include "support/records.h"
#include "unit/daemon_support.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
	MEBIBYTE = 1 << 20,
};

struct stage {
	struct spool *spool;
	struct spool_reader *readers[2];
	uint64_t abandoned;
};

static void stage_close(struct stage *stage)
{
	for (size_t i = 0; i < ARRAY_SIZE(stage->readers); i++)
		spool_reader_close(&stage->readers[i]);
	spool_close(&stage->spool);
}

/* Each name is its own destination. The second may be NULL. */
static struct stage stage_of(const char *first, const char *second)
{
	struct spool_wish wishes[] = { { .name = first }, { .name = second } };
	struct stage stage = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(wishes); i++)
		fingerprint_add_text(&wishes[i].destination, wishes[i].name);
	catch_stderr();
	cr_assert_eq(spool_open(&stage.spool, test_path("spool"), MEBIBYTE), 0, "%s", read_file("stderr"));
	stage.abandoned = spool_seat_readers(stage.spool, wishes, second ? 2 : 1, stage.readers);
	return stage;
}

static int add(const struct stage *stage, size_t number, enum priority priority)
{
	Feed__Record *record = sample_record(textf("%zu", number), "/decoy");

	record->priority = priority;
	return spool_add(stage->spool, record);
}

static void add_many(const struct stage *stage, size_t from, size_t to, enum priority priority)
{
	for (size_t number = from; number < to; number++)
		cr_assert_eq(add(stage, number, priority), 0);
}

/* Takes and settles up to that many, and gives their ids, each followed by a space. */
static const char *settle(struct spool_reader *reader, size_t most)
{
	AUTO(buf_free) struct buf ids = { 0 };
	struct spool_cursor cursor = spool_reader_cursor(reader);

	for (const Feed__Record *record;
	     most-- && (record = spool_reader_take(reader, test_arena(), &cursor.place));)
		buf_printf(&ids, "%s ", record->id);
	spool_reader_store(reader, &cursor);
	return textf("%s", buf_str(&ids).data);
}

static const char *ids(size_t from, size_t to)
{
	AUTO(buf_free) struct buf text = { 0 };

	while (from < to)
		buf_printf(&text, "%zu ", from++);
	return textf("%s", buf_str(&text).data);
}

static size_t size_of(const char *path)
{
	struct stat status;

	cr_assert_eq(stat(path, &status), 0, "%s", path);
	return (size_t)status.st_size;
}

static size_t bytes_on_disk(void)
{
	AUTO(globfree) glob_t found = { 0 };
	size_t bytes = 0;

	glob(test_path("spool/*.segment"), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		bytes += size_of(found.gl_pathv[i]);
	return bytes;
}

static void overwrite(const char *name, size_t offset, struct str bytes)
{
	AUTO(close_fd) int fd = open(test_path(name), O_WRONLY | O_CLOEXEC);

	cr_assert(fd >= 0 && pwrite(fd, bytes.data, bytes.len, (off_t)offset) == (ssize_t)bytes.len);
}

#define WARNINGS "spool/4-0000000000000000.segment"

Test(spool, each_reader_gets_all_in_order_through_restarts)
{
	struct dice dice = { 7 };
	size_t added = 0;
	size_t taken[2] = { 0 };

	for (int round = 0; round < 40; round++) {
		AUTO(stage_close) struct stage stage = stage_of("a", "b");

		for (size_t more = roll(&dice, 60); more; more--)
			cr_assert_eq(add(&stage, added++, roll(&dice, PRIORITY_COUNT)), 0);
		for (size_t i = 0; i < 2; i++) {
			const size_t wanted = roll(&dice, 80);
			const size_t count = MIN(wanted, added - taken[i]);

			cr_assert_str_eq(settle(stage.readers[i], count), ids(taken[i], taken[i] + count));
			taken[i] += count;
			/* What is taken and not settled comes again. */
			spool_reader_take(stage.readers[i], test_arena(), &(struct spool_place){ 0 });
			cr_assert_eq(spool_reader_counts(stage.readers[i]).backlog, added - taken[i]);
			cr_assert_eq(spool_reader_counts(stage.readers[i]).lost, 0);
		}
	}
	cr_assert_lt(bytes_on_disk(), MEBIBYTE / 4, "what both have settled is still there");
}

Test(spool, a_full_one_gives_up_its_lowest_priority_and_counts_it)
{
	struct stage stage = stage_of("down", "up");

	for (size_t number = 0; number < 6000; number += 20) {
		add_many(&stage, number, number + 1, PRIORITY_CRITICAL);
		add_many(&stage, number + 1, number + 20, PRIORITY_NOTICE);
		cr_assert_str_eq(settle(stage.readers[1], SIZE_MAX), ids(number, number + 20));
	}
	cr_assert_leq(bytes_on_disk(), MEBIBYTE);
	cr_assert_gt(bytes_on_disk(), MEBIBYTE * 9 / 10);

	const struct spool_counts counts = spool_reader_counts(stage.readers[0]);

	cr_assert_eq(counts.lost + counts.backlog, 6000);
	stage_close(&stage);
	stage = stage_of("down", "up");

	const char *left = textf(" %s", settle(stage.readers[0], SIZE_MAX));

	for (size_t number = 0; number < 6000; number += 20)
		assert_has(left, textf(" %zu ", number));
	assert_lacks(left, " 1 ");
	assert_has(left, " 5999 ");
	cr_assert_eq(count_in(left, " ") - 1, counts.backlog);
	cr_assert_eq(spool_reader_counts(stage.readers[0]).lost, counts.lost);
	cr_assert_eq(spool_reader_counts(stage.readers[1]).lost, 0);
	stage_close(&stage);
}

Test(spool, a_backlog_of_high_priorities_takes_no_low_one_from_another_reader)
{
	AUTO(stage_close) struct stage stage = stage_of("down", "up");

	for (size_t number = 0; number < 4000; number += 10) {
		add_many(&stage, number, number + 7, PRIORITY_EMERGENCY);
		add_many(&stage, number + 7, number + 10, PRIORITY_DEBUG);
		cr_assert_str_eq(settle(stage.readers[1], SIZE_MAX), ids(number, number + 10));
	}
	cr_assert_gt(spool_reader_counts(stage.readers[0]).lost, 0);
}

Test(spool, damage_anywhere_costs_only_the_record_that_it_hits)
{
	struct dice dice = { 11 };

	for (int round = 0; round < 100; round++) {
		assert_status(RUN(.argv = ARGS("rm", "-rf", test_path("spool"))), 0);

		struct stage stage = stage_of("a", NULL);

		add_many(&stage, 10, 20, PRIORITY_WARNING);
		stage_close(&stage);

		const size_t size = size_of(test_path(WARNINGS));
		const size_t each = (size - SPOOL_HEAD_BYTES) / 10;
		const size_t place = SPOOL_HEAD_BYTES + roll(&dice, (uint32_t)(size - SPOOL_HEAD_BYTES));
		const size_t hit = 10 + ((place - SPOOL_HEAD_BYTES) / each);
		const bool is_torn = round % 2 && (place - SPOOL_HEAD_BYTES) % each;
		const char flipped = (char)(read_file(WARNINGS)[place] ^ (1 + roll(&dice, 255)));

		if (is_torn)
			cr_assert_eq(truncate(test_path(WARNINGS), (off_t)place), 0);
		else
			overwrite(WARNINGS, place, (struct str){ &flipped, 1 });
		stage = stage_of("a", NULL);
		add_many(&stage, 20, 22, PRIORITY_WARNING);
		cr_assert_str_eq(settle(stage.readers[0], SIZE_MAX),
				 textf("%s%s", ids(10, hit), ids(is_torn ? 20 : hit + 1, 22)), "round %d",
				 round);
		cr_assert_eq(spool_reader_counts(stage.readers[0]).lost, 1, "round %d", round);
		stage_close(&stage);
	}
}

Test(spool, a_full_disk_loses_only_what_could_not_be_written)
{
	AUTO(stage_close) struct stage stage = stage_of("a", NULL);
	struct rlimit room;

	add_many(&stage, 0, 3, PRIORITY_WARNING);
	getrlimit(RLIMIT_FSIZE, &room);
	(void)signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size_of(test_path(WARNINGS)) + 100, room.rlim_max });

	const int errors[] = { add(&stage, 3, PRIORITY_WARNING), add(&stage, 4, PRIORITY_WARNING) };

	setrlimit(RLIMIT_FSIZE, &room);
	cr_assert(errors[0] == -EFBIG && errors[1] == -EFBIG);
	add_many(&stage, 5, 7, PRIORITY_WARNING);
	cr_assert_str_eq(settle(stage.readers[0], SIZE_MAX), "0 1 2 5 6 ");
	cr_assert_eq(spool_reader_counts(stage.readers[0]).lost, 2);
}

Test(spool, a_record_that_was_not_written_is_counted_after_a_restart)
{
	struct stage stage = stage_of("down", NULL);

	add_many(&stage, 0, 2, PRIORITY_WARNING);

	Feed__Record *large = sample_record("large", repeated("x", RECORD_BYTES_MOST));

	for (large->priority = PRIORITY_ERROR; large->priority <= PRIORITY_WARNING; large->priority++)
		cr_assert_eq(spool_add(stage.spool, large), -EMSGSIZE);
	stage_close(&stage);
	stage = stage_of("down", NULL);
	add_many(&stage, 2, 4, PRIORITY_WARNING);
	cr_assert_str_eq(settle(stage.readers[0], SIZE_MAX), ids(0, 4));
	cr_assert_eq(spool_reader_counts(stage.readers[0]).lost, 2);
	stage_close(&stage);
}

Test(spool, a_removed_segment_is_counted_and_later_records_arrive)
{
	AUTO(stage_close) struct stage stage = stage_of("a", NULL);

	add_many(&stage, 0, 3, PRIORITY_WARNING);
	cr_assert_eq(unlink(test_path(WARNINGS)), 0);
	add_many(&stage, 3, 5, PRIORITY_WARNING);
	cr_assert_str_eq(settle(stage.readers[0], SIZE_MAX), "3 4 ");
	cr_assert_eq(spool_reader_counts(stage.readers[0]).lost, 3);
}

Test(spool, no_cursor_passes_over_a_record)
{
	struct stage stage = stage_of("old", NULL);

	add_many(&stage, 0, 6, PRIORITY_WARNING);
	settle(stage.readers[0], 2);
	stage_close(&stage);
	stage = stage_of("renamed", "other");
	cr_assert_eq(stage.abandoned, 0);
	cr_assert_str_eq(settle(stage.readers[0], SIZE_MAX), "2 3 4 5 ");
	stage_close(&stage);

	stage = stage_of("renamed", NULL);
	cr_assert_eq(stage.abandoned, 4);
	stage_close(&stage);
	/* As after a power cut: the cursor has reached the disk, and the records have not. */
	cr_assert_eq(truncate(test_path(WARNINGS), SPOOL_HEAD_BYTES), 0);
	stage = stage_of("renamed", NULL);
	add_many(&stage, 6, 8, PRIORITY_WARNING);
	cr_assert_str_eq(settle(stage.readers[0], SIZE_MAX), "6 7 ");
	stage_close(&stage);

	write_file("spool/renamed.cursor", "damaged");
	stage = stage_of("renamed", NULL);
	assert_has(read_file("stderr"), "the cursor of the exporter 'renamed' is damaged");
	cr_assert_str_eq(settle(stage.readers[0], SIZE_MAX), "6 7 ");
	stage_close(&stage);
}

Test(spool, losses_stay_counted_when_an_exporter_is_pointed_elsewhere)
{
	AUTO(stage_close) struct stage stage = stage_of("down", NULL);

	add_many(&stage, 0, 6000, PRIORITY_NOTICE);

	const struct spool_counts before = spool_reader_counts(stage.readers[0]);
	struct spool_wish wishes[] = { { .name = "down" }, { .name = "new" } };

	cr_assert_gt(before.lost, 0);
	for (size_t i = 0; i < ARRAY_SIZE(wishes); i++)
		fingerprint_add_text(&wishes[i].destination, "elsewhere");
	spool_reader_close(&stage.readers[0]);
	spool_seat_readers(stage.spool, wishes, ARRAY_SIZE(wishes), stage.readers);
	for (size_t i = 0; i < ARRAY_SIZE(wishes); i++) {
		cr_assert_eq(spool_reader_counts(stage.readers[i]).backlog, before.backlog);
		cr_assert_str_eq(settle(stage.readers[i], SIZE_MAX), ids(before.lost, 6000));
	}
	cr_assert_eq(spool_reader_counts(stage.readers[0]).lost, before.lost);
	cr_assert_eq(spool_reader_counts(stage.readers[1]).lost, 0);
}

static void assert_refused(int err, const char *part)
{
	struct spool *spool = NULL;

	catch_stderr();
	cr_assert_eq(spool_open(&spool, test_path("spool"), MEBIBYTE), err);
	assert_has(read_file("stderr"), part);
}

Test(spool, one_that_is_not_ours_is_left_alone)
{
	struct stage stage = stage_of("a", NULL);
	uint32_t tail[2] = { SPOOL_VERSION + 1 };

	add_many(&stage, 0, 1, PRIORITY_WARNING);
	assert_refused(-EBUSY, "another picket has it");
	stage_close(&stage);
	cr_assert_eq(chmod(test_path("spool"), 0777), 0);
	assert_refused(-EPERM, "another user could forge records");
	cr_assert_eq(chmod(test_path("spool"), 0700), 0);

	overwrite(WARNINGS, 8, KEY_OF(tail));
	tail[1] = spool_checksum(read_file(WARNINGS), 12);
	overwrite(WARNINGS, 8, KEY_OF(tail));
	assert_refused(-EPROTO, "has version 2 of the spool's format");
	/* A head that is only damaged is no other version. */
	overwrite(WARNINGS, 8, str_of("\x03"));
	stage = stage_of("a", NULL);
	cr_assert_str_eq(settle(stage.readers[0], SIZE_MAX), "0 ");
	stage_close(&stage);
}

/* tests/spools/v1 has five records, of which the reader "a" had settled two. No release may write it anew. */
Test(spool, version_1_opens_whole)
{
	AUTO(globfree) glob_t found = { 0 };
	struct spool_place place;

	make_folder("spool");
	cr_assert_eq(glob("tests/spools/v1/*", 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		copy_program(textf("spool/%s", basename(found.gl_pathv[i])), found.gl_pathv[i]);

	AUTO(stage_close) struct stage stage = stage_of("a", NULL);
	const Feed__Record *record = spool_reader_take(stage.readers[0], test_arena(), &place);

	cr_assert_not_null(record);
	cr_assert_str_eq(record->id, "2");
	cr_assert_str_eq(record_field_text(record, "fd.sip.name"), "api.example.com");
	cr_assert_str_eq(record_ancestry(record, test_arena()), "sh(4241) < agent(4200)");
	cr_assert_str_eq(record->sandbox->launcher->name, "alice");
	cr_assert_str_eq(settle(stage.readers[0], SIZE_MAX), "3 4 ");
	cr_assert_eq(spool_reader_counts(stage.readers[0]).lost, 0);
}
