/* Finds and parses the profiles that a profile extends. */
#include "lang/ascii.h"
#include "lang/document.h"
#include "lang/keys.h"
#include "lang/limits.h"
#include "lang/profile_builtin.h"
#include "lang/profile_reading.h"
#include "lang/profile_texts.h"

#include <errno.h>
#include <sys/stat.h>

struct visit {
	bool has_started, has_ended;
	struct str text; /* of a file */
};

static struct visit *visit_of(struct reading *reading, const char *identity)
{
	void **slot = table_slot(&reading->arena, &reading->visits, str_of(identity));

	if (!*slot)
		*slot = NEW(&reading->arena, struct visit);
	return *slot;
}

const char *path_beside(struct reading *reading, const struct node *asker, const char *path)
{
	const char *beside = asker && *path != '/' ? asker->source->name : "";
	const char *slash = strrchr(beside, '/');

	return arena_printf(&reading->arena, "%.*s%s", slash ? (int)(slash + 1 - beside) : 0, beside, path);
}

static void add_parent(struct reading *reading, const struct node *name)
{
	if (expect_text(&reading->reporter, name, "'extends'"))
		add_named_layer(reading, name->text.data, name);
}

static void add_parents(struct reading *reading, const struct node *root)
{
	const struct node *parents = mapping_get(root, "extends");
	const size_t plain_keys =
		(mapping_get(root, "permit") ? 1 : 0) + (mapping_get(root, "version") ? 1 : 0);
	const bool only_permits = root->children.count == 2 * plain_keys;

	if (!parents)
		add_named_layer(reading, only_permits ? PROFILE_BASELINE : PROFILE_MINIMAL, NULL);
	else if (parents->kind != NODE_SEQUENCE)
		add_parent(reading, parents);
	else if (!parents->children.count)
		report(&reading->reporter, CODE_ERR_YAML_VALIDATE, origin_of(parents),
		       "'extends' is empty; name a profile, such as agent, minimal or none");
	else
		VEC_EACH(parent, &parents->children)
			add_parent(reading, *parent);
}

bool add_text_layer(struct reading *reading, const char *path, struct str bytes, bool is_builtin)
{
	struct reporter *reporter = &reading->reporter;
	size_t guessed;
	const struct source *source = source_new(&reading->arena, lasting(reading, path), bytes, &guessed);
	const struct node *documents = documents_read(
		&reading->arena, without_tabs(&reading->arena, source, reading->yaml_bytes, reporter),
		&reading->yaml_bytes, reporter);
	const struct node *root = NULL;

	fingerprint_add(&reading->profile->print, bytes);
	if (!documents)
		return true;
	VEC_EACH(document, &documents->children) {
		if ((*document)->kind == NODE_NULL)
			continue;
		if (root) {
			report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(*document),
			       "a profile is one YAML document; remove the '---' before this");
			return true;
		}
		root = *document;
	}
	if (!root) {
		add_named_layer(reading, PROFILE_BASELINE, NULL);
	} else if (root->kind == NODE_MAPPING) {
		add_parents(reading, root);
		VEC_PUSH(&reading->arena, &reading->layers, (struct layer){ root, is_builtin });
	} else {
		report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(root),
		       "a profile is a mapping, such as 'extends: agent'%s",
		       root->kind == NODE_SEQUENCE ? "; a rule file goes after -r" : "");
	}
	return root;
}

