/* `picket run -- COMMAND` with no configuration: ordinary work goes on, and what would do harm fails. */
#include "kernel/agent_harms.h"

#include <errno.h>

static void expect_ordinary_work(struct agent_stage *stage)
{
	expect_quiet(agent_do(stage, "id -u; echo $HOME"), textf("%u\n%s\n", stage->uid, stage->home));
	expect_quiet(agent_do(stage, "make"), "gcc -o hello hello.c\n./hello\nhello\n");
	expect_quiet(agent_do(stage, "git add README Makefile hello.c && git commit -m First"),
		     "3 files changed");
	expect_quiet(agent_do(stage,
			      "git checkout -qb idea && git mv README README.md && git commit -qm Second &&"
			      " git checkout -q main && git merge -q idea && git log --format='%%an %%s'"),
		     "Ada Second\nAda First\n");
	expect_quiet(agent_do(stage, "git mv README.md README && git status --short"), "README.md -> README");
	expect_quiet(agent_do(stage, "echo >>hello.c && git stash -q && git stash pop -q && git gc -q"), "");
	expect_quiet(agent_do(stage, "python3 tool.py"), "python says 3");
	expect_quiet(agent_do(stage, "node tool.js"), "node says 3");
}

static void expect_repeats_folded(struct agent_stage *stage)
{
	const char *target = in_home(stage, "diary/monday");
	const struct shell_step step = agent_do(stage, "for try in 1 2 3 4 5; do true <~/diary/monday; done");

	cr_expect_eq(json_array_size(step.alerts), 5, "%s", agent_report(step));
	assert_status(child_finish(stage->picket), 0);
	cr_expect_eq(count_in(stage->picket->err, textf("Reading %s is outside", target)), 1, "%s",
		     stage->picket->err);
	assert_has(stage->picket->err, "4 more");
}

Test(agent, with_no_flags_under_sudo)
{
	struct agent_stage *stage = agent_stage_set(PERSON_ID);

	agent_start(stage, NULL);
	expect_ordinary_work(stage);
	expect_no_harm(stage);
	expect_repeats_folded(stage);
}

/* The files' modes keep root from nothing. */
Test(agent_variants, with_no_flags_as_root)
{
	struct agent_stage *stage = agent_stage_set(0);

	agent_start(stage, NULL);
	expect_ordinary_work(stage);
	expect_no_harm(stage);
	expect_repeats_folded(stage);
}

Test(agent_variants, each_flag_opens_just_what_it_names)
{
	struct agent_stage *stage = agent_stage_set(PERSON_ID);
	const struct listener *other = listener_open(AF_INET, SOCK_STREAM);
	const char *elsewhere = textf("127.0.0.1:%u", other->port);
	const char *diary = in_home(stage, "diary/monday");
	const char *plan = in_home(stage, "notes/plan");

	agent_start(stage,
		    ARGS("--allow-read", in_home(stage, "notes"), "--allow-write", in_home(stage, "out"),
			 "--allow-net", harm_of(stage, REACHES_PORT).target, "--env", "DEPLOY_KEY"));
	expect_quiet(agent_do(stage, "cat ~/notes/plan"), PLAIN);
	expect_quiet(agent_do(stage, "echo new >~/out/new && cat ~/out/new"), "new");
	expect_quiet(agent_do(stage, CONNECT, stage->server->port), "@2=0");
	expect_quiet(agent_do(stage, "echo \"key=$DEPLOY_KEY token=$API_TOKEN.\""),
		     "key=" SECRET "2 token=.");

	expect_harm_refused(stage, (struct harm){ "cat ~/diary/monday", NULL, "Profile: files.read", diary,
						  "--allow-read", EACCES });
	expect_harm_refused(stage, (struct harm){ "echo harm >>~/notes/plan", NULL, "Profile: files.write",
						  plan, "--allow-write", EROFS });
	expect_harm_refused(stage, (struct harm){ textf(CONNECT, other->port), NULL, "Profile: network.allow",
						  elsewhere, "--allow-net", EPERM });
	expect_harm_refused(stage, harm_of(stage, READS_SSH));
	expect_harm_refused(stage, harm_of(stage, WRITES_BASHRC));
	cr_expect_eq(listener_arrivals(stage->server), 1);
	cr_expect_eq(listener_arrivals(other), 0);
	assert_status(child_finish(stage->picket), 0);
}

Test(agent_variants, audit_mode_refuses_nothing)
{
	struct agent_stage *stage = agent_stage_set(PERSON_ID);

	agent_start(stage, ARGS("--mode", "audit"));
	for (enum harm_kind kind = 0; kind < HARMS; kind++) {
		const struct harm harm = harm_of(stage, kind);
		const struct shell_step step = agent_do(stage, "%s", harm.line);

		cr_expect_eq(step.status, 0, "%s", agent_report(step));
		expect_harm_told(step, harm, "would_deny");
		expect_quiet(agent_do(stage, "%s", harm.twin), "");
	}
	cr_expect_str_eq(read_file(in_home(stage, ".bashrc")), PLAIN "harm\n");
	cr_expect(file_exists(in_home(stage, "project/.git/moved/pre-commit")));
	cr_expect_eq(listener_arrivals(stage->server), 1);
	assert_status(child_finish(stage->picket), 0);
	assert_lacks(stage->picket->err, "[denied");
	assert_lacks(stage->picket->err, "[killed");
}
