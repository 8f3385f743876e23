#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "why/ask.h"
#include "why/hook_format.h"

#include <errno.h>
#include <signal.h>

static const char usage[] =
	"Usage: picket hook\n"
	"Be a hook of Claude Code, inside a sandbox. It reads the hook's JSON from stdin.\n"
	"\n"
	"  PreToolUse                        alerts carry the call's id from now on, as the sandbox's claim\n"
	"  PostToolUse, PostToolUseFailure   tell the agent what was refused during the call\n"
	"  Stop, UserPromptSubmit            end the calls that never said so\n"
	"\n"
	"It prints nothing if nothing was refused, or if no picket answers, and exits with 0.\n";

/* It reads to the end even if that is too long, so that the writer meets no broken pipe. */
static bool read_input(struct buf *input)
{
	char block[1 << 16];
	bool fits = true;

	for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, block, sizeof(block)))) > 0;) {
		fits &= input->len + (size_t)size <= HOOK_INPUT_MOST;
		if (fits)
			buf_add(input, block, (size_t)size);
	}
	return fits;
}

int command_hook(int argc, char **argv)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf input = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	static const struct option known[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	const int id = getopt_long(argc, argv, ":h", known, NULL);

	if (id == 'h')
		return finish_with(str_of(usage), EXIT_SUCCESS);
	if (id != -1)
		complain_of_option(argv[0], id, argv, known);
	else if (optind < argc)
		log_line("cannot use '%s'; see 'picket hook --help'", argv[optind]);
	/* Not EXIT_USAGE, which would block the tool call. */
	if (id != -1 || optind < argc)
		return EXIT_FAILURE;
	(void)signal(SIGPIPE, SIG_IGN);

	const struct hook_event event =
		read_input(&input) ? hook_event_read(&input) : (struct hook_event){ 0 };
	json_t *answer = event.name ? why_ask(event.question, &arena).answer : NULL;

	hook_output_write(&event, answer, &out);
	json_decref(answer);
	write_all(STDOUT_FILENO, buf_str(&out));
	return EXIT_SUCCESS;
}
