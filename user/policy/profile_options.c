#include "policy/profile_options.h"

#include "base/log.h"
#include "lang/ascii.h"
#include "sandbox/run_log.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>

#define DEFAULT_SEARCH_PATH "/usr/local/bin:/usr/bin:/bin"

enum {
	FIRST_PERSON_UID = 1000,
	NOBODY_UID = 65534,
};

static const char *copy(struct arena *arena, const char *text)
{
	return arena_str(arena, str_of(text)).data;
}

/* The largest id means "no change" to the kernel. */
static bool read_id(const char *text, uint32_t *id)
{
	uint64_t number;

	if (!text || !read_decimal(str_of(text), UINT32_MAX - 1, &number))
		return false;
	*id = (uint32_t)number;
	return true;
}

static struct run_user user_of(struct arena *arena, uid_t uid, const struct passwd *account)
{
	struct run_user user = { .uid = uid, .gid = account ? account->pw_gid : uid };
	const char *home = uid == geteuid() ? getenv("HOME") : NULL;

	if (account && (!home || *home != '/'))
		home = account->pw_dir;
	user.name = account ? copy(arena, account->pw_name) : NULL;
	user.home = home && *home == '/' ? copy(arena, home) : NULL;
	return user;
}

/* Once its ids are known. */
static void finish_user(struct arena *arena, struct run_user *user)
{
	int count = 0;

	user->differs = user->uid != geteuid() || user->gid != getegid();
	if (!user->differs || !user->name)
		return;
	getgrouplist(user->name, user->gid, &(gid_t){ 0 }, &count);

	gid_t *groups = NEW_ARRAY(arena, gid_t, (size_t)count);

	if (getgrouplist(user->name, user->gid, groups, &count) < 0)
		return;
	user->groups = groups;
	user->group_count = (size_t)count;
}

static int refuse_user(const char *value, const char *kind, const char *name)
{
	log_line(
		"cannot use --user '%s': there is no %s '%s'; write NAME or UID, with :GROUP or :GID if need be",
		value, kind, name);
	return -EINVAL;
}

static int take_user(struct profile_context *context, struct arena *arena, const char *value)
{
	const char *colon = strchr(value, ':');
	const char *name = arena_str(arena, (struct str){ value, strcspn(value, ":") }).data;
	uid_t uid = 0;
	const bool is_number = read_id(name, &uid);
	const struct passwd *account = is_number ? getpwuid(uid) : getpwnam(name);

	if (!account && !is_number)
		return refuse_user(value, "user", name);
	context->user = user_of(arena, account ? account->pw_uid : uid, account);
	if (colon && !read_id(colon + 1, &context->user.gid)) {
		const struct group *group = getgrnam(colon + 1);

		if (!group)
			return refuse_user(value, "group", colon + 1);
		context->user.gid = group->gr_gid;
	}
	finish_user(arena, &context->user);
	context->user_is_named = true;
	return 0;
}

static int take_workspace(struct profile_context *context, struct arena *arena, const char *value)
{
	AUTO(free_text) char *real = realpath(value, NULL);
	struct stat status;
	const int err = !real || stat(real, &status) < 0 ? -errno : S_ISDIR(status.st_mode) ? 0 : -ENOTDIR;

	if (!real || err < 0) {
		log_errno(err, "cannot use --workspace '%s'", value);
		return -EINVAL;
	}
	context->workspace = copy(arena, real);
	context->workspace_is_named = true;
	return 0;
}

