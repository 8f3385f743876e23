/* What bounds the time, the memory and the stack that rule files can ask for. docs/rule-language.md lists
 * them. */
#pragma once

enum {
	LIMIT_FILE_BYTES = 4 << 20,
	LIMIT_SCALAR_BYTES = 256 << 10,
	LIMIT_YAML_DEPTH = 32,
	LIMIT_TAG_DIRECTIVES = 100,
	/* For all files together, with an alias counted at each use and each node as YAML_NODE_BYTES more. */
	LIMIT_YAML_BYTES = 16 << 20,
	YAML_NODE_BYTES = 16,

	LIMIT_PROFILE_FILES = 16, /* that make up one profile */
	LIMIT_PROFILE_ITEMS = 10000,
	LIMIT_PROFILE_TEXT_BYTES = 32 << 10, /* of one item, with its variables expanded */

	LIMIT_LIST_DEPTH = 32,
	/* Text after lists are pasted in, with each word counted as WORD_BYTES more. */
	LIMIT_CONDITION_BYTES = 8 << 20,
	LIMIT_PASTED_BYTES = 64 << 20, /* for all conditions, each time that one has to be read */
	WORD_BYTES = 16,

	/* Parentheses, `not` and macros within each other. A tree is at most twice as deep, and four more. */
	LIMIT_NESTING = 400,
	LIMIT_TRANSFORMER_DEPTH = 16,
	LIMIT_CONSTANT_BYTES = 255,
	LIMIT_OUTPUT_WIDTH = 4096,
	LIMIT_EXAMPLE_FIELDS = 200,

	/* A term is an operator, a field, a constant, or an element of a regex with its repeats written out.
	 */
	LIMIT_RULE_TERMS = 200000,    /* a macro counts at each use */
	LIMIT_TOTAL_TERMS = 2000000,  /* the same, for all rules */
	LIMIT_PARSED_TERMS = 1000000, /* a macro counts once, and again when a later file changes it */
	LIMIT_REGEX_TERMS = 10000,
	LIMIT_REGEX_REPEAT = 1000, /* multiplied through nesting */

	LIMIT_ERRORS = 50,
	LIMIT_WARNINGS = 500,
	LIMIT_LATER_FAULTS = 1000,	 /* tests that are checked although their item already has a fault */
	LIMIT_NEAR_CHECKS = 5000000,	 /* comparisons of enforced values with list names */
	LIMIT_SUGGESTED_BYTES = 4 << 20, /* of names searched for near matches; later errors go without */
};
