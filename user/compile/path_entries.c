#include "compile/path_entries.h"

#include "base/mountinfo.h"
#include "compile/language.h"

const struct pattern *path_entry_pattern(const struct path_entry *entry, struct arena *arena)
{
	struct languages languages = { .arena = arena };
	const struct constant root = { .value = { .presence = VALUE_PRESENT, .text = str_of("/") } };

	/* A tree is spelt without its last slash, which is all that the root has. */
	if (entry->is_file && strcmp(entry->path, "/") == 0)
		return language_of(&languages, OP_EQ, false, &root, 1);

	const struct pattern *tree = language_of_tree(&languages, str_of(entry->path), entry->is_glob);

	return entry->is_file ? tree->parts.items[0] : tree;
}

/* A pattern is costly to build, and most paths lack one of its plain names. */
static bool has_plain_names(const char *glob, struct str path)
{
	for (size_t len; *glob; glob += len) {
		glob += *glob == '/';
		len = strcspn(glob, "/*?[\\");
		if (glob[len] && glob[len] != '/')
			len = strcspn(glob, "/");
		else if (!memmem(path.data, path.len, glob, len))
			return false;
	}
	return true;
}

bool path_entry_covers(const struct path_entry *entry, const char *path)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const size_t len = strcmp(entry->path, "/") == 0 ? 0 : strlen(entry->path);

	VEC_EACH(hole, &entry->holes)
		if (path_within(path, *hole))
			return false;
	if (!entry->is_glob)
		return strncmp(path, entry->path, len) == 0 && (path[len] == '/' || (len && !path[len]));
	return has_plain_names(entry->path, str_of(path)) &&
	       pattern_matches(path_entry_pattern(entry, &arena), str_of(path));
}

const struct path_entry *path_list_find(const struct path_list *list, const char *path)
{
	VEC_EACH(entry, &list->entries)
		if (path_entry_covers(entry, path))
			return entry;
	return NULL;
}

bool path_list_allows(enum path_list_kind list)
{
	return list == PATHS_READ || list == PATHS_WRITE || list == PATHS_EXEC_ALLOW;
}
