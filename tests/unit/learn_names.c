/* Whatever a workload calls its files and itself, the learned profile means those files and no others. */
#include "base/escape.h"
#include "learn/spelling.h"
#include "support/generate_dice.h"
#include "support/lane.h"
#include "unit/learn_support.h"

#include <fcntl.h>

enum {
	NAMES_A_ROUND = 24,
	PIECES_MOST = 5,
};

/* clang-format off */
static const char *const pieces[] = {
	"*", "**", "?", "[", "]", "[a-z]", "[!a]", "\\", "\\\\", "\\*", "{a,b}", "{", "}", ",", ", ", " ",
	"  ", "$", "$HOME", "${HOME}", "$WORKSPACE", "$TMPDIR", "$x", " $", "~", " ~", ",~", "~root", "!",
	"#", " #", ": ", ":", "- ", "'", "\"", "&a", "*a", "!!str", "|", ">", "%", "@", "`", "---", "...",
	"null", "\n", "\r", "\t", "\n    - /", "\npermit: [secrets]", "\033[2J", "\033]0;x\a", "\x7f",
	"\x01", "\xc2\x85", "\xc2\x9b", "\xc2\xa0", "\xe2\x80\xa8", "\xe2\x80\xaez\xe2\x80\xac",
	"\xe2\x80\x9c", "\xef\xbb\xbf", "\xef\xbf\xbe", "\xef\xbf\xbf", "\xf0\x9f\x98\x80", "\xff", "\xc3",
	"\xed\xa0\x80", "<b>", "</script>", "&amp;", "a", "Zq", ".", "..", "7", "Ab3xYz",
};
/* clang-format on */

static const char *random_name(struct dice *dice)
{
	for (;;) {
		const char *name = "";

		for (size_t count = 1 + roll(dice, PIECES_MOST); count; count--)
			name = textf("%s%s", name, PICK(dice, pieces));
		if (is_tidy_path(textf("/%s", name)))
			return name;
	}
}

static void assert_printable(const char *text)
{
	uint32_t point;

	cr_assert(is_utf8(str_of(text)));
	for (const char *at = text; *at; at++)
		cr_assert(*at == '\n' || (*at & 0xc0) == 0x80 || !control_at(str_of(at), &point), "%s", text);
}

/* The entries that the loader made of the learned text itself, and not of what it extends. */
static void assert_means_only(const struct learned *learned, enum path_list_kind wanted,
			      const char *const *paths, size_t count)
{
	const struct profile *profile = learned->profile;
	size_t found = 0;

	for (enum path_list_kind kind = 0; kind < PATH_LISTS; kind++) {
		VEC_EACH(entry, &profile->paths[kind].entries) {
			size_t at = 0;

			if (entry->origin.is_builtin)
				continue;
			while (at < count && strcmp(entry->path, paths[at]) != 0)
				at++;
			cr_assert(kind == wanted && !entry->is_glob && at < count, "%s is too much:\n%s",
				  entry->path, learned->text);
			found++;
		}
	}
	cr_assert_eq(found, count, "%s", learned->text);
	cr_assert_eq(profile->refused, BASELINE_ALL);
	cr_assert(profile->network.confines && !profile->network.allow.count &&
		  !profile->network.listen.count);
	cr_assert(!lets(learned, DEED_READ, "/etc/shadow"));
	assert_printable(learned->text);
}

/* Each path has a folder of its own directly in a wide one, so that nothing folds. */
static const char *random_path(struct dice *dice, size_t number)
{
	static const char *const places[] = { "/srv", ANNS_HOME, "" };
	const char *folder =
		textf("%s/%s_%zu_", PICK(dice, places), one_in(dice, 2) ? random_name(dice) : "", number);

	return textf("%s%s/%s", folder, one_in(dice, 2) ? random_name(dice) : "", random_name(dice));
}

Test(learn_names, stay_text_in_a_profile_learned_from_a_recording)
{
	struct dice dice = { 9 };

	for (size_t round = 0; round < counted(4000); round++, end_round()) {
		struct tape *tape = new_tape("lsm");
		const bool writes = one_in(&dice, 2);
		const char *paths[NAMES_A_ROUND];
		size_t count = 0;

		for (size_t i = 0; i < NAMES_A_ROUND; i++) {
			const char *path = random_path(&dice, i);

			tape->program = random_name(&dice);
			tape_open(tape, path, writes ? O_WRONLY | O_CREAT : O_RDONLY);
			tape_open(tape, textf(ANNS_HOME "/.ssh/%s", random_name(&dice)), O_RDONLY);
			tape_next_call(tape, "connect")->event.texts[TEXT_FD_NAME] =
				value_of_text(textf("@%s", random_name(&dice)));
			tape_fact(tape, FACT_FD_TYPE, FD_UNIX);
			tape_keep(tape);
			if (is_utf8(str_of(path)))
				paths[count++] = path;
		}

		const struct learned learned = learn_tape(tape);

		assert_means_only(&learned, writes ? PATHS_WRITE : PATHS_READ, paths, count);
		cr_assert_eq(count < NAMES_A_ROUND,
			     count < NAMES_A_ROUND && strstr(learned.text, "not UTF-8"));
	}
}

static const char *alert_line(const char *rule, const char *target, const char *program)
{
	AUTO(buf_free) struct buf line = { 0 };

	buf_add_json_line(&line, json_pack("{sss{sssoso}}", "rule", rule, "output_fields", "picket.outcome",
					   "would_deny", "picket.target", json_of_text(target), "proc.name",
					   json_of_text(program)));
	return textf("%s", buf_str(&line).data);
}

Test(learn_names, stay_text_in_a_profile_learned_from_alerts)
{
	struct dice dice = { 10 };

	for (size_t round = 0; round < counted(2000); round++, end_round()) {
		const char *paths[NAMES_A_ROUND];
		const char *lines = "";
		size_t count = 0;

		for (size_t i = 0; i < NAMES_A_ROUND; i++) {
			const char *path = random_path(&dice, i);

			lines = textf(
				"%s%s%s%s", lines,
				alert_line("Profile: files.read", path, random_name(&dice)),
				alert_line("Profile: files.read_only", random_path(&dice, i), "sh"),
				alert_line("Profile: network.name", textf("*%s", random_name(&dice)), "sh"));
			if (is_utf8(str_of(path)))
				paths[count++] = path;
		}

		const struct learned learned = learn_alerts("agent", lines);

		assert_means_only(&learned, PATHS_READ, paths, count);
	}
}
