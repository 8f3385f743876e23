#include "learn/path_tree.h"

#include "base/mountinfo.h"
#include "learn/spelling.h"

#include <sys/stat.h>

enum {
	FOLDED_NEEDS = NEED_WRITE + 1,
	FILES_TO_FOLD = 3,   /* directly in a folder */
	ENTRIES_TO_FOLD = 8, /* anywhere below it */
	REFUSALS_MOST = 2000,
	TREE_BYTES_MOST = 64 << 20,
	SHUT_BYTES_MOST = TREE_BYTES_MOST + (16 << 20),
};

enum cause {
	CAUSE_NONE,
	CAUSE_ITSELF,
	CAUSE_CONTENTS,
	CAUSE_NAMES, /* they are made or removed in it */
};

struct claim {
	struct usage usage;
	enum cause cause;
	bool is_folder;
	bool is_made; /* or removed */
};

struct place {
	struct place *parent, *children, *next;
	const char *name; /* as an entry spells it */
	struct claim *claims[NEEDS];
	struct {
		enum breadth breadth;
		uint8_t files, branches; /* among its children, counted until it folds */
		bool is_used;		 /* it, or something below it */
	} folds[FOLDED_NEEDS];
	uint32_t source; /* for which it was last looked at */
	bool is_pattern, is_link;
};

/* A path on its way down the tree. */
struct descent {
	struct path_tree *tree;
	const struct act *act;
	struct arena arena;
	struct buf key;
	size_t at; /* so much of the path is behind */
};

static const char *const root_names[PATH_ROOTS] = { "$TMPDIR", "$WORKSPACE", "~", "" };

static const char *root_folder(const struct judge *judge, size_t root)
{
	const char *const folders[PATH_ROOTS] = { judge->context.tmp, judge->context.workspace,
						  judge->context.user.home, "" };

	return folders[root];
}

static size_t root_of(const struct judge *judge, const char *path, size_t *len)
{
	size_t root = PATH_ROOTS - 1;

	*len = 0;
	for (size_t i = 0; i < PATH_ROOTS - 1; i++) {
		const char *folder = root_folder(judge, i);

		if (folder[1] && strlen(folder) > *len && path_within(path, folder)) {
			*len = strlen(folder);
			root = i;
		}
	}
	return root;
}

const char *path_after_root(const struct judge *judge, const char *path)
{
	size_t len;

	root_of(judge, path, &len);
	return path + len;
}

const char *entry_for_path(const struct judge *judge, const char *path, struct arena *arena)
{
	AUTO(buf_free) struct buf entry = { 0 };
	size_t len;

	buf_add_text(&entry, root_names[root_of(judge, path, &len)]);
	buf_add_plain_names(&entry, str_of(path + len));
	return arena_str(arena, buf_str(&entry)).data;
}

static void descent_free(struct descent *descent)
{
	arena_free(&descent->arena);
	buf_free(&descent->key);
}

/* Another source may have other homes. A profile follows links, so one that the work left must not be listed.
 */
