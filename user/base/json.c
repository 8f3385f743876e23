#include "base/json.h"

#include "base/escape.h"

json_t *json_of_str(struct str text)
{
	AUTO(buf_free) struct buf valid = { 0 };

	buf_add_utf8(&valid, text);
	return json_stringn(buf_str(&valid).data, valid.len);
}

json_t *json_of_text(const char *text)
{
	return text ? json_of_str(str_of(text)) : json_null();
}

static int add_chunk(const char *chunk, size_t size, void *buf)
{
	/* jansson leaves DEL as it is. */
	for (const char *del; (del = memchr(chunk, 0x7f, size)); chunk = del + 1) {
		buf_add(buf, chunk, (size_t)(del - chunk));
		buf_add_text(buf, "\\u007F");
		size -= (size_t)(del - chunk) + 1;
	}
	buf_add(buf, chunk, size);
	return 0;
}

const char *json_text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

json_t *json_lines_by(struct str lines, const char *key)
{
	json_t *rows = json_object();

	while (lines.len) {
		const char *end = memchr(lines.data, '\n', lines.len);
		const size_t len = end ? (size_t)(end - lines.data) : lines.len;
		json_t *row = json_loadb(lines.data, len, 0, NULL);
		const char *name = json_string_value(json_object_get(row, key));

		if (name)
			json_object_set(rows, name, row);
		json_decref(row);
		lines = str_slice(lines, len + !!end, lines.len);
	}
	return rows;
}

void buf_add_json_line(struct buf *buf, json_t *value)
{
	json_dump_callback(value, add_chunk, buf, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENSURE_ASCII);
	buf_add_char(buf, '\n');
	json_decref(value);
}
