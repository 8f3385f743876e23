#include "lang/ascii.h"
#include "lang/document.h"
#include "lang/keys.h"
#include "lang/limits.h"
#include "lang/profile_reading.h"

#include <errno.h>
#include <sys/stat.h>

const char *lasting(struct reading *reading, const char *text)
{
	return text ? arena_str(&reading->profile->arena, str_of(text)).data : NULL;
}

bool complain(struct reading *reading, const struct item *item, enum code code, const char *format, ...)
{
	AUTO(arena_free) struct arena arena = { 0 };
	va_list args;

	va_start(args, format);
	const char *message = arena_vprintf(&arena, format, args);
	va_end(args);

	const char *flag = item->line ? arena_printf(&arena, "%s:%u:", item->flag, item->line) : item->flag;

	return report(&reading->reporter, code, origin_of(item->node), "%s%s'%.*s' %s", flag ? flag : "",
		      flag ? " " : "", SHOW(str_of(item->text)), message);
}

struct entry_origin origin_of_item(struct reading *reading, const struct item *item)
{
	struct entry_origin origin = { .text = lasting(reading, item->text),
				       .is_builtin = reading->layer && reading->layer->is_builtin };

	origin.where.file = lasting(reading, item->node ? item->node->source->name : item->flag);
	origin.where.line = item->line;
	if (item->node) {
		origin.where.line = source_line(item->node->source, item->node->start.line);
		origin.where.column = item->node->start.column + 1;
	}
	return origin;
}

struct entry_origin own_origin(const char *text)
{
	return (struct entry_origin){ .text = text, .where = { .file = "picket" }, .is_builtin = true };
}

bool profile_guards_saved(const struct profile *profile)
{
	return profile->paths[PATHS_READ].confines || profile->paths[PATHS_WRITE].confines ||
	       profile->refused & BASELINE_BIT(BASELINE_PICKET_FILES);
}

/* One with a line is a saved one. */
static void read_addition(struct reading *reading, const struct profile_addition *addition)
{
	const struct item item = { .text = addition->item.text,
				   .flag = addition->item.flag,
				   .line = addition->line };

	if (addition->line && !profile_guards_saved(reading->profile))
		complain(reading, &item, CODE_WEAK_RULE, "is left out: " UNGUARDED_SAVED);
	else
		read_given_flag(reading, &addition->item, addition->line, true);
}

static void take_context(struct reading *reading)
{
	const struct profile_context *context = reading->context;
	struct profile *profile = reading->profile;
	struct run_user *user = &profile->privileges.user;

	profile->privileges.are_dropped = reading->is_minimal || context->user_is_named;
	*user = profile->privileges.are_dropped ? context->user : context->caller;
	user->name = lasting(reading, user->name);
	user->home = lasting(reading, user->home);
	if (user->group_count)
		user->groups = arena_copy(&profile->arena, user->groups, user->group_count * sizeof(gid_t));
	reading->home =
		user->home ? resolve_links(context->container_files, &reading->arena, user->home).path : NULL;
	profile->workspace = lasting(reading, context->workspace);
	profile->tmp = lasting(reading, context->tmp);
}

static void add_names(struct reading *reading, const struct profile_request *request)
{
	VEC_EACH(name, &request->names)
		add_named_layer(reading, *name, NULL);
}

static int read_layers(struct reading *reading, const struct profile_request *request)
{
	take_context(reading);
	VEC_EACH(layer, &reading->layers)
		read_permit(reading, mapping_get(layer->root, "permit"));
	VEC_EACH(flag, &request->flags)
		if (strcmp(flag->key, "permit") == 0)
			permit_name(reading, str_of(flag->text), NULL);
	find_repository(reading);
	VEC_EACH(layer, &reading->layers) {
		reading->layer = layer;
		read_layer(reading, layer->root);
	}
	reading->layer = NULL;
	VEC_EACH(flag, &request->flags)
		read_given_flag(reading, flag, 0, false);
	VEC_EACH(addition, &request->additions)
		read_addition(reading, addition);
	finish_proxy(reading);
	finish_paths(reading);
	finish_variables(reading);
	finish_git(reading);
	arena_free(&reading->arena);
	return reading->reporter.errors ? -EINVAL : 0;
}

int profile_load(struct profile *profile, const struct profile_request *request,
		 struct diagnostics *diagnostics)
{
	struct reading reading = { .profile = profile,
				   .context = &request->context,
				   .texts = request->texts,
				   .reporter = { .out = diagnostics } };

	add_names(&reading, request);
	return read_layers(&reading, request);
}

int profile_load_text(struct profile *profile, const struct profile_request *request, const char *path,
		      struct str text, struct diagnostics *diagnostics)
{
	struct reading reading = { .profile = profile,
				   .context = &request->context,
				   .texts = request->texts,
				   .reporter = { .out = diagnostics } };

	add_names(&reading, request);
	add_text_layer(&reading, path, text, false);
	return read_layers(&reading, request);
}

bool is_profile_file(const char *path)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(diagnostics_free) struct diagnostics unheard = { 0 };
	AUTO(buf_free) struct buf text = { 0 };
	struct reporter reporter = { .out = &unheard };
	struct stat status;
	size_t weight = 0;
	size_t guessed;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    buf_add_file(&text, path, LIMIT_FILE_BYTES) < 0)
		return false;

	const struct source *source =
		without_tabs(&arena, source_new(&arena, path, buf_str(&text), &guessed), 0, &reporter);
	const struct node *documents = documents_read(&arena, source, &weight, &reporter);
	const struct node *root =
		documents && documents->children.count ? documents->children.items[0] : NULL;

	/* Helm's values are a mapping too. */
	if (!root || root->kind != NODE_MAPPING || mapping_get(root, "customRules") ||
	    mapping_get(root, "falco"))
		return false;
	for (size_t i = 0; i < root->children.count; i += 2)
		if (is_top_key(root->children.items[i]->text))
			return true;
	return false;
}

void profile_free(struct profile *profile)
{
	arena_free(&profile->arena);
	*profile = (struct profile){ 0 };
}