static void look_at(struct descent *descent, struct place *place)
{
	const struct caution *caution = descent->tree->caution;
	struct stat status;

	if (place->source == descent->tree->source)
		return;

	const char *path = descent->at ? arena_copy(&descent->arena, descent->act->path, descent->at) : "/";

	place->source = descent->tree->source;
	for (size_t need = 0; need < FOLDED_NEEDS; need++) {
		const enum breadth breadth = caution_breadth(caution, path, need == NEED_WRITE);

		place->folds[need].breadth = MAX(place->folds[need].breadth, breadth);
	}
	place->is_link |= caution->judge->is_local && lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static struct str key_of(struct descent *descent, const struct place *parent, const char *name)
{
	const uintptr_t number = (uintptr_t)parent;

	buf_cut(&descent->key, 0);
	buf_add_str(&descent->key, KEY_OF(number));
	buf_add_text(&descent->key, name);
	return buf_str(&descent->key);
}

static struct place *find_child(struct descent *descent, const struct place *parent, const char *name)
{
	return name ? table_get(&descent->tree->places, key_of(descent, parent, name)) : NULL;
}

static struct place *add_child(struct descent *descent, struct place *parent, const char *name,
			       bool is_pattern)
{
	struct path_tree *tree = descent->tree;
	struct place *child = NEW(&tree->arena, struct place);

	*child = (struct place){ .parent = parent,
				 .next = parent->children,
				 .name = arena_str(&tree->arena, str_of(name)).data,
				 .is_pattern = is_pattern };
	parent->children = child;
	*table_slot(&tree->arena, &tree->places, key_of(descent, parent, name)) = child;
	return child;
}

static bool is_process_folder(struct str folder, struct str name)
{
	return strspn(name.data, "0123456789") == name.len && str_starts(folder, str_of("/proc")) &&
	       (folder.len == strlen("/proc") ||
		(folder.data[strlen("/proc")] == '/' &&
		 str_is(str_slice(folder, folder.len - strlen("/task"), folder.len), "/task")));
}

/* Only a name that the work has made can stand for others. NULL if there is no room. */
static struct place *step_down(struct descent *descent, struct place *parent, enum need need)
{
	AUTO(buf_free) struct buf plain = { 0 };
	const struct act *act = descent->act;
	const struct str folder = { act->path, descent->at };
	const struct str name = { act->path + descent->at + 1, strcspn(act->path + descent->at + 1, "/") };
	const bool is_process = is_process_folder(folder, name);

	descent->at += 1 + name.len;
	buf_add_plain_names(&plain, name);

	struct place *child = find_child(descent, parent, buf_str(&plain).data);

	if (child)
		return child;

	const char *pattern = is_process ? "*" : temporary_pattern(name, &descent->arena);
	const bool is_temporary = pattern && !act->path[descent->at] && act->is_made && !act->is_link &&
				  need == NEED_WRITE && (act->is_exclusive || is_shared_tmp(folder));

	child = find_child(descent, parent, pattern);
	if (child)
		return child;
	if (descent->tree->arena.size > (need < NEED_DENY ? TREE_BYTES_MOST : SHUT_BYTES_MOST)) {
		descent->tree->is_full = true;
		descent->tree->lacks_refusals |= need >= NEED_DENY;
		return NULL;
	}
	if (is_process || (is_temporary && !caution_minds_pattern(descent->tree->caution, folder, pattern)))
		return add_child(descent, parent, pattern, true);
	return add_child(descent, parent, buf_str(&plain).data, false);
}

static struct claim *claim_on(struct path_tree *tree, struct place *place, enum need need, enum cause cause)
{
	if (!place->claims[need])
		place->claims[need] = NEW(&tree->arena, struct claim);
	place->claims[need]->cause = place->claims[need]->cause ?: cause;
	return place->claims[need];
}

static bool may_fold(const struct place *place, enum need need)
{
	return need < FOLDED_NEEDS && place->folds[need].breadth == BREADTH_NARROW && !place->is_link;
}

static bool is_wide(const struct place *place, enum need need)
{
	return need <= NEED_RUN && place->folds[need == NEED_WRITE].breadth == BREADTH_WIDE;
}

static bool is_listed(const struct place *place, enum need need)
{
	return place->claims[need] && !is_wide(place, need) && !place->is_link;
}

/* For all below it too. */
static bool meets(const struct place *place, enum need need)
{
	return is_listed(place, need) || (need == NEED_READ && is_listed(place, NEED_WRITE));
}

/* Folds early only what would fold in the end, so the order of the acts does not count. */
static void count_upwards(struct path_tree *tree, struct place *place, enum need need, bool is_file)
{
	for (; place->parent && !place->folds[need].is_used; place = place->parent, is_file = false) {
		struct place *parent = place->parent;

		place->folds[need].is_used = true;
		if (!may_fold(parent, need))
			continue;
		parent->folds[need].files += is_file;
		if (++parent->folds[need].branches >= ENTRIES_TO_FOLD ||
		    parent->folds[need].files >= FILES_TO_FOLD)
			claim_on(tree, parent, need, CAUSE_CONTENTS);
	}
}

static void add_claim(struct path_tree *tree, struct place *place, const struct act *act, enum need need,
		      enum cause cause)
{
	if (need >= NEED_DENY && !place->claims[need])
		tree->lacks_refusals |= ++tree->refusals > REFUSALS_MOST;

	struct claim *claim = claim_on(tree, place, need, cause);

	usage_add(&claim->usage, act);
	if (cause == CAUSE_ITSELF) {
		claim->is_folder |= act->is_folder;
		claim->is_made |= act->deed == DEED_NAME;
	}
	if (need < FOLDED_NEEDS && is_listed(place, need))
		count_upwards(tree, place, need, cause == CAUSE_ITSELF && !act->is_folder);
}

/* A link that takes the place of something listed would lead its entry elsewhere. */
static void note_link(struct descent *descent, const struct place *parent)
{
	AUTO(buf_free) struct buf plain = { 0 };

	buf_add_plain_names(&plain, str_of(descent->act->path + descent->at + 1));

	struct place *replaced = find_child(descent, parent, buf_str(&plain).data);

	if (replaced)
		replaced->is_link = true;
}

void path_tree_add(struct path_tree *tree, const struct act *act, enum need need)
{
	AUTO(descent_free) struct descent descent = { .tree = tree, .act = act };
	const size_t root = root_of(tree->caution->judge, act->path, &descent.at);
	const bool takes_folder =
		need == NEED_WRITE && act->deed == DEED_NAME && (tree->is_fenced || act->is_link);

	if (!tree->roots[root]) {
		tree->roots[root] = NEW(&tree->arena, struct place);
		tree->roots[root]->name = root_names[root];
	}
	for (struct place *place = tree->roots[root]; place; place = step_down(&descent, place, need)) {
		const char *rest = act->path[1] ? act->path + descent.at : "";
		const bool is_parent = *rest && !strchr(rest + 1, '/');

		look_at(&descent, place);
		if (act->is_link && is_parent)
			note_link(&descent, place);
		place->is_link |= act->is_link && !*rest;
		if (meets(place, need)) {
			if (is_listed(place, need))
				usage_add(&place->claims[need]->usage, act);
			return;
		}
		if (!*rest || (is_parent && takes_folder && may_fold(place, need))) {
			add_claim(tree, place, act, need, *rest ? CAUSE_NAMES : CAUSE_ITSELF);
			return;
		}
	}
}

/* Gives how many entries the place and all below it come to. */
static size_t fold(struct path_tree *tree, struct place *place, enum need need)
{
	size_t entries = 0;

	if (meets(place, need) || place->is_link)
		return is_listed(place, need) && (need == NEED_WRITE || !is_listed(place, NEED_WRITE));
	for (struct place *child = place->children; child; child = child->next)
		entries += fold(tree, child, need);
	if (entries < ENTRIES_TO_FOLD || !may_fold(place, need))
		return entries;
	claim_on(tree, place, need, CAUSE_CONTENTS);
	return 1;
}

/* Gives how many claims lie in the place. No folder with fewer than ENTRIES_TO_FOLD folds later. */
static size_t find_openings(const struct place *place, struct buf *path, opening_list *openings,
			    struct arena *arena)
{
	const size_t len = path->len;
	const size_t before = openings->count;
	size_t claims = place->claims[NEED_READ] || place->claims[NEED_WRITE];

	if (place->parent) {
		buf_add_char(path, '/');
		for (const char *at = place->name; *at; at++)
			buf_add_char(path, (char)(*at == '\\' ? *++at : *at));
	}
	for (const struct place *child = place->children; child && !place->is_link; child = child->next)
		claims += find_openings(child, path, openings, arena);
	if (meets(place, NEED_READ) || (claims >= ENTRIES_TO_FOLD && may_fold(place, NEED_READ))) {
		openings->count = before;
		if (place->is_pattern)
			buf_cut(path, len);
		VEC_PUSH(arena, openings,
			 { arena_str(arena, buf_str(path)).data, place->is_pattern ? place->name : NULL });
	}
	buf_cut(path, len);
	return claims;
}

opening_list path_tree_openings(const struct path_tree *tree, struct arena *arena)
{
	AUTO(buf_free) struct buf path = { 0 };
	opening_list openings = { 0 };

	for (size_t root = 0; root < PATH_ROOTS; root++) {
		buf_cut(&path, 0);
		buf_add_text(&path, root_folder(tree->caution->judge, root));
		if (tree->roots[root])
			find_openings(tree->roots[root], &path, &openings, arena);
	}
	return openings;
}

static void sum_usage(const struct place *place, enum need need, struct usage *sum)
{
	if (place->claims[need])
		usage_merge(sum, &place->claims[need]->usage);
	for (const struct place *child = place->children; child; child = child->next)
		sum_usage(child, need, sum);
}

/* What the way to a place has come to. */
struct way {
	bool is_met[NEEDS];
	bool has_pattern, has_link;
};

struct teaching {
	const struct path_tree *tree;
	struct lesson *lesson;
	struct buf entry;
};

static const char *remark_for(const struct teaching *teaching, const struct claim *claim, struct way way)
{
	if (claim->cause == CAUSE_CONTENTS)
		return "stands for several paths in it";
	if (claim->cause == CAUSE_NAMES)
		return "names are made or removed in it";
	if (way.has_pattern)
		return "the name changes from run to run";
	return teaching->tree->is_fenced && claim->is_made ? "on tracepoint it has to exist at start" : NULL;
}

/* The fence cannot hold a pattern for what is yet to be made, nor let a name go without its folder. */
static void offer_folder(struct teaching *teaching, const struct place *place, struct lesson_entry entry)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const int len = (int)(teaching->entry.len - strlen(place->name) - 1);

	entry.value = len ? arena_printf(&arena, "%.*s", len, entry.value) : "/";
	entry.remark = NULL;
	entry.warning = "a wide folder, but on tracepoint no less lets names be made or removed in it";
	lesson_add(teaching->lesson, entry);
}

