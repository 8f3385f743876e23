#include "compile/lower.h"

#include "compile/specialise.h"
#include "compile/walk.h"

enum {
	CHUNK_BYTES = 4096, /* of constants in one test, so that a list of any length fits some automata */
	SMALL_NUMBERS = 32,
};

#define CHEAP 0.5
#define EVEN 0.5
#define RARELY 0.05
#define HARDLY_EVER 0.01

/* clang-format off */
static const struct meaning as_asked = { {
	[ANSWER_NO] = TRUTH_FALSE, [ANSWER_YES] = TRUTH_TRUE,
	[ANSWER_MISSING] = TRUTH_FALSE, [ANSWER_UNKNOWN] = TRUTH_UNKNOWN,
} };
/* `!=` is not `not =`: it is false for a missing value too. */
static const struct meaning differs = { {
	[ANSWER_NO] = TRUTH_TRUE, [ANSWER_YES] = TRUTH_FALSE,
	[ANSWER_MISSING] = TRUTH_FALSE, [ANSWER_UNKNOWN] = TRUTH_UNKNOWN,
} };
static const struct meaning is_known = { {
	[ANSWER_NO] = TRUTH_TRUE, [ANSWER_YES] = TRUTH_TRUE,
	[ANSWER_MISSING] = TRUTH_FALSE, [ANSWER_UNKNOWN] = TRUTH_FALSE,
} };
/* clang-format on */

/* A test, on one of the values that its left side stands for. */
struct subject {
	struct lowering *lowering;
	const struct test *test;
	enum event_kind kind;
	struct supply supply; /* of the left side, if that is a plain field */
	uint8_t each;
	struct side side;
};

struct constants {
	const struct constant *items;
	size_t count;
};

typedef VEC(struct range) range_list;

static struct recipe_writer writer_for(const struct subject *subject)
{
	const struct lowering *lowering = subject->lowering;

	return (struct recipe_writer){
		.blob = lowering->blob,
		.needs = lowering->needs,
		.needs_arena = lowering->needs_arena,
		.kind = subject->kind,
		.each = subject->each,
		.side = subject->side,
	};
}

static const struct formula *ask_node(const struct subject *subject, struct node node, struct meaning meaning)
{
	const bool gathered = node.op != NODE_BOUND && node.source >= FACT_CALL;
	const struct question question = { .node = node, .cost = gathered ? 15 : CHEAP, .chance = EVEN };

	return formula_literal(&subject->lowering->formulas, &question, meaning);
}

static const struct formula *ask_recipe(const struct subject *subject, struct recipe_writer *writer,
					struct step last, struct meaning meaning)
{
	recipe_step(writer, last);

	const struct recipe *recipe = &writer->recipe;
	const struct question question = {
		.node = { .op = NODE_RECIPE,
			  .arg = blob_add(writer->blob, recipe->steps.items,
					  recipe->steps.count * sizeof(last)) },
		.cost = recipe_cost(recipe),
		.chance = EVEN,
	};

	return formula_literal(&subject->lowering->formulas, &question, meaning);
}

static void add_numbers(struct arena *arena, range_list *ranges, enum op op, int64_t number)
{
	const bool below = op == OP_LT || op == OP_LE;
	const bool above = op == OP_GT || op == OP_GE;

	if ((op == OP_LT && number == INT64_MIN) || (op == OP_GT && number == INT64_MAX))
		return;
	VEC_PUSH(arena, ranges,
		 (struct range){ number_key(below ? INT64_MIN : number + (op == OP_GT)),
				 number_key(above ? INT64_MAX : number - (op == OP_LT)) });
}

/* An IPv6 network that spans the mapped addresses does not hold them: they are IPv4. */
static void add_network(struct arena *arena, range_list *ranges, const struct value *network)
{
	const struct range ipv4 = { { 0, UINT64_C(0xffff) << 32 }, { 0, (UINT64_C(1) << 48) - 1 } };
	struct range range = { 0 };

	for (size_t bit = 0; bit < ADDRESS_BITS; bit++) {
		const uint64_t place = UINT64_C(1) << (63 - bit % 64);
		const bool set =
			bit < network->prefix && network->address.bytes[bit / 8] >> (7 - bit % 8) & 1;

		*(bit < 64 ? &range.first.high : &range.first.low) |= set ? place : 0;
		*(bit < 64 ? &range.last.high : &range.last.low) |= set || bit >= network->prefix ? place : 0;
	}
	if (network->prefix >= IPV4_PREFIX || range.first.high || range.first.low > ipv4.first.low ||
	    (!range.last.high && range.last.low < ipv4.last.low)) {
		VEC_PUSH(arena, ranges, range);
		return;
	}
	VEC_PUSH(arena, ranges, (struct range){ range.first, { 0, ipv4.first.low - 1 } });
	if (range.last.high || range.last.low > ipv4.last.low)
		VEC_PUSH(arena, ranges, (struct range){ { 0, ipv4.last.low + 1 }, range.last });
}

