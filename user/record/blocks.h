/*
 * The file around the entries: a magic, a version, and one zlib stream cut into blocks. zlib's own checksum
 * comes last, long after damage would have raised false alerts, so each block has one too.
 */
#pragma once

#include "base/buf.h"

#include <stdint.h>
#include <zlib.h>

enum {
	BLOCK_BYTES_MOST = 16 << 20, /* before compression */
};

/* A zeroed struct with `fd` set is ready. It does not own the descriptor. */
struct block_writer {
	int fd;
	bool started;
	z_stream zlib;
	uint32_t checksum;
};

/* After an error, or the last block, it may only be freed. */
int block_write(struct block_writer *writer, struct str bytes, bool last);
void block_writer_free(struct block_writer *writer);

/* A zeroed struct with `fd` set is ready. It does not own the descriptor. */
struct block_reader {
	int fd;
	bool started, ended;
	z_stream zlib;
	uint32_t checksum, version;
	uint64_t offset; /* in the file, of the block that was read last or could not be read */
	uint64_t consumed;
	struct buf packed, bytes;
};

/*
 * Puts the next block in `bytes` and gives 1, or gives 0 if the stream and the file have ended together.
 * Besides the errors of read(): -ENOEXEC for another kind of file, -EPROTONOSUPPORT for another version,
 * -ENODATA if it is cut short, and -EBADMSG if it is corrupt.
 */
int block_read(struct block_reader *reader);
void block_reader_free(struct block_reader *reader);
