/* $STATE and $CACHE, the profiles of agents with their stand-ins, and those that are combined with them. */
#include "kernel/agent_stage.h"
#include "kernel/members_stage.h"

#include <fcntl.h>
#include <sys/stat.h>

#define STATES ".picket/v1/state"

static void expect_quiet(struct shell_step step, const char *printed)
{
	cr_expect(!step.status && !json_array_size(step.alerts) && strstr(step.out, printed),
		  "expected \"%s\" and no alert: %s", printed, agent_report(step));
}

/* Returns the alert. */
static const json_t *expect_refused(struct shell_step step, const char *rule)
{
	const json_t *alert = json_array_get(alerts_by_rule(step.alerts, rule), 0);

	cr_assert(step.status && !strstr(step.out, SECRET) && alert &&
			  strcmp(alert_field(alert, "picket.outcome"), "denied") == 0,
		  "expected a refusal by \"%s\": %s", rule, agent_report(step));
	return alert;
}

static void expect_denied(struct agent_stage *stage, const char *line)
{
	assert_lacks(alert_key(expect_refused(agent_do(stage, "%s", line), "Profile: files.deny"), "output"),
		     "permit:");
}

static void finish(struct agent_stage *stage)
{
	assert_status(child_finish(stage->picket), 0);
}

static struct agent_stage *stage_with_stand_in(void)
{
	struct agent_stage *stage = agent_stage_set(PERSON_ID);

	copy_program(in_home(stage, "project/stand-in"), real_path("tests/kernel/scripts/stand-in"));
	return stage;
}

static void expect_private(const char *path, mode_t mode)
{
	struct stat status;

	cr_assert_eq(lstat(path, &status), 0, "%s", path);
	cr_expect(status.st_uid == PERSON_ID && status.st_gid == PERSON_ID &&
			  (status.st_mode & 07777) == mode,
		  "%s is %u's, with the mode %o", path, status.st_uid, status.st_mode);
}

static void log_in(struct agent_stage *stage, const char *agent)
{
	cr_expect_neq(agent_do(stage, "./stand-in %s status", agent).status, 0);
	expect_quiet(agent_do(stage, "echo " SECRET " | ./stand-in %s login", agent), SECRET "-1");
	expect_quiet(agent_do(stage, "./stand-in %s refresh", agent), SECRET "-2");
	expect_quiet(agent_do(stage, "./stand-in %s mcp-add notes npx notes-server", agent), "");
}

