#include "record/blocks.h"
#include "record/header.h"
#include "support/generate_event.h"
#include "unit/record_support.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
	MANY_EVENTS = 3000, /* with more programs than there are slots */
};

static void ignore_header(const struct recording_header *header, void *context)
{
	(void)header;
	(void)context;
}

static struct recording_header whole_header(struct identity *identity)
{
	struct recording_header header = { .identity = identity, .hostname = "h", .backend = "lsm" };

	strcpy(identity->id, "0123456789ab");
	identity->name = "n";
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++)
		header.kinds[kind] = true;
	return header;
}

static bool same_texts(const struct value *a, const struct value *b, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++)
		if (a[i].presence != b[i].presence ||
		    (a[i].presence == VALUE_PRESENT && !str_equal(a[i].text, b[i].text)))
			return false;
	return true;
}

static void expect_event(const struct recorded_event *recorded, void *context)
{
	const struct event *got = &recorded->event;
	const struct event *wanted = ((struct event **)context)[got->serial];
	bool same = got->kind == wanted->kind && got->time == wanted->time &&
		    got->lineage_count == wanted->lineage_count && got->lineage_cut == wanted->lineage_cut &&
		    same_texts(got->texts, wanted->texts, 0, EVENT_TEXTS);

	for (enum fact fact = 0; fact < FACT_COUNT; fact++)
		if (wanted->facts.held[fact] == HELD_PRESENT)
			same &= got->facts.number[fact] == wanted->facts.number[fact];
	for (size_t depth = 0; depth < got->lineage_count; depth++)
		same &= got->lineage[depth].pid == wanted->lineage[depth].pid &&
			same_texts(got->lineage[depth].texts, wanted->lineage[depth].texts, EVENT_TEXTS,
				   TEXT_COUNT);
	cr_assert(same, "event %d came back changed", (int)got->serial);
}

Test(record_format, random_events_come_back_whole)
{
	AUTO(close_fd) int fd = memory_file();
	AUTO(identity_free) struct identity identity = { 0 };
	const struct recording_header header = whole_header(&identity);
	AUTO(recording_writer_free) struct recording_writer *writer = recording_start(fd, &header);
	struct event **events = NEW_ARRAY(test_arena(), struct event *, MANY_EVENTS);
	struct dice dice = { 1 };

	for (int i = 0; i < MANY_EVENTS; i++) {
		/* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): calls have no enumerators. */
		const enum event_kind kind = roll(&dice, EVENT_KINDS / 2);

		events[i] = generate_event(&dice, kind, &identity, test_arena());
		events[i]->serial = i;
		events[i]->time = (int64_t)roll(&dice, 1 << 30);
		events[i]->facts.number[FACT_CALL] %= CALL_COUNT;
		events[i]->facts.number[FACT_FD_TYPE] %= FD_TYPE_COUNT;
		events[i]->facts.number[FACT_FAMILY] %= FAMILY_UNIX + 1;
		events[i]->facts.number[FACT_PROTOCOL] %= PROTOCOL_COUNT;
		cr_assert_eq(recording_add_event(writer, &(struct recorded_event){ .event = *events[i] }), 0);
	}
	cr_assert_eq(recording_finish(writer), 0);

	const struct reading reading =
		read_bytes(contents_of(fd), &(struct recording_visitor){ .on_header = ignore_header,
									 .on_event = expect_event,
									 .context = (void *)events });

	cr_assert_eq(reading.err, 0);
	cr_assert_eq(reading.events, MANY_EVENTS);
}

static void add_entry(struct buf *block, Recording__Entry__BodyCase body, void *message)
{
	Recording__Entry entry = RECORDING__ENTRY__INIT;
	uint8_t bytes[1024];

	entry.body_case = body;
	entry.header = message;

	const size_t size = recording__entry__pack(&entry, bytes);

	buf_add(block, (uint8_t[]){ (uint8_t)(size | 0x80), (uint8_t)(size >> 7) }, 2);
	buf_add(block, bytes, size);
}

static void expect_mapped(const struct recorded_event *recorded, void *context)
{
	const struct event *event = &recorded->event;

	(void)context;
	cr_assert_eq(event->kind, EVENT_CONNECT);
	cr_assert_eq(event->facts.held[FACT_UID], HELD_PRESENT);
	cr_assert_eq(event->facts.number[FACT_UID], 2 * 33, "steps go on through a skipped event");
	cr_assert_eq(event->facts.number[FACT_PROTOCOL], PROTOCOL_TCP);
	cr_assert_eq(event->facts.held[FACT_FD_TYPE], HELD_UNKNOWN, "its word is foreign");
	cr_assert_eq(event->facts.held[FACT_GID], HELD_UNKNOWN, "the file lacks it");
	cr_assert(str_is(event->texts[TEXT_CWD].text, "/second"));
	cr_assert_eq(event->texts[TEXT_FD_NAME].presence, VALUE_UNKNOWN);
}

#define BASE(name) .base = PROTOBUF_C_MESSAGE_INIT(&recording__##name##__descriptor)

