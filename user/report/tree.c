#include "report/tree.h"

enum {
	KEY_BYTES_USUAL = 256,
	TWIG_BYTES = 200, /* about what its counts take as JSON */
	COST_UNIT = 16,	  /* of having twice as many siblings */
};

/* What one choice knows of a twig. */
struct candidate {
	const struct twig *twig;
	struct candidate *parent, *child, *sibling;
	uint64_t fanout, folded;
	uint32_t peers[TWIG_RANKS]; /* its wanted children */
	enum twig_rank rank;
	uint32_t crowding, path_len, children;
	int32_t cost;
	bool is_wanted, is_chosen;
};

static struct twig *add_twig(struct tree *tree, struct twig *parent, struct str name)
{
	struct twig *twig = NEW(&tree->arena, struct twig);

	*twig = (struct twig){ .parent = parent, .name = arena_str(&tree->arena, name), .first = INT64_MAX };
	if (tree->newest) {
		twig->place = tree->newest->place + 1;
		tree->newest->next = twig;
	}
	tree->newest = twig;
	return twig;
}

struct twig *tree_root(struct tree *tree)
{
	if (!tree->root)
		tree->root = add_twig(tree, NULL, str_of(""));
	return tree->root;
}

struct twig *tree_child(struct tree *tree, struct twig *parent, struct str name)
{
	AUTO(arena_free) struct arena arena = { 0 };
	char usual[KEY_BYTES_USUAL];
	const size_t len = sizeof(parent->place) + name.len;
	char *key = len <= sizeof(usual) ? usual : NEW_ARRAY(&arena, char, len);

	memcpy(key, &parent->place, sizeof(parent->place));
	memcpy(key + sizeof(parent->place), name.data, name.len);

	void **slot = table_slot(&tree->arena, &tree->by_name, (struct str){ key, len });

	if (!*slot)
		*slot = add_twig(tree, parent, name);
	return *slot;
}

void tree_touch(struct twig *twig, const struct doing *doing)
{
	if (!twig->doer.pid)
		twig->doer = *doing;
	for (; twig; twig = twig->parent) {
		twig->first = MIN(twig->first, doing->time);
		twig->last = MAX(twig->last, doing->time);
	}
}

void tree_count(struct tree *tree, struct twig *twig, enum verb verb, const struct doing *doing)
{
	if (verbs_in(&twig->own) < VERB_BIT(verb))
		twig->doer = *doing;
	tree_touch(twig, doing);
	tree->names.of[verb] += !twig->own.of[verb]++;
	for (; twig; twig = twig->parent)
		twig->total.of[verb]++;
}

void tree_take_back(struct tree *tree, struct twig *twig, enum verb verb)
{
	tree->names.of[verb] -= !--twig->own.of[verb];
	for (; twig; twig = twig->parent)
		twig->total.of[verb]--;
}

/* COST_UNIT times the logarithm, near enough. */
static uint32_t crowding_of(uint64_t fanout)
{
	const uint32_t whole = 63 - (uint32_t)__builtin_clzll(fanout);

	return (whole * COST_UNIT) + (uint32_t)((fanout * COST_UNIT >> whole) - COST_UNIT);
}

static enum twig_rank rank_of(const struct twig *twig)
{
	const uint32_t verbs = verbs_in(&twig->total);

	return verbs & VERBS_FLAGGED ? TWIG_FLAGGED : verbs & VERBS_CHANGING ? TWIG_CHANGED : TWIG_PLAIN;
}

/*
 * A name with few siblings of its rank says more than one among thousands, so no flood hides all else, not
 * even one of refusals. No child costs less than its parent, so whatever is chosen has its parent chosen.
 */
static void price(struct candidate *candidate)
{
	static const int32_t bonuses[TWIG_RANKS] = {
		[TWIG_CHANGED] = 5 * COST_UNIT, [TWIG_FLAGGED] = 7 * COST_UNIT
	};
	const struct candidate *parent = candidate->parent;
	const enum twig_rank rank = candidate->rank;

	candidate->crowding = parent->crowding + crowding_of(parent->peers[rank] + parent->twig->gone[rank]);
	candidate->cost = (int32_t)candidate->crowding - bonuses[rank];
	candidate->path_len = parent->path_len + 1 + (uint32_t)candidate->twig->name.len;
}

static size_t weight_of(const struct candidate *candidate, struct allowance allowance)
{
	const struct candidate *parent = candidate->parent;

	switch (allowance.measure) {
	case MEASURE_BYTES:
		return TWIG_BYTES + candidate->twig->name.len;
	case MEASURE_PATH_BYTES:
		return TWIG_BYTES + candidate->path_len;
	case MEASURE_PATH_LINES:
		return !parent->parent || parent->fanout > 1 ||
		       verbs_in(&parent->twig->own) & allowance.verbs;
	default:
		return 1;
	}
}

static int order_of(int64_t a, int64_t b)
{
	return (a > b) - (a < b);
}

static int compare_costs(const void *left, const void *right)
{
	const struct candidate *a = *(struct candidate *const *)left;
	const struct candidate *b = *(struct candidate *const *)right;

	return order_of(a->cost, b->cost) ?: (a > b) - (a < b);
}

