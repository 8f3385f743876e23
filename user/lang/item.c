/* The lists, macros and rules by name, and who uses them. */
#include "base/suggest.h"
#include "lang/limits.h"
#include "lang/loader.h"

struct name *name_of(struct loader *loader, enum item_kind kind, struct str text)
{
	void **slot = table_slot(loader->arena, &loader->names[kind], text);

	if (!*slot)
		*slot = NEW(loader->arena, struct name);
	return *slot;
}

struct item *item_find(const struct loader *loader, enum item_kind kind, struct str name)
{
	const struct name *found = table_get(&loader->names[kind], name);

	return found ? found->item : NULL;
}

struct item *item_change(struct loader *loader, enum item_kind kind, const struct node *name)
{
	struct name *entry = name_of(loader, kind, name->text);

	if (!entry->item) {
		entry->item = NEW(loader->arena, struct item);
		*entry->item = (struct item){
			.kind = kind, .name = name->text, .node = name, .first = loader->clock
		};
		if (kind == ITEM_RULE)
			entry->item->rule = NEW(loader->arena, struct definition);
		VEC_PUSH(loader->arena, &loader->items[kind], entry->item);
	}

	struct item *item = entry->item;

	item->latest = loader->clock;
	if (!item->queued)
		VEC_PUSH(loader->arena, &loader->queue, item);
	item->queued = true;
	return item;
}

struct item *item_use(struct loader *loader, enum item_kind kind, struct str name, struct item *user)
{
	struct name *entry = name_of(loader, kind, name);

	if (!entry->uses.count || entry->uses.items[entry->uses.count - 1].unit != user->unit)
		VEC_PUSH(loader->arena, &entry->uses, (struct use){ user, user->unit });
	return entry->item;
}

bool item_is_used(const struct loader *loader, const struct item *item)
{
	const struct name *entry = table_get(&loader->names[item->kind], item->name);

	for (size_t i = 0; i < entry->uses.count; i++)
		if (entry->uses.items[i].unit == entry->uses.items[i].item->unit)
			return true;
	return false;
}

struct subject item_subject(const struct item *item)
{
	static const char *const kinds[] = {
		[ITEM_LIST] = "list", [ITEM_MACRO] = "macro", [ITEM_RULE] = "rule"
	};

	return (struct subject){ kinds[item->kind], item->name };
}

const char *item_suggest(struct loader *loader, enum item_kind kind, struct str name)
{
	struct suggestion near = { .word = name };

	for (size_t i = 0; i < loader->items[kind].count && loader->suggested_bytes < LIMIT_SUGGESTED_BYTES;
	     i++) {
		const struct str candidate = loader->items[kind].items[i]->name;

		loader->suggested_bytes += candidate.len;
		suggest_offer(&near, candidate.data);
	}
	return suggest_phrase(loader->arena, &near);
}

bool rule_is_native(const struct item *rule)
{
	return str_is(rule->rule->source, "syscall");
}
