/* The entries of `sandboxes`. */
#include "daemon/config_reading.h"
#include "lang/profile.h"
#include "lang/profile_builtin.h"

#include <errno.h>
#include <limits.h>

enum {
	PATTERN_BYTES_MOST = 4095,
	LABELS_MOST = 256,
};

/* What no cgroup's path has, so that the selector would silently guard nothing. */
static const char *fault_of(struct str pattern, enum selector_kind kind)
{
	if (pattern.len > PATTERN_BYTES_MOST)
		return "is longer than any path";
	if (str_trim(pattern).len != pattern.len || str_has(pattern, '\n'))
		return "has a line break, or a blank at one end";
	if (kind == SELECTOR_UNIT && str_has(pattern, '/'))
		return "is a name such as 'agent@*.service', with no '/'; a path goes after 'cgroup:'";
	for (const char *name = pattern.data; *name; name += *name == '/') {
		const struct str part = { name, strcspn(name, "/") };

		if (str_is(part, ".") || str_is(part, ".."))
			return "cannot have '.' or '..' as a name";
		name += part.len;
	}
	return NULL;
}

static void read_pattern(struct config_reading *reading, const struct key_value *given,
			 enum selector_kind kind)
{
	struct selector *selector = given->place;
	const char *pattern = text_of(reading, given);

	if (!pattern)
		return;

	const char *fault = fault_of(given->node->text, kind);

	if (fault)
		refuse_value(reading, given->node, "%s %s", given->name, fault);
	if (selector->pattern)
		refuse_value(reading, given->node, "a match has either 'cgroup' or 'unit', not both");
	VEC_EACH(other, &reading->config->selectors)
		if (other->kind == kind && strcmp(other->pattern, pattern) == 0)
			refuse_value(reading, given->node,
				     "the entry at %s:%u has the same match, and only one could apply",
				     other->where.file, other->where.line);
	selector->kind = kind;
	selector->pattern = pattern;
	selector->where = origin_locate(origin_of(given->node));
}

static void read_cgroup(struct config_reading *reading, const struct key_value *given)
{
	read_pattern(reading, given, SELECTOR_CGROUP);
}

static void read_unit(struct config_reading *reading, const struct key_value *given)
{
	read_pattern(reading, given, SELECTOR_UNIT);
}

void read_profile(struct config_reading *reading, const struct key_value *given)
{
	const char **profile = given->place;
	const char *name = text_of(reading, given);

	*profile = name;
	if (!name || builtin_profile_find(name))
		return;
	*profile = path_of(reading, given);
	if (!*profile)
		return;
	watch_list_add(&reading->config->watched, *profile);
	if (!strpbrk(name, "/.") && access(*profile, F_OK) < 0)
		refuse_value(reading, given->node, "'%.*s' is neither a built-in profile nor a file%s",
			     SHOW(str_of(name)), builtin_profile_advice(reading->arena, name));
	else
		expect_present(reading, given, *profile);
}

void read_folder(struct config_reading *reading, const struct key_value *given)
{
	const char *path = path_of(reading, given);
	char room[PATH_MAX];
	const char *here = path && *path != '/' ? getcwd(room, sizeof(room)) : NULL;

	if (path && *path != '/' && !here)
		refuse_value(reading, given->node, "cannot tell where %s lies: %s", path, strerror(errno));
	*(const char **)given->place = here ? arena_printf(reading->arena, "%s/%s", here, path) : path;
}

static void read_recording(struct config_reading *reading, const struct key_value *given)
{
	const char *path = path_of(reading, given);

	*(const char **)given->place = path;
	if (!path)
		return;
	watch_list_add(&reading->config->watched, path);
	expect_present(reading, given, path);
}

static void read_label(struct config_reading *reading, struct selector *selector, const struct node *key,
		       const struct node *value)
{
	if (!expect_text(&reading->reporter, key, "the name of a label") ||
	    !expect_kind(&reading->reporter, value, NODE_SCALAR, "the value of a label"))
		return;

	const char *start = arena_printf(reading->arena, "%s=", key->text.data);

	if (str_has(key->text, '=') || str_has(value->text, '\0'))
		refuse_value(reading, key, "a label has no '=' in its name, and no NUL byte");
	VEC_EACH(label, &selector->labels)
		if (str_starts(str_of(*label), str_of(start)))
			refuse_value(reading, key, "the label '%.*s' is given twice", SHOW(key->text));
	VEC_PUSH(reading->arena, &selector->labels,
		 arena_printf(reading->arena, "%s%s", start, value->text.data));
}

static void read_labels(struct config_reading *reading, const struct key_value *given)
{
	const struct node *labels = given->node;

	if (labels->kind != NODE_NULL && labels->kind != NODE_MAPPING)
		refuse_value(reading, labels, "%s has to be a mapping, such as {team: search}", given->name);
	else if (labels->children.count / 2 > LABELS_MOST)
		refuse_value(reading, labels, "a sandbox has at most %d labels", LABELS_MOST);
	else
		for (size_t i = 0; i < labels->children.count; i += 2)
			read_label(reading, given->place, labels->children.items[i],
				   labels->children.items[i + 1]);
}

