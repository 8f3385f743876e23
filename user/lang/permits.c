#include "lang/permits.h"

#include "lang/ascii.h"

static const char *const names[] = {
	[PERMIT_NONE] = "",
	[PERMIT_GIT_CONFIGURATION] = "git_configuration",
	[PERMIT_TRACKED_SETTINGS] = "tracked_settings",
	[PERMIT_CONFIGURATION] = "configuration",
	[PERMIT_GIT_REPOSITORY] = "git_repository",
	[PERMIT_SECRETS] = "secrets",
};
_Static_assert(ARRAY_SIZE(names) == FILE_PERMITS, "unnamed permit");

/* As rules/profiles/minimal.yaml writes them. */
static const char *const git_configuration[] = {
	".git",
	".git/modules",
	"/**/.git/config",
	"/**/.git/config.lock",
	"/**/.git/config.worktree",
	"/**/.git/modules/**/config",
	"/**/.git/modules/**/config.worktree",
	"/**/.git/modules/**/commondir",
	"/**/.git/worktrees/*/config.worktree",
	"/**/.git/worktrees/*/commondir",
};
static const char *const tracked_settings[] = {
	"/**/.vscode", "/**/.idea",  "/**/.claude", "/**/.mcp.json",
	"/**/.cursor", "/**/.codex", "/**/.gemini", "/**/.agents",
};

static bool is_among(const char *text, const char *const *texts, size_t count)
{
	return index_of(str_of(text), texts, count) < count;
}

const char *file_permit_name(enum file_permit permit)
{
	return names[permit];
}

enum file_permit file_permit_find(struct str name)
{
	const size_t found = index_of(name, names, FILE_PERMITS);

	return found < FILE_PERMITS ? (enum file_permit)found : PERMIT_NONE;
}

enum file_permit file_permit_opening(const char *written)
{
	if (is_among(written, git_configuration, ARRAY_SIZE(git_configuration)))
		return PERMIT_GIT_CONFIGURATION;
	return is_among(written, tracked_settings, ARRAY_SIZE(tracked_settings)) ? PERMIT_TRACKED_SETTINGS
										 : PERMIT_CONFIGURATION;
}

bool is_system_git(const char *program)
{
	static const char *const programs[] = { GIT_PROGRAMS };

	return program && is_among(program, programs, ARRAY_SIZE(programs));
}
