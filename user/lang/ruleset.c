#include "lang/ruleset.h"

#include "base/suggest.h"
#include "lang/ascii.h"
#include "lang/folder.h"
#include "lang/limits.h"
#include "lang/loader.h"

#include <errno.h>
#include <sys/stat.h>

static struct loader *begin(struct ruleset *set, struct diagnostics *diagnostics)
{
	if (!set->loader)
		set->loader = NEW(&set->arena, struct loader);
	set->loader->arena = &set->arena;
	set->loader->reporter.out = diagnostics;
	set->loader->reporter.subject = (struct subject){ 0 };
	return set->loader;
}

static int verdict(const struct loader *loader)
{
	return loader->reporter.errors ? -EINVAL : 0;
}

static int fail_file(struct loader *loader, const char *path, int err)
{
	const struct location where = { .file = path };

	loader->reporter.errors++;
	if (err == -EFBIG)
		diagnose(loader->reporter.out, CODE_ERR_LIMIT, &where, "the file is larger than %d MiB",
			 LIMIT_FILE_BYTES >> 20);
	else
		diagnose(loader->reporter.out, CODE_ERR_FILE_READ, &where, "cannot read it: %s",
			 strerror(-err));
	return -EINVAL;
}

int ruleset_add_part(struct ruleset *set, const char *name, struct str whole, struct str text,
		     struct diagnostics *diagnostics)
{
	struct loader *loader = begin(set, diagnostics);

	if (text.len > LIMIT_FILE_BYTES)
		return fail_file(loader, name, -EFBIG);
	fingerprint_add(&set->print, whole);
	read_rule_file(loader, name, text);
	return verdict(loader);
}

int ruleset_add_text(struct ruleset *set, const char *name, struct str text, struct diagnostics *diagnostics)
{
	return ruleset_add_part(set, name, text, text, diagnostics);
}

