/* Widening a loaded profile, and the file of saved entries. */
#include "policy/widening.h"
#include "compile/file_verdict.h"
#include "compile/git_paths.h"
#include "policy/saved_extras.h"
#include "support/generate_dice.h"
#include "support/support.h"

#include <sys/stat.h>

static struct profile_request *request_in(const char *workspace)
{
	struct profile_request *request = NEW(test_arena(), struct profile_request);
	const struct run_user user = { .uid = geteuid(), .gid = getegid(), .home = make_folder("home") };

	request->context = (struct profile_context){ .caller = user,
						     .user = user,
						     .workspace = make_folder(workspace),
						     .tmp = "/run/picket-tmp/ID",
						     .lasting = LASTING_IN_HOME,
						     .search_path = "/usr/bin" };
	VEC_PUSH(test_arena(), &request->names, PROFILE_AGENT);
	return request;
}

static const char *text_of(const struct diagnostics *diagnostics)
{
	AUTO(buf_free) struct buf text = { 0 };

	VEC_EACH(diagnostic, &diagnostics->list)
		diagnostic_format(diagnostic, &text);
	return textf("%s", buf_str(&text).data);
}

/* With what is saved. Gives the diagnostics. */
static const char *load(struct profile *profile, struct profile_request request)
{
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };

	saved_extras_load(&request, saved_extras_name(&request, test_arena()), test_arena(), &diagnostics);
	if (!diagnostics.errors)
		profile_load(profile, &request, &diagnostics);
	return text_of(&diagnostics);
}

static const char *save(const struct profile_request *request, enum extra_kind kind, const char *text,
			int result)
{
	const char *words;
	const int err = saved_extras_add(request, saved_extras_name(request, test_arena()),
					 &(struct extra){ kind, text }, 1, test_arena(), &words);

	cr_assert_eq(err < 0, result < 0, "%s: %s", text, words);
	return words;
}

Test(widening, a_new_place_gets_the_protections_that_a_start_would_give_it)
{
	const struct profile_request *request = request_in("repo/.claude/worktrees/x");
	AUTO(profile_free) struct profile profile = { 0 };
	AUTO(widening_free) struct widening widening;

	cr_assert_str_empty(load(&profile, *request));
	widening_begin(&widening, &profile, request);
	cr_assert_eq(widening_add(&widening, (struct extra){ EXTRA_WRITE, test_path("out") }).fate,
		     EXTRA_ADDED);
	cr_assert(!list_refuses(&widening.profile, PATHS_WRITE, DEED_WRITE, test_path("out/a")));
	cr_assert(list_refuses(&profile, PATHS_WRITE, DEED_WRITE, test_path("out/a")));
	cr_assert(list_refuses(&widening.profile, PATHS_PROTECTED, DEED_WRITE,
			       test_path("out/.claude/settings.json")));

	const struct extra_verdict above =
		widening_add(&widening, (struct extra){ EXTRA_WRITE, test_path("repo") });

	cr_assert_eq(above.fate, EXTRA_REFUSED);
	assert_has(above.remark, "would put the workspace under");
}

Test(widening, a_new_place_keeps_to_git_what_a_permit_opens_to_git)
{
	struct profile_request *request = request_in("repo/.claude/worktrees/x");
	AUTO(profile_free) struct profile profile = { 0 };
	AUTO(widening_free) struct widening widening;

	VEC_PUSH(test_arena(), &request->flags, { "--permit", "permit", "tracked_settings" });
	cr_assert_str_empty(load(&profile, *request));
	widening_begin(&widening, &profile, request);
	cr_assert_eq(widening_add(&widening, (struct extra){ EXTRA_WRITE, test_path("out") }).fate,
		     EXTRA_ADDED);
	cr_assert(is_left_to_git(&widening.profile, DEED_WRITE, test_path("out/.claude/settings.json")));
	cr_assert(!is_left_to_git(&widening.profile, DEED_WRITE, test_path("out/a")));
	assert_has(widening_add(&widening, (struct extra){ EXTRA_WRITE, test_path("repo") }).remark,
		   "would put the workspace under");
}

