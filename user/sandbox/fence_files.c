#include "sandbox/fence_files.h"

#include "base/log.h"
#include "base/mountinfo.h"
#include "bpf/abi.h"
#include "sandbox/fence_domain.h"

#include <dirent.h>
#include <limits.h>
#include <sys/statvfs.h>

/* Names that a start may read from folders, for each of these, and the mounts that it may make. */
enum {
	NAMES_FOR_ALLOWED = 100000,
	NAMES_FOR_ANCHORED = 100000,
	NAMES_IN_WORKSPACE = 100000,
	NAMES_IN_READABLE = 100000,
	NAMES_ELSEWHERE = 20000,
	PLACES_MOST = 4096,
};

static const enum path_list_kind allowing[] = { PATHS_WRITE, PATHS_READ, PATHS_READ_ONLY, PATHS_EXEC_ALLOW };
static const enum path_list_kind refusing[] = { PATHS_DENY, PATHS_READ_ONLY, PATHS_PROTECTED,
						PATHS_EXEC_DENY };

/* Any domain refuses tracing the outside, and one that concerns itself with files refuses mounts. */
bool fence_holds_lists(const struct profile *profile)
{
	return (profile->paths[PATHS_READ].confines || profile->paths[PATHS_WRITE].confines ||
		profile->paths[PATHS_EXEC_ALLOW].confines) &&
	       !(profile->permitted &
		 (BASELINE_BIT(BASELINE_MOUNTS) | BASELINE_BIT(BASELINE_OUTSIDE_PTRACE))) &&
	       landlock_abi() >= LANDLOCK_ABI_REFER;
}

static bool overlap(const char *a, const char *b)
{
	return path_within(a, b) || path_within(b, a);
}

static bool list_overlaps(const struct path_list *list, const char *path)
{
	AUTO(arena_free) struct arena arena = { 0 };

	VEC_EACH(entry, &list->entries) {
		if (overlap(entry_stem(entry, &arena), path))
			return true;
	}
	return false;
}

static bool needs_mount_at(const struct profile *profile, enum path_list_kind list, const char *path)
{
	const struct path_list *paths = profile->paths;
	const bool may_write = !paths[PATHS_WRITE].confines || list_overlaps(&paths[PATHS_WRITE], path);

	if (!fence_holds_lists(profile))
		return true;
	if (list == PATHS_EXEC_DENY)
		return !paths[PATHS_EXEC_ALLOW].confines || list_overlaps(&paths[PATHS_EXEC_ALLOW], path);
	return may_write || (list == PATHS_DENY &&
			     (!paths[PATHS_READ].confines || list_overlaps(&paths[PATHS_READ], path) ||
			      list_overlaps(&paths[PATHS_READ_ONLY], path)));
}

bool fence_needs_mounts_for(const struct profile *profile, enum path_list_kind list,
			    const struct path_entry *entry)
{
	AUTO(arena_free) struct arena arena = { 0 };

	return needs_mount_at(profile, list, entry_stem(entry, &arena));
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool lies_in(const path_vec *trees, const char *path)
{
	VEC_EACH(tree, trees) {
		if (path_within(path, *tree))
			return true;
	}
	return false;
}

/* A mount does not keep anyone from writing to a device, a FIFO or a socket. */
static path_vec outermost_writable(const struct search *allowed)
{
	path_vec all = { 0 };
	path_vec outermost = { 0 };

	VEC_EACH(found, &allowed->found) {
		if (found->list == PATHS_WRITE && (found->type == DT_DIR || found->type == DT_REG))
			VEC_PUSH(allowed->arena, &all, found->path);
	}
	if (all.count)
		qsort((void *)all.items, all.count, sizeof(*all.items), compare_paths);
	VEC_EACH(path, &all) {
		if (!lies_in(&outermost, *path))
			VEC_PUSH(allowed->arena, &outermost, *path);
	}
	return outermost;
}

static bool is_on_writable_mount(const char *path)
{
	struct statvfs status;

	return statvfs(path, &status) == 0 && !(status.f_flag & ST_RDONLY);
}

/* What is read-only on the host stays so. Landlock is enough for /proc, where modes cannot be changed. */
static int seal_root(struct fence_files *files)
{
	mount_list mounts = { 0 };
	const int err = mountinfo_read(&files->arena, &mounts);

	if (err < 0)
		return log_errno(err, "cannot list the mounts");
	files->seals_root = true;
	VEC_EACH(tree, &files->trees) {
		if (!path_within(*tree, "/proc") && is_on_writable_mount(*tree))
			VEC_PUSH(&files->arena, &files->writable, *tree);
	}
	VEC_EACH(mount, &mounts) {
		if ((strcmp(mount->point, "/proc") == 0 || lies_in(&files->trees, mount->point)) &&
		    strcmp(mount->type, "autofs") != 0 && is_on_writable_mount(mount->point))
			VEC_PUSH(&files->arena, &files->writable, mount->point);
	}
	return 0;
}

/* The built-in entries name the whole system, which would use up the bound at every start. */
static void search_readable(const struct fence_files *files, struct search *search)
{
	static const enum path_list_kind reading[] = { PATHS_READ, PATHS_READ_ONLY };
	const struct profile *profile = search->profile;
	path_vec stems = { 0 };
	path_vec trees = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(reading); i++) {
		VEC_EACH(entry, &profile->paths[reading[i]].entries) {
			if (!entry->origin.is_builtin && !entry_floats(entry) && !entry->is_file)
				VEC_PUSH(search->arena, &stems, entry_stem(entry, search->arena));
		}
	}
	if (stems.count)
		qsort((void *)stems.items, stems.count, sizeof(*stems.items), compare_paths);
	VEC_EACH(stem, &stems) {
		if (!path_within(*stem, "/proc") && !lies_in(&trees, *stem) &&
		    !lies_in(&files->trees, *stem) &&
		    !(profile->workspace && path_within(*stem, profile->workspace)))
			VEC_PUSH(search->arena, &trees, *stem);
	}
	search->names_left = NAMES_IN_READABLE;
	search_folders(search, LIST_BIT(PATHS_DENY), trees.items, trees.count);
}

