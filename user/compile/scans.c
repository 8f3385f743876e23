#include "compile/scans.h"

#include <errno.h>

enum {
	EFFORT_IN_ALL = 400000000, /* steps, each of a few instructions */
	EFFORT_AT_ONCE = 10000000,
	EFFORT_FOR_SUMMARIES = 4 * EFFORT_AT_ONCE,
};

/* The same text of any relative has one group: proc.name, proc.pname and proc.aname share their automata. */
struct text_group {
	struct byte_map map;
	VEC(struct text_test *) tests, summaries;
};

static bool is_bytewise(const struct step *step)
{
	return step->op == STEP_CONVERT && (step->source == CONVERT_LOWER || step->source == CONVERT_UPPER ||
					    step->source == CONVERT_SPACES);
}

static uint8_t converted(enum conversion conversion, uint8_t byte)
{
	if (conversion == CONVERT_LOWER && byte >= 'A' && byte <= 'Z')
		return byte ^ 0x20;
	if (conversion == CONVERT_UPPER && byte >= 'a' && byte <= 'z')
		return byte ^ 0x20;
	return conversion == CONVERT_SPACES && !byte ? ' ' : byte;
}

static struct text_group *group_of(struct scans *scans, struct recipe *recipe)
{
	struct arena *arena = scans->blob->arena;
	const size_t count = recipe->steps.count;
	AUTO(buf_free) struct buf key = { 0 };

	VEC_EACH(step, &recipe->steps) {
		struct step anyones = *step;

		anyones.depth = step->op == STEP_TEXT ? 0 : step->depth;
		if (scans->is_of_moves && step->op == STEP_TEXT && step->source <= TEXT_FILENAME)
			anyones.source = new_name_source(step->source);
		else if (scans->shares_paths && step->op == STEP_TEXT && step->source == TEXT_PATH)
			anyones.source = TEXT_FD_NAME;
		buf_add(&key, &anyones, sizeof(anyones));
	}
	while (is_bytewise(&recipe->steps.items[recipe->steps.count - 1]))
		recipe->steps.count--;

	void **slot = table_slot(arena, &scans->group_of_text, buf_str(&key));

	if (*slot)
		return *slot;

	struct text_group *group = NEW(arena, struct text_group);

	for (size_t byte = 0; byte < 256; byte++) {
		group->map.to[byte] = (uint8_t)byte;
		for (size_t i = recipe->steps.count; i < count; i++)
			group->map.to[byte] = converted(recipe->steps.items[i].source, group->map.to[byte]);
	}
	VEC_PUSH(arena, &scans->groups, group);
	*slot = group;
	return group;
}

struct text_test *scans_add(struct scans *scans, struct recipe *recipe, enum op op, bool list,
			    const struct constant *constants, size_t count)
{
	struct arena *arena = scans->blob->arena;
	struct text_group *group = group_of(scans, recipe);
	AUTO(buf_free) struct buf key = { 0 };

	if (!list && (op == OP_IN || op == OP_INTERSECTS))
		op = OP_EQ;

	/* A list is met once for each kind of event, and may be long. */
	const uintptr_t same[] = { (uintptr_t)group, op, (uintptr_t)constants, count };
	void **met = table_slot(arena, &scans->met, KEY_OF(same));

	if (*met)
		return *met;
	buf_add_str(&key, KEY_OF(group));
	buf_add_str(&key, KEY_OF(op));
	buf_add_str(&key, KEY_OF(list));
	for (size_t i = 0; i < count; i++) {
		buf_add_str(&key, KEY_OF(constants[i].value.text.len));
		buf_add_str(&key, constants[i].value.text);
	}

	void **slot = table_slot(arena, &scans->tests, buf_str(&key));

	if (!*slot) {
		struct text_test *test = NEW(arena, struct text_test);

		test->pattern = language_of(&scans->languages, op, list, constants, count);
		test->spelling = arena_str(arena, str_slice(buf_str(&key), sizeof(void *), key.len));
		test->group = group;
		VEC_PUSH(arena, &group->tests, test);
		*slot = test;
	}
	*met = *slot;
	return *slot;
}

/* The rules on moves often have the very tests of those on paths. NULL for tests that cannot be told apart.
 */
static void **slot_of_automaton(struct blob *blob, const struct text_group *group,
				struct text_test *const *tests, size_t count)
{
	AUTO(buf_free) struct buf key = { 0 };

