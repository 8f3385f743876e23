/* `files.except`: what the built-in entries of `files.deny` leave out, for reading. */
#include "lang/profile_reading.h"

void read_exception(struct reading *reading, const struct item *item, int which)
{
	const size_t first = reading->drafts.count;

	read_path(reading, item, which);
	for (size_t i = first; i < reading->drafts.count; i++) {
		const struct path_entry *entry = &reading->drafts.items[i].entry;

		if (entry->is_glob) {
			complain(reading, item, CODE_ERR_VALIDATE,
				 "has a wildcard, which an exception cannot; name each file");
			return;
		}
		VEC_PUSH(&reading->arena, &reading->exceptions, entry->path);
	}
}

/* A list keeps only the first entry for a path, which is the built-in one. */
static bool is_denied_by_user(const struct reading *reading, const char *path)
{
	VEC_EACH(draft, &reading->drafts)
		if (draft->kind == PATHS_DENY && !draft->entry.origin.is_builtin &&
		    strcmp(draft->entry.path, path) == 0)
			return true;
	return false;
}

void open_holes(struct reading *reading)
{
	struct profile *profile = reading->profile;

	if (!reading->exceptions.count)
		return;
	VEC_EACH(entry, &profile->paths[PATHS_DENY].entries) {
		if (!entry->origin.is_builtin || entry->is_glob || entry->is_lasting ||
		    is_denied_by_user(reading, entry->path))
			continue;
		VEC_EACH(path, &reading->exceptions)
			if (is_below(*path, entry->path) && strcmp(*path, entry->path) != 0 &&
			    table_get(&reading->listed[PATHS_READ_ONLY], str_of(*path)))
				VEC_PUSH(&profile->arena, &entry->holes, lasting(reading, *path));
	}
}
