#include "exporters/verifier.h"
#include "support/generate_dice.h"
#include "support/records.h"
#include "support/scratch.h"

#include <criterion/criterion.h>

enum {
	LINES = 8,
};

struct lines {
	const char *of[2 * LINES];
	size_t count;
};

/* Each path quotes the line before it, link and all. */
static struct lines lines_in(enum format format)
{
	struct chain chain = { 0 };
	struct lines lines = { 0 };

	for (; lines.count < LINES; lines.count++) {
		AUTO(buf_free) struct buf text = { 0 };
		const char *earlier = lines.count ? strstr(lines.of[lines.count - 1], "pk1:") : "";

		chain_write(&chain, format, (struct alert_style){ 0 },
			    sample_record(textf("r-%zu", lines.count), textf("/%.120s", earlier)), &text);
		lines.of[lines.count] = textf("%s", text.data);
	}
	return lines;
}

/* A line for each problem. */
static const char *problems_in(const struct lines *lines)
{
	AUTO(verifier_free) struct verifier verifier = { 0 };
	const char *all = "";

	for (size_t i = 0; i < lines->count; i++) {
		const char *problem = verifier_check(&verifier, str_of(lines->of[i]), test_arena());

		if (problem)
			all = textf("%s%zu: %s\n", all, i + 1, problem);
	}
	return all;
}

static struct lines in_order(const struct lines *lines, const char *numbers)
{
	struct lines picked = { 0 };

	for (; *numbers; numbers++)
		picked.of[picked.count++] = lines->of[*numbers - '1'];
	return picked;
}

static void assert_problems(const struct lines *lines, const char *numbers, const char *expected)
{
	const struct lines picked = in_order(lines, numbers);

	cr_assert_str_eq(problems_in(&picked), expected, "%s: %s", numbers, problems_in(&picked));
}

Test(verifier, finds_what_is_missing_or_reordered_in_each_format)
{
	for (enum format format = 0; FORMATS_LINES & FORMAT_BIT(format); format++) {
		const struct lines lines = lines_in(format);

		assert_problems(&lines, "12345678", "");
		assert_problems(&lines, "12345345678", "");
		assert_problems(&lines, "2345", "1: record 1 is missing before this line\n");
		assert_problems(&lines, "1256", "3: records 3 to 4 are missing before this line\n");
		assert_problems(&lines, "12435",
				"3: record 3 is missing before this line\n"
				"4: record 3 is out of order: it comes after record 4\n");
	}
}

Test(verifier, finds_any_changed_byte)
{
	struct dice dice = { 3 };

	for (enum format format = 0; FORMATS_LINES & FORMAT_BIT(format); format++) {
		const struct lines sound = lines_in(format);

		for (int round = 0; round < 200; round++) {
			const size_t line = roll(&dice, LINES);
			struct lines lines = sound;
			char *changed = arena_printf(test_arena(), "%s", lines.of[line]);
			char *byte = changed + roll(&dice, (uint32_t)strlen(changed));

			*byte = (char)(1 + ((uint8_t)*byte + roll(&dice, 254)) % 255);
			lines.of[line] = changed;
			cr_assert(str_starts(str_of(problems_in(&lines)), str_of(textf("%zu: ", line + 1))),
				  "%s: %s", changed, problems_in(&lines));
		}
	}
}

Test(verifier, a_record_that_is_hashed_anew_breaks_the_link_to_the_next)
{
	struct lines lines = lines_in(FORMAT_FALCO);
	AUTO(buf_free) struct buf forged = { 0 };
	struct chain_link link;

	cr_assert_eq(chain_find_link(str_of(lines.of[1]), &link), LINK_SOUND);
	chain_write(&link.chain, FORMAT_FALCO, (struct alert_style){ 0 }, sample_record("r-2", "/harmless"),
		    &forged);
	lines.of[LINES] = forged.data;
	assert_problems(&lines, "12945",
			"4: record 4 does not follow from the one before: either has changed\n");
	assert_problems(&lines, "12394",
			"4: record 3 has changed: an earlier line with that number differs\n");
}

Test(verifier, chains_may_share_a_file)
{
	const struct lines first = lines_in(FORMAT_FALCO);
	const struct lines second = lines_in(FORMAT_FALCO);
	struct lines mixed = { .count = (size_t)2 * LINES };

	for (size_t i = 0; i < mixed.count; i++)
		mixed.of[i] = (i % 2 ? first : second).of[i / 2];
	cr_assert_str_eq(problems_in(&mixed), "");
	assert_problems(&mixed, "12356", "5: record 2 is missing before this line\n");
}
