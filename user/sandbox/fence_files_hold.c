/* What the fence cannot do for the entries of a profile, in words. */
#include "base/buf.h"
#include "base/log.h"
#include "base/mountinfo.h"
#include "compile/git_paths.h"
#include "lang/permits.h"
#include "sandbox/fence.h"

#include "compile/path_entries.h"
#include <sys/stat.h>

enum {
	NAMED_MOST = 3, /* entries in a line at start */
};

static const char searched_in_part[] =
	"it only refuses what it matches at start in the workspace, in writable folders and in those that you listed";

static bool exists(const struct profile *profile, const char *path)
{
	struct stat status;

	VEC_EACH(folder, &profile->lasting.list)
		if (path_within(folder->path, path))
			return true;
	return lstat(path, &status) == 0 || (profile->has_private_tmp && strcmp(path, profile->tmp) == 0);
}

/* What the profile's image does with an act that the fence lets through. */
static enum strength fallback_of(enum path_list_kind list)
{
	return list == PATHS_EXEC_ALLOW || list == PATHS_EXEC_DENY ? STRENGTH_KILLED_BEFORE_START
								   : STRENGTH_KILLED_AFTERWARDS;
}

static const char *why_no_landlock(const struct profile *profile)
{
	if (profile->permitted & BASELINE_BIT(BASELINE_MOUNTS))
		return "Landlock is not used, since it would refuse the mounts that are permitted";
	if (profile->permitted & BASELINE_BIT(BASELINE_OUTSIDE_PTRACE))
		return "Landlock is not used, since it would refuse outside_ptrace, which is permitted";
	return "this kernel has no Landlock of ABI 2 or later";
}

/* NULL if the command can neither change the fence's mounts nor get round them. */
static const char *why_mounts_yield(const struct profile *profile)
{
	if (!(profile->refused & BASELINE_BIT(BASELINE_MOUNTS)) && !profile->privileges.are_dropped)
		return "mounts hold it, and the command may change them";
	if (!fence_holds_lists(profile) && !fence_domain_for(landlock_abi(), profile->refused).ptrace)
		return "mounts hold it, and without a Landlock domain /proc/PID/root leads round them";
	return NULL;
}

static bool list_has_tree_over(const struct profile *profile, enum path_list_kind list, const char *path)
{
	VEC_EACH(entry, &profile->paths[list].entries) {
		if (!entry->is_glob && path_within(path, entry->path) && exists(profile, entry->path))
			return true;
	}
	return false;
}

static struct fence_hold allowing_hold(const struct profile *profile, enum path_list_kind list,
				       const struct path_entry *entry)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *stem = entry_stem(entry, &arena);

	if (!profile->paths[list].confines)
		return (struct fence_hold){ STRENGTH_REFUSED, NULL };
	if (!fence_holds_lists(profile))
		return (struct fence_hold){ fallback_of(list), why_no_landlock(profile) };
	if (list_has_tree_over(profile, list, stem) ||
	    (list == PATHS_READ && list_has_tree_over(profile, PATHS_WRITE, stem)))
		return (struct fence_hold){ STRENGTH_REFUSED, NULL };
	if (entry->is_file)
		return (struct fence_hold){
			STRENGTH_REFUSED, "it allows nothing, since Landlock would let all below it be listed"
		};
	return (struct fence_hold){ STRENGTH_REFUSED,
				    entry->is_glob ? "it only allows what it matches at start"
						   : "it allows nothing, since it does not exist at start" };
}

static struct fence_hold refusing_hold(const struct profile *profile, enum path_list_kind list,
				       const struct path_entry *entry)
{
	const char *why = why_mounts_yield(profile);

	if (!fence_needs_mounts_for(profile, list, entry))
		return (struct fence_hold){ STRENGTH_REFUSED, NULL };
	if (is_git_lock_entry(entry))
		return (struct fence_hold){ STRENGTH_NONE,
					    "git may take its lock, and then fails on .git/config" };
	if (!why && entry_floats(entry) && list == PATHS_EXEC_DENY)
		why = "a mount cannot hold a name in every folder";
	else if (!why && entry_floats(entry) && list == PATHS_DENY)
		why = searched_in_part;
	else if (!why && entry->is_glob)
		why = "it only refuses what it matches at start";
	else if (!why && !exists(profile, entry->path))
		why = "it does not exist at start";
	return (struct fence_hold){ why ? fallback_of(list) : STRENGTH_REFUSED, why };
}

