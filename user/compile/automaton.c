#include "compile/automaton.h"

#include "base/hash.h"
#include "compile/byte_classes.h"

enum {
	START = 0, /* No byte leads back to it, so it alone is at the start of the text. */
	ROOT = 1,  /* what the floating starts reach. That is in every subset, and listed in none */
};

#define EVERY_SEARCH UINT32_MAX /* for what the root has */

typedef VEC(uint32_t) id_list;

struct outlook {
	struct test_set passed, at_end, open;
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
	struct outlook outlook;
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
	id_list narrow[256]; /* for each class, where its own narrow states lead */
	uint8_t moved[256];  /* the classes that have some */
	size_t moved_count;
	id_list wide;
	struct table known_moves;

	VEC(struct subset *) subsets;
	struct subset **buckets;
	size_t bucket_count;
	struct buf *out;
	size_t rows; /* where they start in it */
};

static void builder_free(struct builder **builder)
{
	arena_free(&(*builder)->arena);
	free(*builder);
}

static void start_search(struct builder *builder)
{
	builder->search++;
	builder->found_count = 0;
}

/* Adds to `found` the states that wait for a byte or the end, and that `id` reaches without one. */
static void search_on(struct builder *builder, uint32_t id, unsigned place)
{
	size_t pending = 0;

	for (;; builder->effort--) {
		const struct nfa_state *state = &builder->nfa.states.items[id];

		if (builder->seen[id] < builder->search) {
			builder->seen[id] = builder->search;
			if (state->kind == NFA_SPLIT)
				builder->pending[pending++] = state->other;
			if (state->kind == NFA_SPLIT || (state->kind == NFA_BEGIN && place & PLACE_BEGIN) ||
			    (state->kind == NFA_END && place & PLACE_END)) {
				id = state->next;
				continue;
			}
			if (state->kind != NFA_BEGIN && state->kind != NFA_FAIL)
				builder->found[builder->found_count++] = id;
		}
		if (!pending)
			return;
		id = builder->pending[--pending];
	}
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
static void start_search_beyond(struct builder *builder, const struct subset *subset)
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

/* Whether the search has met all its states. Those of `known`, if that is among its bases, it has. */
static bool is_all_seen(struct builder *builder, const struct subset *subset, const struct subset *known)
{
	for (; subset->base && subset != known; subset = subset->base) {
		builder->effort -= subset->own_count;
		for (size_t i = 0; i < subset->own_count; i++)
			if (builder->seen[subset->own[i]] != builder->search)
				return false;
	}
	return true;
}

static void add_test(struct test_set *set, uint32_t test)
{
	set->words[test / 64] |= UINT64_C(1) << (test % 64);
}

static bool is_empty(const struct test_set *set)
{
	return !(set->words[0] | set->words[1] | set->words[2] | set->words[3]);
}

/* Notes what the subset's own states say of the tests. */
static void survey(struct builder *builder, struct subset *subset, unsigned place)
{
	const struct nfa_state *states = builder->nfa.states.items;
	struct outlook *outlook = &subset->outlook;

	start_search(builder);
	for (size_t i = 0; i < subset->own_count; i++) {
		const struct nfa_state *state = &states[subset->own[i]];

		add_test(state->kind == NFA_PASS ? &outlook->passed : &outlook->open, state->test);
		if (state->kind != NFA_BYTE)
			search_on(builder, subset->own[i], place | PLACE_END);
	}
	for (size_t i = 0; i < builder->found_count; i++)
		if (states[builder->found[i]].kind != NFA_BYTE)
			add_test(&outlook->at_end, states[builder->found[i]].test);
	if (!is_empty(&outlook->passed) || is_empty(&outlook->open))
		subset->cell |= STATE_NOTABLE;
}

/* Its own states are those found. */
static struct subset *make_subset(struct builder *builder, const struct subset *base, size_t number)
{
	const size_t own_bytes = builder->found_count * sizeof(uint32_t);
	struct subset *subset = arena_alloc(&builder->arena, 1, sizeof(*subset) + own_bytes);

	memcpy(subset->own, builder->found, own_bytes);
	subset->own_count = (uint32_t)builder->found_count;
	subset->number = subset->cell = (uint16_t)number;
	if (base) {
		subset->base = base;
		subset->count = base->count + subset->own_count;
		subset->outlook = base->outlook;
	}
	survey(builder, subset, number == START ? PLACE_BEGIN : PLACE_INSIDE);
	return subset;
}

static void file_subset(struct builder *builder, struct subset *subset)
{
	struct subset **bucket = &builder->buckets[subset->hash & (builder->bucket_count - 1)];

	subset->next = *bucket;
	*bucket = subset;
}

static void grow_buckets(struct builder *builder)
{
	builder->bucket_count = MAX(builder->bucket_count * 4, (size_t)128);
	builder->buckets = NEW_ARRAY(&builder->arena, struct subset *, builder->bucket_count);
	for (size_t i = ROOT + 1; i < builder->subsets.count; i++)
		file_subset(builder, builder->subsets.items[i]);
}

static uint64_t hash_of_state(uint32_t id)
{
	return hash_add(0, id + UINT64_C(1));
}

/* Turns what was found beyond `base` into the same states, found beyond `other`, which has only such. */
static void rebase(struct builder *builder, const struct subset *base, const struct subset *other)
{
	const size_t count = builder->found_count;

	start_search_beyond(builder, other);
	for (size_t i = 0; i < count; i++)
		search_from(builder, &(uint32_t){ builder->found[i] }, 1, PLACE_INSIDE);
	for (; base->base; base = base->base)
		search_from(builder, base->own, base->own_count, PLACE_INSIDE);
}

/* The subset of `base` and what was found beyond it. `better`, or NULL, is tried as the base of a new one. */
static const struct subset *subset_found(struct builder *builder, const struct subset *base,
					 const struct subset *better)
{
	const size_t count = base->count + builder->found_count;
	uint64_t hash = base->hash;

	if (!builder->found_count)
		return base;
	for (size_t i = 0; i < builder->found_count; i++)
		hash += hash_of_state(builder->found[i]);
	for (const struct subset *known = builder->buckets[hash & (builder->bucket_count - 1)]; known;
	     known = known->next, builder->effort--)
		if (known->hash == hash && known->count == count && is_all_seen(builder, known, base))
			return known;
	if (better && is_all_seen(builder, better, base)) {
		rebase(builder, base, better);
		base = better;
	}

	struct subset *subset = make_subset(builder, base, builder->subsets.count);

	subset->hash = hash;
	if (builder->subsets.count >= builder->bucket_count)
		grow_buckets(builder);
	file_subset(builder, subset);
	VEC_PUSH(&builder->arena, &builder->subsets, subset);
	return subset;
}

static bool takes(const struct builder *builder, uint32_t id, size_t class)
{
	return byte_set_has(&builder->classes.sets[builder->nfa.states.items[id].set].members,
			    (uint8_t)class);
}

/* `cell` is where the class leads from the base. */
static const struct subset *subset_after(struct builder *builder, size_t class, uint16_t cell,
					 const struct subset *better)
{
	const struct subset *base = builder->subsets.items[cell & ~STATE_NOTABLE];

	start_search_beyond(builder, base);
	search_from(builder, builder->narrow[class].items, builder->narrow[class].count, PLACE_INSIDE);
	builder->effort -= (int64_t)builder->wide.count;
	VEC_EACH(id, &builder->wide)
		if (takes(builder, *id, class))
			search_from(builder, &builder->nfa.states.items[*id].next, 1, PLACE_INSIDE);
	return subset_found(builder, base, better);
}

static void sort_moves(struct builder *builder, const uint32_t *ids, size_t count)
{
	builder->effort -= (int64_t)count;
	while (builder->moved_count)
		builder->narrow[builder->moved[--builder->moved_count]].count = 0;
	builder->wide.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct nfa_state *state = &builder->nfa.states.items[ids[i]];

		if (state->kind != NFA_BYTE)
			continue;

		const struct class_set *set = &builder->classes.sets[state->set];

		if (set->count > FEW_CLASSES) {
			VEC_PUSH(&builder->arena, &builder->wide, ids[i]);
			continue;
		}
		for (size_t j = 0; j < set->count; j++) {
			id_list *moves = &builder->narrow[set->first[j]];

			if (!moves->count)
				builder->moved[builder->moved_count++] = set->first[j];
			if (moves->count < moves->room)
				moves->items[moves->count++] = state->next;
			else
				VEC_PUSH(&builder->arena, moves, state->next);
		}
	}
}

