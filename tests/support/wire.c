#include "support/wire.h"

#include "base/buf.h"
#include "support/scratch.h"

static struct str varint(size_t number)
{
	char bytes[10];
	size_t len = 0;

	for (; number > 0x7f; number >>= 7)
		bytes[len++] = (char)(number | 0x80);
	bytes[len++] = (char)number;
	return arena_str(test_arena(), (struct str){ bytes, len });
}

struct str wire_join(const struct str *parts, size_t count)
{
	AUTO(buf_free) struct buf whole = { 0 };

	for (size_t i = 0; i < count; i++)
		buf_add_str(&whole, parts[i]);
	return arena_str(test_arena(), buf_str(&whole));
}

struct str wire_bytes(unsigned int field, struct str bytes)
{
	return WIRE(varint(field << 3 | 2), varint(bytes.len), bytes);
}

struct str wire_text(unsigned int field, const char *text)
{
	return text && *text ? wire_bytes(field, str_of(text)) : str_of("");
}

struct str wire_number(unsigned int field, size_t number)
{
	return WIRE(varint(field << 3), varint(number));
}

struct str wire_map(unsigned int field, json_t *object)
{
	struct str pairs = str_of("");

	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
		pairs = WIRE(pairs,
			     WIRE_MESSAGE(field, wire_text(1, json_object_iter_key(at)),
					  wire_text(2, json_string_value(json_object_iter_value(at)))));
	return pairs;
}
