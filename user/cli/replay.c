#include "base/log.h"
#include "cli/commands.h"
#include "cli/judge_options.h"
#include "cli/options.h"
#include "cli/replay_export.h"
#include "cli/replayer.h"
#include "policy/notices.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

static const char usage[] =
	"Usage: picket replay RECORDING [OPTION]...\n"
	"Judge the events that 'picket run --record' wrote, and print the alerts. Needs no privileges.\n"
	"\n"
	"  -r, --rules FILE     as for 'picket run'; without it the built-in rules apply\n"
	"      --deny RULE      as for 'picket run'. What the recorded run did not enforce gives would_deny\n"
	"      --profile NAME   also show what this profile, or file, would have refused\n"
	"      --workspace DIR  what $WORKSPACE stands for in it, in place of the recorded run's\n"
	"      --home DIR       likewise for ~\n"
	"      --alerts FILE    also append each alert to FILE, as a line of Falco's JSON\n"
	"      --mask PATTERN   as for 'picket run', in the alerts\n"
	"      --json           print that JSON instead of text\n"
	"      --export CONFIG  send the alerts to the exporters of that configuration, and print none\n"
	"  -h, --help\n"
	"      --version\n"
	"\n"
	"Exits with 0 when the whole recording was judged, alerts or not. A cut or corrupt one is judged\n"
	"up to the damage, and gives 1.\n";

enum option_id {
	OPTION_DENY = 256,
	OPTION_ALERTS,
	OPTION_MASK,
	OPTION_JSON,
	OPTION_EXPORT,
};

static const struct option known[] = {
	{ "rules", required_argument, NULL, 'r' },
	{ "deny", required_argument, NULL, OPTION_DENY },
	JUDGE_OPTIONS,
	{ "alerts", required_argument, NULL, OPTION_ALERTS },
	{ "mask", required_argument, NULL, OPTION_MASK },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "export", required_argument, NULL, OPTION_EXPORT },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

struct request {
	const char *recording, *alerts, *export;
	const struct masker *masker;
	struct judge_options judging;
	bool json;
};

static bool took_all(const struct alert_file *sink, const char *name)
{
	if (sink->failures)
		log_errno(sink->last_error, "%" PRIu64 " alerts could not be written to %s", sink->failures,
			  name);
	return !sink->failures;
}

static int judge_file(int fd, const struct policy *policy, const struct request *request)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(replay_export_close) struct replay_export export = { 0 };
	struct alerter alerter = {
		.policy = policy,
		.origin.masker = request->masker,
		.terminal = { .fd = request->export ? -1 : STDOUT_FILENO, .is_json = request->json },
		.file = { .fd = -1, .is_json = true },
	};
	const int err = request->alerts ? alert_file_open(&alerter.file, request->alerts) : 0;

	if (err < 0) {
		log_errno(err, "cannot open %s for alerts", request->alerts);
		return EXIT_FAILURE;
	}
	if (request->export && replay_export_open(&export, request->export, &alerter) < 0)
		return EXIT_FAILURE;

	AUTO(profile_replay_free)
	struct profile_replay profile = { .options = &request->judging, .alerter = &alerter };
	const struct reading reading =
		replay_under_profile(fd, &alerter, request->judging.profiles.count ? &profile : NULL);
	const bool judged = profile_replay_finish(&profile);
	const bool printed =
		request->export ? replay_export_finish(&export) : took_all(&alerter.terminal, "stdout");
	const bool written = took_all(&alerter.file, request->alerts);

	alerter_close(&alerter);
	if (reading.events || !reading.err)
		log_line("%" PRIu64 " event%s, %" PRIu64 " alert%s", reading.events,
			 reading.events == 1 ? "" : "s", alerter.alerts, alerter.alerts == 1 ? "" : "s");
	if (reading.err)
		log_line("%s %s", request->recording, reading_problem(&reading, &arena));
	return !reading.err && judged && printed && written ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int replay(const struct rule_sources *sources, const struct request *request)
{
	AUTO(rules_free) struct rules rules = { 0 };
	AUTO(close_fd) int fd = open(request->recording, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0) {
		log_errno(-errno, "cannot open the recording %s", request->recording);
		return EXIT_FAILURE;
	}

	const int err = rules_load(&rules, sources);

	tell_diagnostics(&rules.diagnostics);
	if (err < 0 || (request->judging.profiles.count && judge_options_check(&request->judging) < 0))
		return EXIT_FAILURE;
	return judge_file(fd, &rules.policy, request);
}

int command_replay(int argc, char **argv)
{
	AUTO(rule_sources_free) struct rule_sources sources = { 0 };
	AUTO(masker_free) struct masker masker = { 0 };
	struct request request = { .masker = &masker };

	for (int id; (id = getopt_long(argc, argv, ":r:h", known, NULL)) != -1;) {
		if (id == 'h')
			return finish_with(str_of(usage), EXIT_SUCCESS);
		if (id == 'V')
			return finish_with_version();
		if (id == 'r')
			VEC_PUSH(&sources.arena, &sources.files, optarg);
		else if (id == OPTION_DENY)
			VEC_PUSH(&sources.arena, &sources.denied, optarg);
		else if (id == OPTION_ALERTS)
			request.alerts = optarg;
		else if (id == OPTION_EXPORT)
			request.export = optarg;
		else if (id == OPTION_JSON)
			request.json = true;
		else if ((is_judge_option(id)
				  ? judge_option_take(&request.judging, &sources.arena, id, optarg)
			  : id == OPTION_MASK ? parse_mask(optarg, &masker)
					      : complain_of_option("replay", id, argv, known)) < 0)
			return EXIT_USAGE;
	}
	if (argc - optind != 1) {
		log_line("%s; see 'picket replay --help'",
			 optind == argc ? "no recording to replay"
					: "give one recording, and each rule file after a -r");
		return EXIT_USAGE;
	}
	if ((request.judging.workspace || request.judging.home) && !request.judging.profiles.count) {
		log_line("--workspace and --home are for a profile; name one with --profile");
		return EXIT_USAGE;
	}
	request.recording = argv[optind];
	return replay(&sources, &request);
}