Test(record_format, another_builds_numbers_are_mapped_by_name)
{
	AUTO(close_fd) int fd = memory_file();
	AUTO(block_writer_free) struct block_writer writer = { .fd = fd };
	AUTO(buf_free) struct buf block = { 0 };
	char *kinds[] = { "teleport", "connect" };
	Recording__Fact *facts[] = {
		&(Recording__Fact){ BASE(fact), .name = "mood" },
		&(Recording__Fact){ BASE(fact), .name = "uid" },
		&(Recording__Fact){ BASE(fact), .name = "protocol", .n_words = 1,
				    .words = (char *[]){ "tcp" } },
		&(Recording__Fact){ BASE(fact), .name = "fd_type", .n_words = 1,
				    .words = (char *[]){ "wormhole" } },
	};
	Recording__Text *texts[] = {
		&(Recording__Text){ BASE(text), .name = 0, .has_value = true,
				    .value = { 6, (uint8_t *)"/first" } },
		&(Recording__Text){ BASE(text), .name = 1, .has_value = true,
				    .value = { 7, (uint8_t *)"/second" } },
	};
	Recording__Header header = {
		BASE(header),
		.sandbox = &(Recording__Sandbox){ BASE(sandbox), .id = "0123456789ab", .name = "n" },
		.n_kinds = ARRAY_SIZE(kinds),
		.kinds = kinds,
		.n_facts = ARRAY_SIZE(facts),
		.facts = facts,
		.n_texts = 2,
		.texts = (char *[]){ "motto", "cwd" },
	};
	Recording__Event event = {
		BASE(event),
		.held = { 4, (uint8_t *)"\2\2\2\2" },
		.n_fact_steps = 4,
		.fact_steps = (int64_t[]){ 9, 33, 0, 0 },
		.n_texts = ARRAY_SIZE(texts),
		.texts = texts,
		.n_pids = 1,
		.pids = (uint32_t[]){ 1 },
		.n_programs = 1,
		.programs = (uint32_t[]){ 0 },
	};

	add_entry(&block, RECORDING__ENTRY__BODY_HEADER, &header);
	add_entry(&block, RECORDING__ENTRY__BODY_PROGRAM, &(Recording__Program){ BASE(program) });
	add_entry(&block, RECORDING__ENTRY__BODY_EVENT, &event);
	buf_add(&block, "\2\x7a\0", 3); /* an entry whose body is field 15 */
	event.kind = 1;
	add_entry(&block, RECORDING__ENTRY__BODY_EVENT, &event);
	add_entry(&block, RECORDING__ENTRY__BODY_END, &(Recording__End){ BASE(end), .events = 2 });
	cr_assert_eq(block_write(&writer, buf_str(&block), true), 0);

	const struct reading reading =
		read_bytes(contents_of(fd), &(struct recording_visitor){ .on_header = ignore_header,
									 .on_event = expect_mapped });

	cr_assert_eq(reading.err, 0);
	cr_assert_eq(reading.events, 1);
	cr_assert_eq(reading.foreign, 2);
}

Test(record_format, a_block_may_not_swell_past_the_limit)
{
	AUTO(close_fd) int fd = memory_file();
	AUTO(block_reader_free) struct block_reader reader = { .fd = fd };
	const size_t size = BLOCK_BYTES_MOST + 1;
	uLongf packed_size = 1 << 20;
	Bytef *packed = NEW_ARRAY(test_arena(), Bytef, packed_size);

	cr_assert_eq(compress(packed, &packed_size, NEW_ARRAY(test_arena(), Bytef, size), size), Z_OK);

	const uint32_t head[] = { RECORDING_VERSION, (uint32_t)packed_size,
				  (uint32_t)crc32(0, packed, (uInt)packed_size) };

	cr_assert_eq(write_all(fd, str_of("\x89PICKET\n")), 0);
	cr_assert_eq(write_all(fd, (struct str){ (const char *)head, sizeof(head) }), 0);
	cr_assert_eq(write_all(fd, (struct str){ (const char *)packed, packed_size }), 0);
	cr_assert_eq(lseek(fd, 0, SEEK_SET), 0);
	cr_assert_eq(block_read(&reader), -EBADMSG);
	cr_assert_eq(reader.bytes.len, BLOCK_BYTES_MOST);
}

Test(record_format, a_file_that_was_there_becomes_private_and_empty)
{
	const char *path = write_file("old", "old text");
	struct stat status;

	cr_assert_eq(chmod(path, 0666), 0);

	AUTO(close_fd) int fd = recording_create(path);

	cr_assert_eq(stat(path, &status), 0);
	cr_assert_eq(status.st_mode & 0777, 0600);
	cr_assert_eq(status.st_size, 0);
}

Test(record_format, a_failure_to_write_stays)
{
	AUTO(close_fd) int fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
	AUTO(identity_free) struct identity identity = { 0 };
	const struct recording_header header = whole_header(&identity);
	AUTO(recording_writer_free) struct recording_writer *writer = recording_start(fd, &header);

	cr_assert_eq(recording_add_event(writer, &(struct recorded_event){ 0 }), -ENOSPC);
	cr_assert_eq(recording_finish(writer), -ENOSPC);
	cr_assert_eq(recording_written(writer), 0);
}
