/* Reads protobuf's wire format by OTLP's own field numbers, so that a mistake in otlp.proto shows. */
#include "unit/format_support.h"

#define TAG(number, wire) ((number) << 3 | (wire))

enum wire {
	VARINT = 0,
	FIXED64 = 1,
	BYTES = 2,
};

struct item {
	uint64_t tag, number;
	struct str bytes;
};

static struct str take(struct str *rest, uint64_t len)
{
	const struct str taken = { rest->data, len };

	if (len > rest->len)
		cr_assert_fail("a field runs past its message");
	*rest = str_slice(*rest, len, rest->len);
	return taken;
}

static uint64_t take_varint(struct str *rest)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		const uint8_t byte = (uint8_t)take(rest, 1).data[0];

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return number;
}

static struct item take_item(struct str *rest)
{
	struct item item = { .tag = take_varint(rest), .bytes = { "", 0 } };

	if ((item.tag & 7) == BYTES)
		item.bytes = take(rest, take_varint(rest));
	else if ((item.tag & 7) == FIXED64)
		memcpy(&item.number, take(rest, sizeof(item.number)).data, sizeof(item.number));
	else
		item.number = take_varint(rest);
	return item;
}

static struct item expect(struct str *rest, uint64_t tag)
{
	const struct item item = take_item(rest);

	if (item.tag != tag)
		cr_assert_fail("the tag %ju where %ju belongs", (uintmax_t)item.tag, (uintmax_t)tag);
	return item;
}

/* A receiver refuses the whole request for one string that is not UTF-8. */
static json_t *string_of(struct item item)
{
	json_t *string = json_stringn(item.bytes.data, item.bytes.len);

	cr_assert(string);
	return string;
}

static json_t *read_pairs(struct str rest);

static json_t *read_any_value(struct str rest)
{
	if (!rest.len)
		return json_null();

	struct item item = take_item(&rest);
	json_t *array;

	cr_assert_eq(rest.len, 0);
	switch (item.tag) {
	case TAG(1, BYTES):
		return string_of(item);
	case TAG(2, VARINT):
		return json_boolean(item.number);
	case TAG(3, VARINT):
		return json_integer((json_int_t)item.number);
	case TAG(5, BYTES):
		array = json_array();
		while (item.bytes.len)
			json_array_append_new(array,
					      read_any_value(expect(&item.bytes, TAG(1, BYTES)).bytes));
		return array;
	default:
		cr_assert_eq(item.tag, TAG(6, BYTES));
		return read_pairs(item.bytes);
	}
}

static void read_key_value(json_t *object, struct str rest)
{
	const char *key = json_string_value(kept(string_of(expect(&rest, TAG(1, BYTES)))));

	cr_assert_null(json_object_get(object, key), "%s is there twice", key);
	json_object_set_new(object, key, read_any_value(expect(&rest, TAG(2, BYTES)).bytes));
	cr_assert_eq(rest.len, 0);
}

static json_t *read_pairs(struct str rest)
{
	json_t *object = json_object();

	while (rest.len)
		read_key_value(object, expect(&rest, TAG(1, BYTES)).bytes);
	return object;
}

static void read_log_record(json_t *log, struct str rest)
{
	json_t *attributes = json_object();

	json_object_set_new(log, "attributes", attributes);
	while (rest.len) {
		const struct item item = take_item(&rest);

		switch (item.tag) {
		case TAG(1, FIXED64):
			json_object_set_new(log, "time", json_integer((json_int_t)item.number));
			break;
		case TAG(2, VARINT):
			json_object_set_new(log, "severity", json_integer((json_int_t)item.number));
			break;
		case TAG(3, BYTES):
			json_object_set_new(log, "severity_text", string_of(item));
			break;
		case TAG(5, BYTES):
			json_object_set_new(log, "body", read_any_value(item.bytes));
			break;
		case TAG(6, BYTES):
			read_key_value(attributes, item.bytes);
			break;
		case TAG(11, FIXED64):
			json_object_set_new(log, "observed_time", json_integer((json_int_t)item.number));
			break;
		default:
			cr_assert_eq(item.tag, TAG(12, BYTES));
			json_object_set_new(log, "event_name", string_of(item));
		}
	}
}

json_t *read_otlp(struct str bytes)
{
	json_t *log = kept(json_object());
	struct str resource_logs = expect(&bytes, TAG(1, BYTES)).bytes;

	json_object_set_new(log, "resource", read_pairs(expect(&resource_logs, TAG(1, BYTES)).bytes));

	struct str scope_logs = expect(&resource_logs, TAG(2, BYTES)).bytes;
	struct str scope = expect(&scope_logs, TAG(1, BYTES)).bytes;

	json_object_set_new(log, "scope", string_of(expect(&scope, TAG(1, BYTES))));
	read_log_record(log, expect(&scope_logs, TAG(2, BYTES)).bytes);
	cr_assert_eq(bytes.len + resource_logs.len + scope_logs.len, 0);
	return log;
}
