#include "cli/receipt_changes.h"

#include "base/log.h"
#include "base/mountinfo.h"
#include "compile/git_paths.h"
#include "compile/path_entries.h"
#include "git/command_keys.h"
#include "git/repository.h"
#include "lang/permits.h"
#include "sandbox/fence_search.h"
#include "sandbox/folder.h"
#include "sandbox/guise.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
	NAMES_SEARCHED_MOST = 100000, /* in the workspace, and as many elsewhere */
	NAMES_COMPARED_MOST = 20000,
	CONFIGURATION_BYTES_MOST = 256 << 10,
	BYTES_MOST = 64 << 20,
	FILES_TOLD_MOST = 20,
	KEYS_TOLD_MOST = 8,
};

/* No process can set a file's time of change back. */
struct stamp {
	uint64_t inode, size, mode;
	struct timespec changed;
};

struct protected_file {
	const char *path;
	struct stamp stamp;
	command_keys keys;
	bool is_unread; /* git's configuration, and a link or too large */
};

struct change {
	const struct protected_file *old, *new; /* one may be NULL */
};

void changes_free(struct protected_files *files)
{
	arena_free(&files->arena);
	*files = (struct protected_files){ 0 };
}

static bool is_git_configuration(const char *path)
{
	const char *name = basename(path);

	return strcmp(name, ".gitconfig") == 0 ||
	       ((strcmp(name, "config") == 0 || strcmp(name, "config.worktree") == 0) &&
		(strstr(path, ".git/") || strstr(path, "/git/") || strstr(path, "/.bare/")));
}

static void note_file(struct protected_files *files, const char *path, const struct stat *status)
{
	AUTO(buf_free) struct buf text = { 0 };
	struct protected_file *file = NEW(&files->arena, struct protected_file);

	file->path = path;
	file->stamp =
		(struct stamp){ status->st_ino, (uint64_t)status->st_size, status->st_mode, status->st_ctim };
	if (is_git_configuration(path)) {
		file->is_unread = files->arena.size > BYTES_MOST ||
				  git_read_file(&text, path, CONFIGURATION_BYTES_MOST) < 0;
		file->keys = git_command_keys(file->is_unread ? str_of("") : buf_str(&text), &files->arena);
	}
	*table_slot(&files->arena, &files->by_path, str_of(path)) = file;
	VEC_PUSH(&files->arena, &files->list, file);
}

static bool is_writable(const struct profile *profile, const char *path)
{
	return !list_refuses(profile, PATHS_WRITE, DEED_WRITE, path) &&
	       !list_refuses(profile, PATHS_READ_ONLY, DEED_WRITE, path) &&
	       !list_refuses(profile, PATHS_DENY, DEED_WRITE, path);
}

static bool holds_writable(const struct profile *profile, const char *folder)
{
	VEC_EACH(entry, &profile->paths[PATHS_WRITE].entries)
		if (path_within(entry->path, folder))
			return true;
	return false;
}

/* The shallowest first. A folder's files are added to what was found. */
static void note_found(struct protected_files *files, struct search *search)
{
	for (size_t i = 0; i < search->found.count; i++) {
		const char *path = search->found.items[i].path;
		const bool may_change = is_writable(files->profile, path);
		struct stat status;

		if (search->found.items[i].list != PATHS_PROTECTED ||
		    table_get(&files->by_path, str_of(path)) ||
		    (!may_change && !holds_writable(files->profile, path)) ||
		    is_excepted(files->profile, path))
			continue;
		if (lstat(path, &status) < 0) {
			files->is_partial |= errno != ENOENT;
			continue;
		}
		if (!S_ISDIR(status.st_mode)) {
			note_file(files, path, &status);
			continue;
		}

		AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, path);

		for (const struct dirent *item;
		     list && files->names < NAMES_COMPARED_MOST && (item = readdir(list)); files->names++)
			if (strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0)
				VEC_PUSH(search->arena, &search->found,
					 { .path = arena_printf(search->arena, "%s/%s", path, item->d_name),
					   .list = PATHS_PROTECTED });
		files->is_partial |= !list || files->names >= NAMES_COMPARED_MOST;
	}
}

static void search_elsewhere(struct search *search)
{
	const struct profile *profile = search->profile;
	VEC(const char *) folders = { 0 };

	VEC_EACH(entry, &profile->paths[PATHS_PROTECTED].entries)
		if (!entry_floats(entry))
			search_for_entry(search, PATHS_PROTECTED, entry);
	VEC_EACH(entry, &profile->paths[PATHS_WRITE].entries) {
		const char *stem = entry_stem(entry, search->arena);

		if (!path_within(stem, "/proc") &&
		    !(profile->workspace && path_within(stem, profile->workspace)))
			VEC_PUSH(search->arena, &folders, stem);
	}
	if (!profile->paths[PATHS_WRITE].confines && profile->privileges.user.home)
		VEC_PUSH(search->arena, &folders, profile->privileges.user.home);
	search_folders(search, LIST_BIT(PATHS_PROTECTED), folders.items, folders.count);
	search->was_cut |= !profile->paths[PATHS_WRITE].confines;
}

