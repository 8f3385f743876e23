#include "policy/named_files.h"
#include "unit/compile_support.h"

#include <sys/stat.h>

static named_places places_of(const char *condition, const char *action)
{
	const struct compiled *compiled = compile_rule(condition, action);

	cr_assert_eq(compiled->err, 0, "%s", findings(compiled->loaded));
	return named_places_of(&compiled->policy, test_arena());
}

/* "/path;" for a file, with "+" for its children, "++" for its tree, and then the stem in brackets. */
static const char *chosen(const char *condition)
{
	const named_places places = places_of(condition, "deny");
	const char *text = "";

	VEC_EACH(place, &places)
		text = textf("%s%s%.*s%s;", text, place->path, (int)place->coverage, "++",
			     place->stem ? textf("[%s]", place->stem) : "");
	return text;
}

Test(named_files, constants_are_chosen_by_their_operator)
{
	static const char *const cases[][2] = {
		{ "fd.name = /a/key", "/a/key;" },
		{ "fd.name in (/a, /b, /a)", "/a;/b;" },
		{ "not fd.name != /a", "/a;" },
		{ "fd.directory = /a", "/a+;" },
		{ "fd.name startswith /a/b/", "/a/b++;" },
		{ "fd.name startswith /a/b", "/a++[b];" },
		{ "fd.name startswith /etc", "/++[etc];" },
		{ "fd.name pmatch (/a/b/, /c/*/d)", "/a/b++;/c++;" },
		{ "fd.name glob \"/a/id_*.pem\"", "/a++[id_];" },
		{ "fd.name glob /a/key", "/a/key;" },
		{ "fd.name = /a and not fd.name = /b and fd.name != /c", "/a;" },
		{ "fd.name contains /a/ or fd.name endswith /b or fd.filename = c", "" },
		{ "fd.name in (a, /a//b, /a/../b, /a/., /a/)", "" },
		{ "proc.exepath = /a or proc.cwd = /b/ or fd.nameraw = /c", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cr_expect_str_eq(chosen(textf("evt.type = open and (%s)", cases[i][0])), cases[i][1], "%s",
				 cases[i][0]);
}

Test(named_files, execs_and_calls_name_files_and_alert_rules_do_not)
{
	cr_assert_str_eq(chosen("evt.type = execve and proc.exepath = /a and proc.pexepath = /b"), "/a;");
	cr_assert_str_eq(chosen("evt.type = chmod and fs.path.name = /a"), "/a;");
	cr_assert_eq(places_of("evt.type = open and fd.name = /a", "alert").count, 0);
}

static void note_visit(int fd, const char *path, void *context)
{
	const char **visited = context;
	struct stat by_fd;
	struct stat by_path;

	cr_assert(fstat(fd, &by_fd) == 0 && lstat(path, &by_path) == 0 && by_fd.st_ino == by_path.st_ino);
	*visited = textf("%s%s;", *visited, path);
}

struct scanned {
	const char *visited, *last;
};

static struct scanned scan(const char *test, bool only_linked, size_t entries_most)
{
	const named_places places = places_of(textf("evt.type = open and (%s)", test), "deny");
	struct scanned scanned = { .visited = "" };
	const struct file_scan how = { only_linked, entries_most, note_visit, (void *)&scanned.visited };

	scanned.last = scan_places(&places, &how, test_arena());
	return scanned;
}

/* `names` has a space between names, each relative to the test's folder. */
static void assert_visits(const char *test, bool only_linked, const char *names)
{
	const struct scanned scanned = scan(test, only_linked, SCANNED_ENTRIES_MOST);
	size_t count = 0;

	for (char *rest = arena_printf(test_arena(), "%s", names); rest && *rest; count++)
		assert_has(scanned.visited, textf("%s;", test_path(strsep(&rest, " "))));
	cr_assert_eq(count_in(scanned.visited, ";"), count, "%s gave %s", test, scanned.visited);
	cr_assert_null(scanned.last);
}

Test(named_files, a_scan_visits_what_the_test_names)
{
	const char *top = test_folder();

	write_file("keys/a.pem", "");
	write_file("keys/old/b.pem", "");
	write_file("keys2/c", "");
	cr_assert_eq(link(write_file("keys/old/linked", ""), test_path("other")), 0);
	make_symlink("alias", "keys");

	assert_visits(textf("fd.name startswith %s/keys/", top), false,
		      "keys keys/a.pem keys/old/b.pem keys/old/linked");
	assert_visits(textf("fd.name startswith %s/keys/", top), true, "keys/old/linked");
	assert_visits(textf("fd.name startswith %s/keys", top), false,
		      "keys keys/a.pem keys/old/b.pem keys/old/linked keys2 keys2/c");
	assert_visits(textf("fd.directory = %s/keys", top), false, "keys keys/a.pem");
	assert_visits(textf("fd.name glob \"%s/keys/*.pem\"", top), false, "keys keys/a.pem keys/old/b.pem");
	assert_visits(textf("fd.name in (%s/other, %s/keys/a.pem)", top, top), true, "other");
	assert_visits(textf("fd.name in (%s/alias/a.pem, %s/absent)", top, top), false, "");
}

Test(named_files, the_root_and_the_kernels_folders_are_not_scanned)
{
	assert_visits("fd.name startswith / or fd.name startswith /proc or fd.name pmatch (/sys)", false, "");
	cr_assert_str_eq(scan("fd.name startswith /dev/", false, 1).visited, "/dev;");
}

Test(named_files, exact_names_and_shallow_files_come_before_the_bound)
{
	write_file("tree/shallow", "");
	write_file("tree/deep/file", "");

	const char *test =
		textf("fd.name pmatch (%s) or fd.name = %s", test_path("tree"), write_file("key", ""));
	const struct scanned cut = scan(test, false, 2);

	cr_assert_str_eq(cut.visited,
			 textf("%s;%s;%s;", test_path("tree"), test_path("key"), test_path("tree/shallow")));
	cr_assert_str_eq(cut.last, test_path("tree/deep"));
	cr_assert_null(scan(test, false, 3).last);
}
