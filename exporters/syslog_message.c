#include "exporters/syslog_message.h"

#include "base/escape.h"

#include <time.h>

/* picket has no enterprise number. RFC 5612 reserves this one for documentation. */
#define ELEMENT "picket@32473"

enum {
	HOST_BYTES = 255,
	VALUE_SHARE = 10, /* one value may take a tenth of a message */
	SEVERITIES = 8,
};

/* The longest start within `most` bytes that ends with a whole character. */
static struct str whole_characters(struct str text, size_t most)
{
	if (text.len <= most)
		return text;
	while (most && ((uint8_t)text.data[most] & 0xc0) == 0x80)
		most--;
	return str_slice(text, 0, most);
}

static void add_time(struct buf *head, int64_t nanoseconds)
{
	const time_t seconds = nanoseconds / 1000000000;
	char text[sizeof("2000-01-01T00:00:00")];
	struct tm parts;

	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
	buf_printf(head, "%s.%06dZ", text, (int)(nanoseconds % 1000000000 / 1000));
}

static void add_host(struct buf *head, const char *node)
{
	if (!*node)
		buf_add_char(head, '-');
	for (size_t i = 0; node[i] && i < HOST_BYTES; i++)
		buf_add(head, node[i] >= '!' && node[i] <= '~' ? &node[i] : "_", 1);
}

static bool needs_backslash(char byte)
{
	return byte == '"' || byte == '\\' || byte == ']';
}

static void add_parameter(struct buf *head, const char *name, const char *value, size_t most)
{
	AUTO(buf_free) struct buf printable = { 0 };
	size_t fitting = 0;

	buf_add_printable(&printable, str_of(value));

	struct str text = buf_str(&printable);

	for (size_t size = 0; fitting < text.len; fitting++) {
		size += 1 + needs_backslash(text.data[fitting]);
		if (size > most)
			break;
	}
	text = whole_characters(text, fitting);
	buf_printf(head, " %s=\"", name);
	for (size_t i = 0; i < text.len; i++) {
		if (needs_backslash(text.data[i]))
			buf_add_char(head, '\\');
		buf_add_char(head, text.data[i]);
	}
	buf_add_char(head, '"');
}

/* The text has no byte order mark before it, since receivers pass that on to parsers that refuse it. */
bool syslog_add_frame(struct buf *frames, const struct parcel *parcel, uint8_t facility, size_t most)
{
	const Feed__Record *record = parcel->record;
	AUTO(buf_free) struct buf head = { 0 };

	buf_printf(&head, "<%u>1 ", (facility * SEVERITIES) + record->priority);
	add_time(&head, record->time);
	buf_add_char(&head, ' ');
	add_host(&head, record->node);
	buf_printf(&head, " picket - %s [" ELEMENT, record_kind_name(record->kind));
	add_parameter(&head, "picket.id", record->id, most / VALUE_SHARE);
	add_parameter(&head, "outcome", record->outcome, most / VALUE_SHARE);
	add_parameter(&head, "sandbox", record->sandbox->name, most / VALUE_SHARE);
	add_parameter(&head, "sandbox_id", record->sandbox->id, most / VALUE_SHARE);
	add_parameter(&head, "rule", record->rule, most / VALUE_SHARE);
	if (head.len + strlen("] ") + parcel->text.len > most)
		buf_printf(&head, " cut_from=\"%zu\"", parcel->text.len);
	buf_add_text(&head, "] ");

	const struct str text = whole_characters(parcel->text, most - head.len);

	buf_printf(frames, "%zu ", head.len + text.len);
	buf_add_str(frames, buf_str(&head));
	buf_add_str(frames, text);
	return text.len == parcel->text.len;
}

struct str syslog_take_frame(struct str *frames)
{
	char *space = NULL;
	const size_t len = strtoul(frames->data, &space, 10);
	const struct str message = { space + 1, len };

	*frames = str_slice(*frames, (size_t)(message.data - frames->data) + len, frames->len);
	return message;
}
