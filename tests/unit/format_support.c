#include "unit/format_support.h"

#include "exporters/format_parts.h"
#include "lang/ruleset.h"

struct dice seeded_dice(uint64_t seed)
{
	const char *chosen = getenv("PICKET_TEST_SEED");

	return (struct dice){ chosen ? strtoull(chosen, NULL, 10) : seed };
}

static char *random_text(struct dice *dice)
{
	/* clang-format off */
	static const char *const pieces[] = {
		"\n", "\r", "\t", "\"", "\\", "|", "=", " ", "  ", ".", "/", ",", "[", "]", "{", "}", "\x1b[2J", "\x7f",
		"\xc2\x9b", "\xe2\x80\xa8", "\xe2\x80\xae\xe2\x80\xac", "\xc3\xa9", "\xf0\x9f\x94\x91", "\xed\xa0\x80", "\\n", "\\u",
		"\\u001b", "005c", "%n", " act=allowed ", " \\ cnt=9", "\nCEF:0|a|b|c|d|e|1|", "\",\"id\":\"x", "\"}\n{\"",
		" [allowed: \"x\"]",
	};
	/* clang-format on */
	AUTO(buf_free) struct buf bytes = { 0 };

	for (size_t left = roll(dice, one_in(dice, 30) ? 200 : 8); left; left--) {
		if (one_in(dice, 2))
			buf_add_text(&bytes, PICK(dice, pieces));
		else
			buf_add_char(&bytes, (char)roll(dice, 256));
	}
	return record_string(test_arena(), buf_str(&bytes));
}

/* Half are words with a meaning in a field of that name. */
static char *text_for(struct dice *dice, const ProtobufCFieldDescriptor *field)
{
	static const struct {
		const char *field, *words[8];
	} meaningful[] = {
		{ "outcome", { "allowed", "denied", "killed", "would_deny" } },
		{ "action", { "execve", "connect", "accept4", "openat" } },
		{ "address", { "192.0.2.7", "2001:db8::7", "192.0.2.256" } },
		{ "name", { "a.example", "_srv.example", "a-.example", "a..example" } },
		{ "node", { "node-1", "node_1" } },
		{ "tags", { "T1059", "T1059.004", "TA0002", "mitre_impact", "T105", "T1059.0041" } },
		{ "key", { "fd.sip", "fd.sip.name", "fd_sip", "proc.aname[2]", "", ".", "a=b", "a\\" } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(meaningful); i++) {
		size_t count = 0;

		if (strcmp(field->name, meaningful[i].field) != 0 || one_in(dice, 2))
			continue;
		while (count < ARRAY_SIZE(meaningful[i].words) && meaningful[i].words[count])
			count++;
		return (char *)meaningful[i].words[roll(dice, count)];
	}
	return random_text(dice);
}

void *member_at(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
	return (char *)message + field->offset;
}

void *quantifier_at(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
	return (char *)message + field->quantifier_offset;
}

static void *random_message(struct dice *dice, const ProtobufCMessageDescriptor *type);

static void fill_value(struct dice *dice, const ProtobufCFieldDescriptor *field, void *value)
{
	const uint32_t bits = (uint32_t)roll(dice, UINT32_MAX);

	switch (field->type) {
	case PROTOBUF_C_TYPE_STRING:
		*(char **)value = text_for(dice, field);
		break;
	case PROTOBUF_C_TYPE_MESSAGE:
		*(void **)value = random_message(dice, field->descriptor);
		break;
	case PROTOBUF_C_TYPE_ENUM:
		*(int *)value =
			(int)roll(dice, ((const ProtobufCEnumDescriptor *)field->descriptor)->n_values);
		break;
	case PROTOBUF_C_TYPE_BOOL:
		*(protobuf_c_boolean *)value = one_in(dice, 2);
		break;
	case PROTOBUF_C_TYPE_UINT32:
	case PROTOBUF_C_TYPE_SINT32:
		*(uint32_t *)value = bits;
		break;
	case PROTOBUF_C_TYPE_INT64:
	case PROTOBUF_C_TYPE_UINT64:
		*(uint64_t *)value = (uint64_t)bits * (uint64_t)roll(dice, INT32_MAX);
		break;
	case PROTOBUF_C_TYPE_SINT64:
		*(int64_t *)value = PICK(dice, ((int64_t[]){ 0, -1, 443, bits, INT64_MIN, INT64_MAX }));
		break;
	default:
		cr_assert_fail("no random value for the type of %s", field->name);
	}
}

static void fill_field(struct dice *dice, ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
	const bool is_pointer =
		field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_MESSAGE;

	if (field->label == PROTOBUF_C_LABEL_REPEATED) {
		const size_t count = roll(dice, 6);
		void **values = NEW_ARRAY(test_arena(), void *, count);

		cr_assert(is_pointer, "no random values for the type of %s", field->name);
		for (size_t i = 0; i < count; i++)
			fill_value(dice, field, (void *)&values[i]);
		*(void ***)member_at(message, field) = values;
		*(size_t *)quantifier_at(message, field) = count;
		return;
	}
	if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
		if (*(uint32_t *)quantifier_at(message, field) || one_in(dice, 2))
			return;
		*(uint32_t *)quantifier_at(message, field) = field->id;
	} else if (field->label == PROTOBUF_C_LABEL_OPTIONAL) {
		if (one_in(dice, 4))
			return;
		if (!is_pointer)
			*(protobuf_c_boolean *)quantifier_at(message, field) = true;
	}
	fill_value(dice, field, member_at(message, field));
}

