#include "lang/regex.h"
#include "lang/utf8.h"
#include "tests/support/lane.h"
#include "tests/unit/lang_support.h"

#include <regex.h>

static bool matches(const char *regex, const char *text)
{
	const struct regex parsed = regex_parse(test_arena(), str_of(regex));

	cr_assert_not_null(parsed.pattern, "%s: %s", regex, parsed.error);
	return pattern_matches(parsed.pattern, str_of(text));
}

static const char *error_of(const char *regex)
{
	const struct regex parsed = regex_parse(test_arena(), str_of(regex));

	cr_assert_null(parsed.pattern, "%s", regex);
	return textf("%zu: %s", parsed.error_at, parsed.error);
}

Test(regex, syntax_of_re2)
{
	cr_assert(matches("\\x41\\x{42}\\103\\t\\.", "ABC\t."));
	cr_assert(matches("[]a][^]a][a-][\\]]", "]b-]"));
	cr_assert(matches("[[:alpha:]_][[:^digit:]]", "_\u00e9"));
	cr_assert(!matches("[^[:^digit:]]", "a"));
	cr_assert(matches("a{,2}b{x}", "a{,2}b{x}"));
	cr_assert(matches("(|a)()b", "b"));
	cr_assert(matches("^a$", "a"));
	cr_assert(!matches("a$\n^b", "a\nb"));
}

Test(regex, no_byte_hides_from_a_dot)
{
	cr_assert(matches("a.b[^x]c", "a\nb\nc"));
	cr_assert(matches("a.b", "a\u20acb"));
	cr_assert(!matches("a..b", "a\u20acb"));
	cr_assert(matches("\u00e9{2}", "\u00e9\u00e9"));
	cr_assert(matches(".*key", "\x80\xff\xc3key"));
	cr_assert(matches("[^/]+key", "\x80key"));
	cr_assert(!matches("[^/]+key", "\x80/key"));
}

Test(regex, a_negated_class_can_exclude_characters_beyond_ascii)
{
	const char *regex = "[^\u20aca\u00e9-\u00eb\u00ea]+";

	cr_assert(matches(regex, "b\u00e8\u00ec\u20ab\u20ad\U0001f600"));
	cr_assert(!matches(regex, "a") && !matches(regex, "b\u00e9") && !matches(regex, "\u00eb") &&
		  !matches(regex, "\u20ac"));
}

Test(regex, a_range_beyond_ascii_holds_exactly_its_characters)
{
	static const uint32_t ranges[][2] = {
		{ 0x41, 0x17f }, { 0xe9, 0xea }, { 0x7c1, 0x1041 }, { 0xfffe, 0x21234 }
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		const char *regex = textf("[\\x{%x}-\\x{%x}]", ranges[i][0], ranges[i][1]);
		const struct pattern *pattern = regex_parse(test_arena(), str_of(regex)).pattern;

		for (uint32_t point = ranges[i][0] - 0x40;
		     point<ranges[i][1] + 0x40; point += point> ranges[i][0] + 0x1000 &&
				     point + 0x400 < ranges[i][1]
			     ? 61
			     : 1) {
			uint8_t bytes[UTF8_LONGEST];
			const struct str text = { (const char *)bytes, utf8_encode(point, bytes) };

			if (pattern_matches(pattern, text) !=
			    (point >= ranges[i][0] && point <= ranges[i][1]))
				cr_assert_fail("%s on U+%X", regex, point);
		}
	}
}

Test(regex, errors_are_located)
{
	assert_has(error_of("a\\d"), "1: POSIX syntax has no such escape");
	assert_has(error_of("(a)\\1"), "3: POSIX syntax has no such escape");
	assert_has(error_of("(?i)a"), "1: there is nothing to repeat");
	assert_has(error_of("a(b"), "1: this '(' is never closed");
	assert_has(error_of("a)"), "1: this ')' closes nothing");
	assert_has(error_of("a[b"), "1: this '[' is never closed");
	assert_has(error_of("[z-a]"), "1: this range runs backwards");
	assert_has(error_of("[[:nope:]]"), "1: no character class");
	assert_has(error_of("a{3,2}"), "1: this count runs backwards");
	assert_has(error_of("a{1001}"), "1: more than 1000 repeats");
	assert_has(error_of("(a{40}b){40}"), "8: more than 1000 repeats");
	assert_has(error_of("(abcdefghijkl){1000}"), "0: more than 10000 terms");
	cr_assert(matches("a{1000}", repeated("a", 1000)));
}

Test(regex, nested_repeats_take_polynomial_time)
{
	const char *regex = textf("%sa%sb", repeated("(", 80), repeated(")+)*", 40));

	cr_assert(!matches(regex, repeated("a", 4000)));
	cr_assert(matches(regex, "aab"));
}

static unsigned below(unsigned *seed, unsigned bound)
{
	*seed = *seed * 1103515245 + 12345;
	return (*seed >> 16) % bound;
}

/* glibc mistakes anchors inside repeats, so they stand only at the outermost level. */
static void add_regex(struct buf *out, unsigned *seed, unsigned depth)
{
	static const char *const atoms[] = {
		"a", "b", "c", ".", "[ab]", "[^a]", "[b-c]", "\\.", "[[:alpha:]]"
	};
	static const char *const repeats[] = { "",  "",	   "",	    "",	    "*",    "+",
					       "?", "{2}", "{0,2}", "{1,}", "{2,}", "{0}" };

	for (unsigned pieces = 1 + below(seed, 3); pieces; pieces--) {
		if (!depth && !below(seed, 8))
			buf_add_char(out, "^$"[below(seed, 2)]);
		if (depth < 2 && !below(seed, 4)) {
			buf_add_char(out, '(');
			add_regex(out, seed, depth + 1);
			buf_add_char(out, ')');
		} else {
			buf_add_text(out, atoms[below(seed, ARRAY_SIZE(atoms))]);
		}
		buf_add_text(out, repeats[below(seed, ARRAY_SIZE(repeats))]);
		if (pieces > 1 && !below(seed, 4))
			buf_add_char(out, '|');
	}
}

Test(regex, random_ones_agree_with_regcomp)
{
	unsigned seed = 20260101;
	size_t hits = 0;

	for (size_t round = 0; round < counted(200000); round++) {
		AUTO(arena_free) struct arena arena = { 0 };
		AUTO(buf_free) struct buf regex = { 0 };
		AUTO(regfree) regex_t reference = { 0 };

		add_regex(&regex, &seed, 0);
		cr_assert_eq(regcomp(&reference, arena_printf(&arena, "^(%s)$", regex.data),
				     REG_EXTENDED | REG_NOSUB),
			     0);

		const struct pattern *pattern = regex_parse(&arena, buf_str(&regex)).pattern;

		for (int texts = 0; texts < 20; texts++) {
			char text[8] = { 0 };

			for (unsigned len = below(&seed, sizeof(text)); len; len--)
				text[len - 1] = "aabc."[below(&seed, 5)];

			const bool expected = regexec(&reference, text, 0, NULL, 0) == 0;

			if (!pattern || pattern_matches(pattern, str_of(text)) != expected)
				cr_assert_fail("`%s` on `%s` should give %d", regex.data, text, expected);
			hits += expected;
		}
	}
	cr_assert_gt(hits, counted(200000), "too few texts match for the test to mean much");
}