/* Under a wildcard most classes move alike, and one search does for them all. */
struct usual_move {
	struct byte_set classes; /* that move all wide states and no narrow one */
	uint16_t from_base;	 /* where the first of them leads from the base */
	const struct subset *to; /* NULL if there is none */
};

static struct usual_move find_usual_move(struct builder *builder, const uint16_t *row)
{
	struct usual_move usual = { 0 };
	uint64_t *words = usual.classes.words;

	memset(&usual.classes, UINT8_MAX, sizeof(usual.classes));
	VEC_EACH(id, &builder->wide)
		for (size_t i = 0; i < ARRAY_SIZE(usual.classes.words); i++)
			words[i] &=
				builder->classes.sets[builder->nfa.states.items[*id].set].members.words[i];
	for (size_t i = 0; i < builder->moved_count; i++)
		words[builder->moved[i] / 64] &= ~(UINT64_C(1) << builder->moved[i] % 64);
	for (size_t class = 0; !usual.to && class < builder->classes.count; class ++) {
		if (byte_set_has(&usual.classes, (uint8_t)class)) {
			usual.from_base = row[class];
			usual.to = subset_after(builder, class, row[class], NULL);
		}
	}
	return usual;
}

/* Where some wide states and a class last led, and where that class led from the base. */
struct known_move {
	uint16_t from_base, to;
};

