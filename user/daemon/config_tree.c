/* Reads the configuration's files, and merges them as Falco does: by the keys at the top. */
#include "daemon/config_reading.h"
#include "lang/document.h"
#include "lang/limits.h"

#include <errno.h>
#include <sys/stat.h>

enum {
	FILES_MOST = 1000,
};

enum strategy {
	STRATEGY_APPEND,
	STRATEGY_OVERRIDE,
	STRATEGY_ADD_ONLY,
	STRATEGY_COUNT,
};

/* An entry of config_files. */
struct inclusion {
	struct key_value path;
	enum strategy strategy;
};

struct node *node_copy(struct arena *arena, const struct node *node)
{
	struct node *copy = arena_copy(arena, node, sizeof(*node));

	copy->children = (__typeof__(copy->children)){ 0 };
	VEC_EACH(child, &node->children)
		VEC_PUSH(arena, &copy->children, *child);
	return copy;
}

const struct node **value_slot(struct node *mapping, struct str key)
{
	for (size_t i = 0; i < mapping->children.count; i += 2)
		if (str_equal(mapping->children.items[i]->text, key))
			return &mapping->children.items[i + 1];
	return NULL;
}

void look_for_credentials(struct config_reading *reading, struct str text)
{
	static const char *const words[] = { "exporters", "http_output", "program_output", "://" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		reading->may_hold_credentials |=
			memmem(text.data, text.len, words[i], strlen(words[i])) != NULL;
}

const struct node *parse_document(struct config_reading *reading, const struct source *source)
{
	struct reporter *reporter = &reading->reporter;
	const struct node *documents = documents_read(
		reading->arena, without_tabs(reading->arena, source, reading->yaml_bytes, reporter),
		&reading->yaml_bytes, reporter);
	const struct node *root = NULL;

	if (!documents)
		return NULL;
	VEC_EACH(document, &documents->children) {
		if ((*document)->kind == NODE_NULL)
			continue;
		if (root) {
			refuse_value(reading, *document,
				     "a configuration is one YAML document; remove the '---' before this");
			return NULL;
		}
		root = *document;
	}
	return root ? root : source_origin(reading->arena, source, 0).node;
}

/* NULL if it is empty or wrong. */
static const struct node *parse_file(struct config_reading *reading, const char *path, struct str bytes)
{
	size_t guessed;
	const struct source *source = source_new(reading->arena, path, bytes, &guessed);

	look_for_credentials(reading, source->text);
	if (guessed != SIZE_MAX)
		report(&reading->reporter, CODE_SPELLING, source_origin(reading->arena, source, guessed),
		       "this is not UTF-8, so it is read as Latin-1 (Windows-1252); save the file as UTF-8");

	if (!str_trim(source->text).len && strcmp(path, "/dev/null") != 0)
		diagnose(reading->reporter.out, CODE_WEAK_RULE, &(struct location){ .file = path },
			 "the file is empty, and so sets nothing and picks no sandbox");

	const struct node *root = parse_document(reading, source);

	if (!root || root->kind == NODE_NULL)
		return NULL;
	if (root->kind == NODE_MAPPING)
		return check_keys(reading, &(struct key_value){ .name = "", .node = root }, top_settings)
			       ? root
			       : NULL;
	refuse_value(reading, root, "a configuration is a mapping, such as 'json_output: true'%s",
		     root->kind == NODE_SEQUENCE ? "; a rule file goes after -r, or in rules_files" : "");
	return NULL;
}

static void refuse_file(struct config_reading *reading, const char *path, const char *cause)
{
	reading->reporter.errors++;
	diagnose(reading->reporter.out, CODE_ERR_FILE_READ, &(struct location){ .file = path },
		 "cannot read it: %s", cause);
}

static const struct node *read_file(struct config_reading *reading, const char *path)
{
	AUTO(buf_free) struct buf text = { 0 };
	struct stat status;

	watch_list_add(&reading->config->watched, path);
	if (++reading->files > FILES_MOST) {
		refuse_file(reading, path,
			    arena_printf(reading->arena, "a configuration has at most %d files", FILES_MOST));
		return NULL;
	}
	/* At a reload a pipe would hold up the daemon, or come up empty and take every sandbox's guard away.
	 */
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && strcmp(path, "/dev/null") != 0) {
		refuse_file(reading, path,
			    S_ISDIR(status.st_mode)
				    ? "it is a folder; name one file, and the folder in its config_files"
				    : "it is read again at each reload, so it has to be a regular file");
		return NULL;
	}

	const int err = buf_add_file(&text, path, LIMIT_FILE_BYTES);

	if (!err)
		return parse_file(reading, path, buf_str(&text));
	refuse_file(reading, path,
		    err == -EFBIG
			    ? arena_printf(reading->arena, "it is larger than %d MiB", LIMIT_FILE_BYTES >> 20)
			    : strerror(-err));
	return NULL;
}

static void add_items(struct arena *arena, struct node *list, const struct node *value)
{
	if (value->kind == NODE_SEQUENCE)
		VEC_EACH(item, &value->children)
			VEC_PUSH(arena, &list->children, *item);
	else if (value->kind != NODE_NULL)
		VEC_PUSH(arena, &list->children, value);
}

