#include "learn/bystanders.h"

#include "base/mountinfo.h"
#include "learn/spelling.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

enum {
	NAMES_MOST = 100000,
	QUEUE_BYTES_MOST = 32 << 20,
};

struct search {
	struct path_tree *tree;
	struct lesson *lesson;
	struct arena arena;
	opening_list queue;
	size_t names;
};

/* These are large, and hold nobody's keys. */
static bool is_of_system(const char *path)
{
	return path_within(path, "/usr") || path_within(path, "/proc") || path_within(path, "/sys");
}

/* The base may refuse it already, or list it on purpose. */
static bool shuts_secret(struct search *search, const char *path)
{
	const struct caution *caution = search->tree->caution;
	const struct profile *base = &caution->judge->profile;
	const struct act act = { .kind = ACT_FILE, .deed = DEED_READ, .path = path, .is_echo = true };

	if (!caution_refuses(caution, PATHS_DENY, &act))
		return false;
	if (!list_refuses(base, PATHS_DENY, DEED_READ, path) &&
	    list_refuses(base, PATHS_READ, DEED_READ, path))
		path_tree_add(search->tree, &act, NEED_DENY);
	return true;
}

static unsigned int type_of(const char *path, const struct dirent *item)
{
	struct stat status;

	return item->d_type != DT_UNKNOWN || lstat(path, &status) < 0 ? item->d_type : IFTODT(status.st_mode);
}

static void look_at_name(struct search *search, struct opening opening, const struct dirent *item)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *name = item->d_name;
	const char *path = arena_printf(&arena, "%s/%s", opening.path, name);
	const unsigned int type = type_of(path, item);

	/* A link is judged by where it leads, and an entry under `deny` would follow it. */
	if (type == DT_LNK || !is_tidy_path(path) ||
	    (opening.pattern && fnmatch(opening.pattern, name, 0) != 0))
		return;
	if (opening.pattern && strcmp(temporary_pattern(str_of(name), &arena) ?: "", opening.pattern) != 0)
		lesson_warn(search->lesson, "the pattern %s also opens %s, which does not look temporary",
			    opening.pattern, path);
	if (!(may_name_secret(name) && shuts_secret(search, path)) && type == DT_DIR && !opening.pattern)
		VEC_PUSH(&search->arena, &search->queue,
			 { .path = arena_str(&search->arena, str_of(path)).data });
}

/* False if it met a limit. */
static bool look_in(struct search *search, struct opening opening)
{
	if (is_of_system(opening.path))
		return true;

	DIR *folder = opendir(opening.path);
	bool has_room = true;

	if (!folder) {
		/* An entry may name a file, or what the work has since removed. */
		if (errno != ENOTDIR && errno != ENOENT)
			lesson_warn(search->lesson, "%s was not searched for secrets: %s", opening.path,
				    strerror(errno));
		return true;
	}
	for (const struct dirent *item; has_room && (item = readdir(folder));) {
		look_at_name(search, opening, item);
		has_room = ++search->names < NAMES_MOST && search->arena.size < QUEUE_BYTES_MOST;
	}
	closedir(folder);
	return has_room;
}

void look_for_bystanders(struct path_tree *tree, struct lesson *lesson)
{
	struct search search = { .tree = tree, .lesson = lesson };
	const bool is_local = tree->caution->judge->is_local;
	size_t done = 0;

	search.queue = path_tree_openings(tree, &search.arena);
	while (done < search.queue.count && (is_local ? look_in(&search, search.queue.items[done])
						      : is_of_system(search.queue.items[done].path)))
		done++;
	if (done < search.queue.count)
		lesson_warn_always(
			lesson, "%s",
			is_local ? "the listed folders are too large to search all of them for secrets"
				 : "the work ran elsewhere, so no listed folder was searched for secrets");
	arena_free(&search.arena);
}
