/*
 * The receipt's list of protected files that changed under a permit. It compares the files before and after
 * the run, so it is the same on every backend, and no route to a file and no lost event escapes it.
 */
#pragma once

#include "lang/profile.h"

/* A zeroed struct is empty. It borrows the profile. */
struct protected_files {
	struct arena arena;
	const struct profile *profile;
	VEC(struct protected_file *) list;
	struct table by_path;
	size_t names;
	bool is_partial;
};

/* Before the command starts. It costs nothing unless a permit has opened something. */
void changes_begin(struct protected_files *before, const struct profile *profile);
/* Once the sandbox is empty. Logs the receipt's lines. */
void changes_tell(const struct protected_files *before);
void changes_free(struct protected_files *files);
