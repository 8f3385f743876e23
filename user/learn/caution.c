#include "learn/caution.h"

#include "base/mountinfo.h"
#include "policy/notices.h"

#include <errno.h>
#include <fnmatch.h>

/* Each name begins as may_name_secret() expects. */
static const char guard_text[] =
	"extends: agent\n"
	"files:\n"
	"  deny: [/**/.env, /**/.env.local, /**/.env.production, /**/.ssh, /**/.gnupg, /**/.aws, /**/.kube,\n"
	"         /**/.netrc, /**/.pgpass, /**/.git-credentials, /**/id_rsa, /**/id_ecdsa, /**/id_ed25519]\n";

static const char *const wide_folders[] = {
	"/",	"/dev",		"/dev/pts", "/dev/shm",	 "/home",	"/media",     "/media/*",
	"/mnt", "/proc/[0-9]*", "/run",	    "/run/user", "/run/user/*", "/srv",	      "/tmp",
	"/var", "/var/cache",	"/var/lib", "/var/log",	 "/var/mail",	"/var/spool", "/var/tmp",
};

static const char *const wide_in_home[] = {
	"",	    "/.cache",	  "/.config",	"/.local", "/.local/share", "/.local/state",
	"/Desktop", "/Documents", "/Downloads",
};

/* What is written there may run later, as root. */
static const char *const system_trees[] = {
	"/bin", "/boot", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/proc", "/sbin", "/sys", "/usr",
};

static const char *const wide_for_writing[] = { "/opt", "/usr/*", "/usr/local/*" };
static const char *const programs_in_home[] = { "/bin", "/.local/bin" };

int caution_open(struct caution *caution, const struct judge *judge)
{
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };

	caution->judge = judge;
	if (profile_load_text(&caution->guard, &(struct profile_request){ .context = judge->context },
			      "learn", str_of(guard_text), &diagnostics) == 0)
		return 0;
	tell_diagnostics(&diagnostics);
	return -EINVAL;
}

void caution_close(struct caution *caution)
{
	profile_free(&caution->guard);
}

/* What follows the home that holds the path, or NULL. */
static const char *within_home(const struct caution *caution, const char *path)
{
	const struct profile_context *context = &caution->judge->context;

	if (path_within(path, context->user.home))
		return path + strlen(context->user.home);
	VEC_EACH(home, &context->homes)
		if (path_within(path, *home))
			return path + strlen(*home);
	if (path_within(path, "/root"))
		return path + strlen("/root");
	return str_starts(str_of(path), str_of("/home/")) ? strchrnul(path + strlen("/home/"), '/') : NULL;
}

static const char *as_in_own_home(const struct caution *caution, const char *path, struct arena *arena)
{
	const char *rest = within_home(caution, path);

	return rest ? arena_printf(arena, "%s%s", caution->judge->context.user.home, rest) : path;
}

bool caution_refuses(const struct caution *caution, enum path_list_kind list, const struct act *act)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *own = as_in_own_home(caution, act->path, &arena);

	return list_refuses(&caution->guard, list, act->deed, act->path) ||
	       (strcmp(own, act->path) != 0 && list_refuses(&caution->guard, list, act->deed, own));
}

static bool matches_any(const char *path, const char *const *patterns, size_t count)
{
	for (size_t i = 0; path && i < count; i++)
		if (fnmatch(patterns[i], path, FNM_PATHNAME) == 0)
			return true;
	return false;
}

static bool holds_entry(const struct path_list *list, const char *folder)
{
	VEC_EACH(entry, &list->entries)
		if (path_within(entry->path, folder))
			return true;
	return false;
}

static bool holds_places(const struct profile_context *context, const char *folder)
{
	VEC_EACH(home, &context->homes)
		if (path_within(*home, folder))
			return true;
	return path_within(context->user.home, folder) || path_within(context->tmp, folder) ||
	       path_within(context->workspace, folder);
}

static enum breadth breadth_in_system(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_trees) && !path_within(path, "/dev/shm"); i++)
		if (path_within(path, system_trees[i]))
			return strcmp(path, system_trees[i]) == 0 ? BREADTH_WIDE : BREADTH_SYSTEM;
	return BREADTH_NARROW;
}

enum breadth caution_breadth(const struct caution *caution, const char *path, bool writes)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct profile_context *context = &caution->judge->context;
	const struct path_list *lists = caution->guard.paths;
	const char *in_home = within_home(caution, path);
	const char *own = as_in_own_home(caution, path, &arena);

	if (holds_entry(&lists[PATHS_DENY], own))
		return BREADTH_WIDE;
	if (strcmp(path, context->workspace) == 0 || strcmp(path, context->tmp) == 0)
		return BREADTH_NARROW;
	if (matches_any(path, wide_folders, ARRAY_SIZE(wide_folders)) ||
	    matches_any(in_home, wide_in_home, ARRAY_SIZE(wide_in_home)) || holds_places(context, path))
		return BREADTH_WIDE;
	if (!writes || path_within(path, context->workspace))
		return BREADTH_NARROW;
	if (matches_any(path, wide_for_writing, ARRAY_SIZE(wide_for_writing)) ||
	    matches_any(in_home, programs_in_home, ARRAY_SIZE(programs_in_home)) ||
	    holds_entry(&lists[PATHS_PROTECTED], own))
		return BREADTH_WIDE;
	return breadth_in_system(path);
}

static bool leads_to(const char *folder, const char *pattern, const char *place)
{
	const size_t len = strlen(folder);

	return strncmp(place, folder, len) == 0 && place[len] == '/' &&
	       fnmatch(pattern, place + len + 1, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

bool caution_minds_pattern(const struct caution *caution, struct str folder, const char *pattern)
{
	static const enum path_list_kind guarded[] = { PATHS_DENY, PATHS_PROTECTED };
	AUTO(arena_free) struct arena arena = { 0 };
	const struct profile_context *context = &caution->judge->context;
	const char *path = arena_str(&arena, folder).data;
	const char *own = as_in_own_home(caution, path, &arena);
	bool minds = str_is(folder, "/home") || !folder.len || leads_to(path, pattern, context->user.home) ||
		     leads_to(path, pattern, context->workspace);

	VEC_EACH(home, &context->homes)
		minds |= leads_to(path, pattern, *home);
	for (size_t i = 0; i < ARRAY_SIZE(guarded); i++)
		VEC_EACH(entry, &caution->guard.paths[guarded[i]].entries)
			minds |= leads_to(own, pattern, entry->path) || leads_to("/**", pattern, entry->path);
	return minds;
}

bool may_name_secret(const char *name)
{
	return *name == '.' || str_starts(str_of(name), str_of("id_"));
}

bool is_shared_tmp(struct str folder)
{
	return str_is(folder, "/tmp") || str_is(folder, "/var/tmp") || str_is(folder, "/dev/shm");
}
