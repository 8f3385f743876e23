/* Reads one file: a rule file, or a Helm values file with rule files in it. */
#include "base/suggest.h"
#include "lang/ascii.h"
#include "lang/document.h"
#include "lang/keys.h"
#include "lang/loader.h"

enum {
	SHOWN_SOURCES = 5,
};

struct custom_file {
	const struct node *name, *content;
};

/* An umbrella chart has Falco's values under the key `falco`. */
static const struct node *custom_rules(const struct node *document)
{
	if (document->kind != NODE_MAPPING)
		return NULL;

	const struct node *rules = mapping_get(document, "customRules");
	const struct node *falco = mapping_get(document, "falco");

	return !rules && falco && falco->kind == NODE_MAPPING ? mapping_get(falco, "customRules") : rules;
}

static bool is_profile(const struct node *document)
{
	return document->kind == NODE_MAPPING && !mapping_get(document, "rule") &&
	       (mapping_get(document, "extends") || mapping_get(document, "permit"));
}

static int compare_files(const void *a, const void *b)
{
	const struct node *left = ((const struct custom_file *)a)->name;
	const struct node *right = ((const struct custom_file *)b)->name;
	const int order = strcmp(left->text.data, right->text.data);

	return order ? order
		     : (left->start.offset > right->start.offset) -
			       (left->start.offset < right->start.offset);
}

static void read_source(struct loader *loader, const struct source *source);

/* The chart puts each entry in a folder, which Falco reads sorted by name. */
static void read_custom_rules(struct loader *loader, const struct node *document, const struct node *rules)
{
	struct reporter *reporter = &loader->reporter;
	VEC(struct custom_file) files = { 0 };

	if (rules->kind != NODE_NULL && !expect_kind(reporter, rules, NODE_MAPPING, "customRules"))
		return;
	for (size_t i = 0; i < rules->children.count; i += 2)
		VEC_PUSH(loader->arena, &files,
			 (struct custom_file){ rules->children.items[i], rules->children.items[i + 1] });
	report(reporter, CODE_SPELLING, origin_of(rules), "this is a Helm values file, and %s",
	       files.count
		       ? "only its customRules are read; a rule file holds just the items, from '- rule: NAME' on"
		       : "its customRules are empty");
	if (!refuse_hidden_action(reporter, document) || !files.count)
		return;
	qsort(files.items, files.count, sizeof(*files.items), compare_files);
	VEC_EACH(file, &files)
		if (!report_is_full(reporter) && file->content->kind != NODE_NULL &&
		    expect_kind(reporter, file->content, NODE_SCALAR,
				"an entry of customRules, written 'NAME.yaml: |-',"))
			read_source(loader, source_within(loader->arena, file->content));
}

/* One warning stands for all the rules of a file that are skipped for their source. */
static void report_foreign(struct loader *loader)
{
	AUTO(buf_free) struct buf names = { 0 };
	AUTO(arena_free) struct arena arena = { 0 };
	struct table seen = { 0 };
	size_t sources = 0;

	VEC_EACH(foreign, &loader->foreign) {
		const struct str source = foreign->source->text;
		void **slot = table_slot(&arena, &seen, source);

		if (!*slot && ++sources <= SHOWN_SOURCES)
			buf_printf(&names, "%s'%.*s'%s", names.len ? ", " : "", SHOW(source),
				   suggest_among(&arena, source, (const char *const[]){ "syscall" }, 1));
		*slot = loader;
	}
	if (!sources)
		return;

	const struct foreign_rule *first = &loader->foreign.items[0];
	const size_t others = loader->foreign.count - 1;

	loader->reporter.subject = (struct subject){ "rule", first->name };
	report(&loader->reporter, CODE_UNKNOWN_SOURCE, origin_of(first->source),
	       "skipped%s: unknown source%s %s%s",
	       others ? arena_printf(&arena, ", with %zu more", others) : "", sources > 1 ? "s" : "",
	       names.data, sources > SHOWN_SOURCES ? ", ..." : "");
	loader->reporter.subject = (struct subject){ 0 };
	loader->foreign.count = 0;
}

static void read_source(struct loader *loader, const struct source *source)
{
	const struct node *documents = documents_read(
		loader->arena, without_tabs(loader->arena, source, loader->yaml_bytes, &loader->reporter),
		&loader->yaml_bytes, &loader->reporter);

	if (!documents)
		return;
	for (size_t i = 0; i < documents->children.count; i++) {
		const struct node *document = documents->children.items[i];
		const struct node *rules = source->holder ? NULL : custom_rules(document);

		if (rules)
			read_custom_rules(loader, document, rules);
		else if (is_profile(document))
			report(&loader->reporter, CODE_ERR_YAML_VALIDATE, origin_of(document),
			       "this is a profile, not a rule file; give it with --profile");
		else
			read_document(loader, document);
	}
	compile_queue(loader);
}

void read_rule_file(struct loader *loader, const char *name, struct str bytes)
{
	size_t guessed;
	const struct source *source = source_new(loader->arena, name, bytes, &guessed);

	if (guessed != SIZE_MAX)
		report(&loader->reporter, CODE_SPELLING, source_origin(loader->arena, source, guessed),
		       "this is not UTF-8, so it is read as Latin-1 (Windows-1252) and compared as UTF-8; save the file as UTF-8");
	read_source(loader, source);
	report_foreign(loader);
}
