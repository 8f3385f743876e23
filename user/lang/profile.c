#include "lang/profile.h"

#include "base/suggest.h"
#include "lang/ascii.h"
#include "lang/document.h"
#include "lang/keys.h"
#include "lang/limits.h"

#include <errno.h>
#include <sys/stat.h>

struct reading {
	struct profile *profile;
	struct arena arena;
	struct reporter reporter;
	size_t yaml_bytes;
	VEC(struct stat) chain; /* the files that wait for the one at hand */
};

static void read_extends(struct reading *reading, const struct node *value);
static void read_permit(struct reading *reading, const struct node *value);

/* In the order in which they apply. This version lacks those that have no reader. */
static const struct {
	const char *name;
	void (*read)(struct reading *reading, const struct node *value); /* of NULL, if the key is absent */
} profile_keys[] = {
	{ "extends", read_extends }, { "permit", read_permit }, { "files", NULL },    { "exec", NULL },
	{ "network", NULL },	     { "limits", NULL },	{ "syscalls", NULL }, { "env", NULL },
};

static const char *const builtin_names[] = { PROFILE_BASELINE, PROFILE_NONE };
static const char *const reserved_names[] = { "agent", "offline", "web" };

static void permit_item(struct reading *reading, const struct node *name)
{
	struct profile *profile = reading->profile;
	struct suggestion near = { .word = name->text };
	AUTO(buf_free) struct buf all = { 0 };

	if (!expect_text(&reading->reporter, name, "an item of 'permit'"))
		return;
	for (enum baseline_item item = 0; item < BASELINE_ITEMS; item++) {
		const char *known = baseline_words(item)->name;

		if (str_is(name->text, known)) {
			profile->permitted |= profile->refused & BASELINE_BIT(item);
			profile->refused &= ~BASELINE_BIT(item);
			return;
		}
		suggest_offer(&near, known);
		buf_printf(&all, "%s%s", item ? ", " : "; the items are ", known);
	}
	report(&reading->reporter, CODE_ERR_VALIDATE, origin_of(name), "the baseline has no item '%.*s'%s",
	       SHOW(name->text),
	       strpbrk(name->text.data, ", ") && !near.best ? "; write several as [one, another]"
	       : near.best				    ? suggest_phrase(&reading->arena, &near)
							    : all.data);
}

static void read_permit(struct reading *reading, const struct node *value)
{
	const struct profile *profile = reading->profile;

	if (!value || value->kind == NODE_NULL)
		return;
	if (!profile->refused && !profile->permitted && !reading->reporter.errors)
		report(&reading->reporter, CODE_WEAK_RULE, origin_of(value),
		       "'permit' has no effect: this profile extends 'none', which refuses nothing");
	if (value->kind == NODE_SCALAR)
		permit_item(reading, value);
	else if (expect_kind(&reading->reporter, value, NODE_SEQUENCE, "'permit'"))
		for (size_t i = 0; i < value->children.count; i++)
			permit_item(reading, value->children.items[i]);
}

/* The key's place in the table, or the table's size after an error. */
static size_t find_key(struct reading *reading, const struct node *key)
{
	struct suggestion near = { .word = key->text };
	size_t at = 0;

	if (!expect_text(&reading->reporter, key, "a key"))
		return ARRAY_SIZE(profile_keys);
	for (; at < ARRAY_SIZE(profile_keys) && !str_is(key->text, profile_keys[at].name); at++)
		if (profile_keys[at].read)
			suggest_offer(&near, profile_keys[at].name);
	if (at < ARRAY_SIZE(profile_keys) && profile_keys[at].read)
		return at;
	if (at < ARRAY_SIZE(profile_keys))
		report(&reading->reporter, CODE_ERR_ENFORCE, origin_of(key),
		       "this version of picket does not have the key '%s'; a profile has 'extends' and 'permit'",
		       key->text.data);
	else
		report(&reading->reporter, CODE_ERR_YAML_VALIDATE, origin_of(key), "unknown key '%.*s'%s",
		       SHOW(key->text),
		       near.best ? suggest_phrase(&reading->arena, &near)
				 : "; a profile has 'extends' and 'permit'");
	return ARRAY_SIZE(profile_keys);
}

static void read_mapping(struct reading *reading, const struct node *mapping)
{
	const struct node *keys[ARRAY_SIZE(profile_keys)] = { 0 };
	const struct node *values[ARRAY_SIZE(profile_keys)] = { 0 };

	for (size_t i = 0; mapping && i < mapping->children.count; i += 2) {
		const struct node *key = mapping->children.items[i];
		const size_t at = find_key(reading, key);

		if (at == ARRAY_SIZE(profile_keys))
			continue;
		if (keys[at])
			report(&reading->reporter, CODE_ERR_YAML_VALIDATE, origin_of(key),
			       "the key '%s' is already on line %u", key->text.data,
			       source_line(key->source, keys[at]->start.line));
		keys[at] = key;
		values[at] = mapping->children.items[i + 1];
	}
	for (size_t at = 0; at < ARRAY_SIZE(profile_keys); at++)
		if (profile_keys[at].read)
			profile_keys[at].read(reading, values[at]);
}