static void teach_claim(struct teaching *teaching, const struct place *place, enum need need, struct way way)
{
	static const struct lesson_entry models[NEEDS] = {
		[NEED_READ] = { .key = LESSON_READ, .verb = "read" },
		[NEED_WRITE] = { .key = LESSON_WRITE, .verb = "written" },
		[NEED_RUN] = { .key = LESSON_EXEC, .verb = "run" },
		[NEED_DENY] = { .key = LESSON_DENY,
				.verb = "found",
				.remark = "a secret in a listed folder" },
		[NEED_PROTECT] = { .key = LESSON_PROTECTED,
				   .verb = "written",
				   .remark = "configuration in a listed folder" },
	};
	AUTO(arena_free) struct arena arena = { 0 };
	const struct claim *claim = place->claims[need];
	struct lesson_entry entry = models[need];

	entry.value = teaching->entry.len ? buf_str(&teaching->entry).data : "/";
	entry.remark = entry.remark ?: remark_for(teaching, claim, way);
	if (need == NEED_READ && claim->is_folder)
		entry.verb = "listed or read";
	if (need <= NEED_RUN && way.has_link)
		entry.warning = "it is a link, or lies behind one, and would open whatever that leads to";
	else if (is_wide(place, need))
		entry.warning = "a wide folder: this would open all that is in it";
	if (entry.warning)
		entry.usage = claim->usage;
	else
		sum_usage(place, need, &entry.usage);
	/* No entry can keep such a name out of a folder, but one with wildcards for its other bytes does. */
	if (need >= NEED_DENY && !is_utf8(str_of(entry.value))) {
		char *wider = arena_printf(&arena, "%s", entry.value);

		for (char *at = wider; *at; at++)
			*at = (char)(*at & 0x80 ? '?' : *at);
		entry.value = wider;
	}
	lesson_add(teaching->lesson, entry);
	if (need == NEED_WRITE && teaching->tree->is_fenced && claim->is_made && place->parent &&
	    !entry.warning)
		offer_folder(teaching, place, entry);
}

