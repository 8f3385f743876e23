#include "sandbox/fence_search.h"

#include "compile/git_paths.h"
#include "sandbox/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#define WILDCARDS "*?[\\"
/* Beside the bits of lists: an exception that leaves out .git. */
#define SPARED_OUTSIDE_GIT LIST_BIT(PATH_LISTS)

/* One name of an entry's path. */
struct step {
	const char *name;
	const struct step *next;
	const struct path_entry *entry;
	enum path_list_kind list;
	bool is_wild, is_any_depth;
};

typedef VEC(const struct step *) step_list;

struct folder {
	const char *path; /* "" for the root */
	step_list steps;  /* that its names are tried against; those of one entry are neighbours */
	size_t depth;	  /* below where the search began */
	bool is_protected, is_in_git;
	bool is_spared; /* by an exception that leaves out .git */
};

struct walk {
	struct search *search;
	struct arena arena;
	VEC(struct folder) queue, spared; /* the second waits, so that packages do not use up the bound */
	step_list next;			  /* of the name at hand */
};

static void walk_free(struct walk *walk)
{
	arena_free(&walk->arena);
}

bool entry_floats(const struct path_entry *entry)
{
	return entry->is_glob && str_starts(str_of(entry->path), str_of("/**/"));
}

const char *entry_stem(const struct path_entry *entry, struct arena *arena)
{
	size_t len = strcspn(entry->path, WILDCARDS);

	if (!entry->is_glob || !entry->path[len])
		return entry->path;
	while (entry->path[len] != '/')
		len--;
	return arena_copy(arena, entry->path, MAX(len, 1));
}

static void add_steps(struct walk *walk, step_list *steps, enum path_list_kind list,
		      const struct path_entry *entry)
{
	struct step *last = NULL;

	for (char *rest = arena_printf(&walk->arena, "%s", entry->path + 1); rest;) {
		struct step *step = NEW(&walk->arena, struct step);

		*step = (struct step){ .name = strsep(&rest, "/"), .entry = entry, .list = list };
		step->is_wild = entry->is_glob && strpbrk(step->name, WILDCARDS);
		step->is_any_depth = entry->is_glob && rest && strcmp(step->name, "**") == 0;
		if (last)
			last->next = step;
		else
			VEC_PUSH(&walk->arena, steps, step);
		last = step;
	}
}

static void add_exceptions(struct walk *walk, step_list *steps)
{
	VEC_EACH(entry, &walk->search->profile->paths[PATHS_UNPROTECTED].entries)
		add_steps(walk, steps, PATHS_UNPROTECTED, entry);
}

static void note(struct search *search, const char *path, enum path_list_kind list, unsigned char type)
{
	char *key = arena_printf(search->arena, "%c%s", 'a' + list, path);
	void **seen = table_slot(search->arena, &search->seen, str_of(key));

	if (!*seen)
		VEC_PUSH(search->arena, &search->found, { key + 1, list, type });
	*seen = key;
}

static void go_on_with(struct walk *walk, const struct step *step)
{
	for (size_t i = walk->next.count; i && walk->next.items[i - 1]->entry == step->entry; i--) {
		if (walk->next.items[i - 1] == step)
			return;
	}
	VEC_PUSH(&walk->arena, &walk->next, step);
}

/* Fills walk->next, and returns the lists of the entries that end at this name. */
static unsigned int take_name(struct walk *walk, const struct folder *folder, const char *name,
			      bool is_folder)
{
	unsigned int ended = 0;

	walk->next.count = 0;
	VEC_EACH(first, &folder->steps) {
		const struct step *step = *first;

		for (; step->is_any_depth; step = step->next) {
			if (is_folder)
				go_on_with(walk, step);
		}
		if ((step->is_wild ? fnmatch(step->name, name, 0) : strcmp(step->name, name)) != 0)
			continue;
		if (step->next)
			go_on_with(walk, step->next);
		else if (step->list == PATHS_UNPROTECTED && exception_omits_git(step->entry))
			ended |= SPARED_OUTSIDE_GIT;
		else if (!is_folder || !step->entry->is_file)
			ended |= LIST_BIT(step->list);
	}
	return ended;
}

