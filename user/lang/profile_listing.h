/* From one item of a list of paths to its drafts, through the links that exist. */
#pragma once

#include "lang/profile_reading.h"

/* One item on its way into a list. */
struct listing {
	struct reading *reading;
	const struct item *item;
	enum path_list_kind kind;
	struct entry_origin origin;
	enum file_permit opener;
	struct arena scratch;
};

static inline void listing_free(struct listing *listing)
{
	arena_free(&listing->scratch);
}

static inline bool refuses(enum path_list_kind kind)
{
	return kind == PATHS_READ_ONLY || kind == PATHS_PROTECTED || kind == PATHS_DENY ||
	       kind == PATHS_EXEC_DENY;
}

/* The result lasts until the next call. */
struct draft *add_draft(struct reading *reading, enum path_list_kind kind, struct path_entry entry);
/* `wild` is the names from the first wildcard on, each after a slash, or empty. */
void add_resolved(struct listing *listing, const char *fixed, const char *wild);
/* A pattern cannot follow links, and the folders where they are likeliest are known. */
void add_link_targets(struct listing *listing, const char *name);
