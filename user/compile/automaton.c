#include "compile/automaton.h"

#include "compile/nfa.h"

typedef VEC(uint32_t) id_list;

/* The NFA's states that are active together. Those that the floating starts reach are in every one, unlisted.
 */
struct subset {
	const uint32_t *states;
	size_t count;
	uint32_t number;
	uint16_t *row;
	struct test_set passed, at_end, open;
};

enum place {
	PLACE_INSIDE = 0,
	PLACE_BEGIN = 1 << 0,
	PLACE_END = 1 << 1,
};

struct builder {
	struct arena arena;
	struct nfa nfa;
	int64_t *effort;

	uint8_t class_of[256];
	size_t classes;
	id_list *classes_of_set;

	uint32_t *seen; /* the number of the last search that reached each NFA state */
	uint32_t search;
	id_list pending, found;

	struct subset floating;
	id_list floating_moves[256], moves[256]; /* for each class, the NFA states that it leads to */
	VEC(struct subset *) subsets;
	struct table known;
};

static void builder_free(struct builder **builder)
{
	arena_free(&(*builder)->arena);
	free(*builder);
}

/* Two bytes share a class when no set tells them apart. */
static void find_classes(struct builder *builder, const struct byte_map *map)
{
	const struct nfa *nfa = &builder->nfa;
	uint8_t sample[256] = { 0 };

	builder->classes = 1;
	VEC_EACH(set, &nfa->sets) {
		uint16_t renamed[2][256] = { 0 };
		uint16_t count = 0;

		for (size_t byte = 0; byte < 256; byte++) {
			uint16_t *name = &renamed[byte_set_has(set, map->to[byte])][builder->class_of[byte]];

			if (!*name)
				*name = ++count;
			builder->class_of[byte] = (uint8_t)(*name - 1);
			sample[*name - 1] = map->to[byte];
		}
		builder->classes = count;
	}
	builder->classes_of_set = NEW_ARRAY(&builder->arena, id_list, nfa->sets.count);
	for (size_t set = 0; set < nfa->sets.count; set++)
		for (uint32_t class = 0; class < builder->classes; class ++)
			if (byte_set_has(&nfa->sets.items[set], sample[class]))
				VEC_PUSH(&builder->arena, &builder->classes_of_set[set], class);
}

static void start_search(struct builder *builder)
{
	builder->search++;
	builder->found.count = 0;
}

/* Adds to `found` the states that wait for a byte or the end, and that `starts` reach without one. */
static void search_from(struct builder *builder, const uint32_t *starts, size_t count, unsigned place)
{
	for (size_t i = 0; i < count; i++)
		VEC_PUSH(&builder->arena, &builder->pending, starts[i]);
	while (builder->pending.count) {
		const uint32_t id = builder->pending.items[--builder->pending.count];
		const struct nfa_state *state = &builder->nfa.states.items[id];

		--*builder->effort;
		if (builder->seen[id] == builder->search)
			continue;
		builder->seen[id] = builder->search;
		if (state->kind == NFA_SPLIT)
			VEC_PUSH(&builder->arena, &builder->pending, state->other);
		if (state->kind == NFA_SPLIT || (state->kind == NFA_BEGIN && place & PLACE_BEGIN) ||
		    (state->kind == NFA_END && place & PLACE_END))
			VEC_PUSH(&builder->arena, &builder->pending, state->next);
		else if (state->kind != NFA_BEGIN && state->kind != NFA_FAIL)
			VEC_PUSH(&builder->arena, &builder->found, id);
	}
}

static int compare_ids(const void *a, const void *b)
{
	const uint32_t first = *(const uint32_t *)a;
	const uint32_t second = *(const uint32_t *)b;

	return first < second ? -1 : first > second;
}

static struct subset *add_subset(struct builder *builder)
{
	struct subset *subset = NEW(&builder->arena, struct subset);

	subset->count = builder->found.count;
	subset->states = arena_copy(&builder->arena, builder->found.items, subset->count * sizeof(uint32_t));
	subset->number = (uint32_t)builder->subsets.count;
	VEC_PUSH(&builder->arena, &builder->subsets, subset);
	return subset;
}

static uint16_t subset_after(struct builder *builder, size_t class)
{
	id_list *found = &builder->found;

	start_search(builder);
	search_from(builder, builder->moves[class].items, builder->moves[class].count, PLACE_INSIDE);
	search_from(builder, builder->floating_moves[class].items, builder->floating_moves[class].count,
		    PLACE_INSIDE);
	if (found->count > 1)
		qsort(found->items, found->count, sizeof(uint32_t), compare_ids);

	const struct str key = { found->count ? (const char *)found->items : "",
				 found->count * sizeof(uint32_t) };
	void **slot = table_slot(&builder->arena, &builder->known, key);

	if (!*slot)
		*slot = add_subset(builder);
	return (uint16_t)((const struct subset *)*slot)->number;
}

static void add_test(struct test_set *set, uint32_t test)
{
	set->words[test / 64] |= UINT64_C(1) << (test % 64);
}

/* Notes what the subset's states say of the tests, and where each class leads from them. */
static void survey(struct builder *builder, struct subset *subset, id_list *moves, unsigned place)
{
	const struct nfa_state *states = builder->nfa.states.items;

	start_search(builder);
	for (size_t i = 0; i < subset->count; i++) {
		const struct nfa_state *state = &states[subset->states[i]];

		add_test(state->kind == NFA_PASS ? &subset->passed : &subset->open, state->test);
		if (state->kind != NFA_BYTE) {
			search_from(builder, &subset->states[i], 1, place | PLACE_END);
			continue;
		}
		VEC_EACH(class, &builder->classes_of_set[state->set])
			VEC_PUSH(&builder->arena, &moves[*class], state->next);
	}
	VEC_EACH(id, &builder->found)
		if (states[*id].kind != NFA_BYTE)
			add_test(&subset->at_end, states[*id].test);
}

