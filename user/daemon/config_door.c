/* The keys of `members` and `nested`. */
#include "daemon/config_reading.h"

#include <grp.h>
#include <stdio.h>

#define KEY(key, read, member) { key, read, offsetof(struct config, door.member), NULL }

enum {
	RUNS_MOST = 1024,
	NESTED_MOST = 16, /* Each has programs of its own, and a trampoline of the kernel's holds 38. */
};

static bool find_group(struct door_settings *door, const char *name)
{
	uint64_t number = 0;
	const bool is_number = read_decimal(str_of(name), UINT32_MAX - 1, &number);
	const struct group *found = is_number ? NULL : getgrnam(name);

	(void)snprintf(door->group_name, sizeof(door->group_name), "%s", name);
	door->group = found ? found->gr_gid : (uint32_t)number;
	door->has_group = is_number || found;
	return door->has_group;
}

struct door_settings door_defaults(void)
{
	struct door_settings door = { .has_members = true,
				      .has_nested = true,
				      .runs_per_user = 16,
				      .nested_depth = 3,
				      .nested_per_sandbox = 4,
				      .nested_total = 8 };

	find_group(&door, MEMBERS_DEFAULT_GROUP);
	return door;
}

static void read_group(struct config_reading *reading, const struct key_value *given)
{
	const char *name = text_of(reading, given);

	if (name && !find_group(&reading->config->door, name) && strcmp(name, MEMBERS_DEFAULT_GROUP) != 0)
		refuse_value(reading, given->node,
			     "%s has to be the name of a group that exists, or a number", given->name);
}

static void read_count(struct config_reading *reading, const struct key_value *given, uint64_t most)
{
	uint64_t count;

	if (number_of(reading, given, 1, most, &count))
		*(uint32_t *)given->place = (uint32_t)count;
}

static void read_run_count(struct config_reading *reading, const struct key_value *given)
{
	read_count(reading, given, RUNS_MOST);
}

static void read_nested_count(struct config_reading *reading, const struct key_value *given)
{
	read_count(reading, given, NESTED_MOST);
}

const struct setting member_keys[] = {
	KEY("enabled", read_flag, has_members),
	KEY("group", read_group, group),
	KEY("runs_per_user", read_run_count, runs_per_user),
	{ 0 },
};

const struct setting nested_keys[] = {
	KEY("enabled", read_flag, has_nested),
	KEY("depth", read_nested_count, nested_depth),
	KEY("per_sandbox", read_nested_count, nested_per_sandbox),
	KEY("total", read_nested_count, nested_total),
	{ 0 },
};
