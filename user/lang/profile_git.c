/* What a profile does for git: its permits, the repository round the workspace, and the preflight. */
#include "compile/file_verdict.h"
#include "compile/path_entries.h"
#include "git/preflight.h"
#include "lang/permits.h"
#include "lang/profile_reading.h"

#include <link.h>
#include <sys/stat.h>

#define IN_ANY_GIT "/**/.git/"

static void warn_of_repository(struct reading *reading, const char *path, const char *why)
{
	report(&reading->reporter, CODE_WEAK_RULE, origin_of(NULL), "'%s' does not open %s: %s",
	       file_permit_name(PERMIT_GIT_REPOSITORY), path, why);
}

static bool has_one_owner(const char *first, const char *second)
{
	struct stat a;
	struct stat b;

	return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_uid == b.st_uid;
}

static bool may_open(struct reading *reading, const char *folder, const char *git)
{
	struct profile_context as_workspace = *reading->context;

	as_workspace.workspace = folder;
	as_workspace.workspace_is_named = false;
	profile_context_settle_workspace(&as_workspace, &reading->arena);
	if (!as_workspace.workspace)
		warn_of_repository(reading, folder, "it is or holds a home folder");
	else if (!has_one_owner(git, reading->context->workspace))
		warn_of_repository(reading, folder, "the repository and the workspace have different owners");
	else
		return true;
	return false;
}

void find_repository(struct reading *reading)
{
	const struct profile_context *context = reading->context;
	struct git_repository found;

	if (!profile_permits(reading->profile, PERMIT_GIT_REPOSITORY) || !context->workspace ||
	    context->container_files)
		return;

	const char *top = git_find_top(context->workspace, &reading->arena);

	if (!top || !git_repository_at(&found, top, &reading->arena))
		return;
	if (strcmp(top, context->workspace) != 0) {
		if (!may_open(reading, top, arena_printf(&reading->arena, "%s/.git", top)))
			return;
		reading->repository.top = top;
	}
	if (is_below(found.common, top))
		return;
	/* An earlier run may have written the .git that leads there, but not the way back. */
	if (!git_worktree_is_listed(&found))
		warn_of_repository(reading, found.common, "it does not list the workspace as a worktree");
	else if (may_open(reading, found.common, found.common))
		reading->repository.common = found.common;
}

static void add_draft_of(struct reading *reading, enum path_list_kind kind, struct path_entry entry)
{
	VEC_PUSH(&reading->arena, &reading->drafts, { .entry = entry, .kind = kind });
}

/* The entries for any .git do not match a bare repository. */
static void protect_bare(struct reading *reading, const char *folder)
{
	for (size_t i = 0, count = reading->drafts.count; i < count; i++) {
		struct path_entry entry = reading->drafts.items[i].entry;
		AUTO(buf_free) struct buf glob = { 0 };

		if (reading->drafts.items[i].kind != PATHS_PROTECTED ||
		    !str_starts(str_of(entry.path), str_of(IN_ANY_GIT)))
			continue;
		add_quoted(&glob, str_of(folder));
		buf_printf(&glob, "/%s", entry.path + strlen(IN_ANY_GIT));
		entry.path = arena_str(&reading->arena, buf_str(&glob)).data;
		add_draft_of(reading, PATHS_PROTECTED, entry);
	}
}

static bool has_draft(const struct reading *reading, enum path_list_kind kind, const char *path)
{
	VEC_EACH(draft, &reading->drafts)
		if (draft->kind == kind && path_entry_covers(&draft->entry, path))
			return true;
	return false;
}

/* The repository gets what the workspace has, and what its .git would have. */
static void open_folder(struct reading *reading, const char *folder, const char *git)
{
	const char *workspace = reading->context->workspace;
	struct path_entry entry = { .origin = own_origin(file_permit_name(PERMIT_GIT_REPOSITORY)),
				    .path = folder };

	if (has_draft(reading, PATHS_WRITE, workspace))
		add_draft_of(reading, PATHS_WRITE, entry);
	else if (has_draft(reading, PATHS_READ, workspace) || has_draft(reading, PATHS_READ_ONLY, workspace))
		add_draft_of(reading, PATHS_READ, entry);
	entry.path = git;
	if (has_draft(reading, PATHS_READ_ONLY, arena_printf(&reading->arena, "%s/.git", workspace)))
		add_draft_of(reading, PATHS_READ_ONLY, entry);
}

void open_repository(struct reading *reading)
{
	const struct git_repository *found = &reading->repository;

	if (found->top)
		open_folder(reading, found->top, arena_printf(&reading->arena, "%s/.git", found->top));
	if (found->common)
		open_folder(reading, found->common, found->common);
	if (found->common && strcmp(basename(found->common), ".git") != 0)
		protect_bare(reading, found->common);
}

