/* A condition after lists, macros and exceptions are expanded and every type is checked. Immutable. */
#pragma once

#include "lang/field.h"
#include "lang/pattern.h"

enum operand_kind {
	OPERAND_FIELD,
	OPERAND_TEXT, /* a quoted constant given to a transformer */
	OPERAND_LIST, /* (a, b, "c") given to join or getopt; missing if any of `args` is */
	OPERAND_TOLOWER,
	OPERAND_TOUPPER,
	OPERAND_B64,
	OPERAND_BASENAME,
	OPERAND_LEN,
	OPERAND_CONCAT,
	OPERAND_JOIN,	/* args: the separator, the list */
	OPERAND_GETOPT, /* args: the list, the option letters; `option` is its [x], or 0 */
};

/* val() leaves no trace. A transformer is missing if any argument is, and otherwise unknown if any is. */
struct operand {
	enum operand_kind kind;
	enum type type; /* of the result */
	struct field_ref field;
	struct str text;
	char option;
	VEC(const struct operand *) args;
};

enum op {
	OP_EXISTS,
	OP_EQ,
	OP_NE,
	OP_LT,
	OP_LE,
	OP_GT,
	OP_GE,
	OP_CONTAINS, /* also bcontains, with its constant decoded */
	OP_ICONTAINS,
	OP_STARTSWITH, /* also bstartswith */
	OP_ENDSWITH,
	OP_GLOB,
	OP_IGLOB,
	OP_REGEX,
	OP_IN,
	OP_INTERSECTS,
	OP_PMATCH,
};

/* How the results for several constants combine. A test with one constant, and a set operator, have ANYOF. */
enum modifier {
	MODIFIER_ANYOF,
	MODIFIER_ALLOF,
	MODIFIER_ONEOF,
};

struct constant {
	struct value value;	     /* read by the type of the left side; `text` always ends in a NUL */
	const struct pattern *regex; /* for OP_REGEX */
};

/* With no constants and no `right`, every test but OP_EXISTS is false, even on an unknown value. */
struct test {
	const struct operand *left;
	enum op op;
	enum modifier modifier;
	VEC(struct constant) constants;
	const struct operand *right; /* a field expression in place of the constants, or NULL */
};

enum expr_kind {
	EXPR_AND, /* without children, true */
	EXPR_OR,  /* without children, false */
	EXPR_NOT,
	EXPR_TEST,
};

/* Uses of one macro share its tree. The loader bounds the depth and the size with shared parts counted each
 * time. */
struct expr {
	enum expr_kind kind;
	VEC(const struct expr *) children;
	struct test test;
};
