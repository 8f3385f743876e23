/*
 * The normal form of conditions: `and` and `or` over questions that the kernel can ask. Negations lie inside
 * the literals, so an unknown answer can be taken as true to learn whether a rule may match, and as false to
 * learn whether it must. Equal formulas are one object, and parts are ordered so that a decision comes
 * cheaply.
 */
#pragma once

#include "base/table.h"
#include "compile/scans.h"

enum formula_kind {
	FORMULA_AND, /* without parts, true */
	FORMULA_OR,  /* without parts, false */
	FORMULA_UNKNOWN,
	FORMULA_LITERAL,
};

struct question {
	struct node node;	      /* without its edges; not used with `test` */
	const struct text_test *test; /* or NULL */
	struct recipe recipe;	      /* of the text that `test` is about */
	double cost, chance;	      /* guesses: instructions in hundreds, and how often the answer is yes */
};

struct meaning {
	uint8_t of[ANSWER_COUNT]; /* enum truth */
};

struct formula {
	enum formula_kind kind;
	size_t number;
	double cost, chance;
	bool may_be_unknown;
	VEC(const struct formula *) parts;
	struct question question;
	struct meaning meaning;
};

struct formulas {
	struct arena *arena;
	struct table known, negations;
	const struct formula *constants[TRUTH_TRUE + 1];
	char *key; /* room to make one in */
	size_t key_room;
};

typedef VEC(const struct formula *) formula_list;

/* For two that have a `test`. */
bool questions_share_text(const struct question *a, const struct question *b);
bool questions_share_scan(const struct question *a, const struct question *b);

const struct formula *formula_constant(struct formulas *formulas, enum truth truth);
const struct formula *formula_literal(struct formulas *formulas, const struct question *question,
				      struct meaning meaning);
const struct formula *formula_group(struct formulas *formulas, enum formula_kind kind,
				    const struct formula *const *parts, size_t count);
/* A group whose parts are asked in the order given. */
const struct formula *formula_sequence(struct formulas *formulas, enum formula_kind kind,
				       const struct formula *const *parts, size_t count);
const struct formula *formula_pair(struct formulas *formulas, enum formula_kind kind, const struct formula *a,
				   const struct formula *b);
const struct formula *formula_not(struct formulas *formulas, const struct formula *formula);
/* The formula that is `unknown_is` wherever this one is unknown. */
const struct formula *formula_decided(struct formulas *formulas, const struct formula *formula,
				      enum truth unknown_is);