/* A bare name under exec.deny is not looked for: a mount would keep a build from replacing its own program.
 */
void fence_files_search(const struct fence_files *files, struct search *search, unsigned int lists)
{
	const unsigned int floating = lists & ~LIST_BIT(PATHS_EXEC_DENY);
	const struct profile *profile = search->profile;
	path_vec others = { 0 };

	search->names_left = NAMES_IN_WORKSPACE;
	if (profile->workspace)
		search_folders(search, floating, &profile->workspace, 1);
	search->names_left = NAMES_FOR_ANCHORED;
	for (size_t i = 0; i < ARRAY_SIZE(refusing); i++) {
		VEC_EACH(entry, &profile->paths[refusing[i]].entries) {
			if (lists & LIST_BIT(refusing[i]) && !entry_floats(entry) &&
			    fence_needs_mounts_for(profile, refusing[i], entry))
				search_for_entry(search, refusing[i], entry);
		}
	}
	VEC_EACH(tree, &files->trees) {
		if (!path_within(*tree, "/proc") &&
		    !(profile->workspace && path_within(*tree, profile->workspace)))
			VEC_PUSH(search->arena, &others, *tree);
	}
	if (!profile->paths[PATHS_WRITE].confines && profile->privileges.user.home)
		VEC_PUSH(search->arena, &others, profile->privileges.user.home);
	search->names_left = NAMES_ELSEWHERE;
	search_folders(search, floating, others.items, others.count);
	if (lists & LIST_BIT(PATHS_DENY))
		search_readable(files, search);
}

/* Only a folder whose parent can be written could be renamed. */
static void pin_above(struct fence_files *files, struct table *seen, const char *path)
{
	const char *parent = "/";

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		const struct str text = { path, (size_t)(slash - path) };
		void **known = table_slot(&files->arena, seen, text);

		if (!*known) {
			*known = arena_copy(&files->arena, text.data, text.len);
			if (!files->seals_root || lies_in(&files->trees, parent))
				VEC_PUSH(&files->arena, &files->pinned, *known);
		}
		parent = *known;
	}
}

static void choose_places(struct fence_files *files)
{
	const struct search *refused = &files->refused;
	struct table seen = { 0 };

	files->refused_were_cut = refused->was_cut;
	VEC_EACH(found, &refused->found) {
		const bool is_needed =
			found->list == PATHS_UNPROTECTED
				? found->type != DT_LNK &&
					  (!files->seals_root || lies_in(&files->trees, found->path)) &&
					  is_on_writable_mount(found->path)
				: needs_mount_at(refused->profile, found->list, found->path);

		if (!is_needed)
			continue;
		if (files->places.count + files->pinned.count >= PLACES_MOST) {
			files->refused_were_cut = true;
			return;
		}
		VEC_PUSH(&files->arena, &files->places, *found);
		pin_above(files, &seen, found->path);

		struct holed_folder holed;

		if (found->list == PATHS_DENY && found->type == DT_DIR &&
		    holed_folder_find(&holed, refused->profile, found->path, &files->arena))
			VEC_PUSH(&files->arena, &files->holed, holed);
	}
}

int fence_files_prepare(struct fence_files *files, const struct profile *profile)
{
	struct search allowed = { .arena = &files->arena,
				  .profile = profile,
				  .names_left = NAMES_FOR_ALLOWED };
	const bool has_landlock = fence_holds_lists(profile);

	for (size_t i = 0; i < ARRAY_SIZE(allowing); i++) {
		VEC_EACH(entry, &profile->paths[allowing[i]].entries) {
			/* Landlock cannot open a folder without all that is below it. */
			if (!entry_floats(entry) && !entry->is_file)
				search_for_entry(&allowed, allowing[i], entry);
		}
	}
	if (profile->workspace)
		search_folders(&allowed,
			       LIST_BIT(PATHS_WRITE) | LIST_BIT(PATHS_READ) | LIST_BIT(PATHS_READ_ONLY) |
				       LIST_BIT(PATHS_EXEC_ALLOW),
			       &profile->workspace, 1);
	files->allowed_were_cut = has_landlock && allowed.was_cut;
	files->trees = outermost_writable(&allowed);

	int err = has_landlock ? landlock_lists_make(&files->lists, &allowed) : 0;

	if (!err && !files->has_no_mounts && profile->paths[PATHS_WRITE].confines &&
	    !lies_in(&files->trees, "/"))
		err = seal_root(files);
	if (err < 0)
		return err;
	clock_gettime(CLOCK_REALTIME_COARSE, &files->start);
	files->refused = (struct search){ .arena = &files->arena, .profile = profile };
	fence_files_search(files, &files->refused,
			   files->has_no_mounts ? LIST_BIT(PATHS_PROTECTED) : UINT_MAX);
	if (!files->has_no_mounts)
		choose_places(files);
	return 0;
}

void fence_files_free(struct fence_files *files)
{
	landlock_lists_close(&files->lists);
	arena_free(&files->arena);
	*files = (struct fence_files){ 0 };
}
