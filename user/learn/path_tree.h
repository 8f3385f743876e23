/* The paths that a profile lacks, folded into folders as they come, in bounded memory. */
#pragma once

#include "learn/caution.h"
#include "learn/lesson.h"

enum need {
	NEED_READ,
	NEED_WRITE,
	NEED_RUN,
	/* These keep a path out of a folder that comes to be listed. */
	NEED_DENY,
	NEED_PROTECT,
	NEEDS,
};

enum {
	PATH_ROOTS = 4, /* $TMPDIR, $WORKSPACE, ~ and / */
};

/* A zeroed struct is empty. */
struct path_tree {
	struct arena arena;
	struct table places;
	struct place *roots[PATH_ROOTS];
	const struct caution *caution; /* of the source at hand, */
	uint32_t source;	       /* which has this number, from 1 */
	bool is_fenced;	 /* the profile is for `tracepoint`, which holds only what exists at start */
	size_t refusals; /* claims of NEED_DENY and NEED_PROTECT */
	bool is_full;
	bool lacks_refusals; /* there was no room for one of those */
};

void path_tree_add(struct path_tree *tree, const struct act *act, enum need need);

/* An entry that the tree may come to, as a path of the source at hand. */
struct opening {
	const char *path;
	const char *pattern; /* for names in that folder, or NULL for all that it holds */
};

typedef VEC(struct opening) opening_list;

/* None lies below another that has no pattern. */
opening_list path_tree_openings(const struct path_tree *tree, struct arena *arena);
/* Folds what is left to fold, and adds the entries. */
void path_tree_teach(struct path_tree *tree, struct lesson *lesson);
void path_tree_free(struct path_tree *tree);

/* The entry for just this path, with a variable where one fits. */
const char *entry_for_path(const struct judge *judge, const char *path, struct arena *arena);
/* The part of the path that no variable stands for. */
const char *path_after_root(const struct judge *judge, const char *path);
