#include "base/log.h"
#include "cli/commands.h"
#include "cli/judge_options.h"
#include "cli/options.h"
#include "learn/sources.h"

#include <errno.h>
#include <fcntl.h>

static const char usage[] =
	"Usage: picket learn FILE... [OPTION]...\n"
	"Print the shortest profile that lets recorded work pass, with the reason for each entry. A FILE is\n"
	"a recording, or would_deny alerts as lines of Falco's JSON; - is stdin. Needs no privileges.\n"
	"\n"
	"  sudo picket run --mode audit --record build.rec -- make\n"
	"  sudo picket learn build.rec > build.yaml\n"
	"  sudo picket run --profile build.yaml -- make\n"
	"\n"
	"      --profile NAME|FILE  print only what must be added to this one; the default is agent\n"
	"      --workspace FOLDER   what $WORKSPACE stands for, in place of the recorded run's\n"
	"      --home FOLDER        likewise for ~\n"
	"      --backend NAME       where the profile will be used; by default where it was recorded\n"
	"      --json\n"
	"  -h, --help\n"
	"      --version\n"
	"\n"
	"Secrets, protected files, wide folders and exceptions to the baseline come out as comments, each\n"
	"with a warning. Exits with 0 when every file was read whole, warnings or not, and otherwise with 1.\n";

enum option_id {
	OPTION_BACKEND = 256,
	OPTION_JSON,
};

static const struct option known[] = {
	JUDGE_OPTIONS,
	{ "backend", required_argument, NULL, OPTION_BACKEND },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static enum source_result study_file(struct study *study, const char *name)
{
	if (strcmp(name, "-") == 0)
		return study_source(study, STDIN_FILENO, "stdin");

	AUTO(close_fd) int fd = open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd >= 0)
		return study_source(study, fd, name);
	log_errno(-errno, "cannot open %s", name);
	return SOURCE_USELESS;
}

static int learn(struct study *study, char **files, bool json)
{
	AUTO(buf_free) struct buf text = { 0 };
	int status = EXIT_SUCCESS;

	if (judge_options_check(&study->learner->options) < 0)
		return EXIT_FAILURE;
	for (; *files; files++) {
		const enum source_result result = study_file(study, *files);

		if (result == SOURCE_USELESS)
			return EXIT_FAILURE;
		status = result == SOURCE_DAMAGED ? EXIT_FAILURE : status;
	}

	const struct lesson *lesson = study_finish(study);

	/* On a terminal the profile shows them itself. */
	if (json || !isatty(STDOUT_FILENO))
		lesson_tell(lesson);
	(json ? lesson_format_json : lesson_format_yaml)(lesson, &text);
	return finish_with(buf_str(&text), status);
}

static int take_backend(struct study *study, const char *name)
{
	enum backend backend;
	const int err = parse_backend(name, &backend);

	study->is_backend_given = !err && backend != BACKEND_STRONGEST;
	study->learner->tree.is_fenced = !err && backend == BACKEND_TRACEPOINT;
	return err;
}

int command_learn(int argc, char **argv)
{
	AUTO(learner_free) struct learner learner = { 0 };
	struct arena *arena = &learner.lesson.arena;
	struct study study = { .learner = &learner };
	bool json = false;

	for (int id; (id = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
		if (id == 'h')
			return finish_with(str_of(usage), EXIT_SUCCESS);
		if (id == 'V')
			return finish_with_version();
		if (id == OPTION_JSON)
			json = true;
		else if ((is_judge_option(id)	 ? judge_option_take(&learner.options, arena, id, optarg)
			  : id == OPTION_BACKEND ? take_backend(&study, optarg)
						 : complain_of_option("learn", id, argv, known)) < 0)
			return EXIT_USAGE;
	}
	if (optind == argc) {
		log_line("no recording to learn from; see 'picket learn --help'");
		return EXIT_USAGE;
	}
	study.is_profile_given = learner.options.profiles.count;
	if (!study.is_profile_given)
		VEC_PUSH(arena, &learner.options.profiles, PROFILE_AGENT);
	return learn(&study, argv + optind, json);
}
