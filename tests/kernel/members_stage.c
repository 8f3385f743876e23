#include "kernel/members_stage.h"

#include "door/protocol.h"

const char *members_config(const struct test_daemon *daemon, const char *member_keys, const char *top_keys)
{
	return textf("sandboxes: [{match: {cgroup: '%s/boxes/*'}, profile: none}]\n"
		     "members: {group: " MEMBERS_GROUP ", %s}\n%s\n",
		     daemon->scope, member_keys, top_keys);
}

struct test_daemon *members_daemon(const char *rules)
{
	struct test_daemon *daemon = daemon_new((struct daemon_setup){ .rules = rules });

	daemon_write_config(daemon, members_config(daemon, "", ""));
	return daemon_up(daemon);
}

static const char *share(const char *path)
{
	const char *name = textf("bin/%s", basename(path));

	return file_exists(name) ? test_path(name) : copy_program(name, path);
}

const char *shared_picket(void)
{
	return share(picket_path());
}

const char *shared_helper(const char *name)
{
	return share(helper_path(name));
}

const char *door_of(const struct test_daemon *daemon)
{
	cr_assert_eq(setenv("PICKET_STATE_DIR", daemon->state, true), 0);

	const char *path = door_path(test_arena());

	unsetenv("PICKET_STATE_DIR");
	return path;
}

static const char *own_folder(enum user user, const char *name)
{
	const char *path = make_folder(textf("%d%s", user, name));

	cr_assert_eq(chown(path, user, user), 0);
	return path;
}

const char *work_of(enum user user)
{
	return own_folder(user, "/work");
}

struct child *start_as(const struct test_daemon *daemon, enum user user, const char *cgroup,
		       const char *const *words)
{
	const char *id = textf("%d", user);
	const char *const *const parts[] = {
		ARGS("setpriv", "--reuid", id, "--regid", id, "--groups", user == EVE ? id : MEMBERS_GROUP),
		words,
	};
	VEC(const char *) all = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		for (const char *const *word = parts[i]; *word; word++)
			VEC_PUSH(test_arena(), &all, *word);
	VEC_PUSH(test_arena(), &all, NULL);
	return DAEMON_START_IN(daemon, cgroup, .argv = all.items, .folder = work_of(user),
			       .env = ARGS(textf("HOME=%s", own_folder(user, ""))));
}

void assert_refused(const struct child *child, int status, const char *why)
{
	assert_status(child, status);
	assert_has(child->err, why);
}
