/* `~`, $HOME, $WORKSPACE, $TMPDIR, $STATE, $CACHE and $SSH_AUTH_SOCK; and $PATH in the value of a variable.
 */
#include "base/suggest.h"
#include "lang/ascii.h"
#include "lang/limits.h"
#include "lang/profile_reading.h"

enum variable {
	VARIABLE_HOME,
	VARIABLE_WORKSPACE,
	VARIABLE_TMPDIR,
	VARIABLE_STATE,
	VARIABLE_CACHE,
	VARIABLE_SSH_AUTH_SOCK,
	VARIABLE_PATH, /* not in a path */
	VARIABLES,
};

static const char *const variable_names[VARIABLES] = { "HOME",	"WORKSPACE",	 "TMPDIR", "STATE",
						       "CACHE", "SSH_AUTH_SOCK", "PATH" };

void add_quoted(struct buf *pattern, struct str text)
{
	for (size_t i = 0; i < text.len; i++) {
		if (is_one_of(text.data[i], "*?[]\\"))
			buf_add_char(pattern, '\\');
		buf_add_char(pattern, text.data[i]);
	}
}

static bool holds(const struct profile_context *context, const char *folder, const char *home)
{
	AUTO(arena_free) struct arena arena = { 0 };

	return home && is_below(resolve_links(context->container_files, &arena, home).path, folder);
}

static bool is_wide(const struct profile_context *context, const char *folder)
{
	VEC_EACH(home, &context->homes)
		if (holds(context, folder, *home))
			return true;
	return strcmp(folder, "/") == 0 || holds(context, folder, context->user.home) ||
	       holds(context, folder, context->caller.home);
}

/* The image decides where a link leads, so a name counts only for the folder that it spells. */
void profile_context_settle_workspace(struct profile_context *context, struct arena *arena)
{
	if (!context->workspace)
		return;

	const struct resolved real = resolve_links(context->container_files, arena, context->workspace);
	const bool is_meant = context->workspace_is_named && !real.links.count;

	context->workspace =
		!real.is_per_process && (is_meant || !is_wide(context, real.path)) ? real.path : NULL;
}

static void check_workspace(struct reading *reading)
{
	const struct profile_context *context = reading->context;
	const char *workspace = context->workspace;

	if (!workspace) {
		report(&reading->reporter, CODE_ERR_VALIDATE, origin_of(NULL),
		       "the working folder is gone, so there is no workspace; name one with --workspace");
		return;
	}
	if (!context->workspace_is_named && is_wide(context, workspace))
		report(&reading->reporter, CODE_ERR_VALIDATE, origin_of(NULL),
		       "the workspace would be %s, which %s; start in a project's folder, or ask for it with --workspace %s",
		       workspace, workspace[1] ? "is or holds a home folder" : "holds every file", workspace);
}

static const char *workspace_of(struct reading *reading, const struct item *item)
{
	const struct profile_context *context = reading->context;

	if (!context->container_files && !reading->has_checked_workspace)
		check_workspace(reading);
	if (context->container_files && !context->workspace &&
	    !(reading->layer && reading->layer->is_builtin))
		complain(
			reading, item, CODE_WEAK_RULE,
			"has no effect: the container starts in / or a home, and so has no workspace; name one with 'workspace'");
	reading->has_checked_workspace = true;
	return reading->context->workspace;
}

bool add_workspace(struct reading *reading, const struct item *item, struct buf *pattern)
{
	const char *workspace = workspace_of(reading, item);

	if (workspace)
		add_quoted(pattern, str_of(workspace));
	return workspace;
}

/* A built-in entry in the home of a user who has none is left out. */
static const char *home_of(struct reading *reading, const struct item *item)
{
	const struct profile_context *context = reading->context;
	const struct privileges *privileges = &reading->profile->privileges;

	if (!reading->home && !(reading->layer && reading->layer->is_builtin))
		complain(reading, item, CODE_ERR_VALIDATE, "needs a home folder, and the user %u has none",
			 privileges->user.uid);
	if (reading->home && !reading->has_used_home && !privileges->are_dropped && context->user.differs)
		complain(reading, item, CODE_WEAK_RULE,
			 "is in %s, since this profile keeps the caller's privileges; --user changes that",
			 reading->home);
	reading->has_used_home = true;
	return reading->home;
}

