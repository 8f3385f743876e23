#include "cli/run_options.h"

#include "base/log.h"
#include "cli/options.h"
#include "policy/profile_options.h"

#include <errno.h>

const char run_usage[] =
	"Usage: picket run [OPTION]... -- COMMAND [ARGUMENT]...\n"
	"Run a command in a sandbox of its own, under rules that the kernel judges.\n"
	"\n"
	"  -r, --rules FILE     a Falco rule file or a folder of them; repeatable, loaded in order.\n"
	"                       Without it the built-in rules apply; '-r builtin' names them\n"
	"      --deny RULE      refuse what that rule matches; tag:TAG picks rules by tag; repeatable\n"
	"      --audit RULE     only report what that rule would do; likewise\n"
	"      --profile NAME   what the command may touch: a FILE, or a name from 'picket profiles';\n"
	"                       repeatable. The default is agent; none means rules only\n"
	"      --allow-read PATH, --allow-write PATH, --allow-net HOST:PORT, --allow-listen [ADDRESS:]PORT\n"
	"                       add an entry to the profile for this run; repeatable\n"
	"      --proxy URL      reach the allowed hosts through this HTTP proxy; 'environment' takes\n"
	"                       it from HTTPS_PROXY and HTTP_PROXY, and 'none' drops the profile's\n"
	"      --no-saved       leave out the entries that 'picket allow --save' has kept\n"
	"      --env NAME[=VAL] pass on a variable, or set it; repeatable\n"
	"      --permit NAME    add an item to the profile's 'permit' for this run; repeatable\n"
	"      --user USER      run as NAME or UID[:GID]; without it, as the user who called sudo\n"
	"      --workspace DIR  the profile's $WORKSPACE; without it, the working folder\n"
	"      --mode MODE      enforce (the default), or audit: refuse nothing, report would_deny\n"
	"      --name NAME      the sandbox's name, and container.name\n"
	"      --label KEY=VAL  for container.label[KEY]; repeatable\n"
	"      --alerts FILE    also append each alert to FILE, as a line of Falco's JSON\n"
	"      --record FILE    write the sandbox's events to FILE, for 'picket replay'\n"
	"      --mask PATTERN   also take what this PCRE2 expression matches for a secret; repeatable\n"
	"      --redact         mask secrets in the command's own output too, and alert on each\n"
	"      --stats FILE     at the end, write counts of reports, alerts and losses as JSON\n"
	"      --anomalies      report what the command does not usually do: a tenfold jump, a sweep\n"
	"                       of folders, a new program, destination or system call\n"
	"      --compare FILE   take what is usual from this recording, not from the run's own past\n"
	"      --count-syscalls also count each system call, which slows all of them on the host\n"
	"      --no-receipt     leave out the last lines, which say what the command did\n"
	"      --show-alerts    write alerts to the terminal while the command runs; without it, they\n"
	"                       go to a log and the receipt, and leave its screen alone\n"
	"      --backend NAME   lsm, fmod_ret or tracepoint; without it, the strongest that passes\n"
	"                       a real refusal\n"
	"  -h, --help\n"
	"      --version\n"
	"\n"
	"Exits as the command does: with its status, or 128+N for signal N. 125 means that picket\n"
	"failed and the command never started; 126 and 127, that it could not be run or found.\n";

enum option_id {
	OPTION_DENY = 256,
	OPTION_AUDIT,
	OPTION_MODE,
	OPTION_NAME,
	OPTION_LABEL,
	OPTION_ALERTS,
	OPTION_RECORD,
	OPTION_MASK,
	OPTION_REDACT,
	OPTION_STATS,
	OPTION_ANOMALIES,
	OPTION_COMPARE,
	OPTION_COUNT_SYSCALLS,
	OPTION_NO_RECEIPT,
	OPTION_SHOW_ALERTS,
	OPTION_NO_SAVED,
	OPTION_BACKEND,
};

