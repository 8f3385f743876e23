#include "compile/git_paths.h"
#include "git/arguments.h"
#include "git/command_keys.h"
#include "support/child.h"
#include "tests/unit/lang_profile_support.h"

#define TABLE "create|c|force-create= force|f track|t? quiet|q"

static const char *parsed(const char *line)
{
	const git_words words = git_words_of(line, test_arena());
	const struct git_arguments arguments =
		git_arguments_read(TABLE, words.items, words.count, test_arena());
	const char *text = "";

	VEC_EACH(option, &arguments.options)
		text = textf("%s%s%s(%s) ", text, option->is_negated ? "!" : "", option->name,
			     option->value ?: "");
	VEC_EACH(operand, &arguments.operands)
		text = textf("%s<%s>", text, *operand);
	return textf("%s%zu", text, arguments.before_dashes);
}

Test(git_arguments, every_spelling_is_read_as_git_reads_it)
{
	static const char *const cases[][2] = {
		{ "-qcnew old", "quiet() create(new) <old>1" },
		{ "old -fc new", "force() create(new) <old>1" },
		{ "--force --force-c new --create=x", "force() create(new) create(x) 0" },
		{ "--tra old --no-track -tinherit", "track() !track() track(inherit) <old>1" },
		{ "--other -z - -- -f", "<-><-f>1" },
		{ "'a b' \"c\\\"d\" e\\ f ''", "<a b><c\"d><e f><>4" },
		{ "-c", "create() 0" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cr_expect_str_eq(parsed(cases[i][0]), cases[i][1]);
}

static const char *keys_in(const char *text)
{
	const command_keys keys = git_command_keys(str_of(text), test_arena());
	const char *names = "";

	VEC_EACH(key, &keys)
		names = textf("%s%s ", names, key->name);
	return names;
}

Test(git_keys, only_those_that_run_commands_are_named)
{
	static const char *const cases[][2] = {
		{ "[core]\n\tbare = false\n\tfsmonitor = true\n[alias]\n\tco = checkout\n[submodule \"a\"]\nupdate = merge",
		  "" },
		{ "\xef\xbb\xbf[CORE] HooksPath=x\r\nsshCommand = y\r\n", "core.hookspath core.sshcommand " },
		{ "[alias]\nx = \\\n\"!id\"\n# y = !id\nz = log ; !id", "alias.x " },
		{ "[filter.lfs]\nclean = x\n[submodule \"a\"]\nupdate = !x",
		  "filter.lfs.clean submodule.a.update " },
		{ "[credential \"https://ada:token@host]\"]\nhelper = x\n[includeIf \"gitdir:/\"]path=x",
		  "credential.*.helper includeif.*.path " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cr_expect_str_eq(keys_in(cases[i][0]), cases[i][1]);
}

/* No spelling that git obeys may hide a key. */
Test(git_keys, it_finds_what_git_finds)
{
	static const char *const pieces[] = { "[core]",	     "[a \"b\\\"]\"]", "\n",	  "\r\n",
					      "\npager = x", "\nname = y",     "pager=z", "\"",
					      "\\",	     "\\\n",	       " #",	  ";",
					      " ",	     "\n[Core]\n",     "\\\\" };
	unsigned int seed = 1;
	size_t found = 0;

	for (int round = 0; round < 150; round++) {
		const char *text = "[core]\n";

		for (int i = 0; i < 7; i++)
			text = textf("%s%s", text, pieces[(size_t)rand_r(&seed) % ARRAY_SIZE(pieces)]);

		const struct child *git = RUN(.argv = ARGS("git", "config", "--list", "--name-only", "-f",
							   write_file("config", text)));

		if (git->status)
			continue;
		cr_assert_eq(count_in(keys_in(text), "core.pager "), count_in(git->out, "core.pager\n"), "%s",
			     text);
		found += count_in(git->out, "core.pager\n");
	}
	cr_assert_gt(found, 20);
}

static bool is_shut(const struct profile *profile, const char *name)
{
	return list_refuses(profile, PATHS_PROTECTED, DEED_WRITE, test_path(name));
}

Test(git_permits, they_open_their_files_to_git_and_leave_the_rest)
{
	make_symlink("home/.cursor", make_folder("work/dotfiles"));

	const struct profile *profile =
		quiet("extends: agent\npermit: [git_configuration, tracked_settings]\n"
		      "files: {protected: ['/**/.idea']}");

	for (const char *const *name =
		     ARGS("work/.git/config", "work/a/.git", "work/.git/worktrees/a/commondir",
			  "work/.git/modules/a/config", "work/.claude/a", "work/a/.mcp.json");
	     *name; name++)
		cr_expect(!is_shut(profile, *name) && is_left_to_git(profile, DEED_WRITE, test_path(*name)),
			  "%s", *name);
	for (const char *const *name =
		     ARGS("work/.git/hooks/a", "work/.git/modules/a/hooks/a", "work/.git/commondir",
			  "work/.husky/a", "work/.idea/a", "work/.claude/.envrc", "home/.claude/a",
			  "home/.gitconfig", "work/dotfiles/a");
	     *name; name++)
		cr_expect(is_shut(profile, *name), "%s", *name);
}

Test(git_permits, the_flag_takes_any_item_and_names_a_near_one)
{
	struct profile_request *request = new_request();

	add_flag(request, "--permit", "permit", "bpf");
	cr_assert_eq(written_for(request, "extends: agent")->profile.permitted, BASELINE_BIT(BASELINE_BPF));
	add_flag(request, "--permit", "permit", "git_configuraton");
	assert_error(written_for(request, "extends: agent")->loaded, "did you mean 'git_configuration'?");
}

Test(git_permits, a_planted_pointer_or_a_home_opens_no_repository)
{
	static const char text[] = "extends: agent\npermit: git_repository";

	write_file("other/.git/HEAD", "");
	make_folder("other/.git/objects");
	write_file("other/.git/worktrees/a/commondir", "../..\n");
	write_file("other/.git/worktrees/a/gitdir", write_file("real/.git", ""));
	write_file("work/.git", "gitdir: ../other/.git/worktrees/a\r\n");
	assert_warning(written(text)->loaded, "does not list the workspace as a worktree");
	cr_assert_not(covers(&written(text)->profile, PATHS_WRITE, test_path("other/.git/refs")));
	write_file("other/.git/worktrees/a/gitdir", test_path("work/.git"));
	cr_assert(covers(quiet(text), PATHS_WRITE, test_path("other/.git/refs")));
	cr_assert_not(covers(quiet(text), PATHS_WRITE, test_path("other/source")));
	cr_assert_eq(unlink(test_path("work/.git")), 0);
	write_file(".git/HEAD", "");
	assert_warning(written(text)->loaded, "is or holds a home folder");
}
