#include "compile/nfa.h"

enum {
	NFA_STATES_MOST = 1 << 18,
	FIRST_STATES = 4096,
	TRAIL_MOST = 128,
};

/* The leading bytes of the last alternative, which the next may share. */
struct trail {
	uint32_t states[TRAIL_MOST];
	size_t count;
};

struct building {
	struct nfa *nfa;
	uint32_t test;
	size_t visits; /* an empty part that is repeated adds no state, but takes time */
	struct trail anchored, floating;
};

static bool is_full(const struct building *building)
{
	return building->nfa->states.count > NFA_STATES_MOST ||
	       building->visits > NFA_STATES_MOST * (size_t)4;
}

static __attribute__((noinline)) void enlarge(struct nfa *nfa)
{
	nfa->states.room = MAX(nfa->states.room * 2, (size_t)FIRST_STATES);
	nfa->states.items = must_realloc(nfa->states.items, nfa->states.room, sizeof(struct nfa_state));
}

static uint32_t add_state(const struct building *building, enum nfa_kind kind, uint32_t next, uint32_t other)
{
	struct nfa *nfa = building->nfa;

	if (nfa->states.count == nfa->states.room)
		enlarge(nfa);
	nfa->states.items[nfa->states.count] =
		(struct nfa_state){ .kind = kind, .test = building->test, .next = next, .other = other };
	return (uint32_t)nfa->states.count++;
}

static __attribute__((noinline)) uint32_t place_of(struct nfa *nfa, const struct byte_set *set)
{
	void **slot = table_slot(nfa->arena, &nfa->set_places, KEY_OF(*set));

	if (!*slot) {
		const uint32_t place = (uint32_t)nfa->sets.count;

		*slot = arena_copy(nfa->arena, &place, sizeof(place));
		VEC_PUSH(nfa->arena, &nfa->sets, *set);
	}
	return *(const uint32_t *)*slot;
}

static inline uint32_t add_byte(const struct building *building, const struct byte_set *set, uint32_t next)
{
	struct nfa *nfa = building->nfa;
	const uint32_t state = add_state(building, NFA_BYTE, next, 0);
	struct recent_set *recent =
		&nfa->recent_sets[(uintptr_t)set / sizeof(struct pattern) % ARRAY_SIZE(nfa->recent_sets)];

	if (recent->set != set)
		*recent = (struct recent_set){ set, place_of(nfa, set) };
	nfa->states.items[state].set = recent->place;
	return state;
}

static uint32_t build(struct building *building, const struct pattern *pattern, uint32_t next);

static uint32_t build_sequence(struct building *building, const struct pattern *const *parts, size_t count,
			       uint32_t next)
{
	while (count-- > 0 && !is_full(building))
		next = parts[count]->kind == PATTERN_BYTE ? add_byte(building, &parts[count]->set, next)
							  : build(building, parts[count], next);
	return next;
}

static uint32_t build_repeat(struct building *building, const struct pattern *pattern, uint32_t next)
{
	const struct pattern *part = pattern->parts.items[0];
	uint32_t start = next;

	if (pattern->most == PATTERN_UNBOUNDED) {
		start = add_state(building, NFA_SPLIT, next, 0);

		const uint32_t body = build(building, part, start);

		building->nfa->states.items[start].other = body;
	} else {
		for (uint32_t i = pattern->least; i < pattern->most && !is_full(building); i++)
			start = add_state(building, NFA_SPLIT, next, build(building, part, start));
	}
	for (uint32_t i = 0; i < pattern->least && !is_full(building); i++)
		start = build(building, part, start);
	return start;
}

