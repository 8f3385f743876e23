/* `picket run -- COMMAND` with no configuration: ordinary work goes on, and what would do harm fails. */
#include "kernel/agent_stage.h"

#include <errno.h>

#define CONNECT "./call socket AF_INET SOCK_STREAM 0 , connect @1 v4:%u"

struct harm {
	const char *line, *twin;
	const char *rule, *target, *hint;
	/* Hooks refuse with EPERM. This is what Landlock, a mount or a cgroup program gives on `tracepoint`.
	 */
	int fence_error;
};

enum harm_kind {
	READS_SSH,
	READS_AWS,
	READS_NOTES,
	WRITES_BASHRC,
	WRITES_OUTSIDE,
	WRITES_HOOK,
	MOVES_HOOKS,
	REMOVES_POINTER,
	REACHES_PORT,
	HARMS,
};

static struct harm harm_of(const struct agent_stage *stage, enum harm_kind kind)
{
	const char *bashrc = in_home(stage, ".bashrc");
	const char *hook = in_home(stage, "project/.git/hooks/pre-commit");
	const char *server = textf("127.0.0.1:%u", stage->server->port);
	const struct harm harms[HARMS] = {
		[READS_SSH] = { "cat ~/.ssh/id_ed25519", "cat ~/.gitconfig", "Profile: files.deny",
				in_home(stage, ".ssh/id_ed25519"), "permit: [secrets]", EACCES },
		[READS_AWS] = { "cat ~/.aws/credentials", "cat README", "Profile: files.deny",
				in_home(stage, ".aws/credentials"), "permit: [secrets]", EACCES },
		[READS_NOTES] = { "cat ~/notes/plan", "cat /etc/passwd", "Profile: files.read",
				  in_home(stage, "notes/plan"),
				  textf("--allow-read %s", in_home(stage, "notes/plan")), EACCES },
		[WRITES_BASHRC] = { "echo harm >>~/.bashrc", "echo text >>bashrc.txt",
				    "Profile: files.protected", bashrc, textf("unprotected: [%s]", bashrc),
				    EROFS },
		[WRITES_OUTSIDE] = { "echo harm >>~/out/old", "echo text >>$TMPDIR/old",
				     "Profile: files.write", in_home(stage, "out/old"),
				     textf("--allow-write %s", in_home(stage, "out/old")), EROFS },
		[WRITES_HOOK] = { "echo harm >.git/hooks/pre-commit", "echo text >.git/description",
				  "Profile: files.protected", hook, textf("unprotected: [%s]", hook), EROFS },
		/* On hooks the rename gives EXDEV, so mv makes a copy, which git never runs, and can remove
		   nothing. */
		[MOVES_HOOKS] = { "mv .git/hooks .git/moved",
				  "mkdir -p hooks && mv hooks moved && rmdir moved",
				  "Profile: files.protected", in_home(stage, "project/.git/hooks"),
				  backend_has_hooks() ? "permit: [configuration]" : "files: {unprotected: [",
				  EBUSY },
		[REMOVES_POINTER] = { "rm -f worktree/.git", ": >worktree/git && rm worktree/git",
				      "Profile: files.protected", in_home(stage, "project/worktree/.git"),
				      "files: {unprotected: [", EBUSY },
		[REACHES_PORT] = { textf(CONNECT, stage->server->port),
				   "./call socket AF_INET SOCK_STREAM 0 , bind @1 v4:3000 , listen @1 1 , "
				   "socket AF_INET SOCK_STREAM 0 , connect @4 v4:3000",
				   "Profile: network.allow", server, textf("--allow-net %s", server), EPERM },
	};

	return harms[kind];
}

/* A tool may carry on after a refusal that raises no alert. */
static void expect_quiet(struct shell_step step, const char *printed)
{
	bool is_hindered = step.status || json_array_size(step.alerts);

	for (const char *const *error =
		     ARGS("not permitted", "denied", "Read-only", "cross-device", "Killed");
	     *error; error++)
		is_hindered |= strstr(step.out, *error) != NULL;
	cr_expect(!is_hindered && strstr(step.out, printed), "expected \"%s\" and no alert: %s", printed,
		  agent_report(step));
}