/* The bits for ranges that lie wholly among the small numbers, or else 0. */
static uint32_t small_set(const range_list *ranges)
{
	uint32_t bits = 0;

	VEC_EACH(range, ranges) {
		if (range->first.low < NUMBER_KEY(0) || range->last.low >= NUMBER_KEY(SMALL_NUMBERS))
			return 0;
		for (uint64_t key = range->first.low; key <= range->last.low; key++)
			bits |= 1U << (key - NUMBER_KEY(0));
	}
	return bits;
}

static const struct formula *ask_number(const struct subject *subject, enum op op, struct constants constants,
					struct meaning meaning)
{
	struct blob *blob = subject->lowering->blob;
	const enum supply_kind supply = subject->supply.kind;
	struct node node = { .op = supply == SUPPLY_ADDRESS ? NODE_ADDRESS : NODE_NUMBER,
			     .source = subject->supply.source };
	range_list ranges = { 0 };

	if (op == OP_EXISTS)
		VEC_PUSH(blob->arena, &ranges, (struct range){ .last = { UINT64_MAX, UINT64_MAX } });
	for (size_t i = 0; constants.items && i < constants.count; i++) {
		if (supply == SUPPLY_ADDRESS)
			add_network(blob->arena, &ranges, &constants.items[i].value);
		else
			add_numbers(blob->arena, &ranges, op, constants.items[i].value.number);
	}
	if (supply == SUPPLY_NUMBER && small_set(&ranges)) {
		node.op = NODE_SMALL;
		node.arg = small_set(&ranges);
		return ask_node(subject, node, meaning);
	}
	node.arg = blob_add_ranges(blob, ranges.items, ranges.count);
	if (supply == SUPPLY_NUMBER || supply == SUPPLY_ADDRESS)
		return ask_node(subject, node, meaning);

	struct recipe_writer writer = writer_for(subject);

	recipe_operand(&writer, subject->test->left);
	return ask_recipe(subject, &writer, (struct step){ .op = STEP_IN_RANGES, .arg = node.arg }, meaning);
}

/* fnmatch() ends a text at its first NUL. */
static void write_compared(struct recipe_writer *writer, const struct operand *operand, enum op op)
{
	recipe_operand(writer, operand);
	if ((op == OP_GLOB || op == OP_IGLOB || op == OP_PMATCH) && operand_is_binary(operand))
		recipe_convert(writer, CONVERT_NTH, 0);
}

static const struct formula *ask_text(const struct subject *subject, enum op op, struct constants constants,
				      struct meaning meaning)
{
	const struct operand *left = subject->test->left;
	struct recipe_writer writer = writer_for(subject);
	const bool of_names = operand_is_of_names(left);
	struct question question = { .chance = op == OP_EXISTS ? 1 - RARELY : RARELY };

	write_compared(&writer, left, op);
	question.test =
		scans_add(&subject->lowering->scans, &writer.recipe, of_names && op == OP_IN ? OP_EQ : op,
			  of_names || left->type == TYPE_LIST, constants.items, constants.count);
	question.recipe = writer.recipe;
	question.cost = recipe_cost(&writer.recipe);
	return formula_literal(&subject->lowering->formulas, &question, meaning);
}

/* Nearly every path starts with a slash, and a test that passes holds up its scan. So the opposite is asked.
 */
static const struct formula *ask_if_absolute(const struct subject *subject)
{
	struct lowering *lowering = subject->lowering;
	struct recipe_writer writer = writer_for(subject);
	struct question question = { .chance = HARDLY_EVER };

	/* Tests are told apart by their text, and no regular expression has this one. */
	if (!lowering->pathless.regex)
		lowering->pathless =
			(struct constant){ .value.text = str_of("("),
					   .regex = language_of_pathless(&lowering->scans.languages) };
	recipe_operand(&writer, subject->test->left);
	question.test = scans_add(&lowering->scans, &writer.recipe, OP_REGEX, false, &lowering->pathless, 1);
	question.recipe = writer.recipe;
	question.cost = recipe_cost(&writer.recipe);
	return formula_literal(&lowering->formulas, &question, differs);
}

