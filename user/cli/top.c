#include "top/top.h"

#include "base/json.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "lang/profile.h"
#include "top/screen.h"

#include <locale.h>
#include <signal.h>
#include <sys/resource.h>

enum {
	INTERVAL_MS_USUAL = 1000,
	INTERVAL_MS_LEAST = 100,
	INTERVAL_MS_MOST = 60000,
	GRANT_MS_USUAL = 600000,
	PRINTED_WIDTH = 200,
};

static const char usage[] =
	"Usage: picket top [--interval DURATION] [--for DURATION] [--once] [--json]\n"
	"Show the sandboxes with their levels, rates, resource use and latest refusals, and act on them.\n"
	"\n"
	"  --interval DURATION   between two looks, from 100ms to 1m; 1s by default\n"
	"  --for DURATION        how long an approval lasts; 10m by default\n"
	"  --once                print the table after one interval, and exit; the default without a terminal\n"
	"  --json                likewise, with one object a line\n"
	"\n"
	"Keys: Enter inspects, f freezes, r releases, a approves, w saves, s sorts, ? helps, q quits.\n";

struct top_options {
	uint64_t interval_ms, grant_ms;
	bool once, json;
};

static volatile sig_atomic_t ending_signal;

/* -1 to go on, or else the exit status. */
static int parse(struct top_options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{ "interval", required_argument, NULL, 'i' }, { "for", required_argument, NULL, 'f' },
		{ "once", no_argument, NULL, 'o' },	      { "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },	      { 0 },
	};

	for (int id; (id = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
		if (id == 'h')
			return finish_with(str_of(usage), EXIT_SUCCESS);
		if (id == '?' || id == ':') {
			complain_of_option(argv[0], id, argv, known);
			return EXIT_USAGE;
		}
		if (id == 'i' &&
		    (!duration_parse(optarg, &options->interval_ms) ||
		     options->interval_ms < INTERVAL_MS_LEAST || options->interval_ms > INTERVAL_MS_MOST)) {
			log_line("cannot use --interval '%s': write a duration from 100ms to 1m", optarg);
			return EXIT_USAGE;
		}
		if (id == 'f' && !duration_parse(optarg, &options->grant_ms)) {
			log_line("cannot use --for '%s': write a duration such as 90s, 10m or 1h30m", optarg);
			return EXIT_USAGE;
		}
		options->once |= id == 'o';
		options->json |= id == 'j';
	}
	if (optind == argc)
		return -1;
	log_line("cannot use '%s'; see 'picket top --help'", argv[optind]);
	return EXIT_USAGE;
}

/* For an answer, the next look, a signal that `mask` lets in, or `terminal`. False if that has hung up. */
static bool await(const struct top *top, int terminal, const sigset_t *mask)
{
	AUTO(arena_free) struct arena arena = { 0 };
	wait_list waits = { 0 };

	VEC_PUSH(&arena, &waits, { terminal, POLLIN, 0 });
	VEC_PUSH(&arena, &waits, { top->order_given.fd, POLLIN, 0 });

	const int ms = sources_waits(&top->sources, &waits, &arena);

	ppoll(waits.items, waits.count, &(struct timespec){ ms / 1000, ms % 1000 * 1000000L }, mask);
	return !(waits.items[0].revents & ~POLLIN);
}

static void look_once(struct top *top)
{
	sources_hurry(&top->sources);
	for (top_work(top); !sources_are_settled(&top->sources); top_work(top))
		await(top, -1, NULL);
	board_fill(&top->board, &top->sources, top->order);
}

static int print_once(struct top *top, bool json)
{
	AUTO(canvas_free) struct canvas canvas = { .width = PRINTED_WIDTH };
	AUTO(buf_free) struct buf out = { 0 };
	bool is_partial = false;

	look_once(top);
	if (top->board.entries.count) {
		poll(NULL, 0, top->sources.interval_ms);
		look_once(top);
	}
	for (const struct source *source = top->sources.all; source < top->sources.all + top->sources.count;
	     source++) {
		if (!source->problem && !source_is_silent(source))
			continue;
		log_line("%s%s %s",
			 strcmp(source->name, CONTROL_DAEMON) == 0 ? "the " : "the run of sandbox ",
			 source->name,
			 source->problem ? arena_printf(&canvas.arena, "lists nothing: %s", source->problem)
					 : "does not answer");
		is_partial = true;
	}
	if (json) {
		VEC_EACH(entry, &top->board.entries) {
			json_t *refusals = json_object_get(entry->refusals, "refusals");

			json_object_set_new(entry->row, "refusals",
					    refusals ? json_incref(refusals) : json_array());
			buf_add_json_line(&out, json_incref(entry->row));
		}
	} else {
		*top->cursor = '\0';
		canvas.height = list_height(top);
		draw_list(top, &canvas, canvas.height);
		canvas_print(&canvas, &out);
	}
	return finish_with(buf_str(&out), is_partial ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void note_signal(int number)
{
	ending_signal = number;
}

/* They come in only during a wait, so none is missed. Gives the mask for that. */
static sigset_t take_signals(void)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	sigset_t taken;
	sigset_t before;

	sigemptyset(&taken);
	sigaddset(&taken, SIGWINCH);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		sigaddset(&taken, endings[i]);
		sigaction(endings[i], &(struct sigaction){ .sa_handler = note_signal }, NULL);
	}
	sigprocmask(SIG_BLOCK, &taken, &before);
	return before;
}

static void show(struct top *top)
{
	AUTO(canvas_free) struct canvas canvas = screen_canvas();

	top_draw(top, &canvas);
	screen_show(&canvas);
}

/* Keys come before news, so that each acts on what was shown. */
static void take_keys(struct top *top)
{
	for (int key; !top->must_quit && (key = screen_key()) != PRESS_NONE;) {
		const bool was_asking = top->page == PAGE_CONFIRM;

		top_press(top, key);
		if (was_asking || top->page != PAGE_CONFIRM)
			continue;
		/* What was typed or pasted before the question showed is no answer to it. */
		screen_drop_keys();
		return;
	}
}

static int interact(struct top *top)
{
	AUTO(buf_free) struct buf why = { 0 };
	const sigset_t mask = take_signals();

	if (screen_open(&why) < 0) {
		log_line("%s", why.data);
		return EXIT_FAILURE;
	}
	while (!top->must_quit && !ending_signal) {
		top_work(top);
		show(top);
		if (!await(top, STDIN_FILENO, &mask))
			break;
		take_keys(top);
	}
	screen_close();
	return ending_signal ? 128 + ending_signal : EXIT_SUCCESS;
}

int command_top(int argc, char **argv)
{
	AUTO(top_close) struct top top = TOP_NONE;
	struct top_options options = { .interval_ms = INTERVAL_MS_USUAL, .grant_ms = GRANT_MS_USUAL };
	const int status = parse(&options, argc, argv);
	struct rlimit files;

	if (status >= 0)
		return status;
	(void)setlocale(LC_CTYPE, "");
	/* Each run takes a descriptor while it is asked. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	top.grant_ms = options.grant_ms;

	const int err = sources_open(&top.sources, (int)options.interval_ms);

	if (err < 0) {
		log_line("cannot reach the sandboxes, which takes root, or the daemon and its group: %s",
			 control_failure(err));
		return EXIT_FAILURE;
	}
	if (options.once || options.json || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return print_once(&top, options.json);
	return interact(&top);
}
