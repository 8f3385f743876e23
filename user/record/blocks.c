#include "record/blocks.h"

#include "record/recording.h"

#include <endian.h>
#include <errno.h>

#define MAGIC "\x89PICKET\n"

enum {
	MAGIC_BYTES = sizeof(MAGIC) - 1,
	PACKED_BYTES_MOST = BLOCK_BYTES_MOST + (1 << 20), /* what does not compress grows a little */
	CHUNK_BYTES = 16 << 10,
	LEVEL = 3, /* the slower levels would lose more reports in a flood */
};

struct block_head {
	uint32_t size, checksum; /* little-endian */
};

/* Each continues the one before, so a block that is dropped, doubled or moved fails it too. */
static uint32_t next_checksum(uint32_t before, struct str packed)
{
	return (uint32_t)crc32(before, (const Bytef *)packed.data, (uInt)packed.len);
}

int block_write(struct block_writer *writer, struct str bytes, bool last)
{
	AUTO(buf_free) struct buf out = { 0 };
	struct block_head head = { 0 };
	Bytef chunk[CHUNK_BYTES];

	if (bytes.len > BLOCK_BYTES_MOST)
		return -EMSGSIZE;
	if (!writer->started) {
		const uint32_t version = htole32(RECORDING_VERSION);

		if (deflateInit(&writer->zlib, LEVEL) != Z_OK)
			return -ENOMEM;
		writer->started = true;
		buf_add_text(&out, MAGIC);
		buf_add(&out, &version, sizeof(version));
	}

	const size_t head_at = out.len;

	buf_add(&out, &head, sizeof(head));
	writer->zlib.next_in = (Bytef *)bytes.data;
	writer->zlib.avail_in = (uInt)bytes.len;
	do {
		writer->zlib.next_out = chunk;
		writer->zlib.avail_out = sizeof(chunk);
		if (deflate(&writer->zlib, last ? Z_FINISH : Z_SYNC_FLUSH) == Z_STREAM_ERROR)
			return -EINVAL;
		buf_add(&out, chunk, sizeof(chunk) - writer->zlib.avail_out);
	} while (!writer->zlib.avail_out);

	const struct str packed = str_slice(buf_str(&out), head_at + sizeof(head), out.len);

	writer->checksum = next_checksum(writer->checksum, packed);
	head = (struct block_head){ htole32((uint32_t)packed.len), htole32(writer->checksum) };
	memcpy(out.data + head_at, &head, sizeof(head));
	return write_all(writer->fd, buf_str(&out));
}

void block_writer_free(struct block_writer *writer)
{
	if (writer->started)
		deflateEnd(&writer->zlib);
	writer->started = false;
}

/* Leaves in `packed` as many of the next `size` bytes as there are. */
static int take(struct block_reader *reader, size_t size)
{
	char chunk[CHUNK_BYTES];

	buf_cut(&reader->packed, 0);
	while (reader->packed.len < size) {
		const ssize_t got = read(reader->fd, chunk, MIN(sizeof(chunk), size - reader->packed.len));

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return got < 0 ? -errno : -ENODATA;
		buf_add(&reader->packed, chunk, (size_t)got);
		reader->consumed += (size_t)got;
	}
	return 0;
}

static int read_start(struct block_reader *reader)
{
	const int err = take(reader, MAGIC_BYTES + sizeof(reader->version));
	const struct str start = buf_str(&reader->packed);

	if (!str_starts(str_of(MAGIC), str_slice(start, 0, MIN(start.len, (size_t)MAGIC_BYTES))))
		return -ENOEXEC;
	if (err < 0)
		return err;
	memcpy(&reader->version, start.data + MAGIC_BYTES, sizeof(reader->version));
	reader->version = le32toh(reader->version);
	if (reader->version != RECORDING_VERSION) {
		reader->offset = MAGIC_BYTES;
		return reader->version ? -EPROTONOSUPPORT : -EBADMSG;
	}
	if (inflateInit(&reader->zlib) != Z_OK)
		return -ENOMEM;
	reader->started = true;
	return 0;
}

static int unpack(struct block_reader *reader)
{
	Bytef chunk[CHUNK_BYTES];

	buf_cut(&reader->bytes, 0);
	reader->zlib.next_in = (Bytef *)reader->packed.data;
	reader->zlib.avail_in = (uInt)reader->packed.len;
	do {
		reader->zlib.next_out = chunk;
		reader->zlib.avail_out = sizeof(chunk);

		const int result = inflate(&reader->zlib, Z_SYNC_FLUSH);
		const size_t size = sizeof(chunk) - reader->zlib.avail_out;

		reader->ended = result == Z_STREAM_END;
		if ((result != Z_OK && result != Z_BUF_ERROR && !reader->ended) ||
		    reader->bytes.len + size > BLOCK_BYTES_MOST)
			return -EBADMSG;
		buf_add(&reader->bytes, chunk, size);
	} while (!reader->zlib.avail_out && !reader->ended);
	return reader->zlib.avail_in ? -EBADMSG : 1;
}

int block_read(struct block_reader *reader)
{
	struct block_head head;
	int err = reader->started ? 0 : read_start(reader);

	if (err < 0)
		return err;
	reader->offset = reader->consumed;
	err = take(reader, sizeof(head));
	if (reader->ended && reader->packed.len)
		return -EBADMSG;
	if (err < 0)
		return reader->ended && err == -ENODATA ? 0 : err;
	memcpy(&head, buf_str(&reader->packed).data, sizeof(head));
	if (!head.size || le32toh(head.size) > PACKED_BYTES_MOST)
		return -EBADMSG;
	err = take(reader, le32toh(head.size));
	if (err < 0)
		return err;
	reader->checksum = next_checksum(reader->checksum, buf_str(&reader->packed));
	return reader->checksum == le32toh(head.checksum) ? unpack(reader) : -EBADMSG;
}

void block_reader_free(struct block_reader *reader)
{
	if (reader->started)
		inflateEnd(&reader->zlib);
	reader->started = false;
	buf_free(&reader->packed);
	buf_free(&reader->bytes);
}