	buf_add_str(&key, KEY_OF(group->map));
	for (size_t i = 0; i < count; i++) {
		if (!tests[i]->spelling.len)
			return NULL;
		buf_add_str(&key, KEY_OF(tests[i]->spelling.len));
		buf_add_str(&key, tests[i]->spelling);
	}
	return table_slot(blob->arena, &blob->automata, buf_str(&key));
}

static void build_range(struct scans *scans, const struct text_group *group, struct text_test **tests,
			size_t count, int64_t *effort)
{
	const struct pattern *patterns[AUTOMATON_TESTS];
	int64_t allowed = EFFORT_AT_ONCE;

	if (*effort < 0)
		return;
	for (size_t i = 0; i < count; i++)
		patterns[i] = tests[i]->pattern;

	void **built = slot_of_automaton(scans->blob, group, tests, count);
	const uint32_t automaton =
		built && *built ? *(const uint32_t *)*built
				: automaton_build(scans->blob, patterns, count, &group->map, &allowed);

	if (built && automaton)
		*built = arena_copy(scans->blob->arena, &automaton, sizeof(automaton));
	*effort -= EFFORT_AT_ONCE - allowed;
	if (!automaton && count > 1) {
		build_range(scans, group, tests, count / 2, effort);
		build_range(scans, group, tests + count / 2, count - count / 2, effort);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		tests[i]->automaton = automaton;
		tests[i]->bits.words[i / 64] = UINT64_C(1) << (i % 64);
	}
}

int scans_build(struct scans *scans, size_t most)
{
	int64_t effort = EFFORT_IN_ALL;

	VEC_EACH(group, &scans->groups) {
		const size_t count = (*group)->tests.count;

		for (size_t first = 0; first < count; first += AUTOMATON_TESTS) {
			build_range(scans, *group, (*group)->tests.items + first,
				    MIN(count - first, (size_t)AUTOMATON_TESTS), &effort);
			if (effort < 0 || scans->blob->bytes.len > most)
				return -E2BIG;
		}
	}
	return 0;
}

bool scans_is_crowded(const struct text_test *test)
{
	return test->group->tests.count > AUTOMATON_TESTS;
}

const struct text_test *scans_add_summary(struct scans *scans, const struct text_test *const *tests,
					  size_t count)
{
	struct arena *arena = scans->blob->arena;
	void **slot = table_slot(arena, &scans->summaries,
				 (struct str){ (const char *)tests, count * sizeof(void *) });

	if (*slot)
		return *slot;

	struct text_test *summary = NEW(arena, struct text_test);
	struct pattern *any = NEW(arena, struct pattern);

	any->kind = PATTERN_CHOICE;
	for (size_t i = 0; i < count; i++)
		VEC_PUSH(arena, &any->parts, tests[i]->pattern);
	*summary = (struct text_test){ .pattern = any, .group = tests[0]->group };
	VEC_PUSH(arena, &summary->group->summaries, summary);
	*slot = summary;
	return summary;
}

void scans_build_summaries(struct scans *scans, size_t most)
{
	int64_t effort = EFFORT_FOR_SUMMARIES;

	VEC_EACH(group, &scans->groups) {
		const size_t count = MIN((*group)->summaries.count, (size_t)AUTOMATON_TESTS);

		if (count && scans->blob->bytes.len < most)
			build_range(scans, *group, (*group)->summaries.items, count, &effort);
	}
}

struct node scans_node(struct scans *scans, const struct recipe *recipe, const struct text_test *test)
{
	AUTO(buf_free) struct buf steps = { 0 };
	struct step scan = { .op = recipe->has_two_texts ? STEP_ALIKE : STEP_SCAN, .arg = test->automaton };

	VEC_EACH(step, &recipe->steps)
		if (step->op == STEP_TEXT && step->depth == DEPTH_EACH)
			scan.depth = DEPTH_EACH;
	buf_add(&steps, recipe->steps.items, recipe->steps.count * sizeof(struct step));
	buf_add(&steps, &scan, sizeof(scan));

	const uint32_t offset = blob_add(scans->blob, steps.data, steps.len);
	const size_t slots_used = scans->slots.count;
	void **slot = table_slot(scans->blob->arena, &scans->slots, KEY_OF(offset));

	/* Recipes that share a slot only cost time: the slot remembers whose result it holds. */
	if (!*slot)
		*slot = arena_copy(scans->blob->arena, &(uint8_t){ (uint8_t)(slots_used % SCAN_SLOTS) }, 1);
	return (struct node){
		.op = NODE_SCAN,
		.source = *(const uint8_t *)*slot,
		.arg = offset,
		.tests = blob_add(scans->blob, &test->bits, sizeof(test->bits)),
	};
}
