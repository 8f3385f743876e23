/* The kernel spells a path right, whatever the lengths of its names and however it was typed. */
#include "support/shell.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/* A name is copied in words, and lies in its dentry only up to some length. */
Test(paths, names_of_every_width_are_read_whole)
{
	static const int widths[] = { 1, 7, 8, 9, 15, 16, 17, 24, 25, 31, 32, 33, 39, 40, 41, 60 };
	const char *letters = LETTERS, *paths[ARRAY_SIZE(widths)];
	const char *listed = "/absent";

	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		paths[i] = textf("%.*s/%.*s", widths[i], letters, widths[i], letters + 1);
		write_file(paths[i], SECRET);
		listed = textf("%s, \"%s\"", listed, test_path(paths[i]));
	}
	write_file("a/c", PLAIN);

	struct shell *shell =
		SHELL_START(.rules = rule_text("Listed", textf(ON_OPEN "fd.name in (%s)", listed), "deny"));

	for (size_t i = 0; i < ARRAY_SIZE(widths); i++)
		assert_field(assert_denied(shell_do(shell, "act open %s", paths[i]), "Listed"), "fd.name",
			     test_path(paths[i]));
	assert_allowed(shell_do(shell, "act open a/c"), PLAIN);
	shell_finish(shell);
}

/* The kernel looks for what is untidy eight bytes at a time, so each oddity is tried at each place. */
Test(paths, a_typed_path_is_tidied_wherever_it_is_odd)
{
	static const struct {
		const char *typed, *tidied;
	} endings[] = {
		{ "/x", "/x" },	    { "//x", "/x" },  { "/./x", "/x" },	   { "/y/../x", "/x" },
		{ "/x/", "/x" },    { "/x/.", "/x" }, { "/x/y/..", "/x" }, { "/.x", "/.x" },
		{ "/..x", "/..x" }, { "/x.", "/x." },
	};
	const char *rule =
		rule_showing("Seen", "evt.type = openat and evt.rawres < 0 and fd.name contains /absent",
			     "alert", "%fd.name %fd.directory");
	struct shell *shell = SHELL_START(.rules = rule);

	for (int shift = 0; shift < 8; shift++) {
		const char *folder = textf("absent%.*s", shift, LETTERS), *words = "getpid";

		for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
			words = textf("%s , -openat AT_FDCWD %s%s O_RDONLY", words,
				      (i + (size_t)shift) % 2 ? test_path(folder) : folder, endings[i].typed);

		const struct shell_step step = shell_do(shell, "call %s", words);

		cr_assert_eq(json_array_size(step.alerts), ARRAY_SIZE(endings), "%s", step.out);
		for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
			const json_t *alert = json_array_get(step.alerts, i);

			assert_field(alert, "fd.name", JOIN(test_path(folder), endings[i].tidied));
			assert_field(alert, "fd.directory", test_path(folder));
		}
	}
	shell_finish(shell);
}