/* Most folders have the steps of their parent, and share them. */
static step_list steps_without(struct walk *walk, const step_list *parents, unsigned int lists)
{
	size_t count = 0;

	VEC_EACH(step, &walk->next) {
		if (!(lists & LIST_BIT((*step)->list)))
			walk->next.items[count++] = *step;
	}

	const size_t size = count * sizeof(void *);

	if (!count)
		return (step_list){ 0 };
	if (count == parents->count && memcmp((void *)walk->next.items, (void *)parents->items, size) == 0)
		return *parents;
	return (step_list){ (const struct step **)arena_copy(&walk->arena, (void *)walk->next.items, size),
			    count, count };
}

/* Notes the name if an entry ends there. The result has no steps if nothing is to be found below it. */
static struct folder visit(struct walk *walk, const struct folder *parent, const char *name,
			   unsigned char type)
{
	const unsigned int configuration = LIST_BIT(PATHS_PROTECTED) | LIST_BIT(PATHS_UNPROTECTED);
	const unsigned int matched = take_name(walk, parent, name, type == DT_DIR);
	const bool is_in_git = parent->is_in_git || strcmp(name, ".git") == 0;
	const bool is_spared = !is_in_git && (parent->is_spared || matched & SPARED_OUTSIDE_GIT);
	const unsigned int ended =
		matched & ~(SPARED_OUTSIDE_GIT | (is_spared ? LIST_BIT(PATHS_PROTECTED) : 0));
	const bool is_exception = ended & LIST_BIT(PATHS_UNPROTECTED);
	unsigned int noted = ended;

	if (!ended && type != DT_DIR)
		return (struct folder){ 0 };
	if (is_exception)
		noted &= parent->is_protected ? ~LIST_BIT(PATHS_PROTECTED) : ~configuration;

	struct folder folder = {
		.path = arena_printf(&walk->arena, "%s/%s", parent->path, name),
		.depth = parent->depth + 1,
		.is_protected = !is_exception && (parent->is_protected || ended & LIST_BIT(PATHS_PROTECTED)),
		.is_in_git = is_in_git,
		.is_spared = is_spared,
	};

	for (enum path_list_kind list = 0; list < PATH_LISTS; list++) {
		if (noted & LIST_BIT(list))
			note(walk->search, folder.path, list, type);
	}
	if (type == DT_DIR && !(ended & LIST_BIT(PATHS_DENY)))
		folder.steps =
			steps_without(walk, &parent->steps, ended | (is_exception ? configuration : 0));
	return folder;
}

/* DT_UNKNOWN if it is absent. */
static unsigned char type_of(struct walk *walk, const struct folder *folder, const char *name)
{
	struct stat status;

	return fstatat(AT_FDCWD, arena_printf(&walk->arena, "%s/%s", folder->path, name), &status,
		       AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) < 0
		       ? DT_UNKNOWN
		       : IFTODT(status.st_mode);
}

static void enqueue(struct walk *walk, const struct folder *parent, const char *name, unsigned char type)
{
	if (type == DT_UNKNOWN)
		type = type_of(walk, parent, name);

	const struct folder folder =
		type == DT_UNKNOWN ? (struct folder){ 0 } : visit(walk, parent, name, type);

	if (folder.steps.count && folder.is_spared && !parent->is_spared)
		VEC_PUSH(&walk->arena, &walk->spared, folder);
	else if (folder.steps.count)
		VEC_PUSH(&walk->arena, &walk->queue, folder);
}

static void list_folder(struct walk *walk, const struct folder *folder)
{
	struct search *search = walk->search;
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, *folder->path ? folder->path : "/");

	/* A file server may refuse root what it gives to the user. */
	search->was_cut |= !list && errno != ENOENT && errno != ENOTDIR;
	for (const struct dirent *item; list && search->names_left && (item = readdir(list));) {
		if (strcmp(item->d_name, ".") == 0 || strcmp(item->d_name, "..") == 0)
			continue;
		search->names_left--;
		enqueue(walk, folder, item->d_name, item->d_type);
	}
}

