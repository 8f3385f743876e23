#include "mask/stream.h"

#include "lang/ascii.h"

enum {
	ESCAPE = 0x1b,
	COLOUR_BYTES_MOST = 47,
	COLOUR_RUN_MOST = 8,
};

/* A terminal's code for a colour, or to clear the line. grep and jq put them inside names and secrets. */
struct colour {
	size_t at; /* it comes before this byte of the text */
	char code[COLOUR_BYTES_MOST + 1];
};

static void drop_front(struct buf *buf, size_t size)
{
	if (!size)
		return;
	memmove(buf->data, buf->data + size, buf->len - size);
	buf_cut(buf, buf->len - size);
}

static void give_up_escape(struct mask_stream *stream)
{
	buf_add_str(&stream->text, buf_str(&stream->escape));
	buf_cut(&stream->escape, 0);
	stream->colour_run = 0;
}

/* False if the byte is no part of the code. */
static bool extend_escape(struct mask_stream *stream, char byte)
{
	struct buf *escape = &stream->escape;
	const bool ends = escape->len > 1 && (byte == 'm' || byte == 'K');

	if (escape->len == COLOUR_BYTES_MOST || stream->colour_run == COLOUR_RUN_MOST ||
	    !(ends || is_one_of(byte, escape->len == 1 ? "[" : "0123456789;:"))) {
		give_up_escape(stream);
		return false;
	}
	buf_add_char(escape, byte);
	if (ends) {
		struct colour colour = { .at = stream->start + stream->text.len };

		memcpy(colour.code, escape->data, escape->len);
		buf_add(&stream->colours, &colour, sizeof(colour));
		buf_cut(escape, 0);
		stream->colour_run++;
	}
	return true;
}

static void take_bytes(struct mask_stream *stream, struct str bytes)
{
	for (size_t at = 0; at < bytes.len;) {
		if (stream->escape.len) {
			at += extend_escape(stream, bytes.data[at]);
		} else if (bytes.data[at] == ESCAPE) {
			buf_add_char(&stream->escape, bytes.data[at++]);
		} else {
			const char *next = memchr(bytes.data + at, ESCAPE, bytes.len - at);
			const size_t end = next ? (size_t)(next - bytes.data) : bytes.len;

			buf_add_str(&stream->text, str_slice(bytes, at, end));
			stream->colour_run = 0;
			at = end;
		}
	}
}

/* Puts out the text up to `end`, but for secrets, and its colours. `used` counts the bytes of those. */
static void send_to(struct mask_stream *stream, size_t end, size_t *used, struct buf *out)
{
	for (;;) {
		struct colour colour = { .at = SIZE_MAX };

		if (*used < stream->colours.len)
			memcpy(&colour, stream->colours.data + *used, sizeof(colour));

		const size_t from = MAX(stream->sent, stream->masked_to);
		const size_t to = MIN(end, colour.at);

		if (from < to)
			buf_add(out, stream->text.data + (from - stream->start), to - from);
		stream->sent = MAX(stream->sent, to);
		if (colour.at > end)
			return;
		buf_add_text(out, colour.code);
		*used += sizeof(colour);
	}
}

static void send_known(struct mask_stream *stream, const span_list *spans, size_t known, struct buf *out)
{
	size_t used = 0;

	buf_cut(&stream->spans, 0);
	VEC_EACH(span, spans) {
		if (span->from >= known) {
			buf_add(&stream->spans, span, sizeof(*span));
			continue;
		}
		send_to(stream, span->from, &used, out);
		if (!stream->masked_to || span->from > stream->masked_to) {
			if (stream->on_secret && *span->kind)
				stream->on_secret(span->kind, stream->context);
			buf_add_text(out, MASK_MARK);
		}
		stream->masked_to = MAX(stream->masked_to, span->to);
	}
	send_to(stream, known, &used, out);
	drop_front(&stream->colours, used);
}

static void advance(struct mask_stream *stream, enum window_end end, struct buf *out)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct window window = { buf_str(&stream->text), stream->start, end };
	const size_t earlier = stream->spans.len / sizeof(struct span);
	span_list spans = { arena_copy(&arena, buf_str(&stream->spans).data, stream->spans.len), earlier,
			    earlier };
	size_t known = scan_on(&stream->scan, &window, &spans, &arena);

	for (size_t i = 0; stream->masker && i < stream->masker->count; i++) {
		const size_t searched = pattern_search_on(stream->masker->patterns[i], &stream->searches[i],
							  &window, &spans, &arena);

		known = MIN(known, searched);
	}
	spans_join(&spans);
	send_known(stream, &spans, known, out);

	const size_t needed = MIN(known, stream->scan.at);

	if (needed > stream->start + SCAN_HISTORY) {
		drop_front(&stream->text, needed - SCAN_HISTORY - stream->start);
		stream->start = needed - SCAN_HISTORY;
	}
}

void mask_stream_add(struct mask_stream *stream, struct str bytes, struct buf *out)
{
	take_bytes(stream, bytes);
	advance(stream, WINDOW_OPEN, out);
}

void mask_stream_end(struct mask_stream *stream, bool is_cut, struct buf *out)
{
	give_up_escape(stream);
	advance(stream, is_cut ? WINDOW_CUT : WINDOW_LAST, out);
}

void mask_stream_free(struct mask_stream *stream)
{
	buf_free(&stream->text);
	buf_free(&stream->spans);
	buf_free(&stream->colours);
	buf_free(&stream->escape);
}
