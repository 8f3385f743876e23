/*
 * A profile's files and programs on a backend without hooks. Landlock holds the lists that allow. It cannot
 * refuse a part of what it allows, nor a change of mode or owner, so mounts do that for what exists at start.
 */
#pragma once

#include "compile/plan.h"
#include "sandbox/fence_holes.h"
#include "sandbox/landlock_lists.h"

#include <time.h>

typedef VEC(const char *) path_vec;

/* A zeroed struct refuses nothing. */
struct fence_files {
	struct arena arena;
	struct landlock_lists lists;
	bool seals_root;		/* all is read-only but `writable` */
	path_vec writable;		/* each before those below it */
	VEC(struct finding) places;	/* of the lists that refuse */
	path_vec pinned;		/* the folders above them, which must keep their names */
	path_vec trees;			/* the outermost of what PATHS_WRITE names */
	VEC(struct holed_folder) holed; /* among the places */
	struct search refused;		/* all that was found, with or without a mount */
	struct timespec start;		/* by the clock of file times */
	bool allowed_were_cut, refused_were_cut;
	bool has_no_mounts; /* set beforehand: only Landlock holds them */
	/* If set, it is called in place of fence_take_back(). */
	void (*hand_back)(const char *path, bool made_name, void *context);
	void *context;
};

/* Whether Landlock will hold PATHS_READ, PATHS_WRITE and PATHS_EXEC_ALLOW in enforce mode. */
bool fence_holds_lists(const struct profile *profile);
/* Whether an entry of a list that refuses names anything that Landlock would let through. */
bool fence_needs_mounts_for(const struct profile *profile, enum path_list_kind list,
			    const struct path_entry *entry);
/* 0 or a negative errno, logged. */
int fence_files_prepare(struct fence_files *files, const struct profile *profile);
/* Looks for what some of the lists that refuse name, as far as the command can reach. */
void fence_files_search(const struct fence_files *files, struct search *search, unsigned int lists);
void fence_files_free(struct fence_files *files);

struct fence_hold {
	enum strength strength; /* STRENGTH_NONE: it does not hold */
	const char *why;	/* NULL if it is refused by every route */
};

/* How well this kernel holds an entry, with the files as they are now. */
struct fence_hold fence_hold_of_entry(const struct profile *profile, enum path_list_kind list,
				      const struct path_entry *entry);
/* What the next says of the lists that allow. */
void fence_files_tell_of_allowing(const struct fence_files *files, const struct profile *profile);
/* A short summary of the entries that hold less than in full. */
void fence_files_tell(const struct fence_files *files, const struct profile *profile);
