#include "exporters/record.h"

#include "base/escape.h"
#include "lang/ruleset.h"

const char *record_kind_name(Feed__Kind kind)
{
	static const char *const names[RECORD_KINDS] = {
		[FEED__KIND__ALERT] = "alert", [FEED__KIND__NOTICE] = "notice",
		[FEED__KIND__LOSS] = "loss",   [FEED__KIND__HEARTBEAT] = "heartbeat",
		[FEED__KIND__TRAIL] = "trail", [FEED__KIND__TEST] = "test",
	};

	return names[kind];
}

char *record_string(struct arena *arena, struct str text)
{
	AUTO(buf_free) struct buf valid = { 0 };
	size_t plain = 0;

	while (plain < text.len && (int8_t)text.data[plain] > 0)
		plain++;
	if (plain == text.len)
		return arena_copy(arena, text.data, text.len);
	while (text.len) {
		const size_t len = strnlen(text.data, text.len);

		buf_add_utf8(&valid, str_slice(text, 0, len));
		if (len < text.len)
			buf_add_text(&valid, "\xef\xbf\xbd");
		text = str_slice(text, MIN(len + 1, text.len), text.len);
	}
	return arena_copy(arena, valid.data, valid.len);
}

const Feed__Field *record_field(const Feed__Record *record, const char *key)
{
	for (size_t i = 0; i < record->n_fields; i++)
		if (strcmp(record->fields[i]->key, key) == 0)
			return record->fields[i];
	return NULL;
}

const char *record_field_text(const Feed__Record *record, const char *key)
{
	const Feed__Field *field = record_field(record, key);

	return field && field->value_case == FEED__FIELD__VALUE_TEXT ? field->text : NULL;
}

const char *record_ancestry(const Feed__Record *record, struct arena *arena)
{
	AUTO(buf_free) struct buf text = { 0 };

	for (size_t i = 1; i < record->n_lineage; i++)
		buf_printf(&text, "%s%s(%u)", i > 1 ? " < " : "", record->lineage[i]->name ?: "<NA>",
			   record->lineage[i]->pid);
	return text.len ? arena_copy(arena, text.data, text.len) : NULL;
}

static void *allocate(void *arena, size_t size)
{
	return arena_alloc(arena, 1, size);
}

static void keep(void *arena, void *memory)
{
	(void)arena;
	(void)memory;
}

Feed__Record *record_unpack(struct arena *arena, struct str packed)
{
	Feed__Record *record = feed__record__unpack(&(ProtobufCAllocator){ allocate, keep, arena },
						    packed.len, (const uint8_t *)packed.data);

	if (!record || record->priority >= PRIORITY_COUNT || record->time < 0)
		return NULL;
	/* A later release may have more kinds. */
	if ((unsigned)record->kind >= RECORD_KINDS)
		record->kind = FEED__KIND__NOTICE;
	return record;
}
