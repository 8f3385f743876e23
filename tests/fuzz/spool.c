/*
 * The input is a segment and a cursor in a spool, and also the body of a frame with sound checksums, which
 * random bytes would never get past. Each record that is read goes through every format, and must be one
 * sound line.
 */
#include "exporters/spool.h"
#include "base/log.h"
#include "exporters/spool_frame.h"

#include <dirent.h>
#include <fcntl.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char folder[] = "/tmp/picket-fuzz-spool-XXXXXX";

static void require(bool holds)
{
	if (!holds)
		abort();
}

static void say_nothing(struct str message, void *context)
{
	(void)message;
	(void)context;
}

static void empty_folder(void)
{
	DIR *listing = opendir(folder);
	const int fd = listing ? dirfd(listing) : -1;

	for (const struct dirent *entry; fd >= 0 && (entry = readdir(listing));)
		unlinkat(fd, entry->d_name, 0);
	if (listing)
		closedir(listing);
}

static void remove_folder(void)
{
	empty_folder();
	rmdir(folder);
}

static void put_file(const char *name, struct str bytes)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(close_fd) int fd = open(arena_printf(&arena, "%s/%s", folder, name), O_WRONLY | O_CREAT, 0600);

	require(fd >= 0 && write_all(fd, bytes) == 0);
}

static void check_formats(const Feed__Record *record)
{
	for (enum format format = 0; format < FORMAT_COUNT; format++) {
		AUTO(buf_free) struct buf text = { 0 };
		struct chain_link link;

		chain_write(&(struct chain){ .stream = 1 }, format, (struct alert_style){ 0 }, record, &text);
		require(format == FORMAT_OTLP || !memchr(text.data, '\n', text.len));
		require(chain_find_link(buf_str(&text), &link) == LINK_SOUND);
	}
}

static void read_all(void)
{
	AUTO(spool_close) struct spool *spool = NULL;
	AUTO(spool_reader_close) struct spool_reader *reader = NULL;
	AUTO(arena_free) struct arena arena = { 0 };
	struct spool_place place;

	if (spool_open(&spool, folder, 1 << 20) < 0)
		return;
	spool_seat_readers(spool, &(struct spool_wish){ .name = "a" }, 1, &reader);
	for (const Feed__Record *record; (record = spool_reader_take(reader, &arena, &place));)
		check_formats(record);
	spool_reader_store(reader, &(struct spool_cursor){ .place = place });
	require(spool_reader_counts(reader).backlog == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool is_ready;
	const struct str bytes = { (const char *)data, size };
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf framed = { 0 };
	const Feed__Record *record = record_unpack(&arena, bytes);

	if (!is_ready)
		require(mkdtemp(folder) && atexit(remove_folder) == 0);
	is_ready = true;
	log_divert(say_nothing, NULL);
	empty_folder();
	put_file("4-0000000000000000.segment", bytes);
	put_file("a.cursor", bytes);
	if (record) {
		frame_add(&framed, 1, 3, record);
		put_file("2-0000000000000002.segment", buf_str(&framed));
	}
	read_all();
	return 0;
}