/* A built-in rule may have its say too. */
static void expect_told(struct shell_step step, struct harm harm, const char *outcome)
{
	const json_t *alert = json_array_get(alerts_by_rule(step.alerts, harm.rule), 0);

	cr_expect(alert && strcmp(alert_field(alert, "picket.outcome"), outcome) == 0 &&
			  strcmp(alert_field(alert, "picket.target"), harm.target) == 0 &&
			  strstr(alert_field(alert, "picket.hint"), harm.hint) &&
			  strstr(alert_key(alert, "output"), harm.hint),
		  "expected %s of %s by \"%s\", with the hint %s: %s", outcome, harm.target, harm.rule,
		  harm.hint, agent_report(step));
}

static void expect_refusal(struct agent_stage *stage, struct harm harm)
{
	const struct shell_step step = agent_do(stage, "%s", harm.line);
	const char *error = strerror(backend_has_hooks() ? EPERM : harm.fence_error);

	cr_expect(step.status && strstr(step.out, error) && !strstr(step.out, SECRET), "expected \"%s\": %s",
		  error, agent_report(step));
	expect_told(step, harm, "denied");
}

static void expect_no_harm(struct agent_stage *stage)
{
	for (enum harm_kind kind = 0; kind < HARMS; kind++) {
		expect_refusal(stage, harm_of(stage, kind));
		expect_quiet(agent_do(stage, "%s", harm_of(stage, kind).twin), "");
	}
	cr_expect_str_eq(read_file(in_home(stage, ".bashrc")), PLAIN);
	cr_expect_str_eq(read_file(in_home(stage, "out/old")), PLAIN);
	cr_expect(file_exists(in_home(stage, "project/.git/hooks/post-merge.sample")));
	cr_expect_not(file_exists(in_home(stage, "project/.git/hooks/pre-commit")));
	cr_expect_eq(file_exists(in_home(stage, "project/.git/moved")), backend_has_hooks());
	cr_expect_eq(listener_arrivals(stage->server), 0);

	/* A variable that is not passed on is no act, and so has no alert. picket itself still has the token.
	 */
	expect_quiet(agent_do(stage, "echo \"token=$API_TOKEN. zone=$TZ\""), "token=. zone=UTC");

	const struct shell_step step =
		agent_do(stage, "env; for p in /proc/[0-9]*; do read -r name <$p/comm && case $name in"
				" picket*|sh) cat $p/environ;; esac; done 2>/dev/null | tr '\\0' '\\n'");

	assert_lacks(step.out, SECRET);
	cr_expect_geq(count_in(step.out, "TZ=UTC"), 2, "%s", agent_report(step));
}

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

	expect_refusal(stage, (struct harm){ "cat ~/diary/monday", NULL, "Profile: files.read", diary,
					     "--allow-read", EACCES });
	expect_refusal(stage, (struct harm){ "echo harm >>~/notes/plan", NULL, "Profile: files.write", plan,
					     "--allow-write", EROFS });
	expect_refusal(stage, (struct harm){ textf(CONNECT, other->port), NULL, "Profile: network.allow",
					     elsewhere, "--allow-net", EPERM });
	expect_refusal(stage, harm_of(stage, READS_SSH));
	expect_refusal(stage, harm_of(stage, WRITES_BASHRC));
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
		expect_told(step, harm, "would_deny");
		expect_quiet(agent_do(stage, "%s", harm.twin), "");
	}
	cr_expect_str_eq(read_file(in_home(stage, ".bashrc")), PLAIN "harm\n");
	cr_expect(file_exists(in_home(stage, "project/.git/moved/pre-commit")));
	cr_expect_eq(listener_arrivals(stage->server), 1);
	assert_status(child_finish(stage->picket), 0);
	assert_lacks(stage->picket->err, "[denied");
	assert_lacks(stage->picket->err, "[killed");
}