static bool is_list_key(struct str key)
{
	static const char *const keys[] = { "rules_files", "rules", "sandboxes", "append_output" };

	return index_of(key, keys, ARRAY_SIZE(keys)) < ARRAY_SIZE(keys);
}

/* A list that is empty, or is written as its only item, must not take the place of the earlier ones. */
static const struct node *appended(struct arena *arena, struct str key, const struct node *old,
				   const struct node *value)
{
	if (!is_list_key(key))
		return value;

	struct node *list = NEW(arena, struct node);

	*list = (struct node){
		.kind = NODE_SEQUENCE, .source = old->source, .start = old->start, .text = str_of("")
	};
	add_items(arena, list, old);
	add_items(arena, list, value);
	return list;
}

static void merge_file(struct config_reading *reading, struct node *root, const char *path,
		       enum strategy strategy)
{
	const struct node *more = read_file(reading, path);

	for (size_t i = 0; more && i < more->children.count; i += 2) {
		const struct node *key = more->children.items[i];
		const struct node *value = more->children.items[i + 1];
		const struct node **slot = value_slot(root, key->text);

		if (str_is(key->text, "config_files")) {
			refuse_value(reading, key, "only the main file can have config_files");
		} else if (!slot) {
			VEC_PUSH(reading->arena, &root->children, key);
			VEC_PUSH(reading->arena, &root->children, value);
		} else if (strategy != STRATEGY_ADD_ONLY) {
			*slot = strategy == STRATEGY_APPEND
					? appended(reading->arena, key->text, *slot, value)
					: value;
		}
	}
}

static void read_included_path(struct config_reading *reading, const struct key_value *given)
{
	(void)reading;
	*(struct key_value *)given->place = *given;
}

static void read_strategy(struct config_reading *reading, const struct key_value *given)
{
	static const char *const names[STRATEGY_COUNT] = { "append", "override", "add-only" };

	*(enum strategy *)given->place = (enum strategy)choice_of(reading, given, names, STRATEGY_COUNT);
}

static const struct setting inclusion_settings[] = {
	{ "path", read_included_path, offsetof(struct inclusion, path), NULL },
	{ "strategy", read_strategy, offsetof(struct inclusion, strategy), NULL },
	{ 0 },
};

static void include(struct config_reading *reading, const struct key_value *given)
{
	struct inclusion inclusion = { .path = *given };
	path_names files = { 0 };

	if (given->node->kind == NODE_MAPPING &&
	    !read_mapping(
		    reading,
		    &(struct key_value){ .name = given->name, .node = given->node, .place = &inclusion },
		    inclusion_settings))
		return;
	if (inclusion.path.node == given->node && given->node->kind == NODE_MAPPING) {
		refuse_value(reading, given->node, "an entry of config_files needs the key 'path'");
		return;
	}

	const char *path = path_of(reading, &inclusion.path);

	if (!path || !expect_present(reading, &inclusion.path, path))
		return;

	const int err = list_yaml_files(reading->arena, path, &files);

	if (err == -ENOTDIR)
		VEC_PUSH(reading->arena, &files, path);
	else if (err < 0)
		refuse_file(reading, path, strerror(-err));
	VEC_EACH(file, &files)
		if (reading->files <= FILES_MOST)
			merge_file(reading, given->place, *file, inclusion.strategy);
}

static const struct node *main_file(struct config_reading *reading, const char *path, const struct str *text)
{
	struct stat status;

	if (text)
		return parse_file(reading, path ? path : CONFIG_DEFAULT_FILE, *text);
	if (path)
		return read_file(reading, path);
	watch_list_add(&reading->config->watched, CONFIG_DEFAULT_FILE);
	return lstat(CONFIG_DEFAULT_FILE, &status) < 0 && errno == ENOENT
		       ? NULL
		       : read_file(reading, CONFIG_DEFAULT_FILE);
}

static const struct node *apply_options(struct config_reading *reading, const struct node *root,
					const struct config_request *request, bool for_files)
{
	VEC_EACH(option, &request->settings)
		if (str_starts(str_of(*option), str_of("config_files")) == for_files)
			root = apply_option(reading, root, *option);
	return root;
}

const struct node *config_tree(struct config_reading *reading, const struct config_request *request,
			       const struct str *text)
{
	static const struct node empty = { .kind = NODE_MAPPING, .text = { "", 0 } };
	const struct node *first = main_file(reading, request->file, text);
	struct node *merged =
		node_copy(reading->arena, apply_options(reading, first ? first : &empty, request, true));
	const struct node *files = mapping_get(merged, "config_files");

	files = files ? with_variables(reading, files) : NULL;
	if (files)
		read_each(reading,
			  &(struct key_value){ .name = "config_files", .node = files, .place = merged },
			  include);

	const struct node *root = apply_options(reading, merged, request, false);

	if (request->backend)
		root = apply_option(reading, root,
				    arena_printf(reading->arena, "backend=%s", request->backend));
	/* -r replaces the list, whose files then need not exist. */
	return request->rules_files.count ? apply_option(reading, root, "rules_files=[]") : root;
}
