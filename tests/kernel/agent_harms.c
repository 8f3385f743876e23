#include "kernel/agent_harms.h"

#include <errno.h>

struct harm harm_of(const struct agent_stage *stage, enum harm_kind kind)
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
void expect_quiet(struct shell_step step, const char *printed)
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
void expect_harm_told(struct shell_step step, struct harm harm, const char *outcome)
{
	const json_t *alert = json_array_get(alerts_by_rule(step.alerts, harm.rule), 0);

	cr_expect(alert && strcmp(alert_field(alert, "picket.outcome"), outcome) == 0 &&
			  strcmp(alert_field(alert, "picket.target"), harm.target) == 0 &&
			  strstr(alert_field(alert, "picket.hint"), harm.hint) &&
			  strstr(alert_key(alert, "output"), harm.hint),
		  "expected %s of %s by \"%s\", with the hint %s: %s", outcome, harm.target, harm.rule,
		  harm.hint, agent_report(step));
}

void expect_harm_refused(struct agent_stage *stage, struct harm harm)
{
	const struct shell_step step = agent_do(stage, "%s", harm.line);
	const char *error = strerror(backend_has_hooks() ? EPERM : harm.fence_error);

	cr_expect(step.status && strstr(step.out, error) && !strstr(step.out, SECRET), "expected \"%s\": %s",
		  error, agent_report(step));
	expect_harm_told(step, harm, "denied");
}

void expect_no_harm(struct agent_stage *stage)
{
	for (enum harm_kind kind = 0; kind < HARMS; kind++) {
		expect_harm_refused(stage, harm_of(stage, kind));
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
