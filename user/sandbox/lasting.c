#include "sandbox/lasting.h"

#include "base/buf.h"
#include "base/log.h"
#include "compile/path_entries.h"
#include "sandbox/guise.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

/* A way down from a folder that is trusted. After a failure, `path` ends at the name that caused it. */
struct descent {
	struct buf path;
	uid_t owner;
	int at;
	bool only_looks; /* it makes no folder */
};

static void descent_free(struct descent *descent)
{
	buf_free(&descent->path);
	close_fd(&descent->at);
}

static int descent_begin(struct descent *descent, const char *base, uid_t owner)
{
	buf_add_text(&descent->path, base);
	descent->owner = owner;
	descent->at = open(base, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return descent->at < 0 ? -errno : 0;
}

static int step_down(struct descent *descent, struct str name)
{
	buf_add_char(&descent->path, '/');
	buf_add_str(&descent->path, name);

	const char *last = buf_str(&descent->path).data + descent->path.len - name.len;
	AUTO(close_fd) int next = openat(descent->at, last, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	char link[32];

	if (next < 0 && errno == ENOENT && !descent->only_looks &&
	    (mkdirat(descent->at, last, 0700) == 0 || errno == EEXIST))
		next = openat(descent->at, last, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (next < 0 || fstat(next, &status) < 0)
		return -errno;
	if (!S_ISDIR(status.st_mode))
		return S_ISLNK(status.st_mode) ? -ELOOP : -ENOTDIR;
	if (status.st_uid != descent->owner)
		return -EPERM;
	(void)snprintf(link, sizeof(link), "/proc/self/fd/%d", next);
	if ((status.st_mode & ACCESSPERMS) != S_IRWXU && chmod(link, S_IRWXU) < 0)
		return -errno;
	close_fd(&descent->at);
	descent->at = move_fd(&next);
	return 0;
}

static int descend(struct descent *descent, struct str path)
{
	for (size_t at = 0, len; at < path.len; at += len + 1) {
		len = MIN(strcspn(path.data + at, "/"), path.len - at);

		const struct str name = str_slice(path, at, at + len);
		const int err = !len || str_is(name, "..") ? -EINVAL : step_down(descent, name);

		if (err < 0)
			return err;
	}
	return 0;
}

static int descend_to(struct descent *descent, const char *base, uid_t owner, struct str below)
{
	int err = base ? descent_begin(descent, base, owner) : -ENOENT;

	if (!err)
		err = descend(descent, str_of(LASTING_LAYOUT));
	return err ?: descend(descent, below);
}

static struct str folder_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return (struct str){ path, slash ? (size_t)(slash - path) : 0 };
}

int lasting_open(const struct run_user *user, const char *below)
{
	AUTO(guise_drop) struct guise guise = { 0 };
	AUTO(descent_free) struct descent descent = { .at = -1 };
	int err = guise_wear(&guise, user);

	if (!err)
		err = descend_to(&descent, user->home, user->uid, str_of(below));
	if (err)
		return err;

	const int fd = openat(descent.at, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int lasting_open_file(const struct run_user *user, const char *below, int flags)
{
	AUTO(guise_drop) struct guise guise = { 0 };
	AUTO(descent_free) struct descent descent = { .at = -1, .only_looks = !(flags & O_CREAT) };
	struct stat status;
	int err = guise_wear(&guise, user);

	if (!err)
		err = descend_to(&descent, user->home, user->uid, folder_of(below));
	if (err)
		return err;

	/* A FIFO would wait for its other end. */
	AUTO(close_fd)
	int fd = openat(descent.at, basename(below), flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
			0600);

	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	return S_ISREG(status.st_mode) ? move_fd(&fd) : -EINVAL;
}

/* It gets its name once it is whole, since another run may be starting. Whatever has that name stays. */
static int plant(struct descent *descent, const struct lasting_seed *seed)
{
	const char *name = basename(seed->path);
	struct stat status;
	char draft[32];
	int err = descend(descent, folder_of(seed->path));

	if (err < 0 || fstatat(descent->at, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		return err;
	(void)snprintf(draft, sizeof(draft), ".new-%08x", arc4random());

	AUTO(close_fd) int fd = openat(descent->at, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	err = write_all(fd, str_of(seed->text));
	if (!err && linkat(descent->at, draft, descent->at, name, 0) < 0 && errno != EEXIST)
		err = -errno;
	unlinkat(descent->at, draft, 0);
	return err;
}

static int tell_failure(int err, const struct lasting_folder *folder, const struct descent *descent)
{
	const char *path = buf_str(&descent->path).data;

	if (err == -ELOOP)
		log_line("cannot make %s: %s is a symbolic link, which is not followed; remove it",
			 folder->variable, path);
	else if (err == -EPERM)
		log_line("cannot make %s: %s is not the user %u's to change", folder->variable, path,
			 descent->owner);
	else
		log_errno(err, "cannot make %s as the user %u: %s", folder->variable, descent->owner, path);
	return err;
}

/* With a NULL seed, only the folder. */
static int make_in(const struct profile *profile, const struct lasting_folder *folder,
		   const struct lasting_seed *seed)
{
	AUTO(descent_free) struct descent descent = { .at = -1 };
	int err = descend_to(&descent, profile->lasting.base, profile->privileges.user.uid,
			     str_of(folder->below));

	if (!err && seed)
		err = plant(&descent, seed);
	return err < 0 ? tell_failure(err, folder, &descent) : 0;
}

static bool could_reach(const struct profile *profile, const char *path)
{
	static const enum path_list_kind opening[] = { PATHS_READ, PATHS_WRITE, PATHS_READ_ONLY };

	for (size_t i = 0; i < ARRAY_SIZE(opening); i++)
		if (path_list_find(&profile->paths[opening[i]], path))
			return true;
	return !profile->paths[PATHS_READ].confines || !profile->paths[PATHS_WRITE].confines;
}

/* The fence covers only what exists. A home in which the user can make nothing needs no cover. */
static void make_root_to_cover(const struct profile *profile)
{
	const struct run_user *user = &profile->privileges.user;

	VEC_EACH(entry, &profile->paths[PATHS_DENY].entries) {
		AUTO(descent_free) struct descent descent = { .at = -1 };

		if (entry->is_lasting && could_reach(profile, entry->path) &&
		    descent_begin(&descent, user->home, user->uid) == 0)
			(void)step_down(&descent, str_of(LASTING_ROOT));
	}
}

int lasting_prepare(const struct profile *profile)
{
	AUTO(guise_drop) struct guise guise = { 0 };
	int err = guise_wear(&guise, &profile->privileges.user);

	if (err < 0)
		return log_errno(err, "cannot act as the user %u", profile->privileges.user.uid);
	VEC_EACH(folder, &profile->lasting.list) {
		err = make_in(profile, folder, NULL);
		for (size_t i = 0; !err && i < folder->seeds.count; i++)
			err = make_in(profile, folder, &folder->seeds.items[i]);
		if (err < 0)
			return err;
	}
	make_root_to_cover(profile);
	return 0;
}
