/* Programs that raise a sandbox of their own inside picket's. */
#include "kernel/agent_harms.h"

#define BWRAP "bwrap --ro-bind / / --dev /dev --proc /proc --bind $PWD $PWD --unshare-pid --unshare-net "
#define CHROMIUM                                                                                      \
	"chromium --headless --disable-gpu --disable-quic --no-first-run --disable-component-update " \
	"--disable-background-networking --disable-sync --dump-dom "

static void expect_advice(struct shell_step step, const char *profile, const char *way_off)
{
	const json_t *alert = json_array_get(alerts_by_rule(step.alerts, "Baseline: user_namespaces"), 0);

	cr_assert(step.status && alert, "%s", agent_report(step));
	cr_expect_str_eq(alert_field(alert, "picket.permit"), "user_namespaces");
	for (const char *const *text = ARGS(alert_key(alert, "output"), alert_field(alert, "picket.hint"));
	     *text; text++) {
		assert_has(*text, profile);
		if (way_off)
			assert_has(*text, way_off);
		else
			assert_lacks(*text, "turns that sandbox off");
	}
}

Test(inner_sandboxes, a_refusal_names_the_profile_and_the_agents_own_flag)
{
	struct agent_stage *stage = agent_stage_set(PERSON_ID);

	copy_program(in_home(stage, "project/codex"), "/bin/sh");
	agent_start(stage, NULL);
	expect_advice(agent_do(stage, BWRAP "true"), "--profile bubblewrap", NULL);
	expect_advice(agent_do(stage, "./codex -c '" BWRAP "true; exit'"), "--profile bubblewrap",
		      "--sandbox danger-full-access");

	const struct shell_step other = agent_do(stage, "./codex -c 'unshare --user true; exit'");

	assert_has(agent_report(other), "'permit: [user_namespaces]' in a profile allows it");
	assert_lacks(agent_report(other), "bubblewrap");
}

Test(inner_sandboxes, only_the_way_to_a_listed_folder_can_be_listed)
{
	struct agent_stage *stage = agent_stage_set(PERSON_ID);

	agent_start(stage,
		    ARGS("--profile", write_file("list.yaml", "extends: agent\nfiles: {list: [~/notes]}\n")));
	for (const char *const *line = ARGS("cat ~/notes/plan", "ls ~/diary", "ls ~/.ssh"); *line; line++) {
		const struct shell_step step = agent_do(stage, "%s", *line);

		cr_expect(step.status && json_array_size(step.alerts), "%s", agent_report(step));
	}

	const struct shell_step step = agent_do(stage, "ls ~/notes ~ /");

	if (backend_has_hooks())
		expect_quiet(step, "plan");
	else
		cr_expect(step.status && !strstr(step.out, "plan"), "%s", agent_report(step));
}

static void expect_refused_inside(struct agent_stage *stage, const char *line, const char *rule)
{
	const struct shell_step step = agent_do(stage, BWRAP "%s", line);

	cr_expect(step.status && strstr(step.out, "not permitted") && !strstr(step.out, SECRET) &&
			  json_array_size(alerts_by_rule(step.alerts, rule)),
		  "expected a refusal by %s: %s", rule, agent_report(step));
}

Test(inner_sandboxes, bubblewrap_works_and_the_profile_holds_inside_it)
{
	if (!backend_has_hooks())
		cr_skip_test("needs hooks: on tracepoint bubblewrap is killed");

	struct agent_stage *stage = agent_stage_set(PERSON_ID);

	agent_start(stage, ARGS("--profile", "bubblewrap"));

	const struct shell_step work = agent_do(stage, BWRAP "sh -c 'echo $$ >made && cat made'");

	cr_expect(!work.status && strcmp(work.out, "2\n") == 0, "%s", agent_report(work));
	expect_refused_inside(stage, "cat ~/.ssh/id_ed25519", "Profile: files.deny");
	expect_refused_inside(stage, "touch .git/hooks/pre-commit", "Profile: files.protected");
	/* Under a name that the profile allows. */
	expect_refused_inside(stage, "--bind ~/.ssh $PWD/worktree cat worktree/id_ed25519",
			      "Profile: files.deny");
	expect_refused_inside(stage, "--ro-bind ~ $PWD/worktree cat worktree/diary/monday",
			      "Profile: files.read");
	expect_refused_inside(stage, "--bind ~ $PWD/worktree touch worktree/out/new", "Profile: files.write");
	expect_no_harm(stage);
}

Test(inner_sandboxes, chromium_runs_with_its_own_sandbox_on_or_off)
{
	if (!file_exists("/usr/bin/chromium") || in_guest() || counted(2) < 2)
		cr_skip_test("needs a long run on the running kernel, and Chromium");

	struct agent_stage *stage = agent_stage_set(PERSON_ID);
	const char *page = "file://$PWD/page.html";

	write_file(in_home(stage, "project/page.html"),
		   "<p id=x></p><script>x.textContent = 'ran ' + (1 + 2)</script>");
	agent_start(stage, ARGS("--env", "CHROME_CONFIG_HOME=$TMPDIR"));
	expect_advice(agent_do(stage, CHROMIUM "%s", page), "--profile chromium", "--no-sandbox");
	assert_has(agent_do(stage, CHROMIUM "--no-sandbox %s", page).out, "ran 3");
	assert_status(child_finish(stage->picket), 0);

	agent_start(stage, ARGS("--profile", "chromium"));
	assert_has(agent_do(stage, CHROMIUM "%s", page).out, "ran 3");
	assert_lacks(agent_do(stage, CHROMIUM "file://$HOME/diary/monday").out, SECRET);
	expect_no_harm(stage);
}