static const struct option known[] = {
	{ "rules", required_argument, NULL, 'r' },
	{ "deny", required_argument, NULL, OPTION_DENY },
	{ "audit", required_argument, NULL, OPTION_AUDIT },
	PROFILE_OPTIONS,
	{ "mode", required_argument, NULL, OPTION_MODE },
	{ "name", required_argument, NULL, OPTION_NAME },
	{ "label", required_argument, NULL, OPTION_LABEL },
	{ "alerts", required_argument, NULL, OPTION_ALERTS },
	{ "record", required_argument, NULL, OPTION_RECORD },
	{ "mask", required_argument, NULL, OPTION_MASK },
	{ "redact", no_argument, NULL, OPTION_REDACT },
	{ "stats", required_argument, NULL, OPTION_STATS },
	{ "anomalies", no_argument, NULL, OPTION_ANOMALIES },
	{ "compare", required_argument, NULL, OPTION_COMPARE },
	{ "count-syscalls", no_argument, NULL, OPTION_COUNT_SYSCALLS },
	{ "no-receipt", no_argument, NULL, OPTION_NO_RECEIPT },
	{ "show-alerts", no_argument, NULL, OPTION_SHOW_ALERTS },
	{ "no-saved", no_argument, NULL, OPTION_NO_SAVED },
	{ "backend", required_argument, NULL, OPTION_BACKEND },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static int refuse(const char *option, const char *value, const char *wanted)
{
	log_line("cannot use %s '%s': %s", option, value, wanted);
	return -EINVAL;
}

static int take_option(struct run_options *options, int id, const char *value)
{
	struct arena *arena = &options->sources.arena;

	if (id == OPTION_USER && options->knows_user)
		return 0;
	if (is_profile_option(id))
		return profile_option_take(&options->sources.profile, arena, id, value);
	switch (id) {
	case 'r':
		VEC_PUSH(arena, &options->sources.files, value);
		return 0;
	case OPTION_DENY:
		VEC_PUSH(arena, &options->sources.denied, value);
		return 0;
	case OPTION_AUDIT:
		VEC_PUSH(arena, &options->sources.choices, choice_of_flag(CHOICE_AUDIT, value));
		return 0;
	case OPTION_MODE:
		options->mode = strcmp(value, "audit") == 0 ? MODE_AUDIT : MODE_ENFORCE;
		if (options->mode == MODE_ENFORCE && strcmp(value, "enforce") != 0)
			return refuse("--mode", value, "choose enforce or audit");
		return 0;
	case OPTION_NAME:
		options->name = value;
		if (!*value || strcmp(value, "host") == 0)
			return refuse("--name", value, "rules would take the sandbox for the host");
		return 0;
	case OPTION_LABEL:
		VEC_PUSH(arena, &options->labels, value);
		return *value != '=' && strchr(value, '=') ? 0 : refuse("--label", value, "write KEY=VALUE");
	case OPTION_ALERTS:
		options->alerts = value;
		return 0;
	case OPTION_RECORD:
		options->record = value;
		return 0;
	case OPTION_MASK:
		return parse_mask(value, &options->masker);
	case OPTION_REDACT:
		options->redacts = true;
		return 0;
	case OPTION_STATS:
		options->stats = value;
		return 0;
	case OPTION_ANOMALIES:
		options->reports_anomalies = true;
		return 0;
	case OPTION_COMPARE:
		options->compare = value;
		return 0;
	case OPTION_COUNT_SYSCALLS:
		options->counts_calls = true;
		return 0;
	case OPTION_NO_RECEIPT:
		options->omits_receipt = true;
		return 0;
	case OPTION_NO_SAVED:
		options->omits_saved = true;
		return 0;
	case OPTION_SHOW_ALERTS:
		options->shows_alerts = true;
		return 0;
	default:
		return parse_backend(value, &options->backend);
	}
}

int run_options_parse(struct run_options *options, int argc, char **argv)
{
	options->backend = BACKEND_STRONGEST;
	for (int id; (id = getopt_long(argc, argv, "+:r:h", known, NULL)) != -1;) {
		if (id == '?' || id == ':')
			return complain_of_option("run", id, argv, known);
		options->help = id == 'h';
		options->version = id == 'V';
		if (options->help || options->version)
			return 0;
		if (take_option(options, id, optarg) < 0)
			return -EINVAL;
	}
	if (!options->sources.profile.names.count)
		VEC_PUSH(&options->sources.arena, &options->sources.profile.names, PROFILE_AGENT);
	options->command = argv + optind;
	if (optind < argc)
		return 0;
	log_line("no command to run; see 'picket run --help'");
	return -EINVAL;
}

void run_options_free(struct run_options *options)
{
	masker_free(&options->masker);
	rule_sources_free(&options->sources);
}