/* One for each class. Many subsets have the same wide states. */
static struct known_move *known_moves(struct builder *builder)
{
	const struct str key = { (const char *)builder->wide.items, builder->wide.count * sizeof(uint32_t) };
	void **slot = table_slot(&builder->arena, &builder->known_moves, key);

	if (!*slot)
		*slot = NEW_ARRAY(&builder->arena, struct known_move, builder->classes.count);
	return *slot;
}

/* The usual move's end is the better base for the others: it has the wildcard, so their rows need not. */
static void fill_wide_row(struct builder *builder, const struct usual_move *usual, uint16_t *row)
{
	struct known_move *known = known_moves(builder);

	for (size_t class = 0; class < builder->classes.count && builder->effort >= 0; class ++) {
		const uint16_t from = row[class];

		if (builder->narrow[class].count) {
			row[class] = subset_after(builder, class, from, usual->to)->cell;
		} else if (known[class].from_base == from) {
			row[class] = known[class].to;
		} else {
			const bool is_usual = usual->to && from == usual->from_base &&
					      byte_set_has(&usual->classes, (uint8_t)class);

			row[class] =
				(is_usual ? usual->to : subset_after(builder, class, from, usual->to))->cell;
			known[class] = (struct known_move){ from, row[class] };
		}
	}
}

static void copy_row(const struct builder *builder, const struct subset *subset, uint16_t *row)
{
	const size_t size = builder->classes.count * sizeof(*row);

	memcpy(row, builder->out->data + builder->rows + (subset->number * size), size);
}

/* Starts the row again from that of `other`, if that is ready, and all its states are the subset's. */
static bool borrow_row(struct builder *builder, const struct subset *subset, const struct subset *other,
		       uint16_t *row)
{
	if (!other || other->number >= subset->number)
		return false;
	start_search_beyond(builder, subset);
	if (!is_all_seen(builder, other, NULL))
		return false;
	rebase(builder, subset, other);
	sort_moves(builder, builder->found, builder->found_count);
	copy_row(builder, other, row);
	return true;
}

/* It comes filled with the base's. */
static void fill_row(struct builder *builder, const struct subset *subset, uint16_t *row)
{
	builder->effort -= (int64_t)builder->classes.count;
	sort_moves(builder, subset->own, subset->own_count);
	if (builder->wide.count) {
		struct usual_move usual = find_usual_move(builder, row);

		if (borrow_row(builder, subset, usual.to, row) && builder->wide.count)
			usual = find_usual_move(builder, row);
		if (builder->wide.count) {
			fill_wide_row(builder, &usual, row);
			return;
		}
	}
	for (size_t i = 0; i < builder->moved_count; i++)
		row[builder->moved[i]] =
			subset_after(builder, builder->moved[i], row[builder->moved[i]], NULL)->cell;
}

static void search_from_start(struct builder *builder)
{
	const struct nfa *nfa = &builder->nfa;

	start_search(builder);
	search_from(builder, nfa->anchored.items, nfa->anchored.count, PLACE_BEGIN);
	search_from(builder, nfa->floating.items, nfa->floating.count, PLACE_BEGIN);
}

/* A loop over any byte that is active at the start stays so, as in `(.* )?word`. */
static void float_loops(struct builder *builder)
{
	struct nfa *nfa = &builder->nfa;

	search_from_start(builder);
	for (size_t i = 0; i < builder->found_count; i++) {
		const struct nfa_state *state = &nfa->states.items[builder->found[i]];
		const struct nfa_state *next = &nfa->states.items[state->next];

		if (state->kind == NFA_BYTE &&
		    builder->classes.sets[state->set].count == builder->classes.count &&
		    next->kind == NFA_SPLIT && next->other == builder->found[i] &&
		    builder->seen[state->next] == builder->search)
			VEC_PUSH(&builder->arena, &nfa->floating, state->next);
	}
}

