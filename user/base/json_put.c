#include "base/json_put.h"

#include "base/escape.h"

static void add_quoted(struct buf *out, struct str text)
{
	buf_add_char(out, '"');
	buf_add_escaped(out, text);
	buf_add_char(out, '"');
}

void put_key(struct buf *out, const char *key)
{
	/* No value ends in an opening bracket. */
	if (out->len && out->data[out->len - 1] != '{' && out->data[out->len - 1] != '[')
		buf_add_char(out, ',');
	if (!key)
		return;
	add_quoted(out, str_of(key));
	buf_add_char(out, ':');
}

void put_object(struct buf *out, const char *key)
{
	put_key(out, key);
	buf_add_char(out, '{');
}

void put_array(struct buf *out, const char *key)
{
	put_key(out, key);
	buf_add_char(out, '[');
}

void put_str(struct buf *out, const char *key, struct str text)
{
	put_key(out, key);
	add_quoted(out, text);
}

void put_text(struct buf *out, const char *key, const char *text)
{
	if (text)
		put_str(out, key, str_of(text));
}

void put_number(struct buf *out, const char *key, int64_t number)
{
	put_key(out, key);
	buf_add_number(out, number);
}

void put_flag(struct buf *out, const char *key, bool flag)
{
	put_key(out, key);
	buf_add_text(out, flag ? "true" : "false");
}

void put_null(struct buf *out, const char *key)
{
	put_key(out, key);
	buf_add_text(out, "null");
}

void buf_add_number(struct buf *buf, int64_t number)
{
	char digits[20];
	size_t at = sizeof(digits);
	uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;

	do {
		digits[--at] = (char)('0' + rest % 10);
		rest /= 10;
	} while (rest);
	if (number < 0)
		digits[--at] = '-';
	buf_add(buf, digits + at, sizeof(digits) - at);
}
