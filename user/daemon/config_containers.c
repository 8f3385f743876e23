/* The section `containers`, and the keys by which a selector matches them. */
#include "daemon/config_reading.h"

#define KEY(key, read, member) { key, read, offsetof(struct config, containers.member), NULL }

enum {
	ITEMS_MOST = 256,
};

static void read_pattern(struct config_reading *reading, const struct key_value *given)
{
	const char *text = text_of(reading, given);

	if (text && strpbrk(text, " \t\n,"))
		refuse_value(reading, given->node,
			     "%s has a blank or a comma; several are a sequence, such as [a, b]",
			     given->name);
	else if (text)
		VEC_PUSH(reading->arena, (text_list *)given->place, text);
}

void read_globs(struct config_reading *reading, const struct key_value *given)
{
	read_some(reading, given, read_pattern);
}

const char *engine_word(enum container_engine engine)
{
	return engine == ENGINE_UNKNOWN ? "any" : engine_name(engine);
}

static void read_engine(struct config_reading *reading, const struct key_value *given)
{
	const char *names[ENGINE_COUNT];

	for (enum container_engine each = 0; each < ENGINE_COUNT; each++)
		names[each] = engine_word(each);

	const size_t engine = choice_of(reading, given, names, ENGINE_COUNT);

	*(uint32_t *)given->place |= engine == ENGINE_UNKNOWN ? (1U << ENGINE_COUNT) - 1 : 1U << engine;
}

void read_engines(struct config_reading *reading, const struct key_value *given)
{
	read_some(reading, given, read_engine);
}

void read_wanted_labels(struct config_reading *reading, const struct key_value *given)
{
	const struct node *labels = given->node;
	label_list *wanted = given->place;

	if (labels->kind != NODE_MAPPING || !labels->children.count ||
	    labels->children.count / 2 > ITEMS_MOST) {
		refuse_value(reading, labels, "%s has to be a mapping of 1 to %d labels, such as {app: bot}",
			     given->name, ITEMS_MOST);
		return;
	}
	for (size_t i = 0; i < labels->children.count; i += 2) {
		const struct node *key = labels->children.items[i];
		const struct node *value = labels->children.items[i + 1];

		if (!expect_text(&reading->reporter, key, "the name of a label") ||
		    !expect_kind(&reading->reporter, value, NODE_SCALAR, "the value of a label"))
			return;
		if (label_of_key(wanted, key->text.data))
			refuse_value(reading, key, "the label '%.*s' is given twice", SHOW(key->text));
		VEC_PUSH(reading->arena, wanted, { key->text.data, value->text.data });
	}
}

static void read_namespaces(struct config_reading *reading, const struct key_value *given)
{
	read_each(reading, given, read_pattern);
}

static void read_absolute(struct config_reading *reading, const struct key_value *given)
{
	const char *text = text_of(reading, given);
	const char *path =
		text && str_starts(str_of(text), str_of("unix://")) ? text + strlen("unix://") : text;

	if (path && *path != '/')
		refuse_value(reading, given->node, "%s has to be a path that starts with '/'", given->name);
	else
		*(const char **)given->place = path;
}

static void read_host_path(struct config_reading *reading, const struct key_value *given)
{
	const char *path = NULL;

	read_absolute(reading, &(struct key_value){ NULL, given->name, given->node, (void *)&path });
	if (path)
		VEC_PUSH(reading->arena, (text_list *)given->place, path);
}

static void read_host_paths(struct config_reading *reading, const struct key_value *given)
{
	read_each(reading, given, read_host_path);
}

static void read_opaque(struct config_reading *reading, const struct key_value *given)
{
	static const char *const names[] = { "alert", "refuse" };

	*(bool *)given->place = choice_of(reading, given, names, ARRAY_SIZE(names)) == 1;
}

static const struct setting profile_keys[] = {
	{ "name", read_line, offsetof(struct named_profile, name), NULL },
	{ "file", read_profile, offsetof(struct named_profile, source), NULL },
	{ 0 },
};

static void read_named_profile(struct config_reading *reading, const struct key_value *given)
{
	struct container_settings *settings = &reading->config->containers;
	const size_t errors = reading->reporter.errors;
	struct named_profile profile = { 0 };

	if (given->node->kind == NODE_MAPPING) {
		read_mapping(reading, &(struct key_value){ NULL, given->name, given->node, &profile },
			     profile_keys);
	} else {
		read_profile(reading,
			     &(struct key_value){ NULL, given->name, given->node, (void *)&profile.source });
		profile.name = given->node->text.data;
	}
	if (reading->reporter.errors != errors)
		return;
	if (!profile.name || !profile.source) {
		refuse_value(reading, given->node,
			     "an item of %s is a built-in name, or {name: NAME, file: PATH}", given->name);
		return;
	}
	VEC_EACH(other, &settings->profiles)
		if (strcmp(other->name, profile.name) == 0 || strcmp(other->source, profile.source) == 0)
			refuse_value(reading, given->node, "the profile '%s' is in the list twice",
				     profile.name);
	VEC_PUSH(reading->arena, &settings->profiles, profile);
}

static void read_named_profiles(struct config_reading *reading, const struct key_value *given)
{
	memset(given->place, 0, sizeof(reading->config->containers.profiles));
	if (given->node->children.count > ITEMS_MOST)
		refuse_value(reading, given->node, "%s has at most %d items", given->name, ITEMS_MOST);
	else
		read_each(reading, given, read_named_profile);
}

const struct setting container_keys[] = {
	KEY("enabled", read_flag, enabled),
	KEY("hold", read_flag, holds),
	KEY("exempt_namespaces", read_namespaces, exempt_namespaces),
	KEY("profiles", read_named_profiles, profiles),
	KEY("opaque_runtimes", read_opaque, refuses_opaque),
	KEY("host_root", read_absolute, finder.host_root),
	KEY("cri_sockets", read_host_paths, finder.cri_sockets),
	KEY("docker_sockets", read_host_paths, finder.docker_sockets),
	KEY("bundle_folders", read_host_paths, finder.bundle_folders),
	{ 0 },
};