void changes_begin(struct protected_files *before, const struct profile *profile)
{
	if (!profile->opened.entries.count)
		return;

	struct profile opened = *profile;
	struct search search = { .arena = &before->arena,
				 .profile = &opened,
				 .names_left = NAMES_SEARCHED_MOST };

	before->profile = profile;
	opened.paths[PATHS_PROTECTED] = profile->opened;
	/* The receipt must not show its user more than that user could read. */
	AUTO(guise_drop) struct guise guise = { 0 };

	if (guise_wear(&guise, &profile->privileges.user) < 0) {
		before->is_partial = true;
		return;
	}
	if (profile->workspace)
		search_folders(&search, LIST_BIT(PATHS_PROTECTED), &profile->workspace, 1);
	search.names_left = NAMES_SEARCHED_MOST;
	search_elsewhere(&search);
	note_found(before, &search);
	before->is_partial |= search.was_cut;
}

static const char *path_of(const struct change *change)
{
	return change->new ? change->new->path : change->old->path;
}

static bool may_run_commands(const struct change *change)
{
	return change->new && (change->new->keys.count || change->new->is_unread);
}

static int most_telling_first(const void *first, const void *second)
{
	return may_run_commands(second) - may_run_commands(first) ?: strcmp(path_of(first), path_of(second));
}

static bool held_before(const struct protected_file *old, const struct command_key *key)
{
	for (size_t i = 0; old && i < old->keys.count; i++)
		if (strcmp(old->keys.items[i].setting, key->setting) == 0)
			return true;
	return false;
}

/* The new ones first. */
static void add_keys(struct buf *line, const struct change *change)
{
	size_t count = 0;

	if (change->new->is_unread)
		buf_add_text(line, ", which could not be read for keys that run commands");
	for (int is_old = 0; is_old < 2; is_old++)
		VEC_EACH(key, &change->new->keys)
			if (count < KEYS_TOLD_MOST && held_before(change->old, key) == is_old)
				buf_printf(line, "%s%s%s", count++ ? ", " : ", which runs commands by ",
					   key->name, is_old ? "" : " (new)");
	if (change->new->keys.count > count)
		buf_printf(line, " and %zu more", change->new->keys.count - count);
}

static void tell_change(const struct profile *profile, const struct change *change)
{
	AUTO(buf_free) struct buf keys = { 0 };
	const struct path_entry *entry = path_list_find(&profile->opened, path_of(change));

	if (change->new)
		add_keys(&keys, change);
	log_line("receipt: permit %s: %s %s%s",
		 file_permit_name(entry && opens_only_to_git(profile) ? entry->opener : PERMIT_CONFIGURATION),
		 !change->old  ? "made"
		 : change->new ? "changed"
			       : "removed",
		 path_of(change), buf_str(&keys).data);
}

void changes_tell(const struct protected_files *before)
{
	AUTO(changes_free) struct protected_files now = { 0 };
	VEC(struct change) changes = { 0 };

	if (!before->profile)
		return;
	changes_begin(&now, before->profile);
	VEC_EACH(file, &now.list) {
		const struct protected_file *old = table_get(&before->by_path, str_of((*file)->path));

		if (!old || !str_equal(KEY_OF(old->stamp), KEY_OF((*file)->stamp)))
			VEC_PUSH(&now.arena, &changes, { old, *file });
	}
	VEC_EACH(file, &before->list)
		if (!table_get(&now.by_path, str_of((*file)->path)) && !now.is_partial)
			VEC_PUSH(&now.arena, &changes, { *file, NULL });
	if (changes.count)
		qsort(changes.items, changes.count, sizeof(struct change), most_telling_first);
	for (size_t i = 0; i < MIN(changes.count, (size_t)FILES_TOLD_MOST); i++)
		tell_change(before->profile, &changes.items[i]);
	if (changes.count > FILES_TOLD_MOST)
		log_line("receipt: permits: likewise %zu more", changes.count - FILES_TOLD_MOST);
	if (before->is_partial || now.is_partial)
		log_line(
			"receipt: permits: changes may be missing, since not every writable folder could be searched");
	else if (!changes.count)
		log_line("receipt: permits: no protected file is changed");
}
