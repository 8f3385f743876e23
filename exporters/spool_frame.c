#include "exporters/spool_frame.h"

#include <zlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the files are little-endian");

/* Neither UTF-8 nor a shortest varint has the bytes ff 00, so no text of a workload can pass for a frame. */
static const uint8_t frame_mark[4] = { 0xff, 0x00, 0xfe, 0x00 };

struct file_head {
	uint8_t magic[8];
	uint32_t version, checksum;
};

struct frame_head {
	uint8_t mark[4];
	uint32_t size;
	uint64_t serial, ordinal;
	uint32_t record_checksum, head_checksum;
};

_Static_assert(sizeof(struct file_head) == SPOOL_HEAD_BYTES && sizeof(struct frame_head) == FRAME_HEAD_BYTES,
	       "the format has changed");

uint32_t spool_checksum(const void *data, size_t size)
{
	return (uint32_t)crc32_z(0, data, size);
}

static struct file_head head_of_version(uint32_t version)
{
	struct file_head head = { { 0x89, 'P', 'K', 'S', 'P', 'O', 'O', 'L' }, version, 0 };

	head.checksum = spool_checksum(&head, offsetof(struct file_head, checksum));
	return head;
}

void spool_head_add(struct buf *out)
{
	const struct file_head head = head_of_version(SPOOL_VERSION);

	buf_add(out, &head, sizeof(head));
}

uint32_t spool_head_version(struct str bytes)
{
	struct file_head found;

	if (bytes.len < sizeof(found))
		return 0;
	memcpy(&found, bytes.data, sizeof(found));

	const struct file_head sound = head_of_version(found.version);

	return memcmp(&found, &sound, sizeof(found)) == 0 ? found.version : 0;
}

struct appender {
	ProtobufCBuffer base;
	struct buf *out;
};

static void append(ProtobufCBuffer *appender, size_t size, const uint8_t *data)
{
	buf_add(((struct appender *)appender)->out, data, size);
}

void frame_add(struct buf *out, uint64_t serial, uint64_t ordinal, const Feed__Record *record)
{
	struct frame_head head = { .serial = serial, .ordinal = ordinal };
	struct appender appender = { { append }, out };
	const size_t start = out->len;

	buf_add(out, &head, sizeof(head));
	memcpy(head.mark, frame_mark, sizeof(frame_mark));
	head.size = (uint32_t)feed__record__pack_to_buffer(record, &appender.base);
	head.record_checksum = spool_checksum(out->data + start + sizeof(head), head.size);
	head.head_checksum = spool_checksum(&head, offsetof(struct frame_head, head_checksum));
	memcpy(out->data + start, &head, sizeof(head));
}

bool frame_find(struct str bytes, bool is_all, size_t *at, struct frame *frame)
{
	for (struct frame_head head; bytes.len - *at >= sizeof(head); ++*at) {
		memcpy(&head, bytes.data + *at, sizeof(head));
		if (memcmp(head.mark, frame_mark, sizeof(frame_mark)) != 0 || head.size > RECORD_BYTES_MOST ||
		    (head.serial | head.ordinal) >> 62 ||
		    head.head_checksum != spool_checksum(&head, offsetof(struct frame_head, head_checksum)))
			continue;

		const size_t start = *at + sizeof(head);

		if (head.size > bytes.len - start && !is_all)
			return false;
		if (head.size > bytes.len - start ||
		    head.record_checksum != spool_checksum(bytes.data + start, head.size))
			continue;
		*frame = (struct frame){ head.serial, head.ordinal,
					 str_slice(bytes, start, start + head.size) };
		*at = start + head.size;
		return true;
	}
	return false;
}
