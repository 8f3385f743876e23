#include "compile/path_entries.h"
#include "lang/profile_builtin.h"
#include "sandbox/lasting.h"
#include "support/child.h"
#include "tests/unit/lang_profile_support.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define STATES "home/.picket/v1/state/"

static struct profile_request *request_in(enum lasting_place place)
{
	struct profile_request *request = new_request();

	request->context.lasting = place;
	request->context.ssh_agent = "/made-up/agent";
	request->context.user.uid = geteuid();
	request->context.user.gid = getegid();
	make_folder("home");
	return request;
}

static const struct read *launched(const char *text)
{
	return written_for(request_in(LASTING_IN_HOME), text);
}

static const struct profile *sound(const char *text)
{
	const struct read *read = launched(text);

	assert_quiet(read->loaded);
	return &read->profile;
}

static const char *variable(const struct profile *profile, const char *name)
{
	VEC_EACH(entry, &profile->privileges.set)
		if (strcmp(entry->name, name) == 0)
			return entry->value;
	return "unset";
}

static bool denies(const struct profile *profile, const char *name)
{
	return path_list_find(&profile->paths[PATHS_DENY], test_path(name));
}

Test(profile_lasting, every_builtin_profile_loads_without_a_word)
{
	for (size_t i = 0; i < BUILTIN_PROFILES; i++)
		sound(textf("extends: %s\n", builtin_profiles[i].name));
}

Test(profile_lasting, state_goes_by_the_agent_and_not_by_what_it_is_combined_with)
{
	for (const char *const *parents = ARGS("codex", "[codex, npm]", "[pypi, codex]", "[claude, codex]");
	     *parents; parents++) {
		const struct profile *profile =
			sound(textf("extends: %s\nenv: {set: {MINE: $STATE/x}}\n", *parents));

		cr_assert_str_eq(variable(profile, "CODEX_HOME"), test_path(STATES "codex"));
		cr_assert_str_eq(variable(profile, "MINE"), test_path(STATES "codex/x"));
		cr_assert(!denies(profile, STATES "codex/auth.json") && denies(profile, STATES "gemini"));
		cr_assert(denies(profile, STATES "codex2") && denies(profile, "home/.picket/v1/state"));
	}
	cr_assert_str_eq(variable(sound("extends: [claude, codex]\n"), "CLAUDE_CONFIG_DIR"),
			 test_path(STATES "claude"));
	cr_assert(denies(sound("extends: agent\npermit: [secrets]\n"), STATES "codex"));
	cr_assert(denies(&launched("extends: codex\nfiles: {deny: ~/.picket}\n")->profile, STATES "codex/x"));
}

Test(profile_lasting, a_cache_is_named_after_the_whole_path_of_its_workspace)
{
	struct arena *arena = test_arena();

	cr_assert_str_eq(lasting_name_of("/srv/shop", arena), "shop-953ecaebc93e5851909f2619601aafc3");
	cr_assert_str_neq(lasting_name_of("/a/work", arena), lasting_name_of("/b/work", arena));
	assert_has(lasting_name_of("/a/..*\n\033", arena), "_____-");
	assert_has(lasting_name_of("/", arena), "root-");
	cr_assert_str_eq(variable(sound("extends: crates\n"), "CARGO_HOME"),
			 test_path(textf("home/.picket/v1/cache/%s/cargo",
					 lasting_name_of(test_path("work"), arena))));
}

Test(profile_lasting, where_nothing_can_last_that_is_said)
{
	const struct read *selected = written_for(request_in(LASTING_NOWHERE), "extends: [codex, npm]\n");
	const struct read *nested = written_for(request_in(LASTING_IN_TMP), "extends: codex\n");
	struct profile_request *homeless = request_in(LASTING_IN_HOME);

	assert_warning(selected->loaded, "only 'picket run' gives a command $STATE and $CACHE");
	cr_assert(denies(&selected->profile, STATES "codex"));
	assert_quiet(nested->loaded);
	assert_has(variable(&nested->profile, "CODEX_HOME"), PRIVATE_FOLDER "/");
	cr_assert(denies(&nested->profile, STATES "codex"));
	homeless->context.user.home = NULL;
	assert_warning(written_for(homeless, "extends: npm\n")->loaded, "will not outlast the run");
}

Test(profile_lasting, terminals_are_opened_only_where_they_can_be_mounted)
{
	struct profile_request *request = request_in(LASTING_IN_HOME);

	for (uid_t uid = 0; uid < 2; uid++) {
		request->context.caller.uid = uid;

		const struct profile *profile = &written_for(request, "extends: codex\n")->profile;

		cr_assert_eq(profile->has_private_terminals, !uid);
		cr_assert_eq(path_list_find(&profile->paths[PATHS_WRITE], "/dev/pts/3") != NULL, !uid);
	}
	assert_warning(written_for(request, "terminals: private\n")->loaded, "only root's 'picket run'");
	request->context.caller.uid = 0;
	cr_assert_not(
		written_for(request, "extends: codex\nterminals: none\n")->profile.has_private_terminals);
	request->context.lasting = LASTING_IN_TMP;
	cr_assert_not(written_for(request, "extends: codex\n")->profile.has_private_terminals);
}

