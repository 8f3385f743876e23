/*
 * Counts under nested names, in bounded memory. When there are too many names, the least notable are folded
 * into their parents: the names go, and every count stays exact.
 */
#pragma once

#include "base/table.h"
#include "report/verb.h"

enum {
	TREE_DEPTH_MOST = 64, /* for the caller to keep */
	DOER_ROOM = 16,
};

/* Of a twig, by the most notable thing in it. */
enum twig_rank {
	TWIG_PLAIN,
	TWIG_CHANGED,
	TWIG_FLAGGED,
	TWIG_RANKS,
};

/* Who did something, and when. */
struct doing {
	int64_t time;
	uint32_t pid;
	char name[DOER_ROOM];
};

struct twig {
	struct twig *parent,
		*next; /* `next` is the one made after it, so a parent comes before its children */
	struct str name;
	struct verb_counts own, total; /* the total is of itself and all below, folded or not */
	int64_t first, last;	       /* likewise */
	struct doing doer;	       /* the first to do the most notable of its own verbs */
	uint64_t folded;	       /* names below that have gone, and lay under no child that is left */
	uint64_t gone[TWIG_RANKS];     /* its own children among those */
	uint32_t place;		       /* in the order of `next` */
};

/* A zeroed struct with `bytes_most` set is empty. */
struct tree {
	size_t bytes_most;
	struct arena arena;
	struct table by_name;
	struct twig *root, *newest;
	struct verb_counts names; /* how many had each verb. After a fold, a name that returns counts again */
	bool has_folded;
};

struct twig *tree_root(struct tree *tree);
struct twig *tree_child(struct tree *tree, struct twig *parent, struct str name);
/* Only notes the time, and the doer if it is the first. */
void tree_touch(struct twig *twig, const struct doing *doing);
void tree_count(struct tree *tree, struct twig *twig, enum verb verb, const struct doing *doing);
/* The twig has that verb of its own. */
void tree_take_back(struct tree *tree, struct twig *twig, enum verb verb);
/* Folds if the tree is past its size, and then gives true: no earlier twig is valid. */
bool tree_trim(struct tree *tree);
void tree_free(struct tree *tree);

enum measure {
	MEASURE_BYTES,	    /* of each name, and of its counts */
	MEASURE_PATH_BYTES, /* of each name with those above it */
	MEASURE_LINES,
	MEASURE_PATH_LINES, /* an only child shares the line of a folder that has no verb of its own */
};

struct allowance {
	enum measure measure;
	size_t most;
	uint32_t verbs; /* only what leads to one of these; 0 for all */
	bool by_time;	/* the order of siblings; otherwise by name */
};

struct row {
	const struct twig *twig;
	uint32_t depth, children; /* those that are rows too */
	uint64_t folded;	  /* names below that have no row, and lie under no child that has one */
};

typedef VEC(struct row) row_list;

/* The most notable twigs that fit, each before its children. The root comes first. */
row_list tree_rows(const struct tree *tree, struct allowance allowance, struct arena *arena);
