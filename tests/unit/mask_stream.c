#include "mask/stream.h"
#include "support/generate_dice.h"
#include "support/scratch.h"

#include <criterion/criterion.h>

#define BODY "Zq81Lm0Xv7Tn3Kd9Wb5Rc2Hy6Pf4Gs0Aj8Ue"

/* clang-format off */
static const char *const pieces[] = {
	" ", " ", " ", "\n", "\r\n", "\t", "=", "=", ":", ": ", "\"", "\"", "'", "\\", "\\n", "\\\"", "@", "/", "?", "&",
	";", ",", "{", "}", "-", "$", "a", "X", "1", "true", "password", "--token", "API_KEY", "\"secret\"", "key",
	"Authorization", "Bearer ", "Cookie", "https://", "bob", "mysql", " -p", "curl", " -u", "ghp_", "sk-", "eyJ",
	BODY, "-----BEGIN PRIVATE KEY-----", "-----END", "ACME-", "123", "pin ",
};
/* clang-format on */

static struct str random_text(struct dice *dice, bool has_colours)
{
	AUTO(buf_free) struct buf text = { 0 };

	for (size_t count = roll(dice, one_in(dice, 20) ? 400 : 16); count; count--) {
		buf_add_text(&text, PICK(dice, pieces));
		if (has_colours && one_in(dice, 6))
			buf_add_text(&text, one_in(dice, 4) ? "\033[1" : "\033[0;32m");
	}
	return arena_str(test_arena(), buf_str(&text));
}

static void note_kind(const char *kind, void *kinds)
{
	buf_printf(kinds, "%s ", kind);
}

struct streamed {
	const char *text, *kinds;
};

/* In pieces of up to `most` bytes. */
static struct streamed streamed(const struct masker *masker, struct str text, struct dice *dice, size_t most)
{
	AUTO(buf_free) struct buf kinds = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	AUTO(mask_stream_free)
	struct mask_stream stream = { .masker = masker, .on_secret = note_kind, .context = &kinds };

	for (size_t at = 0, end; at < text.len; at = end) {
		end = at + 1 + roll(dice, most);
		end = MIN(end, text.len);
		mask_stream_add(&stream, str_slice(text, at, end), &out);
	}
	mask_stream_end(&stream, false, &out);
	return (struct streamed){ textf("%s", buf_str(&out).data), textf("%s", buf_str(&kinds).data) };
}

static struct dice seeded(void)
{
	return (struct dice){ strtoull(getenv("PICKET_TEST_SEED") ?: "7", NULL, 10) };
}

static int rounds(void)
{
	return getenv("PICKET_TEST_LONG") ? 500000 : 5000;
}

Test(mask_stream, every_split_gives_what_the_whole_text_gives)
{
	AUTO(masker_free) struct masker patterns = { 0 };
	struct dice dice = seeded();
	struct buf why = { 0 };

	cr_assert_eq(masker_add(&patterns, str_of("\\bACME-[0-9]{3,}"), &why), 0);
	cr_assert_eq(masker_add(&patterns, str_of("(?<=pin )(\\w+)$|^bob"), &why), 0);
	for (int round = 0; round < rounds(); round++) {
		const struct masker *masker = one_in(&dice, 3) ? &patterns : NULL;
		const bool has_colours = one_in(&dice, 4);
		const struct str text = random_text(&dice, has_colours);
		const struct streamed whole = streamed(masker, text, &dice, UINT32_MAX);
		const struct streamed split = streamed(masker, text, &dice, one_in(&dice, 2) ? 1 : 9);

		if (strcmp(whole.text, split.text) != 0 || strcmp(whole.kinds, split.kinds) != 0 ||
		    (!has_colours && !str_equal(mask_text(masker, text, test_arena()),
						mask_text(masker, str_of(whole.text), test_arena()))))
			cr_assert_fail("%s\nwhole: %s\n%s\nsplit: %s\n%s", text.data, whole.text, whole.kinds,
				       split.text, split.kinds);
		end_round();
	}
}

Test(mask_stream, masking_twice_changes_nothing)
{
	struct dice dice = seeded();

	for (int round = 0; round < rounds(); round++) {
		const struct str text = random_text(&dice, false);
		const struct str once = mask_text(NULL, text, test_arena());
		const struct str twice = mask_text(NULL, once, test_arena());

		if (twice.data != once.data)
			cr_assert_fail("%s\nonce:  %s\ntwice: %s", text.data, once.data, twice.data);
		end_round();
	}
}

Test(mask_stream, a_token_goes_whatever_surrounds_it)
{
	struct dice dice = seeded();

	for (int round = 0; round < rounds(); round++) {
		const char *text = textf("%s ghp_Made0Up0Made0Up0Made0Up0 %s", random_text(&dice, true).data,
					 random_text(&dice, true).data);

		if (strstr(streamed(NULL, str_of(text), &dice, 9).text, "Made0"))
			cr_assert_fail("%s", text);
		end_round();
	}
}

Test(mask_stream, a_prompt_is_not_held_back)
{
	static const char *const prompts[] = { "Password: ", "Enter token:",	"Continue? [y/N] s",
					       "$ ",	     "mysql> ",		"\033[1m>\033[0m",
					       "API_KEY=",   "{\"secret\": \"", "50%\r" };

	for (size_t i = 0; i < ARRAY_SIZE(prompts); i++) {
		AUTO(mask_stream_free) struct mask_stream stream = { 0 };
		AUTO(buf_free) struct buf out = { 0 };

		mask_stream_add(&stream, str_of(prompts[i]), &out);
		cr_expect_str_eq(buf_str(&out).data, prompts[i]);
	}
}

Test(mask_stream, colours_hide_no_secret_and_a_key_counts_once)
{
	struct dice dice = seeded();
	const struct streamed result = streamed(
		NULL,
		str_of("GH_\033[31m\033[KTOKEN\033[m=ghp_a\033[1mb c\n-----BEGIN PRIVATE KEY-----\n" BODY
		       "\n" BODY "\n"),
		&dice, 1);

	cr_assert_str_eq(result.text, "GH_\033[31m\033[KTOKEN\033[m=[masked]\033[1m c\n"
				      "-----BEGIN PRIVATE KEY-----\n[masked]\n[masked]\n");
	cr_assert_str_eq(result.kinds, "github_token private_key ");
}

/* Work that grew with the square of the length would pass the deadline. */
Test(mask_stream, endless_lines_take_bounded_memory, .timeout = 30)
{
	static const char *const rows[][2] = {
		{ "token=", "a" },    { "", "a://b:" },
		{ "", "ghp_\033[m" }, { "ghp_a", "\033[m" },
		{ "token", " " },     { "", "A_" },
		{ "ACME-", "1" },     { "", "-----BEGIN PRIVATE KEY-----" },
	};
	AUTO(masker_free) struct masker masker = { 0 };

	cr_assert_eq(masker_add(&masker, str_of("ACME-[0-9]+x"), &(struct buf){ 0 }), 0);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		AUTO(mask_stream_free) struct mask_stream stream = { .masker = &masker };
		AUTO(buf_free) struct buf chunk = { 0 };
		AUTO(buf_free) struct buf out = { 0 };

		while (chunk.len < 4096)
			buf_add_text(&chunk, rows[i][1]);
		mask_stream_add(&stream, str_of(rows[i][0]), &out);
		for (int count = 0; count < 100; count++)
			mask_stream_add(&stream, buf_str(&chunk), &out);
		cr_expect_lt(stream.text.room + stream.colours.room + stream.spans.room, 128 << 10, "%s",
			     rows[i][1]);
	}
}