Test(widening, a_profile_whose_command_could_save_entries_takes_none)
{
	for (const char *const *start = ARGS("baseline", "none", "baseline\npermit: [picket_files]"); *start;
	     start++) {
		struct profile_request *request = request_in("work");
		AUTO(profile_free) struct profile profile = { 0 };
		const bool is_guarded = strcmp(*start, "baseline") == 0;

		request->names.items[0] =
			write_file("net.yaml", textf("extends: %s\nnetwork: {allow: []}\n", *start));
		save(request, EXTRA_NET, "a.test:443", 0);

		const char *said = load(&profile, *request);

		cr_assert_eq(profile.network.allow.count, is_guarded, "%s: %s", *start, said);
		cr_assert_eq(strstr(said, "'a.test:443' is left out") == NULL, is_guarded, "%s: %s", *start,
			     said);
	}
}

Test(widening, any_name_is_saved_as_itself)
{
	static const char *const parts[] = { "a",     " ",  "*",  "?", "[", "]",	"\\",
					     "$HOME", "~",  "{",  ",", "}", "\"",	"'",
					     "#",     ": ", "- ", "!", "&", "\xc3\xa9", "\xf0\x9f\x98\x80",
					     "**",    "%s" };
	const struct profile_request *request = request_in("work");
	AUTO(profile_free) struct profile profile = { 0 };
	struct dice dice = { 7 };
	const char *paths[40];

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		paths[i] = test_path(textf("%zu/", i));
		for (size_t left = 1 + roll(&dice, 6); left; left--)
			paths[i] = textf("%s%s", paths[i], PICK(&dice, parts));
		save(request, EXTRA_READ, paths[i], 0);
	}
	cr_assert_str_empty(load(&profile, *request));

	size_t found = 0;

	VEC_EACH(entry, &profile.paths[PATHS_READ].entries) {
		if (entry->origin.is_builtin)
			continue;
		cr_assert(found < ARRAY_SIZE(paths) && !entry->is_glob);
		cr_assert_str_eq(entry->path, paths[found]);
		found++;
	}
	cr_assert_eq(found, ARRAY_SIZE(paths));
}

Test(widening, a_saved_path_that_has_become_a_link_grants_nothing)
{
	const struct profile_request *request = request_in("work");
	AUTO(profile_free) struct profile profile = { 0 };

	save(request, EXTRA_WRITE, test_path("out"), 0);
	make_symlink("out", make_folder("vault"));
	assert_has(load(&profile, *request), "grants nothing");
	cr_assert(list_refuses(&profile, PATHS_WRITE, DEED_WRITE, test_path("vault/key")));
}

static void assert_unloadable(const struct profile_request *request, const char *why)
{
	AUTO(profile_free) struct profile profile = { 0 };

	assert_has(load(&profile, *request), why);
}

Test(widening, a_saved_file_can_only_add_entries_and_a_bad_one_is_left_alone)
{
	const struct profile_request *request = request_in("work");
	const char *path = save(request, EXTRA_NET, "a.test:443", 0);

	write_file(path, "network: {allow: [a.test]}\n");
	assert_unloadable(request, ".yaml:1: 'a.test' has no port");
	write_file(path, "version: 2\n");
	assert_unloadable(request, "reads version 1");
	write_file(path, "extends: none\npermit: [secrets]\n");
	assert_unloadable(request, ".yaml:2:1: error: 'permit' cannot be among saved entries");
	assert_has(save(request, EXTRA_NET, "b.test:443", -1), "'permit'");
	assert_has(read_file(path), "permit");
	cr_assert_eq(chmod(path, 0666), 0);
	assert_unloadable(request, "another user may change it");
	cr_assert_eq(unlink(path), 0);
	make_symlink(path, write_file("victim", "version: 1\n"));
	assert_unloadable(request, "a symbolic link is on the way");
	save(request, EXTRA_NET, "b.test:443", -1);
	cr_assert_str_eq(read_file("victim"), "version: 1\n");
}