static bool is_textual(enum type type)
{
	return type == TYPE_TEXT || type == TYPE_BYTES || type == TYPE_LIST;
}

/* Does the operator hold for any of the constants? For `!=`: for all of them? */
static const struct formula *ask(const struct subject *subject, struct constants constants)
{
	struct formulas *formulas = &subject->lowering->formulas;
	const bool negated = subject->test->op == OP_NE;
	const enum op op = negated ? OP_EQ : subject->test->op;
	const enum type type = subject->test->left->type;
	size_t bytes = 0;

	if (!is_textual(type))
		return ask_number(subject, op, constants, negated ? differs : as_asked);
	if (op == OP_STARTSWITH && constants.items && constants.count == 1 &&
	    str_is(constants.items[0].value.text, "/") && subject->supply.kind == SUPPLY_TEXT &&
	    subject->supply.depth != DEPTH_EACH && type == TYPE_TEXT &&
	    !operand_is_of_names(subject->test->left))
		return ask_if_absolute(subject);
	for (size_t i = 0; constants.items && i < constants.count; i++)
		bytes += constants.items[i].value.text.len + 1;
	if (bytes <= CHUNK_BYTES || constants.count == 1 || type == TYPE_LIST)
		return ask_text(subject, op, constants, negated ? differs : as_asked);

	const size_t half = constants.count / 2;

	return formula_pair(
		formulas, negated ? FORMULA_AND : FORMULA_OR,
		ask(subject, (struct constants){ constants.items, half }),
		ask(subject, (struct constants){ constants.items + half, constants.count - half }));
}

struct passes {
	const struct formula *none, *one;
};

static struct passes count_passes(struct formulas *formulas, const struct formula *const *tests, size_t count)
{
	if (count == 1)
		return (struct passes){ formula_not(formulas, tests[0]), tests[0] };

	const struct passes first = count_passes(formulas, tests, count / 2);
	const struct passes second = count_passes(formulas, tests + count / 2, count - count / 2);

	return (struct passes){
		formula_pair(formulas, FORMULA_AND, first.none, second.none),
		formula_pair(formulas, FORMULA_OR,
			     formula_pair(formulas, FORMULA_AND, first.one, second.none),
			     formula_pair(formulas, FORMULA_AND, first.none, second.one)),
	};
}

static const struct formula *lower_constants(const struct subject *subject)
{
	struct formulas *formulas = &subject->lowering->formulas;
	const struct test *test = subject->test;
	formula_list each = { 0 };

	if (is_one_question(test))
		return ask(subject, (struct constants){ test->constants.items, test->constants.count });
	VEC_EACH(constant, &test->constants)
		VEC_PUSH(formulas->arena, &each, ask(subject, (struct constants){ constant, 1 }));
	if (test->modifier == MODIFIER_ONEOF && each.count)
		return count_passes(formulas, each.items, each.count).one;
	return formula_group(formulas, test->modifier == MODIFIER_ALLOF ? FORMULA_AND : FORMULA_OR,
			     each.items, each.count);
}

/* One scan can run over all ancestors only to ask whether any of them passes one pattern. */
static const struct formula *lower_ancestors(struct subject *subject)
{
	struct formulas *formulas = &subject->lowering->formulas;
	formula_list each = { 0 };

	subject->each = DEPTH_EACH;
	if (subject->supply.kind == SUPPLY_TEXT && subject->test->op != OP_NE &&
	    is_one_question(subject->test))
		return lower_constants(subject);
	for (int depth = 1; depth <= LINEAGE_ROOM; depth++) {
		subject->each = (uint8_t)depth;
		VEC_PUSH(formulas->arena, &each, lower_constants(subject));
	}
	return formula_group(formulas, FORMULA_OR, each.items, each.count);
}

/* The client's end only counts once it is chosen. */
static const struct formula *lower_ends(struct subject *subject)
{
	struct formulas *formulas = &subject->lowering->formulas;
	const struct formula *server = lower_constants(subject);

	subject->supply.source = client_fact(subject->supply.source);

	const struct formula *client = lower_constants(subject);
	const struct formula *chosen = ask_node(
		subject, (struct node){ .op = NODE_SMALL, .source = subject->supply.source }, is_known);

	if (subject->test->op != OP_NE)
		return formula_pair(formulas, FORMULA_OR, server,
				    formula_pair(formulas, FORMULA_AND, chosen, client));
	return formula_pair(formulas, FORMULA_AND, server,
			    formula_pair(formulas, FORMULA_OR, formula_not(formulas, chosen), client));
}