static void start(struct builder *builder)
{
	const struct nfa *nfa = &builder->nfa;

	builder->seen = NEW_ARRAY(&builder->arena, uint32_t, nfa->states.count);
	builder->pending = NEW_ARRAY(&builder->arena, uint32_t, nfa->states.count);
	builder->found = NEW_ARRAY(&builder->arena, uint32_t, nfa->states.count);
	float_loops(builder);
	start_search(builder);
	search_from(builder, nfa->floating.items, nfa->floating.count, PLACE_INSIDE);

	struct subset *root = make_subset(builder, NULL, ROOT);

	search_from_start(builder);
	VEC_PUSH(&builder->arena, &builder->subsets, make_subset(builder, root, START));
	VEC_PUSH(&builder->arena, &builder->subsets, root);
	grow_buckets(builder);
	for (size_t i = 0; i < root->own_count; i++)
		builder->seen[root->own[i]] = EVERY_SEARCH;
}

/* A base is older than the subsets that build on it, so its row is ready. Appends the rows. */
static bool explore(struct builder *builder)
{
	const size_t row_size = builder->classes.count * sizeof(uint16_t);
	uint16_t roots[256] = { 0 };
	uint16_t row[256] = { 0 };

	for (size_t class = 0; class < builder->classes.count; class ++)
		roots[class] = builder->subsets.items[ROOT]->cell;
	fill_row(builder, builder->subsets.items[ROOT], roots);
	memcpy(row, roots, row_size);
	fill_row(builder, builder->subsets.items[START], row);
	buf_add(builder->out, row, row_size);
	buf_add(builder->out, roots, row_size);
	for (size_t i = ROOT + 1; i < builder->subsets.count; i++) {
		const struct subset *subset = builder->subsets.items[i];

		if (builder->subsets.count > AUTOMATON_STATES_MOST || builder->effort < 0)
			return false;
		copy_row(builder, subset->base, row);
		fill_row(builder, subset, row);
		buf_add(builder->out, row, row_size);
	}
	return builder->effort >= 0;
}

/* Most states have the same sets as the one before. */
static uint32_t add_set(struct blob *blob, const struct test_set *set, uint32_t before)
{
	return before && memcmp(blob->bytes.data + before, set, sizeof(*set)) == 0
		       ? before
		       : blob_add(blob, set, sizeof(*set));
}

static uint32_t write_automaton(struct builder *builder, struct blob *blob, uint32_t rows)
{
	const size_t count = builder->subsets.count;
	struct state *states = NEW_ARRAY(&builder->arena, struct state, count);
	struct automaton automaton = { .rows = rows,
				       .row_size = (uint32_t)(builder->classes.count * sizeof(uint16_t)) };
	struct state last = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct outlook *outlook = &builder->subsets.items[i]->outlook;

		last.passed = add_set(blob, &outlook->passed, last.passed);
		last.at_end = add_set(blob, &outlook->at_end, last.at_end);
		last.open = is_empty(&outlook->open) ? 0 : add_set(blob, &outlook->open, last.open);
		states[i] = last;
	}
	if (!is_empty(&builder->subsets.items[START]->outlook.passed))
		automaton.passed_at_once = states[START].passed;

	const size_t first = blob->bytes.len;

	buf_add(&blob->bytes, states, count * sizeof(*states));
	automaton.states = blob_close_part(blob, first);
	memcpy(automaton.class_of, builder->classes.of, sizeof(automaton.class_of));
	return blob_append(blob, &automaton, sizeof(automaton));
}

uint32_t automaton_build(struct blob *blob, const struct pattern *const *patterns, size_t count,
			 const struct byte_map *map, int64_t *effort)
{
	AUTO(builder_free) struct builder *builder = must_realloc(NULL, 1, sizeof(*builder));

	*builder = (struct builder){ .nfa = { .arena = &builder->arena },
				     .effort = *effort,
				     .out = &blob->bytes,
				     .rows = blob->bytes.len };
	for (size_t i = 0; i < count; i++)
		if (*effort < 0 || !nfa_add(&builder->nfa, patterns[i], (uint32_t)i))
			return 0;
	builder->effort -= (int64_t)(builder->nfa.states.count + builder->nfa.sets.count * 256);
	builder->classes = byte_classes_of(&builder->nfa, map);
	start(builder);

	const bool fits = explore(builder);

	*effort = builder->effort;
	if (fits)
		return write_automaton(builder, blob, blob_close_part(blob, builder->rows));
	buf_cut(&blob->bytes, builder->rows);
	return 0;
}