static void read_text(struct reading *reading, const char *path, struct str bytes)
{
	struct reporter *reporter = &reading->reporter;
	size_t guessed;
	const struct source *source = source_new(&reading->arena, path, bytes, &guessed);
	const struct node *documents = documents_read(
		&reading->arena, without_tabs(&reading->arena, source, reading->yaml_bytes, reporter),
		&reading->yaml_bytes, reporter);
	const struct node *root = NULL;

	if (!documents)
		return;
	for (size_t i = 0; i < documents->children.count; i++) {
		const struct node *document = documents->children.items[i];

		if (document->kind == NODE_NULL)
			continue;
		if (root) {
			report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(document),
			       "a profile is one YAML document; remove the '---' before this");
			return;
		}
		root = document;
	}
	if (!root || root->kind == NODE_MAPPING)
		read_mapping(reading, root);
	else
		report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(root),
		       "a profile is a mapping, such as 'permit: [mounts]'%s",
		       root->kind == NODE_SEQUENCE ? "; a rule file goes after -r" : "");
}

/* `asker` is the value of the `extends` that names the file, or NULL on the command line. */
static void read_file(struct reading *reading, const char *path, const char *name, const struct node *asker)
{
	struct reporter *reporter = &reading->reporter;
	struct profile *profile = reading->profile;
	AUTO(buf_free) struct buf text = { 0 };
	struct stat status;
	int err = stat(path, &status) < 0 ? -errno : 0;

	VEC_EACH(waiting, &reading->chain)
		if (!err && waiting->st_dev == status.st_dev && waiting->st_ino == status.st_ino) {
			report(reporter, CODE_ERR_VALIDATE, origin_of(asker),
			       "the profiles extend each other in a loop, back to %s", path);
			return;
		}
	if (reading->chain.count == LIMIT_PROFILE_FILES) {
		report(reporter, CODE_ERR_LIMIT, origin_of(asker), "more than %d profiles extend each other",
		       LIMIT_PROFILE_FILES);
		return;
	}
	if (!err)
		err = buf_add_file(&text, path, LIMIT_FILE_BYTES);
	if (err == -ENOENT && !strpbrk(name, "/.")) {
		const char *near = suggest_among(&reading->arena, str_of(name), builtin_names,
						 ARRAY_SIZE(builtin_names));

		report(reporter, CODE_ERR_FILE_READ, origin_of(asker),
		       "'%.*s' is neither a built-in profile nor a file%s", SHOW(str_of(name)),
		       *near ? near : "; the built-in ones are 'baseline' and 'none'");
	} else if (err == -EFBIG) {
		report(reporter, CODE_ERR_LIMIT, origin_of(asker), "the profile %s is larger than %d MiB",
		       path, LIMIT_FILE_BYTES >> 20);
	} else if (err < 0) {
		report(reporter, CODE_ERR_FILE_READ, origin_of(asker), "cannot read the profile %s: %s", path,
		       strerror(-err));
	} else {
		VEC_PUSH(&reading->arena, &reading->chain, status);
		VEC_PUSH(&profile->arena, &profile->files, arena_str(&profile->arena, str_of(path)).data);
		read_text(reading, path, buf_str(&text));
	}
}

static void read_named(struct reading *reading, const char *name, const struct node *asker)
{
	const char *beside = asker && *name != '/' ? asker->source->name : "";
	const char *slash = strrchr(beside, '/');

	if (strcmp(name, PROFILE_NONE) == 0)
		reading->profile->refused = 0;
	else if (strcmp(name, PROFILE_BASELINE) == 0)
		reading->profile->refused = BASELINE_ALL;
	else if (index_of(str_of(name), reserved_names, ARRAY_SIZE(reserved_names)) <
		 ARRAY_SIZE(reserved_names))
		report(&reading->reporter, CODE_ERR_ENFORCE, origin_of(asker),
		       "this version of picket does not have the profile '%s', only 'baseline' and 'none'; for a file, write ./%s",
		       name, name);
	else
		read_file(reading,
			  arena_printf(&reading->arena, "%.*s%s", slash ? (int)(slash + 1 - beside) : 0,
				       beside, name),
			  name, asker);
}

static void read_extends(struct reading *reading, const struct node *value)
{
	if (!value)
		read_named(reading, PROFILE_BASELINE, NULL);
	else if (expect_text(&reading->reporter, value, "'extends'"))
		read_named(reading, value->text.data, value);
}

static int finish(struct reading *reading)
{
	arena_free(&reading->arena);
	return reading->reporter.errors ? -EINVAL : 0;
}

int profile_load(struct profile *profile, const char *name, struct diagnostics *diagnostics)
{
	struct reading reading = { .profile = profile, .reporter = { .out = diagnostics } };

	read_named(&reading, name, NULL);
	return finish(&reading);
}

int profile_load_text(struct profile *profile, const char *path, struct str text,
		      struct diagnostics *diagnostics)
{
	struct reading reading = { .profile = profile, .reporter = { .out = diagnostics } };

	read_text(&reading, path, text);
	return finish(&reading);
}

void profile_free(struct profile *profile)
{
	arena_free(&profile->arena);
	*profile = (struct profile){ 0 };
}