static const struct formula *compare_addresses(const struct subject *subject)
{
	const bool negated = subject->test->op == OP_NE;
	const uint8_t other = supply_of(&subject->test->right->field, subject->kind).source;
	const struct formula *halves[2];

	for (uint8_t half = 0; half < 2; half++) {
		struct recipe_writer writer = writer_for(subject);

		recipe_step(&writer,
			    (struct step){ .op = STEP_NUMBER, .source = subject->supply.source + half });
		recipe_step(&writer, (struct step){ .op = STEP_NUMBER, .source = other + half });
		halves[half] = ask_recipe(subject, &writer,
					  (struct step){ .op = STEP_ORDER_NUMBERS, .source = ORDER_EQUAL },
					  negated ? differs : as_asked);
	}
	return formula_group(&subject->lowering->formulas, negated ? FORMULA_OR : FORMULA_AND, halves, 2);
}

static const struct formula *compare_fields(const struct subject *subject)
{
	static const struct step comparisons[] = {
		[OP_EQ] = { .op = STEP_ORDER_TEXTS, .source = ORDER_EQUAL },
		[OP_IN] = { .op = STEP_ORDER_TEXTS, .source = ORDER_EQUAL },
		[OP_INTERSECTS] = { .op = STEP_ORDER_TEXTS, .source = ORDER_EQUAL },
		[OP_NE] = { .op = STEP_ORDER_TEXTS, .source = ORDER_LESS | ORDER_GREATER },
		[OP_LT] = { .op = STEP_ORDER_TEXTS, .source = ORDER_LESS },
		[OP_LE] = { .op = STEP_ORDER_TEXTS, .source = ORDER_LESS | ORDER_EQUAL },
		[OP_GT] = { .op = STEP_ORDER_TEXTS, .source = ORDER_GREATER },
		[OP_GE] = { .op = STEP_ORDER_TEXTS, .source = ORDER_GREATER | ORDER_EQUAL },
		[OP_CONTAINS] = { .op = STEP_FIND, .source = FIND_ANY_START | FIND_ANY_END },
		[OP_ICONTAINS] = { .op = STEP_FIND, .source = FIND_ANY_START | FIND_ANY_END },
		[OP_STARTSWITH] = { .op = STEP_FIND, .source = FIND_ANY_END },
		[OP_ENDSWITH] = { .op = STEP_FIND, .source = FIND_ANY_START },
		[OP_GLOB] = { .op = STEP_FIND, .source = FIND_GLOB },
		[OP_IGLOB] = { .op = STEP_FIND, .source = FIND_GLOB },
	};
	const struct test *test = subject->test;
	const struct operand *sides[] = { test->left, test->right };
	struct recipe_writer writer = writer_for(subject);
	struct step comparison = comparisons[test->op];

	if (subject->supply.kind == SUPPLY_ADDRESS)
		return compare_addresses(subject);
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		write_compared(&writer, sides[i], test->op);
		if (test->op == OP_ICONTAINS || test->op == OP_IGLOB)
			recipe_convert(&writer, CONVERT_LOWER, 0);
	}
	if (!is_textual(test->left->type))
		comparison.op = STEP_ORDER_NUMBERS;
	return ask_recipe(subject, &writer, comparison, as_asked);
}

static struct value word_value(const void *word, const struct field_ref *field, struct arena *arena)
{
	(void)field;
	(void)arena;
	return (struct value){ .presence = VALUE_PRESENT, .text = str_of(word) };
}

/* A field with only a few values is tried on each of them now. */
static const struct formula *lower_few(const struct subject *subject)
{
	const struct vocabulary *vocabulary = subject->supply.vocabulary;
	struct node node = { .op = NODE_SMALL, .source = subject->supply.source };

	for (size_t i = 0; i < vocabulary->count; i++) {
		const struct event_view view = { word_value, vocabulary->terms[i].text };

		if (interpret_test(subject->test, &view, subject->lowering->blob->arena) == TRUTH_TRUE)
			node.arg |= 1U << i;
	}
	return ask_node(subject, node, as_asked);
}

static bool holds_for_word(const struct subject *subject, const char *word)
{
	const struct event_view view = { word_value, word };

	return interpret_test(subject->test, &view, subject->lowering->blob->arena) != TRUTH_FALSE;
}

/* Whether the field is the one word of a number, and the test fails on numbers that have none. */
static bool picks_words(const struct subject *subject)
{
	return subject->supply.kind == SUPPLY_WORD && !subject->supply.vocabulary->separator &&
	       subject->test->left->type == TYPE_TEXT &&
	       !holds_for_word(subject, subject->supply.vocabulary->none);
}

