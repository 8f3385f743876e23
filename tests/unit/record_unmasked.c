/* What is made of a recording from before masking shows no secret either. */
#include "record/blocks.h"
#include "report/forms.h"
#include "unit/learn_support.h"

#include <fcntl.h>
#include <zlib.h>

#define TOKEN_END "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1eF3hJ4"

enum {
	FILE_HEAD = 12,
	BLOCK_HEAD = 8,
	ROOM = 1 << 18,
};

/* The writer masks, so the token is spelt wrongly until the entries are packed again. */
static int old_recording(void)
{
	struct tape *tape = new_tape("lsm");
	uint8_t *file = NEW_ARRAY(test_arena(), uint8_t, ROOM);
	char *entries = NEW_ARRAY(test_arena(), char, ROOM);
	z_stream stream = { .next_out = (uint8_t *)entries, .avail_out = ROOM };
	AUTO(block_writer_free) struct block_writer writer = { .fd = memory_file() };

	tape->header.setting = NULL;
	tape_open(tape, "/srv/cache/ghq_" TOKEN_END, O_RDONLY);
	tape_open(tape, "/srv/plain/file", O_RDONLY);

	const ssize_t len = read(tape_end(tape), file, ROOM);

	cr_assert_eq(inflateInit(&stream), Z_OK);
	for (ssize_t at = FILE_HEAD; at < len; at = stream.next_in - file) {
		memcpy(&stream.avail_in, file + at, sizeof(uint32_t));
		stream.next_in = file + at + BLOCK_HEAD;
		cr_assert_geq(inflate(&stream, Z_SYNC_FLUSH), Z_OK);
	}
	inflateEnd(&stream);

	char *token = memmem(entries, stream.total_out, "ghq_" TOKEN_END, strlen("ghq_" TOKEN_END));

	cr_assert_not_null(token);
	token[2] = 'p';
	cr_assert_eq(block_write(&writer, (struct str){ entries, stream.total_out }, true), 0);
	cr_assert_eq(lseek(writer.fd, 0, SEEK_SET), 0);
	return writer.fd;
}

Test(record_unmasked, the_report_masks_its_paths)
{
	AUTO(close_fd) int fd = old_recording();
	AUTO(summary_free) struct summary summary = { 0 };
	AUTO(buf_free) struct buf out = { 0 };

	summary_read(&summary, fd, &(struct progress){ 0 });
	cr_assert_eq(summary.reading.err, 0);
	report_text(&summary, &out);
	report_page(&summary, &out);
	assert_has(out.data, "/srv/cache/ghp_[masked]");
	assert_lacks(out.data, TOKEN_END);
}

Test(record_unmasked, the_learned_profile_leaves_such_a_path_out)
{
	AUTO(close_fd) int fd = old_recording();
	const struct learned learned = learn_from(NULL, &fd, 1);

	cr_expect_str_eq(learned.in_force, "/srv/plain/file;");
	assert_has(learned.text, "1 act was on a path with a masked secret");
	assert_lacks(learned.text, TOKEN_END);
}
