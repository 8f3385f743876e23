#include "lang/limits.h"
#include "tests/unit/lang_profile_support.h"

static const struct read *listing(const char *section, const char *key, const char *items)
{
	return written(textf("extends: none\n%s:\n  %s: %s\n", section, key, items));
}

static const char *listed(const char *section, const char *key, const char *items, enum path_list_kind kind)
{
	const struct read *read = listing(section, key, items);

	assert_quiet(read->loaded);
	return paths_of(&read->profile, kind);
}

static const char *denied(const char *items)
{
	return listed("files", "deny", items, PATHS_DENY);
}

Test(profile_paths, every_spelling_comes_to_one_form)
{
	static const char *const cases[][2] = {
		{ "[/made-up/a, /made-up/a/, //made-up/./b/../a, /made-up/a/**]", "/made-up/a" },
		{ "/made-up/a", "/made-up/a" },
		{ "[/, /.., /**]", "/" },
		{ "[~, '~', ~/, $HOME, '${HOME}/']", "home" },
		{ "[$WORKSPACE/a, a, ./a, ../work/a]", "work/a" },
		{ ".", "work" },
		{ "$TMPDIR/a", PRIVATE_FOLDER "/a" },
		{ "['**/*.pem', '**/**//*.pem/']", "glob:work/**/*.pem" },
		{ "'/made-up/[!a-c]?/x'", "glob:/made-up/[!a-c]?/x" },
		{ "'/made-up/\\*\\$A\\,\\ b$'", "/made-up/*$A, b$" },
		{ "/made-up/My Files/a~", "/made-up/My Files/a~" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cr_assert_str_eq(denied(cases[i][0]), cases[i][1]);
	cr_assert_str_eq(paths_of(quiet("\xef\xbb\xbf"
					"files:\r\n  deny:\r\n    - ~/a/\r\n    - ~\r\n"),
				  PATHS_DENY),
			 "home/a home home/.picket");
}

Test(profile_paths, what_would_never_match_is_an_error)
{
	static const char *const cases[][2] = {
		{ "[$WORKSPCE/a]",
		  ":3:10 ERR_VALIDATE '$WORKSPCE/a' has the unknown variable $WORKSPCE; did you mean 'WORKSPACE'?" },
		{ "$PATH", "unknown variable $PATH" },
		{ "'${HOME'", "not of the form ${NAME}" },
		{ "[${HOME}/a]", "quote a text that holds '${'" },
		{ "~", "a bare ~ is YAML's null" },
		{ "~ada/a", "another user's home" },
		{ "'/a/[b'", "'[' that is not closed" },
		{ "'/a/[]'", "'[' that is not closed" },
		{ "/a/**.pem", "'**' within a name" },
		{ "/a/*/../b", "'..' after a wildcard" },
		{ "/a/*\\", "quotes nothing" },
		{ "/a/{b,c}", "is not expanded" },
		{ "~/.ssh, ~/.aws", "looks like several paths" },
		{ "/a /b", "looks like several paths" },
		{ "'/a '", "a blank at one end" },
		{ "'!/a'", "cannot be negated" },
		{ "[*.pem]", "quote a text that starts with '*'" },
		{ "/proc/self/environ", "differs for each process" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(listing("files", "deny", cases[i][0])->loaded, cases[i][1]);
	assert_error(listing("files", "deny", repeated("/a", 2048))->loaded, "longer than 4095 bytes");
	assert_warning(listing("files", "write", "/dev/stdout")->loaded, "has no effect");
}

Test(profile_paths, a_name_that_exists_is_taken_as_it_is)
{
	make_folder("work/[id]");
	make_folder("work/a, b");
	cr_assert_str_eq(denied("['[id]', 'a, b']"), "glob:work/[id] work/[id] work/a, b");
}

Test(profile_paths, what_a_variable_holds_is_no_wildcard)
{
	struct profile_request *request = new_request();

	request->context.workspace = make_folder("w[o]*k\\ $HOME");

	const struct read *read = written_for(request, "files: {deny: [$WORKSPACE/a, '*.pem']}");

	assert_quiet(read->loaded);
	cr_assert(covers(&read->profile, PATHS_DENY, test_path("w[o]*k\\ $HOME/a")));
	cr_assert(covers(&read->profile, PATHS_DENY, test_path("w[o]*k\\ $HOME/b.pem")));
	cr_assert(!covers(&read->profile, PATHS_DENY, test_path("work $HOME/a")));
	cr_assert(!covers(&read->profile, PATHS_DENY, test_path("work $HOME/b.pem")));
}

Test(profile_paths, links_are_followed_and_a_refusal_keeps_each_name)
{
	make_folder("home");
	make_symlink("home/link", "../real");
	make_symlink("real/dangling", test_path("absent"));
	make_symlink("home/loop", "loop");
	cr_assert_str_eq(denied("~/link/new"), "real/new home/link/new");
	cr_assert_str_eq(denied("~/link/*.pem"), "glob:real/*.pem glob:home/link/*.pem");
	cr_assert_str_eq(denied("~/link/dangling"), "absent home/link/dangling real/dangling");
	cr_assert_str_eq(denied("~/link/../a"), "a");
	cr_assert_str_eq(denied("~/loop"), "home/loop");
	cr_assert_str_eq(listed("files", "read", "~/link/new", PATHS_READ), "real/new");
}

Test(profile_paths, a_link_that_widens_an_entry_is_named)
{
	make_symlink("work/out", "../home");
	make_symlink("work/in", "build");
	assert_warning(listing("files", "write", "out")->loaded, "grants nothing: the link");
	assert_quiet(listing("files", "write", "in")->loaded);
}

Test(profile_paths, programs_are_found_in_path)
{
	write_script("bin/tool", "");
	make_symlink("sbin/tool", write_script("real/tool-2", ""));
	cr_assert_str_eq(listed("exec", "allow", "[tool, ./run]", PATHS_EXEC_ALLOW),
			 "bin/tool real/tool-2 work/run");
	cr_assert_str_eq(listed("exec", "deny", "tool", PATHS_EXEC_DENY),
			 "bin/tool real/tool-2 sbin/tool glob:/**/tool");
	assert_warning(listing("exec", "allow", "absent")->loaded, "it is not in PATH");
	assert_error(listing("exec", "deny", "git push")->loaded, "no arguments");

	const struct profile *profile = &listing("exec", "deny", "absent")->profile;

	cr_assert(covers(profile, PATHS_EXEC_DENY, "/opt/absent"));
	cr_assert(!covers(profile, PATHS_EXEC_DENY, "/opt/absent/other"));
}

Test(profile_paths, sockets_are_paths_or_abstract_names)
{
	cr_assert_str_eq(listed("network", "sockets", "[~/s/, '@a*b']", PATHS_SOCKETS), "home/s @a*b");
	assert_error(listing("network", "sockets", "[@a]")->loaded, "quote a text that starts with '@'");
	assert_error(listing("network", "sockets", textf("'@%s'", repeated("a", 108)))->loaded,
		     "1 to 107 bytes");
}

Test(profile_paths, a_wide_workspace_has_to_be_asked_for)
{
	const char *const wide[] = { "/", test_folder(), test_path("home"), test_path("others") };

	for (size_t i = 0; i < ARRAY_SIZE(wide); i++) {
		struct profile_request *request = new_request();

		VEC_PUSH(test_arena(), &request->context.homes, test_path("others/ada"));
		request->context.workspace = wide[i];
		assert_error(written_for(request, "extends: agent")->loaded,
			     textf("--workspace %s", wide[i]));
		assert_error(written_for(request, "files: {read: a}")->loaded, "--workspace");
		assert_quiet(written_for(request, "files: {read: /usr}")->loaded);
		request->context.workspace_is_named = true;
		assert_quiet(written_for(request, "extends: agent")->loaded);
	}

	struct profile_request *request = new_request();

	request->context.workspace = make_folder("home/project");
	assert_quiet(written_for(request, "extends: agent")->loaded);
	request->context.workspace = NULL;
	assert_error(written_for(request, "extends: agent")->loaded, "the working folder is gone");
}

static bool is_protected(const struct profile *profile, const char *name)
{
	const char *path = *name == '/' ? name : test_path(name);

	return covers(profile, PATHS_PROTECTED, path) && !covers(profile, PATHS_UNPROTECTED, path);
}

Test(profile_paths, configuration_is_protected_and_ordinary_work_is_not)
{
	static const char *const kept[] = {
		"home/.bashrc",
		"home/.ssh/authorized_keys",
		"home/.config/systemd/user/a.service",
		"work/.git/config",
		"work/a/b/.git/hooks/pre-push",
		"work/.git/modules/a/b/config",
		"work/.git/commondir",
		"work/.envrc",
		"work/a/.git",
		"work/.vscode/tasks.json",
		"work/a/.mcp.json",
		"work/dotfiles/zshrc",
		"work/hooks/pre-commit",
	};
	static const char *const open[] = {
		"work/.git/index.lock",
		"work/.git/refs/heads/config",
		"work/.git/logs/refs/heads/hooks",
		"work/.git/objects/pack/a",
		"work/.git/gc.pid",
		"work/.git/modules/a/HEAD",
		"work/.gitignore",
		"work/node_modules/a/.vscode/b",
		(PRIVATE_FOLDER "/a/.git/config"),
		"/dev/null",
	};

	make_symlink("home/.zshrc", "../work/dotfiles/zshrc");
	make_symlink("home/.zlogin", "/dev/null");
	make_symlink("work/.git/hooks", "../hooks");

	const struct profile *agent = quiet("extends: agent");

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		cr_assert(is_protected(agent, kept[i]), "%s", kept[i]);
	for (size_t i = 0; i < ARRAY_SIZE(open); i++)
		cr_assert(!is_protected(agent, open[i]), "%s", open[i]);
}

Test(profile_paths, a_permit_drops_only_the_builtin_entries)
{
	const struct profile *profile = quiet(
		"extends: agent\npermit: [secrets, configuration]\nfiles: {deny: ~/a, protected: ~/b, read: ~/.aws}");

	cr_assert_str_eq(paths_of(profile, PATHS_DENY), "home/a home/.picket");
	cr_assert_str_eq(paths_of(profile, PATHS_PROTECTED), "home/b");
	cr_assert_eq(profile->refused, BASELINE_ALL);
	assert_warning(
		written("extends: agent\nfiles: {read: ~/.aws/config}")->loaded,
		"'~/.aws/config' stays refused, since '~/.aws' of files.deny in agent wins; 'permit: [secrets]'");
}

Test(profile_paths, a_history_that_is_switched_off_leaves_dev_null_open)
{
	make_symlink("home/.bash_history", "/dev/null");

	const struct profile *agent = quiet("extends: agent");

	cr_assert(!covers(agent, PATHS_DENY, "/dev/null"));
	cr_assert(covers(agent, PATHS_DENY, test_path("home/.bash_history")));
}

Test(profile_paths, the_standard_streams_are_listed_with_their_direction)
{
	struct profile_request *request = new_request();

	request->context.streams[STDIN_FILENO] = "/made-up/in";
	request->context.streams[STDERR_FILENO] = "/made-up/log[1]";

	const struct profile *profile = &written_for(request, "extends: minimal")->profile;

	cr_assert_str_eq(paths_of(profile, PATHS_READ), "/made-up/in");
	cr_assert(covers(profile, PATHS_WRITE, "/made-up/log[1]") &&
		  !covers(profile, PATHS_WRITE, "/made-up/in"));
}

static const char *many(size_t count)
{
	AUTO(buf_free) struct buf text = { 0 };

	for (size_t i = 0; i < count; i++)
		buf_printf(&text, "/made-up/%zu,", i);
	return textf("[%s]", buf_str(&text).data);
}

Test(profile_paths, entries_are_read_up_to_their_limit)
{
	cr_assert_eq(
		listing("files", "deny", many(LIMIT_PROFILE_ITEMS))->profile.paths[PATHS_DENY].entries.count,
		LIMIT_PROFILE_ITEMS);
	assert_error(listing("files", "deny", many(LIMIT_PROFILE_ITEMS + 1))->loaded,
		     "more than 10000 entries");
}
