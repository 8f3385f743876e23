/* A profile's allow-lists as a layer of Landlock. Its rules cling to the files that exist when it is made. */
#pragma once

#include "sandbox/fence_search.h"

/* A zeroed struct is no layer. */
struct landlock_lists {
	bool is_made;
	int ruleset;
	uint64_t handled; /* rights */
	VEC(int) held;	  /* files that would otherwise lose their rule */
};

/* `allowed` has what the lists name, and its arena must outlive the result. 0 or a negative errno, logged. */
int landlock_lists_make(struct landlock_lists *lists, const struct search *allowed);
/* For a folder that was mounted since. These two return 0 or a negative errno, logged. */
int landlock_lists_add_writable(const struct landlock_lists *lists, const char *folder);
int landlock_lists_enter(const struct landlock_lists *lists);
void landlock_lists_close(struct landlock_lists *lists);
