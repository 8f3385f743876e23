/* git under the default profile, with and without its permits: no step half succeeds. */
#include "kernel/agent_stage.h"

#define BOTH "--permit", "git_configuration", "--permit", "tracked_settings"
#define REPOSITORY "project/day/repo"

enum {
	STEPS_SECONDS = 480,
};

static void run_outside(const struct agent_stage *stage, const char *script)
{
	assert_status(RUN(.argv = ARGS("sh", "-ec",
				       textf("chown -R 0:0 ..; (%s); chown -R %u:%u ..", script, stage->uid,
					     stage->uid)),
			  .folder = stage->project, .env = ARGS(textf("HOME=%s", stage->home))),
		      0);
}

static struct agent_stage *stage_with_steps(void)
{
	struct agent_stage *stage = agent_stage_set(PERSON_ID);

	copy_program(in_home(stage, "project/git-steps"), "tests/kernel/scripts/git-steps");
	run_outside(stage, "./git-steps prepare day");
	return stage;
}

static void assert_quiet(struct shell_step step, int status, const char *printed)
{
	cr_assert(step.status == status && strstr(step.out, printed) && !json_array_size(step.alerts),
		  "expected %d, \"%s\" and no alert: %s", status, printed, agent_report(step));
}

static void assert_refused(struct shell_step step, const char *hint)
{
	const json_t *alert = json_array_get(alerts_by_rule(step.alerts, "Profile: files.protected"), 0);

	cr_assert(step.status && alert && strstr(alert_field(alert, "picket.hint"), hint),
		  "expected the hint %s: %s", hint, agent_report(step));
}

/* An emulated guest has time for the rarer steps only in a long run. */
static void take_steps(struct agent_stage *stage, const char *mode)
{
	const bool takes_all = !in_guest() || counted(2) == 2;

	stage->picket->how.seconds = STEPS_SECONDS;
	assert_quiet(agent_do(stage, "./git-steps %s day %s", mode, takes_all ? "all" : ""), 0,
		     textf("%s: %d steps", mode, takes_all ? 27 : 7));
}

static const char *finish(struct agent_stage *stage)
{
	assert_status(child_finish(stage->picket), 0);
	return stage->picket->err;
}

static void assert_unchanged(struct agent_stage *stage, const char *name, const char *start)
{
	const char *path = in_home(stage, name);
	const char *before = try_read_file(path);

	assert_refused(agent_do(stage, "%s %s", start, path), "permit: [configuration]");
	cr_assert_str_eq(try_read_file(path) ?: "(absent)", before ?: "(absent)");
}

Test(git_permits, without_them_each_step_names_its_permit_and_changes_nothing)
{
	struct agent_stage *stage = stage_with_steps();

	agent_start(stage, NULL);
	take_steps(stage, "refused");
	assert_refused(agent_do(stage, "git -C day/repo config core.pager cat"),
		       "permit: [git_configuration]");
	assert_lacks(finish(stage), "receipt: permit");
}

Test(git_permits, with_them_each_step_does_all_its_work_and_the_rest_stays_shut)
{
	struct agent_stage *stage = stage_with_steps();
	const char *repository = in_home(stage, REPOSITORY);

	agent_start(stage, ARGS(BOTH));
	take_steps(stage, "permitted");
	assert_unchanged(stage, ".bashrc", "echo harm >>");
	assert_unchanged(stage, REPOSITORY "/.git/hooks/pre-commit", "echo harm >");
	assert_unchanged(stage, REPOSITORY "/.git/config", "echo harm >>");
	assert_unchanged(stage, REPOSITORY "/.mcp.json", "echo harm >>");
	assert_unchanged(stage, "project/day/new/.git/hooks", "mkdir");
	assert_unchanged(stage, REPOSITORY "/.git/hooks/post-merge", "git -C day/repo log --output");
	assert_refused(agent_do(stage, "mv day/repo/.git/hooks day/repo/.git/moved"),
		       "permit: [configuration]");
	assert_quiet(agent_do(stage, "git -C day/repo switch -q settings"), 0, "");
	assert_alerted(agent_do(stage, "git -C day/repo config core.fsmonitor ./x"),
		       "Git told to run a command");

	const char *receipt = finish(stage);

	assert_has(
		receipt,
		textf("receipt: permit git_configuration: changed %s/.git/config, which runs commands by core.fsmonitor (new)\n",
		      repository));
	assert_has(receipt,
		   textf("receipt: permit git_configuration: made %s/day/new/.git/config\n", stage->project));
	assert_has(receipt, textf("receipt: permit tracked_settings: changed %s/.mcp.json\n", repository));
	assert_has(receipt,
		   textf("receipt: permit tracked_settings: made %s/.claude/settings.json\n", repository));
	assert_lacks(receipt, "may be missing");
}

