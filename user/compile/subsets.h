/* The states of an automaton while it is built, and the searches that find them. automaton.c fills their
 * rows. */
#pragma once

#include "compile/byte_classes.h"

enum {
	START = 0, /* No byte leads back to it, so it alone is at the start of the text. */
	ROOT = 1,  /* what the floating starts reach. That is in every subset, and listed in none */
};

#define EVERY_SEARCH UINT32_MAX /* for what the root has */

typedef VEC(uint32_t) id_list;

/* A subset shares it with the one that led to it, if they agree. */
struct outlook {
	struct test_set passed, at_end, open;
	struct state written; /* zeros until then */
	bool is_notable;
};

/*
 * The NFA's states that are active together: those of an earlier subset, and some of its own. Its row is the
 * earlier one's, but for the few classes that move one of its own. For plain words the earlier subset is the
 * failure link of Aho and Corasick.
 */
struct subset {
	const struct subset *base; /* NULL for the root */
	struct subset *next;	   /* in its bucket */
	uint64_t hash;		   /* a sum over all its states, so their order is of no account */
	struct outlook *outlook;
	uint32_t count, own_count;
	uint16_t number;
	uint16_t cell; /* as a row names it */
	uint32_t own[];
};

enum place {
	PLACE_INSIDE = 0,
	PLACE_BEGIN = 1 << 0,
	PLACE_END = 1 << 1,
};

struct builder {
	struct arena arena;
	struct nfa nfa;
	int64_t effort;

	struct byte_classes classes;

	uint32_t *seen; /* the number of the last search that reached each NFA state; or EVERY_SEARCH */
	uint32_t search;
	uint32_t *pending, *found; /* each with room for all that a search can add */
	size_t found_count;

	/* Of the subset whose row is being filled. A narrow state waits for few classes. */
	const struct subset *current;
	id_list narrow[256]; /* for each class, where its own narrow states lead */
	uint8_t moved[256];  /* the classes that have some */
	size_t moved_count;
	id_list wide;
	struct table known_moves;

	VEC(struct subset *) subsets;
	struct subset **buckets;
	size_t bucket_count;
	struct blob *blob;
	size_t rows; /* where they start in it */
};

/* Once the NFA and its classes are there: makes START and ROOT. */
void subsets_start(struct builder *builder);
/* The subset of `base` and what was found beyond it. `better`, or NULL, is tried as the base of a new one. */
const struct subset *subset_found(struct builder *builder, const struct subset *base,
				  const struct subset *better);

/* Adds to `found` the states that wait for a byte or the end, and that `id` reaches without one. */
void search_on(struct builder *builder, uint32_t id, unsigned place);
/* Whether the search has met all its states. Those of `known`, if that is among its bases, it has. */
bool search_has_met(struct builder *builder, const struct subset *subset, const struct subset *known);
/* Turns what was found beyond `base` into the same states, found beyond `other`, which has only such. */
void search_rebase(struct builder *builder, const struct subset *base, const struct subset *other);

static inline bool test_set_is_empty(const struct test_set *set)
{
	return !(set->words[0] | set->words[1] | set->words[2] | set->words[3]);
}

static inline void start_search(struct builder *builder)
{
	builder->search++;
	builder->found_count = 0;
}

static inline void search_from(struct builder *builder, const uint32_t *starts, size_t count, unsigned place)
{
	const struct nfa_state *states = builder->nfa.states.items;
	const uint32_t search = builder->search;
	uint32_t *seen = builder->seen;

	builder->effort -= (int64_t)count;
	for (size_t i = 0; i < count; i++) {
		const uint32_t id = starts[i];

		if (states[id].kind != NFA_BYTE) {
			search_on(builder, id, place);
		} else if (seen[id] < search) {
			seen[id] = search;
			builder->found[builder->found_count++] = id;
		}
	}
}

/* Starts a search that will not find these again. */
static inline void start_search_beyond(struct builder *builder, const struct subset *subset)
{
	start_search(builder);

	const uint32_t search = builder->search;
	uint32_t *seen = builder->seen;

	builder->effort -= subset->count;
	for (; subset->base; subset = subset->base)
#pragma clang loop unroll(disable) /* Most have two or three. */
		for (size_t i = 0, count = subset->own_count; i < count; i++)
			seen[subset->own[i]] = search;
}
