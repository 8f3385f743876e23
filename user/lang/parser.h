/* Reads conditions and outputs straight into checked trees. A function that fails returns NULL or false. */
#pragma once

#include "lang/ascii.h"
#include "lang/paste.h"

struct parser {
	struct loader *loader;
	struct arena *arena;
	struct unit *unit;
	const struct pasted *pasted;
	struct str text; /* followed by a NUL, and without any other */
	size_t at;
	enum code code;	      /* of its errors */
	size_t outer_nesting; /* where the macro being read is used */
	size_t nesting, transformers;
};

static inline char parser_peek(const struct parser *parser)
{
	return parser->text.data[parser->at];
}

static inline bool parser_take(struct parser *parser, char byte)
{
	const bool found = parser_peek(parser) == byte;

	parser->at += found;
	return found;
}

static inline void parser_skip_blanks(struct parser *parser)
{
	while (is_blank(parser_peek(parser)))
		parser->at++;
}

static inline struct str parser_since(const struct parser *parser, size_t start)
{
	return str_slice(parser->text, start, parser->at);
}

/* parser.c */
struct parser parser_of(const struct pasted *pasted, enum code code);
/* The run of letters, digits, '_' and '.' that comes next, without stepping over it. */
struct str parser_name(const struct parser *parser);
/* Reports an error of syntax. */
bool parser_fail(struct parser *parser, size_t at, const char *format, ...) PRINTF(3, 4);
bool parser_expected(struct parser *parser, const char *what);
bool parser_limit(struct parser *parser, size_t at, const char *format, ...) PRINTF(3, 4);
/* Keeps the unit's first fault. The parse goes on, and its tree will not be used. */
void parser_fault(struct parser *parser, size_t at, const char *format, ...) PRINTF(3, 4);
void parser_unknown(struct parser *parser, size_t at, const char *cause);
void parser_oversize(struct parser *parser, size_t at, const char *format, ...) PRINTF(3, 4);
/* Around one test or placeholder, so that it is checked although the unit already has a fault. */
struct finding *parser_set_fault_aside(struct parser *parser);
void parser_restore_fault(struct parser *parser, struct finding *earlier);
/* CODE_WEAK_RULE is kept for enforced rules. */
void parser_warn(struct parser *parser, enum code code, size_t at, const char *format, ...) PRINTF(4, 5);
/* Counts terms that were just read, and those of a macro that was read before. */
bool parser_count(struct parser *parser, size_t terms);
void parser_count_shared(struct parser *parser, size_t at, size_t terms);
/* At a quote: the text with its escapes decoded. */
bool parse_quoted(struct parser *parser, struct str *text);

/* operand.c */
bool parser_at_transformer(const struct parser *parser); /* val() too */
bool starts_with_transformer(struct str text);
/* A field, or a transformer other than val(). */
const struct operand *parse_operand(struct parser *parser);
/* The field whose name is the next `len` bytes, with its argument in brackets if `bracketed`. */
const struct operand *parse_field(struct parser *parser, size_t len, bool bracketed);
/* val(field), or another transformer. */
const struct operand *parse_right_operand(struct parser *parser);
/* Whether it may be transformed, or compared with another field. */
bool operand_combines(const struct operand *operand);

/* test.c */
struct comparison {
	const char *name;
	enum op op;
	bool hex;	 /* the constant is pairs of hex digits */
	bool takes_list; /* a set operator, or one with a modifier */
	enum modifier modifier;
};

/* Reads the whole of an exception's operator. */
bool comparison_of(struct str text, struct comparison *comparison);
const struct expr *parse_test(struct parser *parser);

/* constant.c: reads a string, and adds it to the test as the type of its left side demands. */
bool parse_constant(struct parser *parser, const struct comparison *comparison, struct test *test);
/* Reads value->text, which ends in a NUL, as `type`. Gives what it should have been, or NULL if it is that.
 */
const char *constant_convert(struct arena *arena, enum type type, bool hex, struct value *value);

/* condition.c and output.c: these read all of the text. */
const struct expr *parse_condition(struct parser *parser);
const struct template *parse_output(struct parser *parser);
struct expr *new_expr(struct arena *arena, enum expr_kind kind, const struct expr *child);
