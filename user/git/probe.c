#include "git/forecast.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

enum {
	CHUNK_BYTES = 1 << 14,
};

static void add_words(struct arena *arena, git_words *to, const git_words *from)
{
	VEC_EACH(word, from)
		VEC_PUSH(arena, to, *word);
}

static pid_t start(const char *program, const git_words *argv, int output)
{
	posix_spawn_file_actions_t actions;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

	const int err = posix_spawn(&pid, program, &actions, NULL, (char *const *)argv->items, environ);

	posix_spawn_file_actions_destroy(&actions);
	return err ? -1 : pid;
}

static bool run(struct forecast *forecast, const char *const *question, const git_words *more,
		struct buf *answer)
{
	struct arena *arena = &forecast->arena;
	git_words argv = { 0 };
	char chunk[CHUNK_BYTES];
	int ends[2];
	int status = -1;

	VEC_PUSH(arena, &argv, "git");
	add_words(arena, &argv, &forecast->globals);
	for (; *question; question++)
		VEC_PUSH(arena, &argv, *question);
	if (more)
		add_words(arena, &argv, more);
	VEC_PUSH(arena, &argv, NULL);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return false;

	const sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	const pid_t pid = start(forecast->program, &argv, ends[1]);

	close(ends[1]);
	for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(ends[0], chunk, sizeof(chunk)))) > 0;)
		buf_add(answer, chunk, (size_t)got);
	close(ends[0]);
	if (pid > 0)
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	(void)signal(SIGCHLD, inherited);
	return status == 0;
}

git_words git_ask(struct forecast *forecast, const char *const *question, const git_words *more)
{
	AUTO(buf_free) struct buf answer = { 0 };
	const char *separator = "\n";
	git_words parts = { 0 };

	for (const char *const *word = question; *word; word++)
		if (strcmp(*word, "-z") == 0)
			separator = "";
	run(forecast, question, more, &answer);

	const struct str text = buf_str(&answer);

	for (size_t at = 0, len; at < text.len; at += len + 1) {
		len = strcspn(text.data + at, separator);
		if (len)
			VEC_PUSH(&forecast->arena, &parts, arena_copy(&forecast->arena, text.data + at, len));
	}
	return parts;
}

const char *git_ask_line(struct forecast *forecast, const char *const *question)
{
	AUTO(buf_free) struct buf answer = { 0 };

	if (!run(forecast, question, NULL, &answer))
		return NULL;

	const char *text = buf_str(&answer).data;

	return arena_copy(&forecast->arena, text, strcspn(text, "\n"));
}

const char *git_setting(struct forecast *forecast, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *key = arena_vprintf(&forecast->arena, format, args);
	va_end(args);
	return git_ask_line(forecast, WORDS("config", "--get", key));
}

bool git_is_false(const char *setting)
{
	for (const char *const *word = WORDS("false", "no", "off", "0"); setting && *word; word++)
		if (strcasecmp(setting, *word) == 0)
			return true;
	return false;
}

const char *git_commit(struct forecast *forecast, const char *name)
{
	if (strcmp(name, "-") == 0)
		name = "@{-1}";
	if (*name == '-')
		return NULL;

	const char *dots = strstr(name, "...");

	if (dots && *name != ':')
		return git_ask_line(forecast, WORDS("merge-base",
						    dots > name ? arena_copy(&forecast->arena, name,
									     (size_t)(dots - name))
								: "HEAD",
						    dots[3] ? dots + 3 : "HEAD"));
	/* A search of messages would take the suffix for a part of its pattern. */
	return git_ask_line(forecast, WORDS("rev-parse", "-q", "--verify",
					    arena_printf(&forecast->arena, "%s%s", name,
							 *name == ':' ? "" : "^{commit}")));
}

const char *git_tree(struct forecast *forecast, const char *name)
{
	return git_commit(forecast, name)
		       ?: git_ask_line(forecast, WORDS("rev-parse", "-q", "--verify",
						       arena_printf(&forecast->arena, "%s^{tree}", name)));
}

const char *git_current_branch(struct forecast *forecast)
{
	const char *ref = git_ask_line(forecast, WORDS("symbolic-ref", "-q", "HEAD"));

	return ref && str_starts(str_of(ref), str_of("refs/heads/")) ? ref + strlen("refs/heads/") : NULL;
}
