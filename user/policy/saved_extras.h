/*
 * The entries that `picket allow --save` keeps: a profile in ~/.picket/v1/allowed for each workspace and set
 * of profiles. It is read and written as the command's user, and can only add to the lists that it has.
 */
#pragma once

#include "policy/extra.h"

enum {
	SAVED_EXTRAS_MOST = 1000,
};

/* The file's name for a request whose context is finished. NULL without a lasting home or a workspace. */
const char *saved_extras_name(const struct profile_request *request, struct arena *arena);
/* Adds the file's entries to the request, and gives its path. NULL if there is none, or after adding an
 * error. */
const char *saved_extras_load(struct profile_request *request, const char *name, struct arena *arena,
			      struct diagnostics *diagnostics);
/* So that it can be protected. Where the user cannot make it, the command cannot either. */
void saved_extras_make_folder(const struct run_user *user);
/* The folder of all the user's files, if it exists and has no link on its way; or NULL. */
const char *saved_extras_folder(const struct run_user *user, struct arena *arena);
/* Replaces the file in one step. `words` gets its path, or with a negative errno the cause. */
int saved_extras_add(const struct profile_request *request, const char *name, const struct extra *extras,
		     size_t count, struct arena *arena, const char **words);