static void teach(struct teaching *teaching, const struct place *place, struct way way)
{
	static const enum need order[NEEDS] = { NEED_WRITE, NEED_READ, NEED_RUN, NEED_DENY, NEED_PROTECT };
	const size_t len = teaching->entry.len;

	buf_printf(&teaching->entry, "%s%s", place->parent ? "/" : "", place->name);
	way.has_pattern |= place->is_pattern;
	way.has_link |= place->is_link;
	for (size_t i = 0; i < NEEDS; i++) {
		const enum need need = order[i];

		if (!place->claims[need] || way.is_met[need] ||
		    (need == NEED_DENY && !way.is_met[NEED_READ]) ||
		    (need == NEED_PROTECT && !way.is_met[NEED_WRITE]))
			continue;
		teach_claim(teaching, place, need, way);
		way.is_met[need] = need > NEED_RUN || (is_listed(place, need) && !way.has_link);
		way.is_met[NEED_READ] |= way.is_met[NEED_WRITE];
	}
	for (const struct place *child = place->children; child; child = child->next)
		teach(teaching, child, way);
	buf_cut(&teaching->entry, len);
}

void path_tree_teach(struct path_tree *tree, struct lesson *lesson)
{
	struct teaching teaching = { .tree = tree, .lesson = lesson };

	lesson->lacks_entries |= tree->is_full;
	if (tree->lacks_refusals) {
		lesson_warn(
			lesson,
			"the work used too many secrets to keep them out of folders, so no file is listed");
		return;
	}
	for (size_t root = 0; root < PATH_ROOTS; root++) {
		if (!tree->roots[root])
			continue;
		fold(tree, tree->roots[root], NEED_WRITE);
		fold(tree, tree->roots[root], NEED_READ);
		teach(&teaching, tree->roots[root], (struct way){ 0 });
	}
	buf_free(&teaching.entry);
}

void path_tree_free(struct path_tree *tree)
{
	arena_free(&tree->arena);
}
