#include "git/forecast.h"

#include "base/log.h"
#include "base/mountinfo.h"
#include "compile/git_paths.h"
#include "lang/permits.h"

const char *forecast_path(struct forecast *forecast, const char *typed)
{
	struct arena *arena = &forecast->arena;

	return resolve_links(NULL, arena,
			     *typed == '/' ? typed : arena_printf(arena, "%s/%s", forecast->folder, typed))
		.path;
}

static void add_obstacle(struct forecast *forecast, struct obstacle obstacle)
{
	VEC_EACH(known, &forecast->obstacles)
		if (known->list == obstacle.list && known->permit == obstacle.permit)
			return;
	obstacle.path = arena_str(&forecast->arena, str_of(obstacle.path)).data;
	VEC_PUSH(&forecast->arena, &forecast->obstacles, obstacle);
}

/* For a path that is not listed. */
static enum file_permit permit_to_reach(const struct forecast *forecast, const char *path)
{
	const struct git_repository *repository = &forecast->repository;
	const char *workspace = forecast->profile.workspace;

	if (!repository->top || !path_within(workspace, repository->top) ||
	    profile_permits(&forecast->profile, PERMIT_GIT_REPOSITORY))
		return PERMIT_NONE;
	if (path_within(path, repository->top))
		return strcmp(workspace, repository->top) != 0 ? PERMIT_GIT_REPOSITORY : PERMIT_NONE;
	return repository->common && strcmp(repository->own, repository->common) != 0 &&
			       path_within(path, repository->common)
		       ? PERMIT_GIT_REPOSITORY
		       : PERMIT_NONE;
}

void will_change(struct forecast *forecast, const char *folder, const char *name)
{
	AUTO(buf_free) struct buf whole = { 0 };
	const struct profile *profile = &forecast->profile;

	buf_printf(&whole, "%s/%s", folder, name);

	const char *path = buf_str(&whole).data;

	for (size_t i = 0; i < JUDGING_LISTS; i++) {
		struct obstacle obstacle = { .path = path, .list = judging_lists[i] };

		if (!list_refuses(profile, obstacle.list, DEED_NAME, path))
			continue;
		if (obstacle.list == PATHS_PROTECTED)
			obstacle.permit = protection_of(profile, path)->opener;
		if (obstacle.permit && !forecast->is_system_git)
			obstacle.permit = PERMIT_CONFIGURATION;
		if (obstacle.list == PATHS_WRITE)
			obstacle.permit = permit_to_reach(forecast, path);
		add_obstacle(forecast, obstacle);
	}
	if (!forecast->is_system_git && is_left_to_git(profile, DEED_NAME, path))
		add_obstacle(forecast, (struct obstacle){ path, PATHS_PROTECTED, PERMIT_CONFIGURATION });
}

void will_change_each(struct forecast *forecast, const char *folder, git_words names)
{
	VEC_EACH(name, &names)
		if (folder)
			will_change(forecast, folder, *name);
}

void will_change_configuration(struct forecast *forecast)
{
	will_change(forecast, forecast->repository.common, "config");
}

void will_change_refs(struct forecast *forecast)
{
	will_change(forecast, forecast->repository.common, "refs");
}

static bool can_reach(struct forecast *forecast, const char *path)
{
	if (!list_refuses(&forecast->profile, PATHS_READ, DEED_READ, path))
		return true;
	add_obstacle(forecast, (struct obstacle){ path, PATHS_READ, permit_to_reach(forecast, path) });
	return false;
}

void check_reach(struct forecast *forecast)
{
	struct git_repository *repository = &forecast->repository;

	repository->top = git_find_top(forecast->folder, &forecast->arena);
	if (repository->top &&
	    can_reach(forecast,
		      forecast_path(forecast, arena_printf(&forecast->arena, "%s/.git", repository->top))) &&
	    git_repository_at(repository, repository->top, &forecast->arena))
		can_reach(forecast, repository->common);
}

bool is_worth_fetching(const struct forecast *forecast)
{
	return !forecast->obstacles.count && forecast->profile.paths[PATHS_PROTECTED].entries.count;
}

/* The folder of a new repository or worktree, or else the nearest that exists. */
static const char *folder_to_allow(const char *path, struct arena *arena)
{
	char *folder = arena_printf(arena, "%s/", path);
	char *git = strstr(folder, "/.git/");

	if (git && git > folder &&
	    access(arena_printf(arena, "%.*s/.git", (int)(git - folder), folder), F_OK) < 0)
		return arena_copy(arena, folder, (size_t)(git - folder));
	do
		*strrchr(folder, '/') = 0;
	while (access(folder, F_OK) < 0 && strchr(folder, '/'));
	return *folder ? folder : path;
}

static void tell_remedy(const struct obstacle *obstacle, struct arena *arena)
{
	const char *folder = folder_to_allow(obstacle->path, arena);

	if (obstacle->list == PATHS_PROTECTED)
		log_line("'files: {unprotected: [%s]}' in a profile opens just that", obstacle->path);
	else if (obstacle->list == PATHS_READ || obstacle->list == PATHS_WRITE)
		log_line("--allow-write %s allows that%s", folder,
			 access(folder, F_OK) < 0 ? "; make the folder first" : "");
}

void tell_obstacles(struct forecast *forecast)
{
	AUTO(buf_free) struct buf names = { 0 };
	AUTO(buf_free) struct buf flags = { 0 };
	uint32_t permits = 0;

	log_line("git %s was not started, since the sandbox would not let it finish", forecast->command);
	VEC_EACH(obstacle, &forecast->obstacles) {
		log_line("it would %s %s, which is %s %s", obstacle->list == PATHS_READ ? "read" : "change",
			 obstacle->path,
			 obstacle->list == PATHS_READ || obstacle->list == PATHS_WRITE ? "outside"
										       : "against",
			 path_list_key(obstacle->list));
		if (!obstacle->permit || obstacle->permit == PERMIT_CONFIGURATION)
			tell_remedy(obstacle, &forecast->arena);
		permits |= PERMIT_BIT(obstacle->permit);
	}
	if (permits & PERMIT_BIT(PERMIT_CONFIGURATION))
		permits &= ~(PERMIT_BIT(PERMIT_GIT_CONFIGURATION) | PERMIT_BIT(PERMIT_TRACKED_SETTINGS));
	for (enum file_permit permit = PERMIT_NONE + 1; permit < FILE_PERMITS; permit++) {
		if (!(permits & PERMIT_BIT(permit)))
			continue;
		buf_printf(&names, "%s%s", names.len ? ", " : "", file_permit_name(permit));
		buf_printf(&flags, " --permit %s", file_permit_name(permit));
	}
	if (names.len)
		log_line("'permit: [%s]' in a profile allows it, or picket run%s", names.data, flags.data);
	if (forecast->way_round && permits & PERMIT_BIT(PERMIT_GIT_CONFIGURATION))
		log_line("%s", forecast->way_round);
}
