#include "daemon/watch.h"

#include "lang/folder.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <time.h>

#define SECOND INT64_C(1000000000)

/* What one stat, or those of a folder's files, say. */
struct look {
	uint64_t fingerprint;
	int64_t changed; /* the latest ctime */
};

static int64_t nanoseconds(struct timespec time)
{
	return (int64_t)(((uint64_t)time.tv_sec * SECOND) + (uint64_t)time.tv_nsec);
}

/* The clock by which files are stamped. */
static int64_t file_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return nanoseconds(now);
}

static uint64_t mix(uint64_t hash, uint64_t number)
{
	hash = (hash ^ number) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ (hash >> 32);
}

static struct look look_of(const struct stat *status)
{
	const uint64_t facts[] = { status->st_dev, status->st_ino, (uint64_t)status->st_size,
				   (uint64_t)nanoseconds(status->st_mtim),
				   (uint64_t)nanoseconds(status->st_ctim) };
	struct look look = { .fingerprint = 1, .changed = nanoseconds(status->st_ctim) };

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		look.fingerprint = mix(look.fingerprint, facts[i]);
	return look;
}

static struct look look_of_failure(void)
{
	return (struct look){ .fingerprint = mix(0, (uint64_t)errno) };
}

/* The folder's own times are left out, since an editor's swap file or a log beside the files changes them. */
static struct look look_into(const char *path)
{
	DIR *folder = opendir(path);
	struct look whole = { .fingerprint = 1 };

	if (!folder)
		return look_of_failure();
	for (const struct dirent *entry; (entry = readdir(folder));) {
		struct stat status;

		if (!is_yaml_name(entry->d_name))
			continue;

		const int fd = dirfd(folder);
		struct look look = fd < 0 || fstatat(fd, entry->d_name, &status, 0) < 0 ? look_of_failure()
											: look_of(&status);

		for (const char *at = entry->d_name; *at; at++)
			look.fingerprint = mix(look.fingerprint, (uint8_t)*at);
		whole.fingerprint += look.fingerprint; /* in any order */
		whole.changed = MAX(whole.changed, look.changed);
	}
	closedir(folder);
	return whole;
}

static struct look look_at(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return look_of_failure();
	if (S_ISDIR(status.st_mode))
		return look_into(path);
	/* Whoever writes to a device may change its times. */
	return S_ISREG(status.st_mode) ? look_of(&status) : (struct look){ .fingerprint = status.st_mode };
}

/* A second write within one tick of the clock may leave the same times, so the reading has to come after it.
 */
static void await_tick_after(int64_t changed)
{
	const int64_t longest_tick = SECOND / 100;

	for (int64_t ahead; (ahead = changed - file_time()) >= 0 && ahead <= longest_tick;)
		nanosleep(&(struct timespec){ .tv_nsec = SECOND / 1000 }, NULL);
}

/* NULL if it is listed. */
static struct watched *enter(struct watch_list *list, const char *path)
{
	void **slot = table_slot(&list->arena, &list->known, str_of(path));

	if (*slot)
		return NULL;
	*slot = arena_copy(&list->arena, path, strlen(path));
	if (!list->began)
		list->began = file_time();
	VEC_PUSH(&list->arena, &list->files, (struct watched){ .path = *slot });
	return &list->files.items[list->files.count - 1];
}

void watch_list_add(struct watch_list *list, const char *path)
{
	struct watched *file = enter(list, path);

	if (!file)
		return;

	const struct look look = look_at(path);

	file->fingerprint = look.fingerprint;
	await_tick_after(look.changed);
}

void watch_list_add_read(struct watch_list *list, const char *path)
{
	struct watched *file = enter(list, path);

	if (!file)
		return;

	const struct look look = look_at(path);
	/* A time in the future must not make every load ask for the next. */
	const bool is_fresh = look.changed >= list->began && look.changed <= file_time() + SECOND;

	file->fingerprint = look.fingerprint + is_fresh;
}

void watch_list_free(struct watch_list *list)
{
	arena_free(&list->arena);
	*list = (struct watch_list){ 0 };
}

void watch_follow(struct watch *watch, struct watch_list *list)
{
	watch_free(watch);
	watch->list = *list;
	*list = (struct watch_list){ 0 };
	VEC_EACH(file, &watch->list.files)
		watch->settled = mix(watch->settled, file->fingerprint);
	watch->last_seen = watch->settled;
}

bool watch_poll(struct watch *watch)
{
	uint64_t seen = 0;

	VEC_EACH(file, &watch->list.files)
		seen = mix(seen, look_at(file->path).fingerprint);

	const bool has_changed = seen != watch->settled && seen == watch->last_seen;

	watch->last_seen = seen;
	if (has_changed)
		watch->settled = seen;
	return has_changed;
}

void watch_free(struct watch *watch)
{
	watch_list_free(&watch->list);
	*watch = (struct watch){ 0 };
}
