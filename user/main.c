#include "base/log.h"
#include "base/suggest.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "door/admission.h"
#include "door/usher.h"
#include "git/preflight.h"
#include "proxy/relay.h"

#include <signal.h>

static const char usage[] =
	"Usage: picket COMMAND [OPTION]...\n"
	"Watch and confine a program by Falco's rules, judged in the kernel before each operation.\n"
	"\n"
	"  run       run a command in a sandbox\n"
	"  daemon    guard the cgroups that a configuration picks, and watch the host\n"
	"  check     load rule files and profiles, and say how strongly each part holds\n"
	"  profiles  list the built-in profiles, or print one\n"
	"  test      judge the examples written beside rules\n"
	"  replay    judge a recording under other rules, or a profile\n"
	"  learn     write the profile that recorded work needs\n"
	"  report    say what a recorded sandbox did, as text, JSON or a page\n"
	"  verify    check the hash chain of a file of alerts\n"
	"  fields    list the fields and events that rules can use\n"
	"  doctor    prove what this kernel can enforce, or try the exporters\n"
	"\n"
	"  ps        list the sandboxes\n"
	"  top       watch them on a terminal, and act on them\n"
	"  events    follow their alerts\n"
	"  why       explain the latest refusals, from inside a sandbox too\n"
	"  hook      do so for a coding agent, after each tool call\n"
	"  tighten, isolate, freeze, kill, release\n"
	"            change a sandbox's level\n"
	"  approve   grant what a rule has asked about\n"
	"  allow     add a host or a path to the profile of a run, without a restart\n"
	"  save      save a sandbox's recent events as a recording\n"
	"  reload    have the daemon load its files again\n"
	"  disarm    remove all that a daemon has put in the kernel\n"
	"  await     in a pod, wait for a DaemonSet, as the Helm chart does to uninstall\n"
	"\n"
	"'picket COMMAND --help' says more; 'picket --version' gives the version.\n";

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "run", command_run },		  { "check", command_check },	{ "test", command_test },
	{ "replay", command_replay },	  { "fields", command_fields }, { "doctor", command_doctor },
	{ "profiles", command_profiles }, { "daemon", command_daemon }, { "ps", command_ps },
	{ "events", command_events },	  { "tighten", command_level }, { "isolate", command_level },
	{ "freeze", command_level },	  { "kill", command_level },	{ "release", command_level },
	{ "approve", command_approve },	  { "reload", command_reload }, { "disarm", command_disarm },
	{ "verify", command_verify },	  { "await", command_await },	{ "save", command_save },
	{ "why", command_why },		  { "hook", command_hook },	{ "learn", command_learn },
	{ "report", command_report },	  { "top", command_top },	{ "allow", command_allow },
};

int main(int argc, char **argv)
{
	if (argc && strcmp(basename(argv[0]), "git") == 0)
		return preflight_main(argc, argv);
	if (argc == 1 && strcmp(argv[0], RELAY_NAME) == 0)
		return relay_main();
	if (argc < 2) {
		write_all(STDERR_FILENO, str_of(usage));
		return EXIT_USAGE;
	}

	const struct str word = str_of(argv[1]);
	struct suggestion near = { .word = word };

	if (str_is(word, "--help") || str_is(word, "-h") || str_is(word, "help"))
		return finish_with(str_of(usage), EXIT_SUCCESS);
	if (str_is(word, "--version"))
		return finish_with_version();
	if (str_is(word, SUPERVISOR_COMMAND))
		return command_supervise(argc - 1, argv + 1);
	if (str_is(word, USHER_COMMAND))
		return usher_main();
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		suggest_offer(&near, commands[i].name);
		if (!str_is(word, commands[i].name))
			continue;
		/* A proof waits for children. `run` first notes what its command must inherit. */
		if (commands[i].run != command_run)
			(void)signal(SIGCHLD, SIG_DFL);
		return commands[i].run(argc - 1, argv + 1);
	}
	if (near.best)
		log_line("unknown command '%s'; did you mean '%s'?", word.data, near.best);
	else
		log_line("unknown command '%s'; see 'picket --help'", word.data);
	return EXIT_USAGE;
}