static int compare_times(const void *left, const void *right)
{
	const struct twig *a = (*(struct candidate *const *)left)->twig;
	const struct twig *b = (*(struct candidate *const *)right)->twig;

	return order_of(a->first, b->first) ?: order_of(a->place, b->place);
}

static int compare_names(const void *left, const void *right)
{
	const struct str a = (*(struct candidate *const *)left)->twig->name;
	const struct str b = (*(struct candidate *const *)right)->twig->name;

	return memcmp(a.data, b.data, MIN(a.len, b.len)) ?: order_of((int64_t)a.len, (int64_t)b.len);
}

struct choice {
	struct candidate *all;	   /* by place */
	struct candidate **chosen; /* but for the root */
	size_t count, chosen_count;
};

static struct choice choose(const struct tree *tree, struct allowance allowance, struct arena *arena)
{
	const size_t count = tree->newest->place + 1;
	struct choice choice = { NEW_ARRAY(arena, struct candidate, count),
				 NEW_ARRAY(arena, struct candidate *, count), count, 0 };
	size_t wanted = 0;
	size_t spent = 0;

	choice.all[0] =
		(struct candidate){ .twig = tree->root, .is_chosen = true, .folded = tree->root->folded };
	for (const struct twig *twig = tree->root->next; twig; twig = twig->next) {
		struct candidate *candidate = &choice.all[twig->place];

		candidate->twig = twig;
		candidate->folded = twig->folded;
		candidate->parent = &choice.all[twig->parent->place];
		candidate->is_wanted = !allowance.verbs || verbs_in(&twig->total) & allowance.verbs;
		candidate->rank = rank_of(twig);
		candidate->parent->fanout += candidate->is_wanted;
		candidate->parent->peers[candidate->rank] += candidate->is_wanted;
		if (candidate->is_wanted)
			choice.chosen[wanted++] = candidate;
	}
	for (size_t i = 0; i < wanted; i++)
		price(choice.chosen[i]);
	qsort((void *)choice.chosen, wanted, sizeof(*choice.chosen), compare_costs);
	while (choice.chosen_count < wanted &&
	       (spent += weight_of(choice.chosen[choice.chosen_count], allowance)) <= allowance.most)
		choice.chosen[choice.chosen_count++]->is_chosen = true;
	for (const struct candidate *left = choice.all + count - 1; left > choice.all; left--)
		if (left->is_wanted && !left->is_chosen)
			left->parent->folded += 1 + left->folded;
	return choice;
}

bool tree_trim(struct tree *tree)
{
	if (tree->arena.size <= tree->bytes_most)
		return false;

	AUTO(arena_free) struct arena arena = { 0 };
	/* A twig takes about twice its weight here, so half of the room is left. */
	const struct choice choice =
		choose(tree, (struct allowance){ MEASURE_BYTES, .most = tree->bytes_most / 5 }, &arena);
	struct twig **copies = NEW_ARRAY(&arena, struct twig *, choice.count);
	struct tree kept = { .bytes_most = tree->bytes_most, .names = tree->names, .has_folded = true };

	for (const struct twig *twig = tree->root; twig; twig = twig->next) {
		const struct candidate *candidate = &choice.all[twig->place];

		if (!candidate->is_chosen) {
			if (candidate->parent->is_chosen)
				copies[twig->parent->place]->gone[candidate->rank]++;
			continue;
		}

		struct twig *copy = twig->parent ? tree_child(&kept, copies[twig->parent->place], twig->name)
						 : tree_root(&kept);

		copy->own = twig->own;
		copy->total = twig->total;
		copy->first = twig->first;
		copy->last = twig->last;
		copy->doer = twig->doer;
		copy->folded = candidate->folded;
		memcpy(copy->gone, twig->gone, sizeof(twig->gone));
		copies[twig->place] = copy;
	}
	tree_free(tree);
	*tree = kept;
	return true;
}

void tree_free(struct tree *tree)
{
	arena_free(&tree->arena);
}

static void add_rows(const struct candidate *candidate, uint32_t depth, row_list *rows, struct arena *arena)
{
	VEC_PUSH(arena, rows, { candidate->twig, depth, candidate->children, candidate->folded });
	for (const struct candidate *child = candidate->child; child; child = child->sibling)
		add_rows(child, depth + 1, rows, arena);
}

row_list tree_rows(const struct tree *tree, struct allowance allowance, struct arena *arena)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	row_list rows = { 0 };

	if (!tree->root)
		return rows;

	const struct choice choice = choose(tree, allowance, &scratch);

	qsort((void *)choice.chosen, choice.chosen_count, sizeof(*choice.chosen),
	      allowance.by_time ? compare_times : compare_names);
	for (size_t left = choice.chosen_count; left--;) {
		struct candidate *candidate = choice.chosen[left];

		candidate->sibling = candidate->parent->child;
		candidate->parent->child = candidate;
		candidate->parent->children++;
	}
	add_rows(choice.all, 0, &rows, arena);
	return rows;
}