static void report_unread(struct reading *reading, const char *path, const char *name,
			  const struct node *asker, int err)
{
	struct reporter *reporter = &reading->reporter;

	if (err == -ENOENT && !strpbrk(name, "/."))
		report(reporter, CODE_ERR_FILE_READ, origin_of(asker),
		       "'%.*s' is neither a built-in profile nor a file%s", SHOW(str_of(name)),
		       strchr(name, ',') ? asker ? "; write several as [one, another]"
						 : "; repeat --profile for several"
					 : builtin_profile_advice(&reading->arena, name));
	else if (err == -EFBIG)
		report(reporter, CODE_ERR_LIMIT, origin_of(asker), "the profile %s is larger than %d MiB",
		       path, LIMIT_FILE_BYTES >> 20);
	else
		report(reporter, CODE_ERR_FILE_READ, origin_of(asker), "cannot read the profile %s: %s%s",
		       path, strerror(-err),
		       is_one_of(*name, "~$") ? "; a profile's name takes no variables" : "");
}

struct profile_file {
	const char *identity;
	struct str text;
};

static void keep_file(struct profile_texts *texts, const char *path, const char *identity, struct str text)
{
	if (!texts)
		return;

	const struct profile_file file = { arena_printf(&texts->arena, "%s", identity),
					   arena_str(&texts->arena, text) };

	*table_slot(&texts->arena, &texts->by_path, str_of(path)) =
		arena_copy(&texts->arena, &file, sizeof(file));
}

void profile_texts_add(struct profile_texts *texts, const char *path, struct str text)
{
	keep_file(texts, path, path, text);
}

static void add_file_layer(struct reading *reading, const char *name, const struct node *asker)
{
	const char *path = path_beside(reading, asker, name);
	struct profile *profile = reading->profile;
	const struct profile_file *known =
		reading->texts ? table_get(&reading->texts->by_path, str_of(path)) : NULL;
	AUTO(buf_free) struct buf text = { 0 };
	struct stat status;

	if (!known && stat(path, &status) < 0) {
		report_unread(reading, path, name, asker, -errno);
		return;
	}

	const char *identity = known ? known->identity
				     : arena_printf(&reading->arena, "%ju:%ju", (uintmax_t)status.st_dev,
						    (uintmax_t)status.st_ino);
	struct visit *visit = visit_of(reading, identity);

	if (!known && visit->has_ended && visit->text.data)
		keep_file(reading->texts, path, identity, visit->text);
	if (visit->has_ended)
		return;
	if (visit->has_started) {
		report(&reading->reporter, CODE_ERR_VALIDATE, origin_of(asker),
		       "the profiles extend each other in a loop, back to %s", path);
		return;
	}
	if (profile->files.count == LIMIT_PROFILE_FILES) {
		report(&reading->reporter, CODE_ERR_LIMIT, origin_of(asker),
		       "a profile is made of more than %d files", LIMIT_PROFILE_FILES);
		return;
	}

	const int err = known ? 0 : buf_add_file(&text, path, LIMIT_FILE_BYTES);

	visit->has_started = true;
	if (err < 0) {
		report_unread(reading, path, name, asker, err);
	} else {
		visit->text = known ? known->text : arena_str(&reading->arena, buf_str(&text));
		if (!known)
			keep_file(reading->texts, path, identity, visit->text);
		VEC_PUSH(&profile->arena, &profile->files, lasting(reading, path));
		if (!add_text_layer(reading, path, visit->text, false) && !asker)
			diagnose(
				reading->reporter.out, CODE_WEAK_RULE, &(struct location){ .file = path },
				"the profile is empty, and so means 'baseline', which lists no file or address");
	}
	visit->has_ended = true;
}

void add_named_layer(struct reading *reading, const char *name, const struct node *asker)
{
	const struct builtin_profile *builtin = builtin_profile_find(name);

	if (!builtin) {
		add_file_layer(reading, name, asker);
		return;
	}

	struct visit *visit = visit_of(reading, name);

	if (visit->has_started || strcmp(name, PROFILE_NONE) == 0)
		return;
	visit->has_started = true;
	reading->is_minimal |= strcmp(name, PROFILE_MINIMAL) == 0;
	if (strcmp(name, PROFILE_BASELINE) == 0)
		reading->profile->refused = BASELINE_ALL;
	else
		add_text_layer(reading, name, builtin->text, true);
}