Test(profile_lasting, an_exception_opens_only_a_builtin_entry)
{
	const struct profile *profile = sound("extends: ssh-agent\n");

	cr_assert(!denies(profile, "home/.ssh/known_hosts") && denies(profile, "home/.ssh/known_hosts.old"));
	cr_assert(denies(profile, "home/.ssh/id_rsa") && denies(profile, "home/.ssh"));
	cr_assert_str_eq(profile->paths[PATHS_SOCKETS].entries.items[0].path, "/made-up/agent");
	for (const char *const *own = ARGS("~/.ssh", "~/.ssh/known*", "/**/known_hosts"); *own; own++)
		cr_assert(denies(&launched(textf("extends: ssh-agent\nfiles: {deny: '%s'}\n", *own))->profile,
				 "home/.ssh/known_hosts"));
	cr_assert(denies(sound("extends: agent\nfiles: {except: ~/.aws/config}\n"), "home/.aws/credentials"));

	make_symlink("work/planted", test_path("home/.ssh/id_rsa"));

	const struct read *planted = launched("extends: agent\nfiles: {except: planted}\n");

	assert_warning(planted->loaded, "could have been planted");
	cr_assert(denies(&planted->profile, "home/.ssh/id_rsa"));
	assert_warning(written("extends: ssh-agent\n")->loaded, "--preserve-env=SSH_AUTH_SOCK");
}

Test(profile_lasting, bad_input_names_its_cause)
{
	static const char *const cases[][2] = {
		{ "files: {write: $STATE}", "needs a name for $STATE" },
		{ "state: ../codex", "is no name for $STATE" },
		{ "state: ..", "is no name for $STATE" },
		{ "state: [a, b]", "the name of 'state'" },
		{ "state:", "the name of 'state'" },
		{ "state: {nmae: a}", "unknown key 'nmae' in 'state'" },
		{ "state: {files: {a: b}}", "'state' has no 'name'" },
		{ "state: {name: a, files: [b]}", "'state.files'" },
		{ "state: {name: a, files: {../b: c}}", "is no path within $STATE" },
		{ "state: {name: a, files: {/b: c}}", "is no path within $STATE" },
		{ "state: {name: a, files: {b/: c}}", "is no path within $STATE" },
		{ "state: {name: a, files: {b: c, b: d}}", "is already on line 1" },
		{ "terminals: yes", "is neither 'private' nor 'none'" },
		{ "files: {except: ~/.ssh/*.pub}", "has a wildcard" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(launched(cases[i][0])->loaded, cases[i][1]);
	assert_error(launched(textf("state: %065d", 0))->loaded, "up to 64 letters");
	assert_error(launched(textf("state: {name: a, files: {b: x%065536d}}", 0))->loaded,
		     "more than 64 KiB");
}

static mode_t mode_of(const char *name)
{
	struct stat status;

	cr_assert_eq(lstat(test_path(name), &status), 0, "%s", name);
	return status.st_mode & 07777;
}

Test(profile_lasting, first_files_are_written_once_and_through_no_link)
{
	const struct profile *profile = sound("state: {name: a, files: {one: first, sub/two: second}}\n");

	umask(0);
	cr_assert_eq(lasting_prepare(profile), 0);
	cr_assert_str_eq(read_file(STATES "a/sub/two"), "second");
	cr_assert(mode_of(STATES "a/one") == 0600 && mode_of(STATES "a/sub") == 0700);

	write_file(STATES "a/one", "changed");
	cr_assert(chmod(test_path(STATES "a"), 0777) == 0 && unlink(test_path(STATES "a/sub/two")) == 0);
	make_symlink(STATES "a/sub/two", test_path("outside"));
	cr_assert_eq(lasting_prepare(profile), 0);
	cr_assert_str_eq(read_file(STATES "a/one"), "changed");
	cr_assert(mode_of(STATES "a") == 0700 && !file_exists("outside"));

	cr_assert_eq(rename(test_path(STATES "a/sub"), test_path("moved")), 0);
	make_symlink(STATES "a/sub", make_folder("elsewhere"));
	cr_assert_eq(lasting_prepare(profile), -ELOOP);
	cr_assert_not(file_exists("elsewhere/two"));
}

Test(profile_lasting, pickets_own_files_lie_beside_them)
{
	const struct run_user *user = &request_in(LASTING_IN_HOME)->context.user;

	cr_assert_eq(lasting_open_file(user, "notes/a", O_RDONLY), -ENOENT);
	cr_assert_not(file_exists("home/.picket"));

	AUTO(close_fd) int file = lasting_open_file(user, "notes/a", O_WRONLY | O_CREAT);
	AUTO(close_fd) int folder = lasting_open(user, "notes");

	cr_assert(file >= 0 && faccessat(folder, "a", F_OK, 0) == 0);
	cr_assert(symlinkat("a", folder, "link") == 0 && mkfifoat(folder, "fifo", 0600) == 0);
	cr_assert_eq(lasting_open_file(user, "notes/link", O_RDONLY), -ELOOP);
	cr_assert_eq(lasting_open_file(user, "notes/fifo", O_RDONLY), -EINVAL);
	cr_assert_eq(lasting_open(user, "../.."), -EINVAL);
}
