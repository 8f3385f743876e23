#include "policy/profile_options.h"
#include "tests/unit/lang_support.h"

#include <fcntl.h>
#include <pwd.h>

static void redirect(int stream, const char *name)
{
	const int fd = open(write_file(name, ""), O_WRONLY | O_CLOEXEC);

	cr_assert(fd >= 0 && dup2(fd, stream) == stream);
}

static struct profile_context context_with(int id, const char *value)
{
	struct profile_request request = { 0 };

	cr_assert_eq(profile_option_take(&request, test_arena(), id, value), 0, "%s", value);
	profile_context_finish(&request.context, test_arena(), "ID");
	return request.context;
}

Test(profile_options, a_user_is_a_name_or_numbers)
{
	const struct run_user named = context_with(OPTION_USER, "daemon").user;
	const struct run_user numbered = context_with(OPTION_USER, "54321:root").user;

	cr_assert_eq(named.uid, getpwnam("daemon")->pw_uid);
	cr_assert_str_eq(named.home, getpwnam("daemon")->pw_dir);
	cr_assert(named.differs && named.group_count);
	cr_assert(numbered.uid == 54321 && numbered.gid == 0 && !numbered.home && !numbered.group_count);
	cr_assert_eq(context_with(OPTION_USER, "54321").user.gid, 54321);
}

Test(profile_options, what_names_nothing_is_refused)
{
	static const char *const users[] = {
		"", "no-such-user", "-1", "4294967295", "0:", "0:no-such-group"
	};
	struct profile_request request = { 0 };

	redirect(STDERR_FILENO, "log");
	for (size_t i = 0; i < ARRAY_SIZE(users); i++)
		cr_assert_lt(profile_option_take(&request, test_arena(), OPTION_USER, users[i]), 0, "%s",
			     users[i]);
	cr_assert_lt(profile_option_take(&request, test_arena(), OPTION_WORKSPACE, test_path("absent")), 0);
	cr_assert_lt(profile_option_take(&request, test_arena(), OPTION_WORKSPACE, test_path("log")), 0);
	assert_has(read_file("log"), "there is no group 'no-such-group'");
	assert_has(read_file("log"), "Not a directory");
}

Test(profile_options, only_root_takes_the_user_from_sudo)
{
	setenv("HOME", "/made-up", 1);
	unsetenv("SUDO_UID");
	cr_assert_str_eq(context_with(OPTION_PROFILE, "agent").user.home, "/made-up");
	setenv("SUDO_UID", "54321", 1);
	setenv("SUDO_GID", "54322", 1);

	const struct run_user user = context_with(OPTION_PROFILE, "agent").user;

	cr_assert_eq(user.uid, geteuid() ? geteuid() : 54321);
	cr_assert_eq(user.gid, geteuid() ? getegid() : 54322);
	cr_assert_eq(context_with(OPTION_USER, "7").user.uid, 7);
}

Test(profile_options, the_workspace_and_the_streams_are_real_paths)
{
	const char *real = make_folder("real");
	struct profile_context context = context_with(OPTION_WORKSPACE, make_symlink("link", "real"));
	int ends[2];

	cr_assert_str_eq(context.workspace, real);
	cr_assert_eq(pipe2(ends, O_CLOEXEC), 0);
	cr_assert_geq(dup2(ends[0], STDIN_FILENO), 0);
	redirect(STDOUT_FILENO, "link/out");
	profile_context_add_streams(&context, test_arena());
	cr_assert_null(context.streams[STDIN_FILENO]);
	cr_assert_str_eq(context.streams[STDOUT_FILENO], test_path("real/out"));
}