struct fence_hold fence_hold_of_entry(const struct profile *profile, enum path_list_kind list,
				      const struct path_entry *entry)
{
	if (list == PATHS_UNPROTECTED || list == PATHS_SOCKETS)
		return (struct fence_hold){ STRENGTH_REFUSED, NULL };
	return path_list_allows(list) ? allowing_hold(profile, list, entry)
				      : refusing_hold(profile, list, entry);
}

/* The built-in entries name many toolchains that a machine lacks. */
static void tell_of_allowing(const struct profile *profile, enum path_list_kind list)
{
	size_t count = 0;
	const char *last = NULL; /* one item can come to several entries */

	if (profile->paths[list].confines && !fence_holds_lists(profile)) {
		log_line("%s: %s: %s", path_list_key(list), strength_name(fallback_of(list)),
			 why_no_landlock(profile));
		return;
	}
	VEC_EACH(entry, &profile->paths[list].entries) {
		const char *why = entry->origin.is_builtin ? NULL : allowing_hold(profile, list, entry).why;

		if (!why || entry->origin.text == last)
			continue;
		last = entry->origin.text;
		if (++count <= NAMED_MOST)
			log_line("%s: %s: %s", path_list_key(list), entry->origin.text, why);
	}
	if (count > NAMED_MOST)
		log_line("%s: likewise %zu more; see 'picket check'", path_list_key(list),
			 count - NAMED_MOST);
}

static void tell_of_refusing(const struct profile *profile)
{
	const char *why = why_mounts_yield(profile);
	AUTO(buf_free) struct buf keys = { 0 };

	for (enum path_list_kind list = 0; list < PATH_LISTS; list++) {
		bool is_weaker = false;

		VEC_EACH(entry, &profile->paths[list].entries)
			is_weaker = is_weaker || (!path_list_allows(list) &&
						  fence_hold_of_entry(profile, list, entry).why);
		if (is_weaker)
			buf_printf(&keys, "%s%s", keys.len ? ", " : "", path_list_key(list));
	}
	if (keys.len && why)
		log_line("%s: killed, not refused: %s", buf_str(&keys).data, why);
	else if (keys.len)
		log_line("%s: refused for what exists now, and killed for what is new; see 'picket check'",
			 buf_str(&keys).data);
}

static void tell_of_unsearched(const struct profile *profile)
{
	VEC_EACH(entry, &profile->paths[PATHS_DENY].entries) {
		if (refusing_hold(profile, PATHS_DENY, entry).why == searched_in_part) {
			log_line(
				"files.deny: a glob that starts with /**/: %s; a match elsewhere, as in /usr or /etc, is killed afterwards",
				searched_in_part);
			return;
		}
	}
}

void fence_files_tell_of_allowing(const struct fence_files *files, const struct profile *profile)
{
	for (enum path_list_kind list = 0; list < PATH_LISTS; list++) {
		if (path_list_allows(list))
			tell_of_allowing(profile, list);
	}
	if (files->allowed_were_cut)
		log_line(
			"files: the search for what globs allow met a limit or an unreadable folder; what it missed stays refused");
}

void fence_files_tell(const struct fence_files *files, const struct profile *profile)
{
	fence_files_tell_of_allowing(files, profile);
	tell_of_refusing(profile);
	if (opens_only_to_git(profile))
		log_line(
			"files.protected: killed, not refused, if another program changes what is permitted to git");
	tell_of_unsearched(profile);
	if (files->refused_were_cut)
		log_line(
			"files: the search for what is refused met a limit or an unreadable folder; what it missed is killed afterwards");
}
