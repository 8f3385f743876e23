#include "compile/automaton.h"

#include "compile/subsets.h"

enum {
	WORDS_AT_ONCE = 16,
};

static void builder_free(struct builder **builder)
{
	nfa_free(&(*builder)->nfa);
	arena_free(&(*builder)->arena);
	free(*builder);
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

	memcpy(row, builder->blob->bytes.data + builder->rows + (subset->number * size), size);
}

/* Starts the row again from that of `other`, if that is ready, and all its states are the subset's. */
static bool borrow_row(struct builder *builder, const struct subset *subset, const struct subset *other,
		       uint16_t *row)
{
	if (!other || other->number >= subset->number)
		return false;
	start_search_beyond(builder, subset);
	if (!search_has_met(builder, other, NULL))
		return false;
	search_rebase(builder, subset, other);
	sort_moves(builder, builder->found, builder->found_count);
	copy_row(builder, other, row);
	return true;
}

/* Within a word, all own states wait for the same class. False if they do not. */
static bool spell_on(struct builder *builder, const struct subset *subset, uint16_t *row)
{
	const struct nfa_state *states = builder->nfa.states.items;
	const size_t count = subset->own_count;
	uint32_t next[WORDS_AT_ONCE];

	if (!count || count > ARRAY_SIZE(next))
		return false;

	const uint32_t set = states[subset->own[0]].set;

	for (size_t i = 0; i < count; i++) {
		const struct nfa_state *state = &states[subset->own[i]];

		if (state->kind != NFA_BYTE || state->set != set)
			return false;
		next[i] = state->next;
	}
	if (builder->classes.sets[set].count != 1)
		return false;

	uint16_t *cell = &row[builder->classes.sets[set].first[0]];
	const struct subset *base = builder->subsets.items[*cell & ~STATE_NOTABLE];

	builder->effort -= (int64_t)count;
	start_search_beyond(builder, base);
	search_from(builder, next, count, PLACE_INSIDE);
	*cell = subset_found(builder, base, NULL)->cell;
	return true;
}

/* It comes filled with the base's. */
static void fill_row(struct builder *builder, const struct subset *subset, uint16_t *row)
{
	builder->effort -= (int64_t)builder->classes.count;
	builder->current = subset;
	if (spell_on(builder, subset, row))
		return;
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

/* A base is older than the subsets that build on it, so its row is ready. Appends the rows. */
static bool explore(struct builder *builder)
{
	const size_t row_size = builder->classes.count * sizeof(uint16_t);
	uint16_t roots[256] = { 0 };

	for (size_t class = 0; class < builder->classes.count; class ++)
		roots[class] = builder->subsets.items[ROOT]->cell;
	fill_row(builder, builder->subsets.items[ROOT], roots);
	fill_row(builder, builder->subsets.items[START],
		 memcpy(blob_extend(builder->blob, row_size), roots, row_size));
	memcpy(blob_extend(builder->blob, row_size), roots, row_size);
	for (size_t i = ROOT + 1; i < builder->subsets.count; i++) {
		const struct subset *subset = builder->subsets.items[i];

		if (builder->subsets.count > AUTOMATON_STATES_MOST || builder->effort < 0)
			return false;

		uint16_t *row = blob_extend(builder->blob, row_size);

		copy_row(builder, subset->base, row);
		fill_row(builder, subset, row);
	}
	return builder->effort >= 0;
}

static struct state state_of(struct blob *blob, struct outlook *outlook)
{
	struct state *state = &outlook->written;

	if (!state->passed) {
		state->passed = blob_add(blob, &outlook->passed, sizeof(struct test_set));
		state->at_end = blob_add(blob, &outlook->at_end, sizeof(struct test_set));
		state->open = test_set_is_empty(&outlook->open)
				      ? 0
				      : blob_add(blob, &outlook->open, sizeof(struct test_set));
	}
	return *state;
}

static uint32_t write_automaton(struct builder *builder, struct blob *blob, uint32_t rows)
{
	const size_t count = builder->subsets.count;
	struct state *states = NEW_ARRAY(&builder->arena, struct state, count);
	struct automaton automaton = { .rows = rows,
				       .row_size = (uint32_t)(builder->classes.count * sizeof(uint16_t)) };

	for (size_t i = 0; i < count; i++)
		states[i] = state_of(blob, builder->subsets.items[i]->outlook);
	if (!test_set_is_empty(&builder->subsets.items[START]->outlook->passed))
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

	*builder = (struct builder){
		.nfa = { .arena = &builder->arena }, .effort = *effort, .blob = blob, .rows = blob->bytes.len
	};
	for (size_t i = 0; i < count; i++)
		if (*effort < 0 || !nfa_add(&builder->nfa, patterns[i], (uint32_t)i))
			return 0;
	builder->effort -= (int64_t)(builder->nfa.states.count + builder->nfa.sets.count * 256);
	builder->classes = byte_classes_of(&builder->nfa, map);
	subsets_start(builder);

	const bool fits = explore(builder);

	*effort = builder->effort;
	if (fits)
		return write_automaton(builder, blob, blob_close_part(blob, builder->rows));
	buf_cut(&blob->bytes, builder->rows);
	return 0;
}
