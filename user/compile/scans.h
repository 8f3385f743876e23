/* Collects the tests on each kind of text, and shares them out among as few automata as will hold them. */
#pragma once

#include "compile/automaton.h"
#include "compile/language.h"
#include "compile/recipe.h"

struct text_test {
	const struct pattern *pattern;
	struct str spelling; /* the same only for the same pattern; empty for a summary */
	struct text_group *group;
	uint32_t automaton;   /* set by scans_build; stays 0 if even alone it has too many states */
	struct test_set bits; /* one; or several, for a test that stands for any of them */
};

/* Makes `any` stand for another test of its automaton too. */
static inline void text_test_widen(struct text_test *any, const struct text_test *test)
{
	for (size_t i = 0; i < ARRAY_SIZE(any->bits.words); i++)
		any->bits.words[i] |= test->bits.words[i];
}

struct scans {
	struct blob *blob;
	struct languages languages;
	VEC(struct text_group *) groups;
	struct table group_of_text, tests, summaries, met, slots;
	bool is_of_moves;  /* an old and a new name share their automata */
	bool shares_paths; /* so do fd.name and a call's path */
};

/* Takes over the last steps of the recipe where they only change single bytes. The constants must stay. */
struct text_test *scans_add(struct scans *scans, struct recipe *recipe, enum op op, bool list,
			    const struct constant *constants, size_t count);
/* -E2BIG when it takes too much work, or the blob grows past `most`. */
int scans_build(struct scans *scans, size_t most);
/* Whether its text has more tests than one automaton holds. */
bool scans_is_crowded(const struct text_test *test);
/* A test that passes if any of these, on one kind of text, does. Those of a text share their own automata. */
const struct text_test *scans_add_summary(struct scans *scans, const struct text_test *const *tests,
					  size_t count);
/* Leaves without an automaton those that take too much work, or come after the blob has `most` bytes. */
void scans_build_summaries(struct scans *scans, size_t most);
/* The node that asks a test, without its edges. */
struct node scans_node(struct scans *scans, const struct recipe *recipe, const struct text_test *test);
