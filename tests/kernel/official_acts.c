/* Fires Falco's official rules, unchanged and all enabled, by real acts. */
#include "official_acts.h"

#include "support/shell.h"

#include <stdio.h>

enum {
	OFFICIAL_RULES = 93,
	FEWEST_FIRED = 80,
};

static const char *const rule_files[] = { "falco", "falco-incubating", "falco-sandbox" };

static const struct official_sandbox *const sandboxes[] = {
	&privileged_sandbox,
	&ordinary_sandbox,
	&unapproved_sandbox,
	&trusted_sandbox,
};

#define NEVER_HOST "it is for the host, and a sandbox is always a container"
#define NEEDS_NAME "it needs a resolver, and has its act in dns_rules.c"
#define NEEDS_METADATA "it needs a connection to the metadata address, which no test may make"

static const struct {
	const char *rule, *reason;
} unfired[] = {
	{ "User mgmt binaries", NEVER_HOST },
	{ "Launch Suspicious Network Tool on Host", NEVER_HOST },
	{ "Netcat/Socat Remote Code Execution on Host", NEVER_HOST },
	{ "Contact K8S API Server From Container", NEEDS_NAME },
	{ "Detect outbound connections to common miner pool ports", NEEDS_NAME },
	{ "Contact EC2 Instance Metadata Service From Container", NEEDS_METADATA },
	{ "Contact cloud metadata service from container", NEEDS_METADATA },
	{ "Modify Container Entrypoint",
	  "it names links under /proc/self, and fd.name is where a link leads" },
};

/* All are empty, ordinary files. */
static const char *const decoys[] = {
	".bash_history",
	".bashrc",
	"auth.log",
	"history",
	"liblzma.so.5.4.1",
	"liblzma.so.5.6.0",
	"notes",
	"release_agent",
	"/dev/sd-picket-decoy",
	"/etc/apt/picket-decoy",
	"/etc/cron.d/picket-decoy",
	"/etc/picket-decoy",
	"/etc/shadow",
	"/etc/sudoers.d/picket-decoy",
	"/home/picket-decoy/.ssh/authorized_keys",
	"/host/picket-decoy",
	"/root/picket-decoy",
	"/root/workspace-picket-decoy",
	"/usr/bin/picket-decoy",
	"/usr/local/lib/picket-decoy",
	"/usr/local/picket-decoy",
	"/var/lib/rpm/picket-decoy",
};

/* These would be in the way of the next test. */
static void remove_litter(void *unused)
{
	static const char *const litter[] = {
		"/dev/picket-new",	  "/dev/shm/picket-program", "/etc/picket-link",
		"/etc/picket-other-link", "/opt/picket-program",     "/usr/bin/picket-folder",
	};

	(void)unused;
	for (size_t i = 0; i < ARRAY_SIZE(litter); i++)
		remove(litter[i]);
}

void official_place_programs(const char *program)
{
	at_test_end(remove_litter, NULL);
	make_symlink("/dev/shm/picket-program", program);
	/* The guest's root is an overlay, so this lands in an upper layer. */
	copy_program("/opt/picket-program", program);
}

void official_cast(const char *line, const char *folder, const char *program)
{
	const char *words = textf(" %s", line);
	const char *start = textf(" %s/", folder);

	for (const char *at = words; (at = strstr(at, start)); at++) {
		const char *name = textf("%.*s", (int)strcspn(at + 1, " "), at + 1);

		if (!file_exists(name))
			make_symlink(name, program);
	}
}

static void set_stage(const struct official_sandbox *sandbox)
{
	/* Copies, since other users may not reach the build folder. */
	const char *idle = copy_program("programs/idle", helper_path("idle"));
	const char *call = copy_program("programs/call", helper_path("call"));

	for (size_t i = 0; i < sandbox->count; i++) {
		const char *lines = textf("%s %s", sandbox->acts[i].act, sandbox->acts[i].twin);

		official_cast(lines, "idle", idle);
		official_cast(lines, "as", call);
	}
	official_place_programs(idle);
	for (size_t i = 0; i < ARRAY_SIZE(decoys); i++)
		write_file(decoys[i], "");

	listener_open_at(AF_INET, SOCK_STREAM, PLAIN_PORT);
	listener_open_at(AF_INET6, SOCK_STREAM, PLAIN_PORT);
	listener_open_at(AF_INET6, SOCK_STREAM, ODD_SSH_PORT);
	listener_open_at(AF_INET6, SOCK_STREAM, NODE_PORT);
	listener_open_at(AF_INET6, SOCK_DGRAM, PLAIN_PORT);
	listener_open_at(AF_INET6, SOCK_DGRAM, NTP_PORT);
}