static void start(struct builder *builder)
{
	const struct nfa *nfa = &builder->nfa;

	builder->seen = NEW_ARRAY(&builder->arena, uint32_t, nfa->states.count);
	start_search(builder);
	search_from(builder, nfa->floating.items, nfa->floating.count, PLACE_INSIDE);
	builder->floating.count = builder->found.count;
	builder->floating.states =
		arena_copy(&builder->arena, builder->found.items, builder->found.count * sizeof(uint32_t));
	survey(builder, &builder->floating, builder->floating_moves, PLACE_INSIDE);

	/* No byte leads back to the first subset, which alone is at the start of the text. */
	start_search(builder);
	search_from(builder, nfa->anchored.items, nfa->anchored.count, PLACE_BEGIN);
	search_from(builder, nfa->floating.items, nfa->floating.count, PLACE_BEGIN);
	add_subset(builder);
}

static bool is_same_list(const id_list *a, const id_list *b)
{
	return a->count == b->count &&
	       (!a->count || memcmp(a->items, b->items, a->count * sizeof(uint32_t)) == 0);
}

/* Under a wildcard most classes move alike, and one search does for them all. */
static void fill_row(struct builder *builder, struct subset *subset, uint16_t *by_default)
{
	id_list *moves = builder->moves;
	size_t plainest = 0; /* of the classes so far, the first with the fewest moves */

	subset->row = NEW_ARRAY(&builder->arena, uint16_t, builder->classes);
	for (size_t class = 0; class < builder->classes; class ++) {
		if (!moves[class].count) {
			by_default[class] = by_default[class] ?: subset_after(builder, class);
			subset->row[class] = by_default[class];
			continue;
		}
		if (plainest < class && is_same_list(&moves[class], &moves[plainest]) &&
		    is_same_list(&builder->floating_moves[class], &builder->floating_moves[plainest])) {
			subset->row[class] = subset->row[plainest];
			*builder->effort -= (int64_t)moves[class].count;
		} else {
			subset->row[class] = subset_after(builder, class);
		}
		if (!moves[plainest].count || moves[class].count < moves[plainest].count)
			plainest = class;
	}
	for (size_t class = 0; class < builder->classes; class ++)
		moves[class].count = 0;
}

static bool explore(struct builder *builder)
{
	uint16_t by_default[256] = { 0 }; /* where a class leads from the floating states alone */

	for (size_t i = 0; i < builder->subsets.count; i++) {
		struct subset *subset = builder->subsets.items[i];

		if (builder->subsets.count > AUTOMATON_STATES_MOST || *builder->effort < 0)
			return false;
		subset->passed = builder->floating.passed;
		subset->at_end = builder->floating.at_end;
		subset->open = builder->floating.open;
		survey(builder, subset, builder->moves, i ? PLACE_INSIDE : PLACE_BEGIN);
		fill_row(builder, subset, by_default);
		*builder->effort -= (int64_t)builder->classes;
	}
	return true;
}

static bool is_empty(const struct test_set *set)
{
	return !(set->words[0] | set->words[1] | set->words[2] | set->words[3]);
}

static bool is_notable(const struct subset *subset)
{
	return !is_empty(&subset->passed) || is_empty(&subset->open);
}

static uint32_t write_automaton(struct builder *builder, struct blob *blob)
{
	const size_t count = builder->subsets.count;
	uint16_t *cells = NEW_ARRAY(&builder->arena, uint16_t, count);
	uint16_t *rows = NEW_ARRAY(&builder->arena, uint16_t, count * builder->classes);
	struct state *states = NEW_ARRAY(&builder->arena, struct state, count);
	struct automaton automaton = { .row_size = (uint32_t)(builder->classes * sizeof(*rows)) };

	for (size_t i = 0; i < count; i++)
		cells[i] = (uint16_t)(i | (is_notable(builder->subsets.items[i]) ? STATE_NOTABLE : 0));
	for (size_t i = 0; i < count; i++) {
		const struct subset *subset = builder->subsets.items[i];

		for (size_t class = 0; class < builder->classes; class ++)
			rows[i * builder->classes + class] = cells[subset->row[class]];
		states[i] = (struct state){
			.passed = blob_add(blob, &subset->passed, sizeof(subset->passed)),
			.at_end = blob_add(blob, &subset->at_end, sizeof(subset->at_end)),
			.open = is_empty(&subset->open) ? 0
							: blob_add(blob, &subset->open, sizeof(subset->open)),
		};
	}
	automaton.passed_at_once = is_empty(&builder->subsets.items[0]->passed) ? 0 : states[0].passed;
	automaton.rows = blob_add(blob, rows, count * automaton.row_size);
	automaton.states = blob_add(blob, states, count * sizeof(*states));
	memcpy(automaton.class_of, builder->class_of, sizeof(automaton.class_of));
	return blob_append(blob, &automaton, sizeof(automaton));
}

uint32_t automaton_build(struct blob *blob, const struct pattern *const *patterns, size_t count,
			 const struct byte_map *map, int64_t *effort)
{
	AUTO(builder_free) struct builder *builder = must_realloc(NULL, 1, sizeof(*builder));

	*builder = (struct builder){ .nfa = { .arena = &builder->arena }, .effort = effort };
	for (size_t i = 0; i < count; i++)
		if (*effort < 0 || !nfa_add(&builder->nfa, patterns[i], (uint32_t)i))
			return 0;
	*effort -= (int64_t)(builder->nfa.states.count + builder->nfa.sets.count * 256);
	find_classes(builder, map);
	start(builder);
	return explore(builder) ? write_automaton(builder, blob) : 0;
}
