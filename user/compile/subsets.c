#include "compile/subsets.h"

#include "base/hash.h"

void search_on(struct builder *builder, uint32_t id, unsigned place)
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

bool search_has_met(struct builder *builder, const struct subset *subset, const struct subset *known)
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

static bool is_same(const struct outlook *a, const struct outlook *b)
{
	uint64_t differences = 0;

	for (size_t i = 0; i < ARRAY_SIZE(a->open.words); i++)
		differences |= (a->passed.words[i] ^ b->passed.words[i]) |
			       (a->at_end.words[i] ^ b->at_end.words[i]) |
			       (a->open.words[i] ^ b->open.words[i]);
	return !differences;
}

/* Adds what the subset's own states say of the tests. */
static void survey(struct builder *builder, const struct subset *subset, struct outlook *outlook)
{
	const struct nfa_state *states = builder->nfa.states.items;
	const unsigned place = (subset->number == START ? PLACE_BEGIN : PLACE_INSIDE) | PLACE_END;

	start_search(builder);
#pragma clang loop unroll(disable)
	for (size_t i = 0; i < subset->own_count; i++) {
		const struct nfa_state *state = &states[subset->own[i]];

		add_test(state->kind == NFA_PASS ? &outlook->passed : &outlook->open, state->test);
		if (state->kind != NFA_BYTE)
			search_on(builder, subset->own[i], place);
	}
	for (size_t i = 0; i < builder->found_count; i++)
		if (states[builder->found[i]].kind != NFA_BYTE)
			add_test(&outlook->at_end, states[builder->found[i]].test);
}

/* Within a word, each own state is followed by one more byte of the same test. */
static bool goes_on_from(const struct builder *builder, const struct subset *subset,
			 const struct subset *earlier)
{
	const struct nfa_state *states = builder->nfa.states.items;

	if (!earlier || !earlier->base || earlier->base->outlook != subset->base->outlook ||
	    earlier->own_count != subset->own_count)
		return false;
	for (size_t i = 0; i < subset->own_count; i++) {
		const struct nfa_state *before = &states[earlier->own[i]];
		const struct nfa_state *after = &states[subset->own[i]];

		if (before->kind != NFA_BYTE || after->kind != NFA_BYTE || before->test != after->test)
			return false;
	}
	return true;
}

static __attribute__((noinline)) struct outlook *outlook_of(struct builder *builder,
							    const struct subset *subset)
{
	struct outlook outlook = subset->base ? *subset->base->outlook : (struct outlook){ 0 };

	survey(builder, subset, &outlook);
	if (builder->current && is_same(builder->current->outlook, &outlook))
		return builder->current->outlook;
	outlook.is_notable = !test_set_is_empty(&outlook.passed) || test_set_is_empty(&outlook.open);
	return arena_copy(&builder->arena, &outlook, sizeof(outlook));
}

/* Its own states are those found. */
static inline struct subset *make_subset(struct builder *builder, const struct subset *base, size_t number)
{
	const size_t own_bytes = builder->found_count * sizeof(uint32_t);
	struct subset *subset = arena_alloc(&builder->arena, 1, sizeof(*subset) + own_bytes);

	memcpy(subset->own, builder->found, own_bytes);
	subset->base = base;
	subset->own_count = (uint32_t)builder->found_count;
	subset->count = base ? base->count + subset->own_count : 0;
	subset->number = (uint16_t)number;
	subset->outlook = base && goes_on_from(builder, subset, builder->current)
				  ? builder->current->outlook
				  : outlook_of(builder, subset);
	subset->cell = subset->number | (subset->outlook->is_notable ? STATE_NOTABLE : 0);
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

void search_rebase(struct builder *builder, const struct subset *base, const struct subset *other)
{
	const size_t count = builder->found_count;

	start_search_beyond(builder, other);
	for (size_t i = 0; i < count; i++)
		search_from(builder, &(uint32_t){ builder->found[i] }, 1, PLACE_INSIDE);
	for (; base->base; base = base->base)
		search_from(builder, base->own, base->own_count, PLACE_INSIDE);
}

const struct subset *subset_found(struct builder *builder, const struct subset *base,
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
		if (known->hash == hash && known->count == count && search_has_met(builder, known, base))
			return known;
	if (better && search_has_met(builder, better, base)) {
		search_rebase(builder, base, better);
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

void subsets_start(struct builder *builder)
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