static void *random_message(struct dice *dice, const ProtobufCMessageDescriptor *type)
{
	ProtobufCMessage *message = arena_alloc(test_arena(), 1, type->sizeof_message);

	protobuf_c_message_init(type, message);
	for (size_t i = 0; i < type->n_fields; i++)
		fill_field(dice, message, &type->fields[i]);
	return message;
}

static char *unused_key(json_t *used, char *key)
{
	while (json_object_get(used, key))
		key = arena_printf(test_arena(), "%s.", key);
	json_object_set_new(used, key, json_true());
	return key;
}

/* Then keeps what feed.proto promises of a record. */
Feed__Record *random_record(struct dice *dice)
{
	Feed__Record *record = random_message(dice, &feed__record__descriptor);
	json_t *fields = kept(json_object()), *labels = kept(json_object());

	record->priority %= PRIORITY_COUNT;
	record->utc_offset = ((int32_t)roll(dice, 105) - 48) * 900;
	record->has_first_time = record->count > 1;
	if (record->destination)
		record->destination->port %= 65536;
	for (size_t i = 1; i < record->n_lineage; i++) {
		Feed__Process *ancestor = record->lineage[i];

		ancestor->id = ancestor->folder = NULL;
		ancestor->user = NULL;
		ancestor->has_started = false;
	}
	for (size_t i = 0; i < record->n_fields; i++) {
		Feed__Field *field = record->fields[i];

		/* A rule can use one of picket's keys, with any type. */
		if (one_in(dice, 3))
			field->key = arena_printf(test_arena(), "picket.%s",
						  own_fields[roll(dice, own_field_count)].name);
		field->key = unused_key(fields, field->key);
	}
	for (size_t i = 0; i < record->sandbox->n_labels; i++)
		record->sandbox->labels[i]->key = unused_key(labels, record->sandbox->labels[i]->key);
	return record;
}

static void release(void *value)
{
	json_decref(value);
}

json_t *kept(json_t *value)
{
	at_test_end(release, value);
	return value;
}

json_t *value_at(const json_t *tree, const char *path)
{
	while (tree && *path) {
		const size_t len = strcspn(path, "/");

		tree = json_is_array(tree) ? json_array_get(tree, strtoul(path, NULL, 10))
					   : json_object_getn(tree, path, len);
		path += len + (path[len] == '/');
	}
	return (json_t *)tree;
}

const char *shown(const json_t *value)
{
	if (!value || json_is_string(value))
		return value ? json_string_value(value) : "absent";

	AUTO(free_text) char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_SORT_KEYS);

	return textf("%s", text);
}