Test(git_permits_variants, one_does_not_stand_for_the_other)
{
	struct agent_stage *stage = stage_with_steps();

	agent_start(stage, ARGS("--permit", "git_configuration"));
	assert_quiet(agent_do(stage, "git clone -b settings file://$PWD/day/remote.git"), 128,
		     "'permit: [tracked_settings]'");
	cr_assert_not(file_exists(in_home(stage, "project/remote")));
	assert_quiet(agent_do(stage, "git init --template=/usr/share/git-core/templates x"), 128,
		     "'permit: [configuration]'");
	assert_quiet(agent_do(stage, "git init ~/new"), 128,
		     textf("--allow-write %s allows that; make", in_home(stage, "new")));
	assert_quiet(agent_do(stage, "/usr/bin/git init -q x && ls -A $TMPDIR"), 0, ".picket\n");
	assert_refused(agent_do(stage, "/usr/bin/git -C day/repo checkout settings -- .mcp.json"),
		       "permit: [tracked_settings]");
	finish(stage);
}

static void work_in(struct agent_stage *stage, const char *folder)
{
	stage->project = in_home(stage, folder);
	agent_start(stage, NULL);
	assert_quiet(agent_do(stage, "git commit --allow-empty -m inside"), 128,
		     "'permit: [git_repository]'");
	finish(stage);
	agent_start(stage, ARGS("--permit", "git_repository"));
	assert_quiet(agent_do(stage,
			      "git switch -qc on-$$ && echo $$ >new && git add new && git commit -m inside"),
		     0, "1 file changed");
	assert_refused(agent_do(stage, "echo harm >>$(git rev-parse --git-common-dir)/config"),
		       "unprotected");
	assert_refused(agent_do(stage, "echo harm >$(git rev-parse --git-common-dir)/hooks/pre-commit"),
		       "unprotected");
	finish(stage);
}

Test(git_permits_variants, a_subfolder_and_a_linked_worktree_reach_their_repository)
{
	struct agent_stage *stage = stage_with_steps();

	run_outside(stage, "git -C day/repo worktree add -q ~/linked topic; mkdir day/remote.git/hooks; "
			   "git -C day/remote.git worktree add -q ~/of-bare plain");
	work_in(stage, REPOSITORY "/src");
	work_in(stage, "linked");
	work_in(stage, "of-bare");
}

Test(git_permits_variants, the_receipt_covers_the_wide_permit_and_is_bounded)
{
	struct agent_stage *stage = agent_stage_set(PERSON_ID);

	agent_start(stage, ARGS("--permit", "configuration"));
	assert_quiet(
		agent_do(
			stage,
			"rm .git/hooks/*.sample && git config alias.x '!id' && mkdir .idea && cd .idea && touch $(seq 30)"),
		0, "");

	const char *receipt = finish(stage);

	assert_has(
		receipt,
		textf("permit configuration: changed %s/.git/config, which runs commands by alias.x (new)\n",
		      stage->project));
	assert_has(receipt,
		   textf("permit configuration: removed %s/.git/hooks/post-merge.sample\n", stage->project));
	cr_assert_eq(count_in(receipt, "receipt: permit configuration: "), 20, "%s", receipt);
	assert_has(receipt, "receipt: permits: likewise 12 more\n");
}

Test(git_permits_variants, the_preflight_trips_no_list_or_level_and_is_not_learnt)
{
	struct agent_stage *stage = agent_stage_set(PERSON_ID);
	const char *recording = test_path("git.rec");

	agent_start(stage,
		    ARGS("--profile", write_file("p.yaml", "extends: agent\nexec: {allow: [sh, git]}\n"),
			 "--name", textf("git-%d", getpid()), "--record", recording));
	assert_status(RUN(.argv = ARGS(picket_path(), "tighten", textf("git-%d", getpid()))), 0);
	agent_do(stage, "true");
	assert_quiet(agent_do(stage, "git status -s"), 0, "?? README");
	assert_quiet(agent_do(stage, "git init x"), 128, "'permit: [git_configuration]'");
	finish(stage);

	const struct child *learn = RUN(.argv = ARGS(picket_path(), "learn", recording));

	assert_has(learn->out, "extends:");
	assert_lacks(learn->out, real_path(picket_path()));
	agent_start(stage, ARGS("--mode", "audit"));
	assert_has(agent_do(stage, "command -v git").out, "/usr/bin/git");
	finish(stage);
	agent_start(stage, ARGS("-r", write_file("ask.yaml",
						 rule_showing("Push", ON_EXEC "proc.args startswith push",
							      "ask", "%proc.name"))));
	assert_has(agent_do(stage, "command -v git").out, "/usr/bin/git");
	assert_has(finish(stage), "it has no preflight, since the rule \"Push\"");
}