void set_opened_apart(struct profile *profile)
{
	struct path_list *list = &profile->paths[PATHS_PROTECTED];
	size_t count = 0;

	VEC_EACH(entry, &list->entries) {
		if (entry->opener && (profile_permits(profile, entry->opener) ||
				      profile_permits(profile, PERMIT_CONFIGURATION)))
			VEC_PUSH(&profile->arena, &profile->opened.entries, *entry);
		else
			list->entries.items[count++] = *entry;
	}
	list->entries.count = count;
}

static bool lets(const struct profile *profile, enum deed deed, const char *path)
{
	AUTO(free_text) char *real = realpath(path, NULL);

	for (size_t i = 0; real && i < JUDGING_LISTS; i++)
		if (list_refuses(profile, judging_lists[i], deed, real))
			return false;
	return true;
}

static int is_shut_library(struct dl_phdr_info *library, size_t size, void *profile)
{
	(void)size;
	return *library->dlpi_name == '/' && !lets(profile, DEED_READ, library->dlpi_name);
}

/* A preflight that could not run would stop git altogether. `restricted` refuses a writable program. */
static bool can_run(struct profile *profile, const char *program)
{
	return !path_list_find(&profile->paths[PATHS_DENY], program) &&
	       !path_list_find(&profile->paths[PATHS_EXEC_DENY], program) &&
	       !path_list_find(&profile->paths[PATHS_WRITE], program) &&
	       lets(profile, DEED_READ, "/etc/ld.so.cache") && !dl_iterate_phdr(is_shut_library, profile);
}

static const char *value_set_for(const struct privileges *privileges, const char *name)
{
	VEC_EACH(entry, &privileges->set)
		if (strcmp(entry->name, name) == 0)
			return entry->value;
	return NULL;
}

static void set_own(struct reading *reading, const char *name, const char *value)
{
	struct profile *profile = reading->profile;

	VEC_EACH(entry, &profile->privileges.set)
		if (strcmp(entry->name, name) == 0) {
			entry->value = lasting(reading, value);
			return;
		}
	VEC_PUSH(&profile->arena, &profile->privileges.set,
		 { own_origin(name), name, lasting(reading, value) });
}

static void set_if_free(struct reading *reading, const char *name, const char *value)
{
	const struct privileges *privileges = &reading->profile->privileges;

	if (!value_set_for(privileges, name) && !is_passed_on(privileges, name))
		set_own(reading, name, value);
}

static void admit_preflight(struct reading *reading, const char *program)
{
	struct profile *profile = reading->profile;
	const struct privileges *privileges = &profile->privileges;
	const char *search_path = value_set_for(privileges, "PATH");

	if (!search_path && is_passed_on(privileges, "PATH"))
		search_path = reading->context->search_path;

	const char *git = search_path ? git_find_program(search_path, program, &reading->arena) : NULL;

	if (!git || !lets(profile, DEED_RUN, git) || !can_run(profile, program))
		return;

	const struct path_entry entry = { .origin = own_origin("the preflight of git"), .path = program };
	const char *folder = arena_printf(&reading->arena, "%s/" PREFLIGHT_FOLDER, profile->tmp);

	if (list_refuses(profile, PATHS_READ, DEED_RUN, program))
		add_entry(reading, PATHS_READ, entry);
	if (list_refuses(profile, PATHS_EXEC_ALLOW, DEED_RUN, program))
		add_entry(reading, PATHS_EXEC_ALLOW, entry);
	set_own(reading, "PATH", arena_printf(&reading->arena, "%s:%s", folder, search_path));
	/* Agents run their commands in `bash -lc`, where /etc/profile sets PATH anew. */
	set_if_free(reading, "BASH_ENV", arena_printf(&reading->arena, "%s/" PREFLIGHT_BASH_ENV, folder));
	profile->preflight = lasting(reading, program);
}

void finish_git(struct reading *reading)
{
	const struct profile *profile = reading->profile;
	const char *choice = value_set_for(&profile->privileges, PREFLIGHT_SWITCH);

	/* git's own template has a folder of hooks. */
	if (opens_only_to_git(profile) && profile_permits(profile, PERMIT_GIT_CONFIGURATION))
		set_if_free(reading, "GIT_TEMPLATE_DIR", "");
	if (reading->context->preflight && profile->has_private_tmp &&
	    !(choice && strcmp(choice, "off") == 0))
		admit_preflight(reading, reading->context->preflight);
}
