/* The arguments of one of git's commands, read as its own parser reads them. */
#pragma once

#include "base/arena.h"

typedef VEC(const char *) git_words;

struct git_option {
	const char *name;  /* the first in its item of the table */
	const char *value; /* NULL if it has none */
	bool is_negated;
};

struct git_arguments {
	VEC(struct git_option) options;
	git_words operands;
	size_t before_dashes; /* how many operands */
	bool has_dashes;
};

/*
 * The table has an item for each option that matters or takes a value, as in "f|force b= t|track?". `=` needs
 * a value, and `?` takes one only in the same word. Other options are passed over.
 */
struct git_arguments git_arguments_read(const char *table, const char *const *words, size_t count,
					struct arena *arena);
/* The last mention, or NULL. */
const struct git_option *git_option_find(const struct git_arguments *arguments, const char *name);
bool git_option_is_on(const struct git_arguments *arguments, const char *name);
bool git_option_is_off(const struct git_arguments *arguments, const char *name);
const char *git_option_value(const struct git_arguments *arguments, const char *name);
/* NULL past the last. */
const char *git_operand(const struct git_arguments *arguments, size_t number);
/* Splits the text of an alias, with its quotes. */
git_words git_words_of(const char *text, struct arena *arena);
/* Whether the word, which may be NULL, is one of those in a text with spaces between. */
bool git_word_is_in(const char *word, const char *list);
