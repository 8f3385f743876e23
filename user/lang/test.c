/* Reads one test: a left side, an operator, and what it is compared with. */
#include "base/suggest.h"
#include "lang/parser.h"

/* Of two symbols that start alike, the longer comes first. */
static const struct comparison comparisons[] = {
	{ .name = "==", .op = OP_EQ },
	{ .name = "=", .op = OP_EQ },
	{ .name = "!=", .op = OP_NE },
	{ .name = "<=", .op = OP_LE },
	{ .name = "<", .op = OP_LT },
	{ .name = ">=", .op = OP_GE },
	{ .name = ">", .op = OP_GT },
	{ .name = "in", .op = OP_IN, .takes_list = true },
	{ .name = "intersects", .op = OP_INTERSECTS, .takes_list = true },
	{ .name = "pmatch", .op = OP_PMATCH, .takes_list = true },
	{ .name = "exists", .op = OP_EXISTS },
	{ .name = "contains", .op = OP_CONTAINS },
	{ .name = "icontains", .op = OP_ICONTAINS },
	{ .name = "bcontains", .op = OP_CONTAINS, .hex = true },
	{ .name = "startswith", .op = OP_STARTSWITH },
	{ .name = "bstartswith", .op = OP_STARTSWITH, .hex = true },
	{ .name = "endswith", .op = OP_ENDSWITH },
	{ .name = "glob", .op = OP_GLOB },
	{ .name = "iglob", .op = OP_IGLOB },
	{ .name = "regex", .op = OP_REGEX },
};

static const char *const modifier_names[] = {
	[MODIFIER_ANYOF] = "anyof",
	[MODIFIER_ALLOF] = "allof",
	[MODIFIER_ONEOF] = "oneof",
};

static bool is_order(enum op op)
{
	return op == OP_LT || op == OP_LE || op == OP_GT || op == OP_GE;
}

static bool takes_modifier(const struct comparison *comparison)
{
	return !comparison->takes_list && comparison->op != OP_EXISTS && !is_order(comparison->op);
}

static bool take_operator(struct parser *parser, struct comparison *comparison)
{
	const struct str rest = str_slice(parser->text, parser->at, parser->text.len);
	const struct str word = parser_name(parser);

	for (size_t i = 0; i < ARRAY_SIZE(comparisons); i++) {
		const struct str name = str_of(comparisons[i].name);

		if (word.len ? str_equal(word, name) : str_starts(rest, name)) {
			*comparison = comparisons[i];
			parser->at += name.len;
			return true;
		}
	}
	return false;
}

/* A modifier comes before a list, or ends an exception's operator; anywhere else the word is a constant. */
static void take_modifier(struct parser *parser, struct comparison *comparison, char follower)
{
	const size_t start = parser->at;

	if (!takes_modifier(comparison) || !is_blank(parser_peek(parser)))
		return;
	parser_skip_blanks(parser);

	const struct str word = parser_name(parser);
	const size_t modifier = index_of(word, modifier_names, ARRAY_SIZE(modifier_names));

	parser->at += word.len;
	parser_skip_blanks(parser);
	if (modifier == ARRAY_SIZE(modifier_names) || parser_peek(parser) != follower) {
		parser->at = start;
		return;
	}
	comparison->takes_list = true;
	comparison->modifier = (enum modifier)modifier;
}

bool comparison_of(struct str text, struct comparison *comparison)
{
	struct parser parser = { .text = text };

	if (!take_operator(&parser, comparison))
		return false;
	take_modifier(&parser, comparison, '\0');
	return parser.at == text.len;
}

static bool parse_operator(struct parser *parser, struct comparison *comparison)
{
	struct suggestion near = { .word = parser_name(parser) };

	if (take_operator(parser, comparison)) {
		if (takes_modifier(comparison) && is_letter(comparison->name[0]) &&
		    !is_blank(parser_peek(parser)))
			return parser_expected(parser, "a space and a value");
		take_modifier(parser, comparison, '(');
		return true;
	}
	if (str_is(near.word, "not"))
		return parser_fail(parser, parser->at, "expected an operator; 'not' goes before the field");
	for (size_t i = 0; i < ARRAY_SIZE(comparisons); i++)
		if (is_letter(comparisons[i].name[0]))
			suggest_offer(&near, comparisons[i].name);
	if (!near.best)
		return parser_expected(parser, "an operator");
	return parser_fail(parser, parser->at, "unknown operator '%.*s'%s", SHOW(near.word),
			   suggest_phrase(parser->arena, &near));
}

static bool applies_to(const struct comparison *comparison, enum type type)
{
	const enum op op = comparison->op;

	if (op == OP_EXISTS || op == OP_IN || op == OP_INTERSECTS)
		return true;
	if (op == OP_EQ || op == OP_NE)
		return type != TYPE_LIST;
	if (type == TYPE_BYTES)
		return op == OP_CONTAINS || op == OP_STARTSWITH || op == OP_ENDSWITH;
	if (type == TYPE_NUMBER || type == TYPE_PORT)
		return is_order(op);
	return type == TYPE_TEXT && !comparison->hex;
}