#define MATCH(key, read, member) { key, read, offsetof(struct selector, match.member), NULL }

static const struct setting match_settings[] = {
	{ "cgroup", read_cgroup, 0, NULL },	    { "unit", read_unit, 0, NULL },
	MATCH("namespace", read_globs, namespaces), MATCH("image", read_globs, images),
	MATCH("container", read_globs, names),	    MATCH("labels", read_wanted_labels, labels),
	MATCH("engine", read_engines, engines),	    { 0 },
};

static void add_words(struct buf *words, const char *key, const text_list *patterns)
{
	VEC_EACH(pattern, patterns)
		buf_printf(words, "%s%s=%s", words->len ? " " : "", key, *pattern);
}

static void finish_match(struct config_reading *reading, const struct node *node, struct selector *selector)
{
	const struct container_match *match = &selector->match;
	AUTO(buf_free) struct buf words = { 0 };

	add_words(&words, "namespace", &match->namespaces);
	add_words(&words, "image", &match->images);
	add_words(&words, "container", &match->names);
	VEC_EACH(label, &match->labels)
		buf_printf(&words, "%slabels.%s=%s", words.len ? " " : "", label->key, label->value);
	for (enum container_engine engine = 0; engine < ENGINE_COUNT; engine++) {
		if (!(match->engines >> engine & 1))
			continue;
		buf_printf(&words, "%sengine=%s", words.len ? " " : "", engine_word(engine));
		if (engine == ENGINE_UNKNOWN)
			break;
	}
	if (!words.len)
		return;
	if (selector->pattern)
		refuse_value(reading, node,
			     "'cgroup' and 'unit' cannot be combined with what matches a container");
	if (!reading->config->containers.enabled)
		refuse_value(reading, node, "this matches containers, but containers.enabled is false");
	VEC_EACH(other, &reading->config->selectors)
		if (other->kind == SELECTOR_CONTAINER && strcmp(other->pattern, words.data) == 0)
			refuse_value(reading, node,
				     "the entry at %s:%u has the same match, and only one could apply",
				     other->where.file, other->where.line);
	selector->kind = SELECTOR_CONTAINER;
	selector->pattern = arena_str(reading->arena, buf_str(&words)).data;
	selector->where = origin_locate(origin_of(node));
}

static const struct setting selector_settings[] = {
	{ "match", read_section, 0, match_settings },
	{ "profile", read_profile, offsetof(struct selector, profile), NULL },
	{ "workspace", read_folder, offsetof(struct selector, workspace), NULL },
	{ "home", read_folder, offsetof(struct selector, home), NULL },
	{ "mode", read_mode, offsetof(struct selector, mode), NULL },
	{ "compare", read_recording, offsetof(struct selector, compare), NULL },
	{ "labels", read_labels, 0, NULL },
	{ "rules_files", read_rules_files, offsetof(struct selector, rules_files), NULL },
	{ "rules", read_rules, offsetof(struct selector, rules), NULL },
	{ "audit_trail", read_trail, offsetof(struct selector, trail), NULL },
	{ "history", read_flag, offsetof(struct selector, keeps_history), NULL },
	{ 0 },
};

static void read_selector(struct config_reading *reading, const struct key_value *given)
{
	struct config *config = reading->config;
	struct selector selector = { .profile = PROFILE_AGENT,
				     .trail = config->trail,
				     .keeps_history = config->history.enabled };
	const bool is_mapping = given->node->kind == NODE_MAPPING;

	if (is_mapping &&
	    !read_mapping(reading,
			  &(struct key_value){ .name = given->name, .node = given->node, .place = &selector },
			  selector_settings))
		return;
	if (is_mapping && mapping_get(given->node, "match"))
		finish_match(reading, mapping_get(given->node, "match"), &selector);
	if (config->mode == MODE_AUDIT)
		selector.mode = MODE_AUDIT;
	if (selector.pattern)
		VEC_PUSH(reading->arena, &config->selectors, selector);
	else
		refuse_value(
			reading, given->node,
			"an entry of sandboxes needs 'match: {cgroup: PATTERN}', or a match by unit, namespace, image, "
			"container, labels or engine");
}

void read_sandboxes(struct config_reading *reading, const struct key_value *given)
{
	const struct node *list = given->node;

	if (list->kind == NODE_SEQUENCE && list->children.count > CONFIG_SELECTORS_MOST)
		refuse_value(reading, list->children.items[CONFIG_SELECTORS_MOST],
			     "sandboxes has at most %d entries; one pattern can match many cgroups",
			     CONFIG_SELECTORS_MOST);
	else
		read_each(reading, given, read_selector);
}
