/* The bytes of the spool's files. docs/exporters.md describes them. */
#pragma once

#include "base/buf.h"
#include "exporters/record.h"

enum {
	SPOOL_VERSION = 1,
	SPOOL_HEAD_BYTES = 16, /* of each file */
	FRAME_HEAD_BYTES = 32,
};

struct frame {
	uint64_t serial;  /* rises through the whole spool */
	uint64_t ordinal; /* counts the records of its priority, so that a gap is a loss */
	struct str packed;
};

void spool_head_add(struct buf *out);
/* The version of a file that starts so, or 0 if that is damaged. */
uint32_t spool_head_version(struct str bytes);

void frame_add(struct buf *out, uint64_t serial, uint64_t ordinal, const Feed__Record *record);
/*
 * Finds the first sound frame from `*at` on, stepping over damage, and moves `*at` past it. If there is none,
 * `*at` is where one may start that more bytes would complete. `is_all` says that there are no more.
 */
bool frame_find(struct str bytes, bool is_all, size_t *at, struct frame *frame);
uint32_t spool_checksum(const void *data, size_t size);