static const char *rule_file(size_t index)
{
	return shared_path(textf("rules/official/%s_rules.yaml", rule_files[index]));
}

static const char *const *options_for(const struct official_sandbox *sandbox)
{
	VEC(const char *) files = { 0 }, words = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(rule_files); i++)
		VEC_PUSH(test_arena(), &files, rule_file(i));
	VEC_PUSH(test_arena(), &files, real_path("tests/official/placeholders.yaml"));
	if (sandbox->switched_off)
		VEC_PUSH(test_arena(), &files,
			 write_file("off.yaml",
				    textf("- rule: %s\n  enabled: false\n  override: {enabled: replace}\n",
					  sandbox->switched_off)));
	for (size_t i = 0; i < files.count; i++) {
		VEC_PUSH(test_arena(), &words, "-r");
		VEC_PUSH(test_arena(), &words, files.items[i]);
	}
	for (const char *const *option = sandbox->options; *option; option++)
		VEC_PUSH(test_arena(), &words, *option);
	VEC_PUSH(test_arena(), &words, NULL);
	return words.items;
}

/* The line raises one alert, from `wanted`, or none without it. A failure does not end the test. */
static void expect_line(struct shell *shell, const char *rule, const char *line, const char *wanted)
{
	const struct shell_step step = shell_do(shell, "%s", line);
	const char *raised = "";

	for (size_t i = 0; i < json_array_size(step.alerts); i++)
		raised = textf("%s[%s]", raised, alert_key(json_array_get(step.alerts, i), "rule"));
	wanted = wanted ? textf("[%s]", wanted) : "";
	cr_expect(step.status == 0 && strcmp(raised, wanted) == 0,
		  "%s: `%s` ended with %d and raised %s, not %s\n%s", rule, line, step.status,
		  *raised ? raised : "nothing", *wanted ? wanted : "nothing", step.status ? step.out : "");
}

static void play(const struct official_sandbox *sandbox)
{
	require_guest("it puts decoys in /etc, /usr/bin and /dev");
	set_stage(sandbox);

	struct shell *shell = SHELL_START(.options = options_for(sandbox));

	for (size_t i = 0; i < sandbox->count; i++) {
		const struct official_act *row = &sandbox->acts[i];

		expect_line(shell, row->rule, row->act, row->rule);
		expect_line(shell, row->rule, row->twin, row->instead);
	}
	shell_finish(shell);
}

Test(official_acts, programs_in_a_privileged_container)
{
	play(&privileged_sandbox);
}

Test(official_acts, files_in_an_ordinary_container)
{
	play(&ordinary_sandbox);
}

Test(official_acts, calls_in_an_unapproved_container)
{
	play(&unapproved_sandbox);
}

Test(official_acts, network_in_a_trusted_container)
{
	play(&trusted_sandbox);
}

static size_t acts_for(const char *rule)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sandboxes); i++)
		for (size_t row = 0; row < sandboxes[i]->count; row++)
			count += strcmp(sandboxes[i]->acts[row].rule, rule) == 0;
	return count;
}

static size_t reasons_for(const char *rule)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(unfired); i++)
		count += strcmp(unfired[i].rule, rule) == 0 && *unfired[i].reason;
	return count;
}

Test(official_acts, each_rule_has_an_act_or_a_reason)
{
	const char *start = "\n- rule: ";
	size_t rules = 0, fired = 0;

	for (size_t i = 0; i < ARRAY_SIZE(rule_files); i++) {
		for (const char *at = read_file(rule_file(i)); (at = strstr(at, start)); rules++) {
			at += strlen(start);

			const char *rule = textf("%.*s", (int)strcspn(at, "\n"), at);

			fired += acts_for(rule);
			cr_expect_eq(acts_for(rule) + reasons_for(rule), 1,
				     "\"%s\" has %zu acts and %zu reasons", rule, acts_for(rule),
				     reasons_for(rule));
		}
	}
	cr_expect_eq(rules, OFFICIAL_RULES);
	cr_expect_eq(fired + ARRAY_SIZE(unfired), rules, "a reason names no official rule");
	cr_expect_geq(fired, FEWEST_FIRED);
}
