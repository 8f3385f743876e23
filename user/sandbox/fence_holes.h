/* The fence's cover for a denied folder that has holes. It also hides what is made in the folder later. */
#pragma once

#include "lang/profile.h"

/* A name beside the way to a hole. It shows with the mode 0, so that a try at it is refused, and alerts. */
struct blank {
	const char *below; /* the folder */
	bool is_folder;
};

struct holed_folder {
	const struct path_entry *entry;
	VEC(struct blank) blanks;
};

/* False unless every entry that denies the folder leaves something out of it. */
bool holed_folder_find(struct holed_folder *folder, const struct profile *profile, const char *path,
		       struct arena *arena);
/* In the fence's namespace. 0 or a negative errno. */
int holed_folder_cover(const struct holed_folder *folder);