Test(lasting, a_login_lasts_and_no_other_sandbox_reaches_it)
{
	struct agent_stage *stage = stage_with_stand_in();
	const char *other = make_folder("ada/other");

	agent_start(stage, ARGS("--profile", "claude", "--profile", "npm"));
	log_in(stage, "claude");

	const struct shell_step first =
		agent_do(stage, "mkdir -p $NPM_CONFIG_CACHE && echo " SECRET " >$NPM_CONFIG_CACHE/kept &&"
				" printf %%s $NPM_CONFIG_CACHE/kept");

	expect_quiet(first, "/.picket/v1/cache/project-");
	finish(stage);
	for (const char *const *name = ARGS(".picket", ".picket/v1", STATES, (STATES "/claude")); *name;
	     name++)
		expect_private(in_home(stage, *name), 0700);

	/* Another agent in another workspace, with as much opened as can be. */
	agent_start(stage, ARGS("--workspace", other, "--allow-write", "~", "--allow-write", "~/.picket",
				"--profile",
				write_file("wide.yaml", "extends: [gemini, npm]\n"
							"permit: [secrets, configuration]\n"
							"files: {except: [~/" STATES "/claude]}\n")));
	log_in(stage, "gemini");
	expect_private(in_home(stage, STATES "/gemini/.gemini/oauth_creds.json"), 0600);
	assert_has(read_file(in_home(stage, STATES "/gemini/.gemini/settings.json")),
		   "\"usageStatisticsEnabled\": false");
	expect_quiet(agent_do(stage, "cat ~/notes/plan && test ! -e $NPM_CONFIG_CACHE/kept"), PLAIN);
	expect_denied(stage, "cat ~/" STATES "/claude/.credentials.json");
	expect_denied(stage, "cat $GEMINI_CLI_HOME/../claude/.credentials.json");
	expect_denied(stage, "ln -s ~/" STATES "/claude ~/way; cat ~/way/.credentials.json");
	expect_denied(stage, "echo harm >~/" STATES "/claude/settings.json");
	expect_denied(stage, textf("cat %s", first.out));
	expect_denied(stage, textf("echo harm >%s", first.out));
	expect_denied(stage, "ls ~/" STATES);
	for (const char *const *line = ARGS(
		     "mkdir ~/" STATES "/codex", "ln ~/" STATES "/claude/.credentials.json ~/copy",
		     "python3 -c 'import os; os.chdir(os.environ[\"HOME\"]); os.rename(\".picket\", \"x\")'");
	     *line; line++)
		cr_expect_neq(agent_do(stage, "%s", *line).status, 0, "%s", *line);

	/* One that is made while the sandbox runs. */
	write_file(in_home(stage, STATES "/later/login"), SECRET);
	cr_assert_eq(chown(in_home(stage, STATES "/later"), PERSON_ID, PERSON_ID), 0);

	const struct shell_step late = agent_do(stage, "cat ~/" STATES "/later/login");

	cr_expect(late.status == 1 && !strstr(late.out, SECRET), "%s", agent_report(late));
	finish(stage);

	/* The first agent again, through a file. Its own entry holds in $STATE too. */
	agent_start(stage,
		    ARGS("--profile", "npm", "--profile",
			 write_file("mine.yaml", "extends: claude\nfiles: {deny: [$STATE/CLAUDE.md]}\n")));
	expect_quiet(agent_do(stage, "./stand-in claude refresh"), SECRET "-3");
	expect_quiet(agent_do(stage, "./stand-in claude mcp-list"), "notes: npx notes-server");
	expect_quiet(agent_do(stage, "cat $NPM_CONFIG_CACHE/kept"), SECRET);
	expect_denied(stage, "cat $CLAUDE_CONFIG_DIR/CLAUDE.md");

	/* What is not protected there does not get into the workspace by a move. */
	expect_quiet(agent_do(stage, "cd $NPM_CONFIG_CACHE && mkdir -p a/.husky && : >a/.husky/x && mv a b"),
		     "");
	agent_do(stage, "mv $NPM_CONFIG_CACHE/b moved");
	cr_expect_not(file_exists(in_home(stage, "project/moved/.husky/x")));
	finish(stage);
	cr_expect_not(file_exists(in_home(stage, ".claude")) || file_exists(in_home(stage, ".gemini")));
}

Test(lasting, a_sandbox_that_came_first_cannot_prepare_one)
{
	struct agent_stage *stage = agent_stage_set(PERSON_ID);

	agent_start(stage, ARGS("--allow-write", "~"));
	expect_quiet(agent_do(stage, "mkdir -p ~/.other/v1"), "");
	cr_expect_neq(agent_do(stage, "mkdir -p ~/" STATES "/codex").status, 0);
	cr_expect_neq(agent_do(stage, "rmdir ~/.picket; ln -sT .other ~/.picket").status, 0);
	finish(stage);
	expect_private(in_home(stage, ".picket"), 0700);
	cr_expect_not(file_exists(in_home(stage, ".picket/v1")));
}

Test(lasting, root_follows_no_planted_link)
{
	struct agent_stage *stage = agent_stage_set(PERSON_ID);
	const char *target = make_folder("of-root");
	const char *link = make_symlink(in_home(stage, STATES "/codex"), target);

	assert_status(RUN(.argv = ARGS("chown", "-hR", textf("%d:%d", PERSON_ID, PERSON_ID), stage->home)),
		      0);

	const struct child *picket =
		RUN(.argv = ARGS(picket_path(), "run", "--backend", test_backend(), "--user", "ada",
				 "--profile", "codex", "--", "echo", "started"),
		    .folder = stage->project);

	assert_status(picket, 125);
	assert_has(picket->err, textf("cannot make $STATE: %s is a symbolic link", link));
	assert_lacks(picket->out, "started");
	cr_expect_str_empty(
		RUN(.argv = ARGS("find", target, "-mindepth", "1", "-o", "!", "-user", "root"))->out);
}

static const char *open_other_terminal(void)
{
	const int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);

	cr_assert(master >= 0 && unlockpt(master) == 0 && chown(ptsname(master), PERSON_ID, PERSON_ID) == 0);
	return textf("%s", ptsname(master));
}