static const char *ssh_agent_of(struct reading *reading, const struct item *item)
{
	const char *socket = reading->context->ssh_agent;

	if (socket && *socket == '/')
		return socket;
	complain(
		reading, item, CODE_WEAK_RULE,
		"has no effect: SSH_AUTH_SOCK names no path here; sudo keeps it with --preserve-env=SSH_AUTH_SOCK");
	return NULL;
}

/* NULL if it has none, which was reported where it matters. */
static const char *value_of(struct reading *reading, const struct item *item, enum variable variable)
{
	const char *value;

	switch (variable) {
	case VARIABLE_HOME:
		return home_of(reading, item);
	case VARIABLE_WORKSPACE:
		return workspace_of(reading, item);
	case VARIABLE_STATE:
		return state_of(reading, item);
	case VARIABLE_CACHE:
		value = workspace_of(reading, item);
		return value ? cache_of(reading, item, value) : NULL;
	case VARIABLE_SSH_AUTH_SOCK:
		return ssh_agent_of(reading, item);
	case VARIABLE_TMPDIR:
		reading->profile->has_private_tmp = true;
		value = reading->context->tmp;
		break;
	default:
		value = reading->context->search_path;
	}
	if (!value)
		complain(reading, item, CODE_ERR_VALIDATE, "needs $%s, which has no value here",
			 variable_names[variable]);
	return value;
}

/* Moves `*at` from the `$` to the end of the variable. */
static const char *take_variable(struct reading *reading, const struct item *item, const char **at,
				 bool is_pattern)
{
	const size_t known = is_pattern ? VARIABLE_PATH : VARIABLES;
	const bool has_braces = (*at)[1] == '{';
	struct str name = { *at + 1 + has_braces, 0 };

	while (is_name_byte(name.data[name.len]))
		name.len++;
	if (has_braces && name.data[name.len] != '}') {
		complain(reading, item, CODE_ERR_VALIDATE, "has a '${' that is not of the form ${NAME}");
		return NULL;
	}
	*at = name.data + name.len + has_braces;

	const size_t variable = index_of(name, variable_names, known);

	if (variable < known)
		return value_of(reading, item, (enum variable)variable);

	const char *near = suggest_among(&reading->arena, name, variable_names, known);

	complain(
		reading, item, CODE_ERR_VALIDATE, "has the unknown variable $%.*s%s", SHOW(name),
		*near ? near
		      : "; there are $HOME, $WORKSPACE, $TMPDIR, $STATE, $CACHE and $SSH_AUTH_SOCK, and \\$ is a dollar sign");
	return NULL;
}

bool expand_variables(struct reading *reading, const struct item *item, bool is_pattern, struct buf *out)
{
	const char *at = item->text;

	if (is_pattern && at[0] == '~' && at[1] && at[1] != '/')
		return complain(
			reading, item, CODE_ERR_VALIDATE,
			"names another user's home; write its path, or ~/ for that of the command's user");
	while (*at) {
		const char *value;

		if (at == item->text && at[0] == '~' && (!at[1] || at[1] == '/')) {
			value = home_of(reading, item);
			at++;
		} else if (at[0] == '$' && (at[1] == '{' || at[1] == '_' || is_letter(at[1]))) {
			value = take_variable(reading, item, &at, is_pattern);
		} else {
			if (at[0] == '\\' && at[1] && is_pattern)
				buf_add_char(out, *at++);
			else if (at[0] == '\\' && at[1] == '$')
				at++;
			buf_add_char(out, *at++);
			continue;
		}
		if (!value)
			return false;
		if (is_pattern)
			add_quoted(out, str_of(value));
		else
			buf_add_text(out, value);
		if (out->len > LIMIT_PROFILE_TEXT_BYTES)
			break;
	}
	return out->len <= LIMIT_PROFILE_TEXT_BYTES ||
	       complain(reading, item, CODE_ERR_LIMIT, "comes to more than %d KiB",
			LIMIT_PROFILE_TEXT_BYTES >> 10);
}