/* An exception is only looked for in a protected folder, and not at any depth of it. */
static bool is_sought(const struct folder *folder, const struct step *step)
{
	return step->list != PATHS_UNPROTECTED || (folder->is_protected && !step->is_any_depth);
}

/* NULL if it takes a listing. */
static const char *plain_name(const struct folder *folder, const struct step *step)
{
	const struct step *first = step->is_any_depth ? step->next : step;

	return is_sought(folder, step) && !first->is_wild ? first->name : NULL;
}

static void try_plain_names(struct walk *walk, const struct folder *folder)
{
	VEC_EACH(step, &folder->steps) {
		const char *name = plain_name(folder, *step);

		for (const struct step **other = folder->steps.items; name && other < step; other++) {
			if (plain_name(folder, *other) && strcmp(plain_name(folder, *other), name) == 0)
				name = NULL;
		}
		if (name)
			enqueue(walk, folder, name, DT_UNKNOWN);
	}
}

/* Past the bound, the plain names at the top still count: those of a workspace and of its .git. */
static void search_folder(struct walk *walk, const struct folder *folder)
{
	bool needs_listing = false;

	VEC_EACH(step, &folder->steps)
		needs_listing |= is_sought(folder, *step) && (*step)->is_wild;
	if (needs_listing && walk->search->names_left)
		list_folder(walk, folder);
	if (needs_listing && walk->search->names_left)
		return;
	walk->search->was_cut |= needs_listing;
	if (!needs_listing || folder->depth == 0 ||
	    (folder->depth == 1 && strcmp(basename(folder->path), ".git") == 0))
		try_plain_names(walk, folder);
}

static void drain(struct walk *walk)
{
	for (size_t i = 0; i < walk->queue.count; i++) {
		const struct folder folder = walk->queue.items[i];

		search_folder(walk, &folder);
		if (i + 1 < walk->queue.count)
			continue;
		VEC_EACH(spared, &walk->spared)
			VEC_PUSH(&walk->arena, &walk->queue, *spared);
		walk->spared.count = 0;
	}
}

void search_for_entry(struct search *search, enum path_list_kind list, const struct path_entry *entry)
{
	AUTO(walk_free) struct walk walk = { .search = search };
	struct folder root = { .path = "" };

	if (strcmp(entry->path, "/") == 0) {
		note(search, "/", list, DT_DIR);
		return;
	}
	add_steps(&walk, &root.steps, list, entry);
	if (list == PATHS_PROTECTED)
		add_exceptions(&walk, &root.steps);
	VEC_PUSH(&walk.arena, &walk.queue, root);
	drain(&walk);
}

void search_folders(struct search *search, unsigned int lists, const char *const *folders, size_t count)
{
	AUTO(walk_free) struct walk walk = { .search = search };
	struct folder root = { .path = "" };

	for (enum path_list_kind list = 0; list < PATH_LISTS; list++) {
		VEC_EACH(entry, &search->profile->paths[list].entries) {
			if (lists & LIST_BIT(list) && entry_floats(entry))
				add_steps(&walk, &root.steps, list, entry);
		}
	}
	add_exceptions(&walk, &root.steps);
	for (size_t i = 0; i < count; i++) {
		struct folder folder = root;

		for (char *rest = arena_printf(&walk.arena, "%s", folders[i] + 1);
		     rest && *rest && folder.steps.count;) {
			const char *name = strsep(&rest, "/");
			const unsigned char type = rest ? DT_DIR : type_of(&walk, &folder, name);

			folder = visit(&walk, &folder, name, type == DT_UNKNOWN ? DT_DIR : type);
		}
		folder.depth = 0;
		VEC_PUSH(&walk.arena, &walk.queue, folder);
	}
	drain(&walk);
}