static bool parse_constants(struct parser *parser, const struct comparison *comparison, struct test *test)
{
	/* What is left of `in my_list` when the list has one item. */
	if (!parser_take(parser, '('))
		return is_letter(parser_peek(parser)) ? parse_constant(parser, comparison, test)
						      : parser_expected(parser, "'('");
	parser_skip_blanks(parser);
	if (parser_take(parser, ')'))
		return true;
	do {
		parser_skip_blanks(parser);
		if (parser_peek(parser) == '(')
			return parser_fail(
				parser, parser->at,
				"expected a value or ')'; a list item with parentheses needs two layers of quotes");
		if (!parse_constant(parser, comparison, test))
			return false;
		parser_skip_blanks(parser);
	} while (parser_take(parser, ','));
	return parser_take(parser, ')') || parser_expected(parser, "',' or ')'");
}

static bool is_field(const struct operand *operand, enum field_id id)
{
	return operand->kind == OPERAND_FIELD && operand->field.id == id;
}

static bool reads_event_type(const struct operand *operand)
{
	for (size_t i = 0; i < operand->args.count; i++)
		if (reads_event_type(operand->args.items[i]))
			return true;
	return is_field(operand, FIELD_EVT_TYPE);
}

static enum type comparable(enum type type)
{
	return type == TYPE_PORT ? TYPE_NUMBER : type;
}

static bool parse_other_field(struct parser *parser, const struct comparison *comparison, struct test *test)
{
	const size_t start = parser->at;
	const struct operand *left = test->left;
	const struct operand *right = parse_right_operand(parser);

	if (!right)
		return false;
	if (test->op == OP_PMATCH || test->op == OP_REGEX)
		parser_fault(parser, start, "'%s' takes no field on its right", comparison->name);
	else if (!operand_combines(left) || is_field(left, FIELD_EVT_TYPE))
		parser_fault(parser, start, "%s is compared only with constants", field_name(left->field.id));
	else if (!operand_combines(right))
		parser_fault(parser, start, "%s is compared only with constants",
			     field_name(right->field.id));
	else if (comparable(left->type) != comparable(right->type))
		parser_fault(parser, start, "the left side is %s, but this is %s", type_name(left->type),
			     type_name(right->type));
	test->right = right;
	return true;
}

static bool parse_right(struct parser *parser, const struct comparison *comparison, struct test *test)
{
	if (test->op == OP_EXISTS)
		return true;
	parser_skip_blanks(parser);
	if (parser_at_transformer(parser))
		return parse_other_field(parser, comparison, test);
	if (comparison->takes_list)
		return parse_constants(parser, comparison, test);

	const char *next = parser->text.data + parser->at;

	if (is_order(test->op) && !is_digit(next[is_one_of(next[0], "+-")]))
		return parser_expected(parser, "an unquoted number, or val(FIELD)");
	if (!parse_constant(parser, comparison, test))
		return false;
	if (parser_peek(parser) == ',')
		return parser_fail(
			parser, parser->at,
			"'%s' takes one value; for several, or for a list, write '%s (...)'",
			comparison->name,
			test->op == OP_EQ ? "in" : arena_printf(parser->arena, "%s anyof", comparison->name));
	return true;
}

static void doubt_long_name(struct parser *parser, size_t start, const struct test *test)
{
	const struct operand *left = test->left;

	if (!is_field(left, FIELD_PROC_NAME) && !is_field(left, FIELD_PROC_PNAME) &&
	    !is_field(left, FIELD_PROC_ANAME))
		return;
	if (!test->constants.count || (test->op != OP_EQ && test->op != OP_IN))
		return;
	for (size_t i = 0; i < test->constants.count; i++)
		if (test->constants.items[i].value.text.len <= LONGEST_PROCESS_NAME)
			return;
	parser_warn(parser, CODE_WEAK_RULE, start, "%s is cut to %d bytes, so it is never '%s'",
		    field_name(left->field.id), LONGEST_PROCESS_NAME,
		    test->constants.items[0].value.text.data);
}

/* Events count from 1, and rule files write false as `evt.num = 0` and true as `evt.num >= 0`. */
static void fold_event_number(struct expr *expr)
{
	const struct test *test = &expr->test;

	if (!is_field(test->left, FIELD_EVT_NUM) || test->constants.count != 1 ||
	    test->constants.items[0].value.number > 0)
		return;
	*expr = (struct expr){
		.kind = test->op == OP_NE || test->op == OP_GT || test->op == OP_GE ? EXPR_AND : EXPR_OR,
	};
}

const struct expr *parse_test(struct parser *parser)
{
	const size_t start = parser->at;
	const struct operand *left = parse_operand(parser);
	struct comparison comparison = { 0 };

	if (!left)
		return NULL;
	if (left->kind != OPERAND_FIELD && reads_event_type(left))
		parser_fault(parser, start, "evt.type takes no transformer");
	parser_skip_blanks(parser);

	const size_t operator_at = parser->at;
	struct expr *expr = new_expr(parser->arena, EXPR_TEST, NULL);

	if (!parse_operator(parser, &comparison))
		return NULL;
	if (!applies_to(&comparison, left->type))
		parser_fault(parser, operator_at, "the operator '%s' does not apply to %.*s, which is %s",
			     comparison.name, SHOW(str_trim(str_slice(parser->text, start, operator_at))),
			     type_name(left->type));
	expr->test = (struct test){ .left = left, .op = comparison.op, .modifier = comparison.modifier };
	if (!parser_count(parser, 1) || !parse_right(parser, &comparison, &expr->test))
		return NULL;
	doubt_long_name(parser, start, &expr->test);
	fold_event_number(expr);
	return expr;
}