static int add_one_file(struct ruleset *set, const char *path, struct diagnostics *diagnostics)
{
	AUTO(buf_free) struct buf text = { 0 };
	const int err = buf_add_file(&text, path, LIMIT_FILE_BYTES);

	if (err < 0)
		return fail_file(begin(set, diagnostics), path, err);
	VEC_PUSH(&set->arena, &set->paths, arena_str(&set->arena, str_of(path)).data);
	return ruleset_add_text(set, path, buf_str(&text), diagnostics);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int add_directory(struct ruleset *set, const char *path, struct diagnostics *diagnostics)
{
	struct loader *loader = begin(set, diagnostics);
	path_names files = { 0 };
	const int err = list_yaml_files(&set->arena, path, &files);

	if (err < 0)
		return fail_file(loader, path, err);
	VEC_PUSH(&set->arena, &set->paths, arena_str(&set->arena, str_of(path)).data);
	if (!files.count) {
		diagnose(diagnostics, CODE_WEAK_RULE, &(struct location){ .file = path },
			 "the directory has no .yaml or .yml file");
		return verdict(loader);
	}
	VEC_EACH(file, &files)
		if (add_one_file(set, *file, diagnostics) < 0)
			break;
	return verdict(loader);
}

int ruleset_add_file(struct ruleset *set, const char *path, struct diagnostics *diagnostics)
{
	struct stat status;

	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return add_directory(set, path, diagnostics);
	return add_one_file(set, path, diagnostics);
}

static const char *join_description(struct arena *arena, const node_list *parts)
{
	AUTO(buf_free) struct buf joined = { 0 };

	for (size_t i = 0; i < parts->count; i++) {
		const struct node *part = parts->items[i];

		if (joined.len)
			buf_add_char(&joined, ' ');
		buf_add_str(&joined, str_trim(part->text));
	}
	return arena_str(arena, buf_str(&joined)).data;
}

static void set_tags(struct arena *arena, const node_list *tags, struct rule *rule)
{
	size_t kept = 0;

	for (size_t i = 0; i < tags->count; i++)
		VEC_PUSH(arena, &rule->tags, tags->items[i]->text.data);
	if (!rule->tags.count)
		return;
	qsort((void *)rule->tags.items, rule->tags.count, sizeof(const char *), compare_texts);
	VEC_EACH(tag, &rule->tags)
		if (!kept || strcmp(*tag, rule->tags.items[kept - 1]) != 0)
			rule->tags.items[kept++] = *tag;
	rule->tags.count = kept;
}

static void publish(struct arena *arena, const struct item *item, struct rule *rule)
{
	*rule = (struct rule){
		.name = item->name.data,
		.description = join_description(arena, &item->rule->description),
		.where = source_locate(item->node->source, item->node->start),
		.condition = item->unit->condition,
		.output = item->unit->output,
		.priority = item->rule->priority,
		.response = item->rule->response,
		.enabled = item->rule->enabled,
		.examples = item->rule->examples,
	};
	set_tags(arena, &item->rule->tags, rule);
}

int ruleset_finish(struct ruleset *set, struct diagnostics *diagnostics)
{
	struct loader *loader = begin(set, diagnostics);
	size_t terms = 0;

	if (verdict(loader) < 0)
		return -EINVAL;
	set->rules.count = 0;
	set->rules.room = loader->items[ITEM_RULE].count;
	set->rules.items = NEW_ARRAY(&set->arena, struct rule, set->rules.room);
	VEC_EACH(entry, &loader->items[ITEM_RULE]) {
		struct item *item = *entry;

		if (rule_is_native(item) && !item->unit->fault) {
			terms += item->unit->terms;
			item->loaded = &set->rules.items[set->rules.count++];
			publish(&set->arena, item, item->loaded);
		}
		if (terms > LIMIT_TOTAL_TERMS) {
			loader->reporter.subject = item_subject(item);
			report(&loader->reporter, CODE_ERR_LIMIT, origin_of(item->node),
			       "the rules up to this one have more than %d terms, with lists and macros written out",
			       LIMIT_TOTAL_TERMS);
			return -EINVAL;
		}
		review_rule(loader, item);
	}
	review_unused(loader);
	return verdict(loader);
}

static void deny(struct loader *loader, struct item *item)
{
	item->loaded->enabled = true;
	item->loaded->response.action = MAX(item->loaded->response.action, ACTION_DENY);
	review_enforced(loader, item);
}

static void deny_rule(struct loader *loader, struct str name)
{
	struct item *item = item_find(loader, ITEM_RULE, name);
	struct suggestion near = { .word = name };

	if (item && item->loaded) {
		deny(loader, item);
		return;
	}
	if (item) {
		report(&loader->reporter, CODE_ERR_ENFORCE, origin_of(item->node),
		       "--deny: the rule '%.*s' is skipped for its unknown %s", SHOW(name),
		       item->unit->fault ? "field or event type" : "source");
		return;
	}
	VEC_EACH(rule, &loader->items[ITEM_RULE])
		suggest_offer(&near, (*rule)->name.data);
	/* Names are long, so people give part of one; or they leave out "tag:". */
	VEC_EACH(rule, &loader->items[ITEM_RULE])
		VEC_EACH(tag, &(*rule)->rule->tags)
			if (!near.best && str_equal((*tag)->text, name))
				near.best = arena_printf(loader->arena, "tag:%s", name.data);
	VEC_EACH(rule, &loader->items[ITEM_RULE])
		if (!near.best && name.len && strcasestr((*rule)->name.data, name.data))
			near.best = (*rule)->name.data;
	report(&loader->reporter, CODE_ERR_ENFORCE, origin_of(NULL), "--deny: there is no rule '%.*s'%s",
	       SHOW(name), suggest_phrase(loader->arena, &near));
}

static bool has_tag(const struct item *item, struct suggestion *near)
{
	VEC_EACH(tag, &item->rule->tags) {
		if (str_equal((*tag)->text, near->word))
			return true;
		suggest_offer(near, (*tag)->text.data);
	}
	return false;
}

static void deny_tag(struct loader *loader, struct str tag)
{
	struct reporter *reporter = &loader->reporter;
	struct suggestion near = { .word = tag };
	size_t tagged = 0;
	size_t taken = 0;

	VEC_EACH(entry, &loader->items[ITEM_RULE]) {
		struct item *item = *entry;

		if (!has_tag(item, &near))
			continue;
		tagged++;
		reporter->subject = item_subject(item);
		if (item->loaded && item->loaded->enabled) {
			deny(loader, item);
			taken++;
		} else if (!item->loaded && item->rule->enabled) {
			report(reporter, CODE_WEAK_RULE, origin_of(item->node),
			       "it is skipped, so --deny tag:%.*s does not enforce it", SHOW(tag));
		}
	}
	reporter->subject = (struct subject){ 0 };
	if (!tagged)
		report(reporter, CODE_ERR_ENFORCE, origin_of(NULL), "--deny: no rule has the tag '%.*s'%s",
		       SHOW(tag), suggest_phrase(loader->arena, &near));
	else if (!taken)
		report(reporter, CODE_ERR_ENFORCE, origin_of(NULL),
		       "--deny: every rule with the tag '%.*s' is disabled or skipped; naming a rule enables it",
		       SHOW(tag));
}

int ruleset_deny(struct ruleset *set, const char *selector, struct diagnostics *diagnostics)
{
	struct loader *loader = begin(set, diagnostics);
	const struct str prefix = str_of("tag:");

	fingerprint_add_text(&set->print, selector);
	if (str_starts(str_of(selector), prefix))
		deny_tag(loader, str_of(selector + prefix.len));
	else
		deny_rule(loader, str_of(selector));
	return verdict(loader);
}

void ruleset_free(struct ruleset *set)
{
	arena_free(&set->arena);
	*set = (struct ruleset){ 0 };
}
