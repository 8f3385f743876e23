/* Reads `or`, `and`, `not`, parentheses and macros. */
#include "lang/limits.h"
#include "lang/parser.h"

struct expr *new_expr(struct arena *arena, enum expr_kind kind, const struct expr *child)
{
	struct expr *expr = NEW(arena, struct expr);

	expr->kind = kind;
	if (child)
		VEC_PUSH(arena, &expr->children, child);
	return expr;
}

static bool take_keyword(struct parser *parser, const char *keyword)
{
	parser_skip_blanks(parser);

	const size_t len = strlen(keyword);
	const char *next = parser->text.data + parser->at;

	if (strncmp(next, keyword, len) != 0 || (next[len] && !is_blank(next[len]) && next[len] != '('))
		return false;
	parser->at += len;
	return true;
}

/* Whether there is room for so many more levels. */
static bool fits(struct parser *parser, size_t at, size_t levels)
{
	parser->unit->nesting = MAX(parser->unit->nesting, parser->nesting + levels);
	return parser->outer_nesting + parser->nesting + levels <= LIMIT_NESTING ||
	       parser_limit(parser, at, "parentheses, 'not' and macros are nested more than %d deep",
			    LIMIT_NESTING);
}

static const char *hint_for_macro(struct parser *parser, struct str name)
{
	static const char *const keywords[] = { "and", "or", "not" };
	static const char *const official[] = { "spawned_process", "open_read",	 "open_write",
						"outbound",	   "container",	 "never_true",
						"sensitive_files", "shell_procs" };

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		if (str_is_folded(name, keywords[i]))
			return "; 'and' and 'or' stand between two conditions, and keywords are lower case";
	parser_skip_blanks(parser);
	if (is_one_of(parser_peek(parser), "=!<>"))
		return "; a field has a dot in its name";
	if (index_of(name, official, ARRAY_SIZE(official)) < ARRAY_SIZE(official))
		return "; Falco's falco_rules.yaml defines it, so load that file first";
	return item_suggest(parser->loader, ITEM_MACRO, name);
}

static struct item *find_macro(struct parser *parser, size_t start, struct str name)
{
	struct item *user = parser->pasted->user;
	struct item *macro = item_use(parser->loader, ITEM_MACRO, name, user);
	struct reporter *reporter = &parser->loader->reporter;
	const struct origin origin = pasted_origin(parser->pasted, start);

	if (!macro)
		report(reporter, CODE_ERR_VALIDATE, origin, "undefined macro '%.*s'%s", SHOW(name),
		       hint_for_macro(parser, name));
	else if (macro->unit->state == UNIT_BUSY)
		report(reporter, CODE_ERR_VALIDATE, origin, "the macro '%.*s' leads back to itself",
		       SHOW(name));
	else if (user->kind == ITEM_MACRO && macro->first > user->latest)
		report(reporter, CODE_ERR_VALIDATE, origin,
		       "the macro '%.*s' is defined further down, and a macro sees only those before it",
		       SHOW(name));
	else
		return macro;
	return NULL;
}

static const struct expr *parse_macro(struct parser *parser, struct str name)
{
	const size_t start = parser->at;

	parser->at += name.len;

	struct item *macro = find_macro(parser, start, name);

	if (!macro || !fits(parser, start, 1))
		return NULL;
	compile_macro(parser->loader, macro, parser->outer_nesting + parser->nesting + 1);
	if (macro->unit->state != UNIT_READY || !fits(parser, start, 1 + macro->unit->nesting))
		return NULL;
	if (!parser->unit->fault)
		parser->unit->fault = macro->unit->fault;
	parser_count_shared(parser, start, macro->unit->terms);
	VEC_PUSH(parser->arena, &parser->unit->macros, macro);
	return macro->unit->condition;
}

static const struct expr *parse_chain(struct parser *parser, enum expr_kind kind);
static const struct expr *parse_unary(struct parser *parser);

static const struct expr *parse_negation(struct parser *parser)
{
	const struct expr *inner = parse_unary(parser);

	return inner && parser_count(parser, 1) ? new_expr(parser->arena, EXPR_NOT, inner) : NULL;
}

static const struct expr *parse_group(struct parser *parser, size_t start)
{
	const struct expr *inner = parse_chain(parser, EXPR_OR);

	if (!inner || parser_take(parser, ')'))
		return inner;
	if (parser_peek(parser))
		parser_expected(parser, "'and', 'or' or ')'");
	else
		parser_fail(parser, start, "expected ')' to close this '('");
	return NULL;
}

static const struct expr *parse_unary(struct parser *parser)
{
	parser_skip_blanks(parser);

	const size_t start = parser->at;
	const bool negated = take_keyword(parser, "not");

	if (negated || parser_take(parser, '(')) {
		if (!fits(parser, start, 1))
			return NULL;
		parser->nesting++;

		const struct expr *inner = negated ? parse_negation(parser) : parse_group(parser, start);

		parser->nesting--;
		return inner;
	}

	const struct str name = parser_name(parser);

	if (!is_letter(parser_peek(parser))) {
		parser_expected(parser, "a field, a macro or '('");
		return NULL;
	}
	if (!str_has(name, '.') && name.data[name.len] != '(')
		return parse_macro(parser, name);

	struct finding *earlier = parser_set_fault_aside(parser);
	const struct expr *test = parse_test(parser);

	parser_restore_fault(parser, earlier);
	return test;
}

/* Operands joined by `or`, or by `and`. */
static const struct expr *parse_chain(struct parser *parser, enum expr_kind kind)
{
	struct expr *chain = NULL;

	for (;;) {
		const struct expr *next =
			kind == EXPR_OR ? parse_chain(parser, EXPR_AND) : parse_unary(parser);

		if (!next)
			return NULL;
		if (chain)
			VEC_PUSH(parser->arena, &chain->children, next);
		if (!take_keyword(parser, kind == EXPR_OR ? "or" : "and"))
			return chain ? chain : next;
		if (!parser_count(parser, 1))
			return NULL;
		if (!chain)
			chain = new_expr(parser->arena, kind, next);
	}
}

const struct expr *parse_condition(struct parser *parser)
{
	const struct expr *expr = parse_chain(parser, EXPR_OR);

	if (!expr || !parser_peek(parser))
		return expr;
	if (parser_peek(parser) == ')')
		parser_fail(parser, parser->at, "this ')' closes nothing");
	else
		parser_expected(parser, "'and' or 'or'");
	return NULL;
}