/* Such a test is one on the number, so no word is spelt and scanned. */
static const struct formula *lower_words(const struct subject *subject)
{
	const struct vocabulary *vocabulary = subject->supply.vocabulary;
	struct blob *blob = subject->lowering->blob;
	range_list ranges = { 0 };

	for (size_t i = 0; i < vocabulary->count; i++)
		if (holds_for_word(subject, vocabulary->terms[i].text))
			add_numbers(blob->arena, &ranges, OP_EQ, (int64_t)vocabulary->terms[i].number);

	struct node node = { .op = NODE_SMALL, .source = subject->supply.source, .arg = small_set(&ranges) };

	if (ranges.count && !node.arg) {
		node.op = NODE_NUMBER;
		node.arg = blob_add_ranges(blob, ranges.items, ranges.count);
	}
	return ask_node(subject, node, as_asked);
}

static const struct formula *lower_bound(const struct subject *subject)
{
	struct lowering *lowering = subject->lowering;
	void **slot = table_slot(lowering->blob->arena, &lowering->bound, KEY_OF(subject->test));

	if (!*slot) {
		const struct node node = { .op = NODE_BOUND, .arg = (uint32_t)lowering->needs->tests.count };

		VEC_PUSH(lowering->needs_arena, &lowering->needs->tests, subject->test);
		*slot = (void *)ask_node(subject, node, as_asked);
	}
	return *slot;
}

static const struct formula *lower_new_test(struct lowering *lowering, const struct test *test,
					    enum event_kind kind, struct side side)
{
	struct subject subject = { .lowering = lowering, .test = test, .kind = kind, .side = side };
	enum spread spread = SPREAD_NONE;

	if (recipe_obstacle(test, kind))
		return formula_constant(&lowering->formulas, TRUTH_UNKNOWN);
	if (!(supplies_of(test, kind) & ~(SUPPLY_BIT(SUPPLY_SANDBOX) | SUPPLY_BIT(SUPPLY_NO_RUNTIME))))
		return lower_bound(&subject);
	if (test->left->kind == OPERAND_FIELD) {
		subject.supply = supply_of(&test->left->field, kind);
		spread = field_spread(&test->left->field);
	}
	if (test->right)
		return compare_fields(&subject);
	if (subject.supply.kind == SUPPLY_WORD && !subject.supply.vocabulary->none)
		return lower_few(&subject);
	if (picks_words(&subject))
		return lower_words(&subject);
	if (spread == SPREAD_ANCESTORS)
		return lower_ancestors(&subject);
	return spread == SPREAD_ENDS ? lower_ends(&subject) : lower_constants(&subject);
}

const struct formula *lower_test(struct lowering *lowering, const struct test *test, enum event_kind kind,
				 struct side side)
{
	if (test->left->kind != OPERAND_FIELD || test->right)
		return lower_new_test(lowering, test, kind, side);

	const struct supply supply = supply_of(&test->left->field, kind);

	if (supply.kind != SUPPLY_TEXT)
		return lower_new_test(lowering, test, kind, side);

	const uintptr_t key[] = { (uintptr_t)test, supply.source, supply.depth,
				  supply.shape,	   side.name,	  side.path };
	void **slot = table_slot(lowering->formulas.arena, &lowering->text_tests, KEY_OF(key));

	if (!*slot)
		*slot = (void *)lower_new_test(lowering, test, kind, side);
	return *slot;
}

static const struct formula *lower_new(struct lowering *lowering, const struct expr *condition,
				       enum event_kind kind)
{
	struct formulas *formulas = &lowering->formulas;
	formula_list parts = { 0 };

	if (condition->kind == EXPR_TEST)
		return lower_test(lowering, &condition->test, kind, (struct side){ .name = SIDE_NONE });
	if (condition->kind == EXPR_NOT)
		return formula_not(formulas, lower(lowering, condition->children.items[0], kind));
	VEC_EACH(child, &condition->children)
		VEC_PUSH(formulas->arena, &parts, lower(lowering, *child, kind));
	return formula_group(formulas, condition->kind == EXPR_AND ? FORMULA_AND : FORMULA_OR, parts.items,
			     parts.count);
}

const struct formula *lower(struct lowering *lowering, const struct expr *condition, enum event_kind kind)
{
	const uintptr_t key[] = { (uintptr_t)condition, kind };
	void **slot = table_slot(lowering->formulas.arena, &lowering->conditions, KEY_OF(key));

	if (!*slot)
		*slot = (void *)lower_new(lowering, condition, kind);
	return *slot;
}
