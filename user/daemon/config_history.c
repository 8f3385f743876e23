/* The keys of `history`. */
#include "daemon/config_reading.h"
#include "daemon/history_folder.h"
#include "lang/profile.h"

#define KEY(key, read, member) { key, read, offsetof(struct config, history.member), NULL }

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

const struct history_settings history_defaults = {
	.each_bytes = MIB,
	.memory_bytes = 64 * MIB,
	.disk_bytes = 256 * MIB,
};

static void read_size(struct config_reading *reading, const struct key_value *given, uint64_t least,
		      uint64_t most, const char *example)
{
	const char *text = text_of(reading, given);
	uint64_t bytes = 0;

	if (text && size_parse(text, &bytes) && bytes >= least && bytes <= most)
		*(uint64_t *)given->place = bytes;
	else if (text)
		refuse_value(reading, given->node, "%s has to be a size from %s to %s, such as %s",
			     given->name, limit_text(LIMIT_MEMORY, least, reading->arena),
			     limit_text(LIMIT_MEMORY, most, reading->arena), example);
}

static void read_each_size(struct config_reading *reading, const struct key_value *given)
{
	read_size(reading, given, 256 * KIB, 64 * MIB, "1M");
}

static void read_memory_size(struct config_reading *reading, const struct key_value *given)
{
	read_size(reading, given, 256 * KIB, 16 * GIB, "64M");
}

static void read_disk_size(struct config_reading *reading, const struct key_value *given)
{
	read_size(reading, given, MIB, 1024 * GIB, "256M");
}

const struct setting history_keys[] = {
	KEY("enabled", read_flag, enabled),
	KEY("per_sandbox", read_each_size, each_bytes),
	KEY("memory", read_memory_size, memory_bytes),
	KEY("dir", read_folder, folder),
	KEY("disk", read_disk_size, disk_bytes),
	{ 0 },
};

bool config_keeps_history(const struct config *config)
{
	VEC_EACH(selector, &config->selectors)
		if (selector->keeps_history)
			return true;
	return config->history.enabled;
}

void finish_history(struct config_reading *reading, const struct node *root)
{
	struct history_settings *history = &reading->config->history;
	const struct node *section = reading->reporter.errors ? NULL : mapping_get(root, "history");
	const char *state = getenv("PICKET_STATE_DIR");

	if (!history->folder)
		history->folder =
			state ? arena_printf(reading->arena, "%s/history", state) : HISTORY_DEFAULT_FOLDER;
	if (!section || section->kind != NODE_MAPPING)
		return;

	const struct node *each = mapping_get(section, "per_sandbox");
	const struct node *disk = mapping_get(section, "disk");

	if (each && history->each_bytes > history->memory_bytes)
		refuse_value(reading, each,
			     "history.per_sandbox cannot be more than history.memory, which is %s",
			     limit_text(LIMIT_MEMORY, history->memory_bytes, reading->arena));
	if (history->each_bytes > history->disk_bytes)
		refuse_value(reading, disk ?: section,
			     "history.disk cannot be less than history.per_sandbox, which is %s",
			     limit_text(LIMIT_MEMORY, history->each_bytes, reading->arena));
	if (!mapping_get(section, "enabled") && !config_keeps_history(reading->config))
		report(&reading->reporter, CODE_WEAK_RULE, origin_of(section),
		       "no history is kept without 'enabled: true', or 'history: true' in an entry of sandboxes");
}
