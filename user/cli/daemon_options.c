#include "cli/daemon_options.h"

#include "base/log.h"
#include "cli/options.h"
#include "lang/ascii.h"

#include <errno.h>

const char daemon_usage[] =
	"Usage: picket daemon [OPTION]...\n"
	"Guard every sandbox of this host, and alert on the rest of it.\n"
	"\n"
	"  -c, --config FILE       the configuration; without it, " CONFIG_DEFAULT_FILE " if that exists\n"
	"  -r, --rules FILE        a Falco rule file or a folder of them, in place of rules_files; repeatable.\n"
	"                          Without either the built-in rules apply; '-r builtin' names them\n"
	"  -o, --option KEY=VALUE  set a key, as in json_output=true or 'rules[].audit.tag=network'; repeatable\n"
	"      --alerts FILE       also append each alert to FILE, as a line of Falco's JSON\n"
	"      --scope CGROUP      watch only that cgroup and those below it, not the host\n"
	"      --backend NAME      lsm, fmod_ret or tracepoint; without it, the strongest that passes\n"
	"                          a real refusal\n"
	"  -V, --validate FILE     load only these rule files, in order, and exit; repeatable\n"
	"      --dry-run           load the configuration, rules and profiles, and exit\n"
	"  -L                      describe every rule, and exit\n"
	"  -l RULE                 describe one rule, and exit\n"
	"  -M SECONDS              stop after that long\n"
	"  -P, --pidfile FILE      write the daemon's process id to FILE\n"
	"  -U, --unbuffered        changes nothing, since no output is buffered\n"
	"  -v, --verbose           log more\n"
	"  -h, --help\n"
	"      --version\n"
	"\n"
	"SIGHUP reloads, SIGUSR1 opens the output files again, and SIGINT and SIGTERM stop the daemon.\n"
	"Its rules hold after it stops, until 'picket disarm'.\n";

enum option_id {
	OPTION_ALERTS = 256,
	OPTION_SCOPE,
	OPTION_BACKEND,
	OPTION_DRY_RUN,
	OPTION_VERSION,
};

static const struct option known[] = {
	{ "config", required_argument, NULL, 'c' },
	{ "rules", required_argument, NULL, 'r' },
	{ "option", required_argument, NULL, 'o' },
	{ "alerts", required_argument, NULL, OPTION_ALERTS },
	{ "scope", required_argument, NULL, OPTION_SCOPE },
	{ "backend", required_argument, NULL, OPTION_BACKEND },
	{ "validate", required_argument, NULL, 'V' },
	{ "dry-run", no_argument, NULL, OPTION_DRY_RUN },
	{ "pidfile", required_argument, NULL, 'P' },
	{ "unbuffered", no_argument, NULL, 'U' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, OPTION_VERSION },
	{ 0 },
};

static int take_once(const char **place, const char *option, const char *value)
{
	if (*place || !*value) {
		log_line("%s %s; see 'picket daemon --help'", option,
			 *place ? "is given twice" : "needs a value");
		return -EINVAL;
	}
	*place = value;
	return 0;
}

static int take_seconds(struct daemon_options *options, const char *value)
{
	uint64_t seconds;

	if (!read_decimal(str_of(value), INT32_MAX, &seconds)) {
		log_line("cannot use -M '%s': give a whole number of seconds", value);
		return -EINVAL;
	}
	options->seconds = (uint32_t)seconds;
	return 0;
}

static int take_option(struct daemon_options *options, int id, const char *value)
{
	struct config_request *request = &options->request;
	enum backend backend;

	switch (id) {
	case 'c':
		return take_once(&request->file, "-c", value);
	case 'r':
		VEC_PUSH(&options->arena, &request->rules_files, value);
		return 0;
	case 'o':
		VEC_PUSH(&options->arena, &request->settings, value);
		return 0;
	case OPTION_ALERTS:
		return take_once(&request->alerts, "--alerts", value);
	case OPTION_SCOPE:
		return take_once(&request->scope, "--scope", value);
	case OPTION_BACKEND:
		request->backend = value;
		return parse_backend(value, &backend);
	case 'V':
		VEC_PUSH(&options->arena, &options->validated, value);
		return 0;
	case 'l':
		return take_once(&options->described_rule, "-l", value);
	case 'M':
		return take_seconds(options, value);
	case 'P':
		return take_once(&options->pid_file, "-P", value);
	default:
		options->dry_run |= id == OPTION_DRY_RUN;
		options->lists_rules |= id == 'L';
		options->verbose |= id == 'v';
		return 0;
	}
}

int daemon_options_parse(struct daemon_options *options, int argc, char **argv)
{
	for (int id; (id = getopt_long(argc, argv, "+:c:r:o:V:Ll:M:P:Uvh", known, NULL)) != -1;) {
		if (id == '?' || id == ':')
			return complain_of_option("daemon", id, argv, known);
		options->help = id == 'h';
		options->version = id == OPTION_VERSION;
		if (options->help || options->version)
			return 0;
		if (take_option(options, id, optarg) < 0)
			return -EINVAL;
	}
	if (optind == argc)
		return 0;
	log_line(
		"cannot use '%s': each file goes after an option of its own, such as -c or -r; see 'picket daemon --help'",
		argv[optind]);
	return -EINVAL;
}

void daemon_options_free(struct daemon_options *options)
{
	arena_free(&options->arena);
}
