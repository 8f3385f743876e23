/*
 * Usage: route NAME [ARGUMENT]... [, NAME [ARGUMENT]...]...
 *        route --serve MARK
 * Runs a script of system calls and of the verbs below; call_words.h gives the forms of an argument. A step
 * that fails prints "@failed ERRNO NAME", and the script goes on, so that later steps can show what is left.
 * The failure of a name with a leading '-' does not count. If none failed it prints "@done". A script that
 * starts with "as PROGRAM ," is handed to that program.
 *
 * With --serve it reads lines of a folder and a script, and runs each in a child, which saves an exec. It
 * prints
 * "@pid PID" before and "@status STATUS" after, and then opens the file MARK.
 */
#include "helpers/route_files.h"
#include "helpers/route_network.h"
#include "helpers/route_process.h"
#include "helpers/route_ring.h"

enum {
	MAX_WORDS = 256,
	MAX_LINE = 16 * 1024,
};

static const struct {
	const char *name;
	long (*perform)(const long *values);
} verbs[] = {
	{ "cat", cat },
	{ "show", show },
	{ "put", put },
	{ "copy", copy },
	{ "stat", describe_file },
	{ "holds", describe_descriptor },
	{ "descend", descend },
	{ "open-by-handle", open_by_handle },
	{ "set-loader", set_loader },
	{ "load-module", load_module },
	{ "local-port", show_port },
	{ "listening", show_listening },
	{ "send-last", send_last },
	{ "exec", exec },
	{ "exec-at", exec_at },
	{ "exec-rewritten", exec_rewritten },
	{ "padding", padding },
	{ "spawn", spawn },
	{ "clone", clone_with },
	{ "clone-into", clone_into },
	{ "namespace", namespace_id },
	{ "differ", differ },
	{ "signals", show_signals },
	{ "tracer", show_tracer },
	{ "peek-file", peek_file },
	{ "peek-call", peek_call },
	{ "sigio", raise_sigio },
	{ "limit", lower_limit },
	{ "mapping", show_mapping },
	{ "terminal", open_terminal },
	{ "make-map", make_map },
	{ "pin", pin },
	{ "ring", open_ring },
	{ "submit", submit },
};

static long perform(const char *name, const long *values)
{
	long result = 0;

	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (strcmp(name, verbs[i].name) == 0)
			return verbs[i].perform(values);
	if (!make_call(name, values, &result))
		refuse(name);
	return result;
}

static int run_script(char **words)
{
	bool failed = false;

	if (words[0] && strcmp(words[0], "as") == 0 && words[1] && words[2]) {
		words[2] = words[1];
		execv(words[2], words + 2);
		refuse(words[2]);
	}
	while (*words) {
		const bool may_fail = **words == '-';
		const char *name = *words++ + may_fail;
		struct arguments arguments = { 0 };

		if (calls_made == MAX_CALLS)
			refuse("so many calls");
		for (; *words && strcmp(*words, ",") != 0; words++)
			push_word(&arguments, *words);
		words += *words != NULL;

		const long result = perform(name, arguments.values);

		results[calls_made++] = result;
		if (result < 0 && !may_fail) {
			printf("@failed %s %s\n", strerrorname_np((int)-result), name);
			failed = true;
		}
	}
	if (!failed)
		printf("@done\n");
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static _Noreturn void run_line(char *line)
{
	char *words[MAX_WORDS + 1] = { 0 };
	size_t count = 0;

	for (char *word; (word = strsep(&line, " \n"));) {
		if (count == MAX_WORDS)
			refuse("so many words");
		if (*word)
			words[count++] = word;
	}
	/* Scripts count on their first descriptor being 3. */
	closefrom(STDERR_FILENO + 1);
	dup2(STDOUT_FILENO, STDERR_FILENO);
	printf("@pid %d\n", getpid());
	if (!count || chdir(words[0]) < 0)
		refuse("the folder");
	_exit(run_script(words + 1));
}

static int serve(const char *mark)
{
	static char line[MAX_LINE];

	printf("@ready\n");
	while (fgets(line, sizeof(line), stdin)) {
		const pid_t child = fork();

		if (child == 0)
			run_line(line);
		if (child < 0)
			return EXIT_FAILURE;
		printf("\n@status %d\n", status_of(child));
		close(open(mark, O_RDONLY));
	}
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	return argc == 3 && strcmp(argv[1], "--serve") == 0 ? serve(argv[2]) : run_script(argv + 1);
}
