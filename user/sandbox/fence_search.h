/* Finds what the entries of a profile name now. It takes the shallowest first, and follows no link. */
#pragma once

#include "base/table.h"
#include "lang/profile.h"

#define LIST_BIT(list) (1U << (list))

struct finding {
	const char *path;
	enum path_list_kind list; /* PATHS_UNPROTECTED only for what lies in a protected folder */
	unsigned char type;	  /* DT_* */
};

/* Set the first three, and leave the rest zero. Nothing is found twice. */
struct search {
	struct arena *arena;
	const struct profile *profile;
	size_t names_left; /* that may be read from folders; it can be renewed between searches */

	bool was_cut; /* by that bound, or by a folder that cannot be read */
	VEC(struct finding) found;
	struct table seen;
};

/* Whether it can match in any folder at all. */
bool entry_floats(const struct path_entry *entry);
/* The folder or file that holds all that the entry names. */
const char *entry_stem(const struct path_entry *entry, struct arena *arena);

void search_for_entry(struct search *search, enum path_list_kind list, const struct path_entry *entry);
/* For the floating entries of some lists, in these folders and above them. */
void search_folders(struct search *search, unsigned int lists, const char *const *folders, size_t count);