int profile_option_take(struct profile_request *request, struct arena *arena, int id, const char *value)
{
	struct profile_flag flag;

	switch (id) {
	case OPTION_PROFILE:
		VEC_PUSH(arena, &request->names, value);
		if (*value)
			return 0;
		log_line("cannot use --profile '': give a file, or a name from 'picket profiles'");
		return -EINVAL;
	case OPTION_USER:
		return take_user(&request->context, arena, value);
	case OPTION_WORKSPACE:
		return take_workspace(&request->context, arena, value);
	case OPTION_PERMIT:
		flag = (struct profile_flag){ "--permit", "permit", value };
		break;
	case OPTION_ALLOW_READ:
		flag = (struct profile_flag){ "--allow-read", "files.read", value };
		break;
	case OPTION_ALLOW_WRITE:
		flag = (struct profile_flag){ "--allow-write", "files.write", value };
		break;
	case OPTION_ALLOW_LISTEN:
		flag = (struct profile_flag){ "--allow-listen", "network.listen", value };
		break;
	case OPTION_ALLOW_NET:
		flag = (struct profile_flag){ "--allow-net",
					      is_one_of(*value, "/@") ? "network.sockets" : "network.allow",
					      value };
		break;
	case OPTION_PROXY:
		flag = (struct profile_flag){ "--proxy", "network.proxy", value };
		break;
	default:
		flag = (struct profile_flag){ "--env", strchr(value, '=') ? "env.set" : "env.keep", value };
	}
	VEC_PUSH(arena, &request->flags, flag);
	return 0;
}

uid_t launching_user(void)
{
	uid_t uid;

	return getuid() == 0 && read_id(getenv("SUDO_UID"), &uid) ? uid : getuid();
}

static struct run_user default_user(struct arena *arena, struct run_user caller)
{
	uid_t uid;

	if (caller.uid != 0 || !read_id(getenv("SUDO_UID"), &uid) || uid == 0)
		return caller;

	struct run_user user = user_of(arena, uid, getpwuid(uid));

	read_id(getenv("SUDO_GID"), &user.gid);
	finish_user(arena, &user);
	return user;
}

bool is_person_or_root(uid_t uid)
{
	return !uid || (uid >= FIRST_PERSON_UID && uid != NOBODY_UID);
}

/* From the file alone, since a directory service may list millions. */
static void list_homes(struct profile_context *context, struct arena *arena)
{
	FILE *file = fopen("/etc/passwd", "re");

	if (!file)
		return;
	for (const struct passwd *account; (account = fgetpwent(file));)
		if (is_person_or_root(account->pw_uid) && account->pw_dir && *account->pw_dir == '/')
			VEC_PUSH(arena, &context->homes, copy(arena, account->pw_dir));
	(void)fclose(file);
}

void profile_context_finish(struct profile_context *context, struct arena *arena, const char *sandbox_id)
{
	AUTO(free_text) char *folder = realpath(".", NULL);
	const char *search_path = getenv("PATH");

	context->caller = user_of(arena, geteuid(), getpwuid(geteuid()));
	context->caller.gid = getegid();
	if (!context->user_is_named)
		context->user = default_user(arena, context->caller);
	if (!context->workspace && folder)
		context->workspace = copy(arena, folder);
	list_homes(context, arena);
	context->tmp = arena_printf(arena, TMP_ROOT "/%s", sandbox_id);
	context->lasting = LASTING_IN_HOME;
	VEC_PUSH(arena, &context->private_folders, resolve_links(NULL, arena, run_logs_folder(arena)).path);
	context->ssh_agent = getenv("SSH_AUTH_SOCK");
	context->search_path = search_path ? search_path : DEFAULT_SEARCH_PATH;
}

void profile_context_add_streams(struct profile_context *context, struct arena *arena)
{
	for (int fd = 0; fd < (int)ARRAY_SIZE(context->streams); fd++) {
		AUTO(free_text) char *path = realpath(arena_printf(arena, "/proc/self/fd/%d", fd), NULL);
		struct stat held;
		struct stat named;

		if (path && fstat(fd, &held) == 0 && (S_ISREG(held.st_mode) || isatty(fd)) &&
		    stat(path, &named) == 0 && held.st_dev == named.st_dev && held.st_ino == named.st_ino)
			context->streams[fd] = copy(arena, path);
	}
}