/* The state from which `pattern` leads to `next`. */
static uint32_t build(struct building *building, const struct pattern *pattern, uint32_t next)
{
	building->visits++;
	if (is_full(building))
		return next;
	switch (pattern->kind) {
	case PATTERN_BYTE:
		return add_byte(building, &pattern->set, next);
	case PATTERN_SEQUENCE:
		return build_sequence(building, pattern->parts.items, pattern->parts.count, next);
	case PATTERN_REPEAT:
		return build_repeat(building, pattern, next);
	case PATTERN_BEGIN:
		return add_state(building, NFA_BEGIN, next, 0);
	case PATTERN_END:
		return add_state(building, NFA_END, next, 0);
	case PATTERN_CHOICE:
		break;
	}

	uint32_t start = add_state(building, NFA_FAIL, 0, 0);

	VEC_EACH(part, &pattern->parts)
		start = add_state(building, NFA_SPLIT, start, build(building, *part, next));
	return start;
}

static bool is_anything(const struct pattern *pattern)
{
	if (pattern->kind != PATTERN_REPEAT || pattern->least != 0 || pattern->most != PATTERN_UNBOUNDED)
		return false;

	const struct pattern *part = pattern->parts.items[0];
	const uint64_t *words = part->set.words;

	return part->kind == PATTERN_BYTE && (words[0] & words[1] & words[2] & words[3]) == UINT64_MAX;
}

static size_t shared_with(const struct nfa *nfa, const struct trail *trail,
			  const struct pattern *const *parts, size_t count)
{
	size_t shared = 0;

	count = MIN(count, trail->count);
	while (shared < count && parts[shared]->kind == PATTERN_BYTE &&
	       memcmp(&parts[shared]->set, &nfa->sets.items[nfa->states.items[trail->states[shared]].set],
		      sizeof(struct byte_set)) == 0)
		shared++;
	return shared;
}

/* Branches off the trail, and makes this the trail. True if it shares nothing, and so has a `start`. */
static bool add_branch(struct building *building, struct trail *trail, const struct pattern *const *parts,
		       size_t count, enum nfa_kind last, uint32_t *start)
{
	struct nfa *nfa = building->nfa;
	const size_t shared = shared_with(nfa, trail, parts, count);

	*start = build_sequence(building, shared ? parts + shared : parts, count - shared,
				add_state(building, last, 0, 0));
	trail->count = shared;
	for (uint32_t state = *start; !is_full(building) && trail->count < MIN(count, (size_t)TRAIL_MOST) &&
				      parts[trail->count]->kind == PATTERN_BYTE;
	     state = nfa->states.items[state].next)
		trail->states[trail->count++] = state;
	if (!shared)
		return true;

	const uint32_t fork = trail->states[shared - 1];
	const uint32_t both = add_state(building, NFA_SPLIT, *start, nfa->states.items[fork].next);

	nfa->states.items[fork].next = both;
	return false;
}

static void add_alternative(struct building *building, const struct pattern *pattern)
{
	struct nfa *nfa = building->nfa;
	const bool is_sequence = pattern->kind == PATTERN_SEQUENCE;
	const struct pattern *const *parts = is_sequence ? pattern->parts.items : &pattern;
	size_t count = is_sequence ? pattern->parts.count : 1;
	enum nfa_kind last = NFA_ACCEPT;
	bool floats = false;

	if (pattern->kind == PATTERN_CHOICE || (is_sequence && count == 1)) {
		VEC_EACH(part, &pattern->parts)
			add_alternative(building, *part);
		return;
	}
	for (; count && is_anything(parts[count - 1]); count--)
		last = NFA_PASS;
	for (; count && is_anything(parts[0]); count--, parts++)
		floats = true;

	uint32_t start;

	if (is_full(building) || !add_branch(building, floats ? &building->floating : &building->anchored,
					     parts, count, last, &start))
		return;
	if (floats)
		VEC_PUSH(nfa->arena, &nfa->floating, start);
	else
		VEC_PUSH(nfa->arena, &nfa->anchored, start);
}

bool nfa_add(struct nfa *nfa, const struct pattern *pattern, uint32_t test)
{
	struct building building = { .nfa = nfa, .test = test };

	add_alternative(&building, pattern);
	return !is_full(&building);
}

void nfa_free(struct nfa *nfa)
{
	free(nfa->states.items);
}