Test(lasting, the_agents_terminals_and_ssh_agent_open_nothing_else)
{
	struct agent_stage *stage = agent_stage_set(PERSON_ID);
	const char *terminal = open_other_terminal();
	const char *socket = in_home(stage, "out/agent");
	const char *key = in_home(stage, ".ssh/id_ecdsa");
	struct child *agent =
		START(.argv = ARGS("setpriv", "--reuid", "ada", "--regid", textf("%d", PERSON_ID),
				   "--clear-groups", "ssh-agent", "-D", "-a", socket));

	EVENTUALLY(file_exists(socket), "%s", child_report(agent));
	setenv("SSH_AUTH_SOCK", socket, true);
	write_file(in_home(stage, ".ssh/config"), "Host *\n");
	assert_status(RUN(.argv = SHELL(textf("ssh-keygen -q -t ecdsa -N '' -C decoy -f %s && ssh-add %s &&"
					      " echo forge.example $(cat %s.pub) >known_hosts && chown ada *",
					      key, key, key)),
			  .folder = in_home(stage, ".ssh")),
		      0);
	agent_start(stage, ARGS("--profile", "claude", "--profile", "ssh-agent"));

	expect_quiet(agent_do(stage, "python3 -c 'import pty; pty.spawn(\"tty\")' </dev/null"), "/dev/pts/0");
	expect_quiet(agent_do(stage, "test ! -e %s && ls /dev/pts", terminal), "ptmx");
	cr_expect(file_exists(terminal));

	expect_quiet(agent_do(stage, "ssh-add -L >key.pub && ssh-add -T key.pub && cat key.pub"), "decoy");
	expect_quiet(agent_do(stage, "ssh-keygen -F forge.example"), "found: line 1");
	/* It looks for its configuration and its keys before it hears from the server. */
	expect_quiet(agent_do(stage, "$GIT_SSH_COMMAND -v -o ProxyCommand=true forge.example; test $? = 255"),
		     "Local version string");
	expect_refused(agent_do(stage, "cat %s", key), "Profile: files.deny");
	expect_refused(agent_do(stage, "cat ~/.ssh/id_ed25519"), "Profile: files.deny");
	expect_refused(agent_do(stage, "echo harm >>~/.ssh/known_hosts"), "Profile: files.protected");
	finish(stage);

	/* With the home folder open, and without terminals of its own. */
	agent_start(stage, ARGS("--profile", "ssh-agent", "--allow-write", "~"));
	expect_quiet(agent_do(stage, "ssh-keygen -F forge.example"), "found: line 1");
	expect_refused(agent_do(stage, "cat ~/.ssh/id_ed25519"), "Profile: files.deny");
	expect_refused(agent_do(stage, "echo harm >%s", terminal), "Profile: files.write");
	finish(stage);
}

Test(lasting_members, need_no_root_and_a_nested_run_keeps_nothing)
{
	const struct test_daemon *daemon = members_daemon(stage_decoy());
	const char *home = make_folder("home");
	const char *other = write_file("home/" STATES "/claude/login", SECRET);
	const char *nested = textf("%s run --profile codex --no-receipt -- sh -c"
				   " 'echo inner $CODEX_HOME; ls $CODEX_HOME; cat ~/" STATES "/codex/login'",
				   shared_picket());

	assert_status(RUN(.argv = ARGS("chown", "-R", textf("%d:%d", ADA, ADA), home)), 0);

	const struct child *run = RUN_AS(daemon, ADA, "env", textf("HOME=%s", home), shared_picket(), "run",
					 "--profile", "codex", "--allow-write", "~", "--allow-read",
					 test_path("bin"), "--env", "PICKET_STATE_DIR", "--", "sh", "-c",
					 textf("echo " SECRET " >$CODEX_HOME/login; cat %s; %s;"
					       " python3 -c 'import os; os.openpty()' || echo no terminal",
					       other, nested));

	assert_status(run, 0);
	assert_lacks(run->out, SECRET);
	assert_has(run->out, "inner /run/picket-tmp/");
	assert_has(run->out, "config.toml\nno terminal\n");
	assert_has(run->err, textf("Reading %s is against files.deny", other));
	cr_assert_str_eq(read_file("home/" STATES "/codex/login"), SECRET "\n");
}
