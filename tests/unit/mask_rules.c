/* What rules make of masked text. */
#include "lang/interpret.h"
#include "lang/masked.h"
#include "support/generate_dice.h"
#include "support/scratch.h"

#include <criterion/criterion.h>

static struct value fixed_value(const void *value, const struct field_ref *field, struct arena *arena)
{
	(void)field;
	(void)arena;
	return *(const struct value *)value;
}

static const char *word_of(struct dice *dice, const char *letters, size_t most)
{
	char *word = NEW_ARRAY(test_arena(), char, most + 1);

	for (size_t len = roll(dice, most + 1); len;)
		word[--len] = letters[roll(dice, strlen(letters))];
	return word;
}

static enum truth truth_on(const struct test *test, const char *text, bool masked)
{
	struct value value = value_of_text(text);

	value.masked = masked;
	return interpret_test(test, &(struct event_view){ fixed_value, &value }, test_arena());
}

Test(mask_rules, what_is_decided_on_masked_text_holds_for_the_real_one)
{
	static const enum op ops[] = { OP_EQ,	    OP_NE,   OP_CONTAINS, OP_ICONTAINS, OP_STARTSWITH,
				       OP_ENDSWITH, OP_GLOB, OP_IGLOB,	  OP_PMATCH };
	static const enum operand_kind transformers[] = { OPERAND_TOUPPER, OPERAND_TOLOWER,
							  OPERAND_BASENAME };
	const struct operand field = { .kind = OPERAND_FIELD, .field.id = FIELD_PROC_CMDLINE };
	struct dice dice = { 7 };
	size_t seen[TRUTH_TRUE + 1] = { 0 };

	for (int round = 0; round < 20000; round++) {
		struct operand changed = { .kind = PICK(&dice, transformers) };
		struct test test = { .left = one_in(&dice, 4) ? &changed : &field,
				     .op = PICK(&dice, ops),
				     .modifier = roll(&dice, MODIFIER_ONEOF + 1) };
		const char *real = word_of(&dice, "aA/", 3);
		const char *masked = real;

		VEC_PUSH(test_arena(), &changed.args, &field);
		for (size_t count = 1 + roll(&dice, 2); count; count--) {
			const char *known = word_of(&dice, "aA/", 3);

			real = textf("%s%s%s", real, word_of(&dice, "aA/", 2), known);
			masked = textf("%s" MASK_MARK "%s", masked, known);
			VEC_PUSH(test_arena(), &test.constants,
				 { .value = value_of_text(word_of(&dice, "aaA/**?", 4)) });
		}

		const enum truth truth = truth_on(&test, masked, true);

		if (truth != TRUTH_UNKNOWN && truth != truth_on(&test, real, false))
			cr_assert_fail("round %d: operator %d with %s on %s, really %s", round, test.op,
				       test.constants.items[0].value.text.data, masked, real);
		seen[truth]++;
		end_round();
	}
	cr_assert(seen[TRUTH_FALSE] > 2000 && seen[TRUTH_TRUE] > 2000 && seen[TRUTH_UNKNOWN] > 2000);
}

Test(mask_rules, only_a_test_that_hangs_on_the_secret_is_unknown)
{
	static const struct {
		const char *constant;
		enum op op;
		enum truth truth;
	} rows[] = {
		{ "curl", OP_CONTAINS, TRUTH_TRUE },	 { "masked", OP_CONTAINS, TRUTH_UNKNOWN },
		{ "wget", OP_STARTSWITH, TRUTH_FALSE },	 { "/bin/curl -u a:b", OP_STARTSWITH, TRUTH_UNKNOWN },
		{ " host", OP_ENDSWITH, TRUTH_TRUE },	 { "/bin/curl -u a:b host", OP_EQ, TRUTH_UNKNOWN },
		{ "/bin/curl host", OP_NE, TRUTH_TRUE }, { "*curl*host", OP_GLOB, TRUTH_TRUE },
		{ "*curl*other", OP_GLOB, TRUTH_FALSE }, { "/bin", OP_PMATCH, TRUTH_TRUE },
		{ "/etc", OP_PMATCH, TRUTH_FALSE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		cr_expect_eq(masked_holds(rows[i].op, str_of("/bin/curl -u a:" MASK_MARK " host"),
					  str_of(rows[i].constant)),
			     rows[i].truth, "%s", rows[i].constant);
}
