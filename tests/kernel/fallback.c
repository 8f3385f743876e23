/* A kernel that is built with the BPF LSM but booted without it attaches LSM programs, and never runs them.
 */
#include "support/runtimes.h"
#include "support/shell.h"

#define INERT "its programs attach, but a denied open went through"

static void require_inert_lsm(void)
{
	if (!getenv("PICKET_TEST_NO_LSM"))
		cr_skip_test("runs only in the guest that boots without the BPF LSM");
	assert_lacks(read_file("/sys/kernel/security/lsm"), "bpf");
}

TestSuite(fallback, .init = require_inert_lsm);

Test(fallback, run_notices_says_so_and_still_enforces)
{
	write_file("notes", PLAIN);

	struct shell *shell = SHELL_START(.rules = deny_open_rule("Key", write_file("key", SECRET)),
					  .options = ARGS("--backend", "auto"));

	assert_stopped(shell_do(shell, "cat key"), "Key", "denied");
	assert_allowed(shell_do(shell, "cat notes"), PLAIN);
	assert_has(shell->picket->err, "not using lsm: " INERT);
	assert_has(shell->picket->err, "fmod_ret backend");
	assert_has(shell->picket->err, "best effort");
	assert_lacks(shell->picket->err, "killed afterwards");
	shell_finish(shell);
}

/* Each kind of rule loads other programs, and has a proof of its own. */
Test(fallback, asking_for_lsm_is_an_error)
{
	static const struct {
		const char *act, *condition;
	} kinds[] = {
		{ "open", ON_OPEN "fd.filename = key" },
		{ "exec", ON_EXEC "proc.name = banned" },
		{ "connect", ON_CONNECT "fd.sport = 1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const struct child *picket =
			PICKET_RUN(.rules = rule_text("Rule", kinds[i].condition, "deny"),
				   .options = ARGS("--backend", "lsm"), .argv = ARGS("echo", "started"));

		assert_status(picket, 125);
		cr_assert_str_empty(picket->out);
		assert_has(picket->err, "no lsm backend works here");
		assert_has(picket->err, textf("a denied %s ", kinds[i].act));
	}
}

/* These load programs on other hooks only, or on none that a rule names. */
Test(fallback, a_rule_on_a_call_and_the_baseline_are_proved_too)
{
	const struct invocation runs[] = {
		{ .rules = rule_text("Rule", "evt.type = unlink and fs.path.name endswith /key", "deny") },
		{ .rules = rule_text("Rule", ON_EXEC "proc.name = banned", "alert"), .profile = "baseline" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		const struct child *picket =
			PICKET_RUN(.rules = runs[i].rules, .profile = runs[i].profile,
				   .options = ARGS("--backend", "lsm"), .argv = ARGS("echo", "started"));

		assert_status(picket, 125);
		cr_assert_str_empty(picket->out);
		assert_has(picket->err, "no lsm backend works here");
	}
}

Test(fallback, doctor_and_check_tell_the_weaker_promise)
{
	const char *rules = write_file("rules.yaml", deny_open_rule("Key", test_path("key")));
	const struct child *doctor =
		RUN(.argv = ARGS(picket_path(), "doctor", "-o", no_runtimes()), .seconds = DOCTOR_SECONDS);
	const struct child *check = RUN(.argv = ARGS(picket_path(), "check", rules));

	assert_status(doctor, 0);
	assert_has(doctor->out, INERT);
	assert_has(doctor->out, textf("boot with lsm=%s,bpf", read_file("/sys/kernel/security/lsm")));
	assert_has(doctor->out, "GRUB_CMDLINE_LINUX");
	assert_has(doctor->out, "picket uses the fmod_ret backend here");
	assert_status(check, 0);
	assert_has(check->out, "refused");
	assert_has(check->out, "fmod_ret backend (proved here)");
	assert_has(check->out, "best effort");
}
