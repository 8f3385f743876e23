#include "git/preflight.h"

#include "base/log.h"
#include "git/forecast.h"
#include "lang/permits.h"

#include <errno.h>
#include <sys/auxv.h>

enum {
	ALIASES_MOST = 16,
	EXIT_GIT_FATAL = 128,
	EXIT_NO_GIT = 127,
};

/* An alias cannot take the place of a command of git's own, so these cost no question. */
static const char plain_commands[] =
	"add blame cat-file check-attr check-ignore commit describe diff-files diff-index diff-tree for-each-ref "
	"grep log ls-files ls-tree merge-base reflog rev-list rev-parse show show-ref status symbolic-ref tag";
/* These can work without the repository round the working folder. */
static const char free_commands[] = "apply config diff hash-object help ls-remote var version";

struct line {
	git_words words; /* from the command on, once the global options are taken */
	const char *git_dir;
};

static const char *value_after(const char *word, const char *option)
{
	return str_starts(str_of(word), str_of(option)) ? word + strlen(option) : NULL;
}

/* False if no command is to run. */
static bool take_globals(struct forecast *forecast, struct line *line)
{
	git_words *words = &line->words;

	while (words->count && *words->items[0] == '-') {
		const char *word = words->items[0];
		const bool has_value = git_word_is_in(
			word,
			"-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source");
		const size_t count = has_value ? 2 : 1;

		if (count > words->count ||
		    git_word_is_in(word,
				   "-h --help -v --version --exec-path --html-path --man-path --info-path"))
			return false;
		if (strcmp(word, "-C") == 0)
			forecast->folder = forecast_path(forecast, words->items[1]);
		if (git_word_is_in(word, "--git-dir --bare"))
			line->git_dir = has_value ? words->items[1] : ".";
		line->git_dir = value_after(word, "--git-dir=") ?: line->git_dir;
		for (size_t i = 0; i < count; i++)
			VEC_PUSH(&forecast->arena, &forecast->globals, words->items[i]);
		*words = (git_words){ words->items + count, words->count - count, 0 };
	}
	return words->count && !(words->count > 1 && git_word_is_in(words->items[1], "-h --help"));
}

static const struct git_command *find_command(const char *name)
{
	const struct git_command *const tables[] = { configuring_commands, checking_out_commands };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct git_command *command = tables[i]; command->name; command++)
			if (strcmp(command->name, name) == 0)
				return command;
	return NULL;
}

/* What a shell's alias will do cannot be known. */
static bool expand_alias(struct forecast *forecast, struct line *line)
{
	const char *text = git_setting(forecast, "alias.%s", forecast->command);

	if (!text || *text == '!')
		return false;

	git_words words = git_words_of(text, &forecast->arena);

	for (size_t i = 1; i < line->words.count; i++)
		VEC_PUSH(&forecast->arena, &words, line->words.items[i]);
	line->words = words;
	return true;
}

static bool ask_for_repository(struct forecast *forecast)
{
	const git_words paths = git_ask(
		forecast, WORDS("rev-parse", "--git-dir", "--git-common-dir", "--show-toplevel"), NULL);

	if (paths.count < 2)
		return false;
	forecast->repository = (struct git_repository){ .top = paths.count > 2 ? paths.items[2] : NULL,
							.own = forecast_path(forecast, paths.items[0]),
							.common = forecast_path(forecast, paths.items[1]) };
	return true;
}

static void foresee_command(struct forecast *forecast, const struct git_command *command,
			    const struct line *line)
{
	forecast->arguments = git_arguments_read(command->options, line->words.items + 1,
						 line->words.count - 1, &forecast->arena);
	if (command->needs_no_repository)
		forecast->repository =
			(struct git_repository){ .own = line->git_dir ? forecast_path(forecast, line->git_dir)
								      : NULL };
	if (command->needs_no_repository || ask_for_repository(forecast))
		command->foresee(forecast);
}

static void foresee(struct forecast *forecast, struct line line)
{
	for (int depth = 0; depth < ALIASES_MOST && take_globals(forecast, &line); depth++) {
		const char *name = forecast->command = line.words.items[0];
		const struct git_command *command = find_command(name);

		if (git_word_is_in(name, free_commands))
			return;
		if (!(command && command->needs_no_repository) && !line.git_dir &&
		    !getenv("GIT_CEILING_DIRECTORIES"))
			check_reach(forecast);
		if (forecast->obstacles.count || git_word_is_in(name, plain_commands))
			return;
		if (command)
			foresee_command(forecast, command, &line);
		if (command || !expand_alias(forecast, &line))
			return;
	}
}

/* Through the link in the private folder. */
static bool read_setting(struct forecast *forecast)
{
	struct arena *arena = &forecast->arena;
	const char *link = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
	AUTO(free_text) char *here = realpath(".", NULL);
	AUTO(free_text) char *program = realpath(forecast->program, NULL);

	if (!link || !here || !strchr(link, '/'))
		return false;

	const char *folder = arena_copy(arena, link, (size_t)(basename(link) - link));

	forecast->folder = arena_str(arena, str_of(here)).data;
	forecast->tmp = forecast_path(forecast, arena_printf(arena, "%s..", folder));
	forecast->is_system_git = is_system_git(program);
	return preflight_read_lists(&forecast->profile, folder);
}

static void forecast_free(struct forecast *forecast)
{
	profile_free(&forecast->profile);
	arena_free(&forecast->arena);
}

int preflight_main(int argc, char **argv)
{
	AUTO(forecast_free) struct forecast forecast = { 0 };
	const char *self = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
	const char *choice = getenv(PREFLIGHT_SWITCH);

	/* A caller that has found git may start it with another PATH, or none. */
	forecast.program = git_find_program(
		arena_printf(&forecast.arena, "%s:/usr/local/bin:/usr/bin", getenv("PATH") ?: "/usr/bin"),
		self ?: "/proc/self/exe", &forecast.arena);
	if (!forecast.program) {
		log_line("git is not in PATH");
		return EXIT_NO_GIT;
	}
	if (!git_word_is_in(choice, "off") && read_setting(&forecast)) {
		if (opens_only_to_git(&forecast.profile) &&
		    profile_permits(&forecast.profile, PERMIT_GIT_CONFIGURATION))
			setenv("GIT_TEMPLATE_DIR", "", 0);
		foresee(&forecast,
			(struct line){ { (const char **)argv + 1, (size_t)argc - 1, 0 }, getenv("GIT_DIR") });
	}
	if (forecast.obstacles.count) {
		tell_obstacles(&forecast);
		return EXIT_GIT_FATAL;
	}
	if (strchr(argv[0], '/'))
		argv[0] = (char *)forecast.program;
	execv(forecast.program, argv);
	log_errno(-errno, "cannot run %s", forecast.program);
	return EXIT_NO_GIT;
}
