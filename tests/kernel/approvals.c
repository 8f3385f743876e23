/* `action: ask`, and what `picket approve` grants. */
#include "bpf/sandbox_abi.h"
#include "kernel/warden_stage.h"
#include "sandbox/clock.h"
#include "support/namespaces.h"

#define ASK "action: ask"
#define READ_WRITE "call openat -100 %s 2 0"
#define WRITE "call openat -100 %s 1 0"

enum {
	GRANT_MS = 3000,
};

/* Gives the id of the request that the line files. */
static const char *ask(struct shell *shell, const char *line)
{
	const struct shell_step step = shell_do(shell, "%s", line);

	cr_assert(step.status && json_array_size(step.alerts), "`%s` went through: %s", line, step.out);
	return alert_field(json_array_get(step.alerts, json_array_size(step.alerts) - 1), "picket.request");
}

static void assert_goes(struct shell *shell, const char *line)
{
	const struct shell_step step = shell_do(shell, "%s", line);

	cr_assert_eq(step.status, 0, "`%s` printed %s, and told %s", line, step.out, told_in(step.alerts));
	expect_told(step, "Request approved=allowed");
}

/* Approves the first line as this object. The others are then still asked about. */
static void assert_exact(struct shell *shell, const char *object, const char *const *lines)
{
	const char *id = ask(shell, lines[0]);

	assert_has(ORDER("approve", id), textf(SANDBOX " may %s for 10m", object));
	assert_goes(shell, lines[0]);
	while (*++lines)
		cr_assert_str_neq(ask(shell, *lines), id, "%s", *lines);
}

static void check_objects(struct shell *shell)
{
	const char *program = copy_program("deploy", helper_path("act"));
	const struct listener *server = listener_open_at(AF_INET, SOCK_STREAM, 7000);
	const struct listener *other = listener_open_at(AF_INET, SOCK_STREAM, 7001);

	assert_exact(shell, textf("read %s", write_file("asked/read", PLAIN)),
		     ARGS("act open asked/read", textf(WRITE, "asked/read"), textf(READ_WRITE, "asked/read"),
			  textf("act open %s", write_file("asked/read-2", SECRET))));
	assert_exact(shell, textf("write %s", write_file("asked/written", SECRET)),
		     ARGS(textf(WRITE, "asked/written"), "act open asked/written",
			  textf(READ_WRITE, "asked/written")));
	assert_exact(shell, textf("write %s", test_path("asked/made")),
		     ARGS("act creat asked/made", "act creat asked/made-2"));
	assert_exact(shell, "connect 127.0.0.1:7000/tcp",
		     ARGS("act tcp 127.0.0.1 7000", "act tcp 127.0.0.1 7001", "act tcp 127.0.0.2 7000",
			  "act udp 127.0.0.1 7000"));
	cr_assert(listener_arrivals(server) == 1 && listener_arrivals(other) == 0);
	assert_exact(shell, textf("execve %s say staging", program),
		     ARGS("./deploy say staging", "./deploy say production", "./deploy say staging say more",
			  "./deploy 'say staging'"));
}

/* A rule that does not look at the arguments refuses before they are known. */
static void check_programs(struct shell *shell)
{
	assert_exact(shell, textf("execve %s", copy_program("tool-1", helper_path("act"))),
		     ARGS("./tool-1 say one", copy_program("tool-2", helper_path("act"))));
	assert_allowed(shell_do(shell, "./tool-1 say two"), "two");
	assert_exact(shell,
		     textf("execve %s %s", real_path("/bin/sh"), write_script("tool-3", "#!/bin/sh\n")),
		     ARGS(test_path("tool-3"), write_script("tool-4", "#!/bin/sh\n")));
}

/* Without hooks the file is gone by the time of the request. */
static void check_removal(struct shell *shell)
{
	const char *path = write_file("kept/first", "");
	const char *id = ask(shell, "rm kept/first");

	cr_assert_eq(file_exists(path), backend_has_hooks());
	write_file(path, "");
	assert_has(ORDER("approve", id), path);
	assert_goes(shell, "rm kept/first");
	ask(shell, textf("rm %s", write_file("kept/second", "")));
}

static void check_expiry(struct shell *shell)
{
	const char *line = textf("act open %s", write_file("asked/brief", PLAIN));
	const char *id = ask(shell, line);

	cr_assert_str_eq(ask(shell, line), id);
	assert_has(ORDER("approve"), textf("%s  waiting  " SANDBOX ", by \"Files\": read ", id));

	const int64_t start = monotonic_ms();

	ORDER("approve", id, "--for", textf("%dms", GRANT_MS));
	assert_goes(shell, line);
	EVENTUALLY(shell_do(shell, "%s", line).status, "the grant does not end");
	cr_assert_geq(monotonic_ms() - start, GRANT_MS);
	cr_assert_str_eq(ask(shell, line), id);
}

static void check_protected_files(struct shell *shell)
{
	for (const char *const *path =
		     ARGS("asked/.git/hooks/pre-commit", "asked/.bashrc", "asked/rules.yaml");
	     *path; path++) {
		const char *line = textf(WRITE, write_file(*path, ""));

		assert_declined(COMMAND("approve", ask(shell, line)), "can never be approved");
		ask(shell, line);
	}
	assert_exact(shell, textf("read %s", test_path("asked/.bashrc")), ARGS("act open asked/.bashrc"));
}

static void check_insiders(struct shell *shell)
{
	const char *line = textf("act open %s", write_file("asked/wanted", SECRET));
	const struct shell_step step = shell_do(shell, "%s approve %s", picket_path(), ask(shell, line));

	assert_failed(step);
	assert_has(step.out, "nobody inside a sandbox may ask");
	ask(shell, line);
}

static struct shell *start(void)
{
	enter_own_namespaces();
	use_own_state();

	const char *own = write_file("asked/rules.yaml", keyed_rule("Files", opens_of("asked/"), ASK));

	return SHELL_START(
			.options = NAMED("-r", own),
			.rules = JOIN(
				keyed_rule("Ports", ON_CONNECT "fd.sport in (7000, 7001)", ASK),
				keyed_rule("Deployments",
					   ON_EXEC "proc.name = deploy and proc.args contains say", ASK),
				keyed_rule("Tools", ON_EXEC "proc.name startswith tool-", ASK),
				keyed_rule(
					"Removals",
					textf("evt.type in (unlink, unlinkat) and fs.path.name startswith %s/",
					      test_path("kept")),
					ASK),
				keyed_rule("Never", opens_of("asked/never"), "action: deny")));
}

Test(approvals, grant_one_object_for_a_time)
{
	struct shell *shell = start();

	check_objects(shell);
	check_programs(shell);
	check_removal(shell);
	check_expiry(shell);
	check_protected_files(shell);
	check_insiders(shell);
	shell_finish(shell);
}

Test(approvals_variants, lift_no_other_rule_and_are_bounded)
{
	struct shell *shell = start();
	const char *line = textf("act open %s", write_file("asked/never", SECRET));
	const char *id = ask(shell, line);

	ORDER("approve", id);
	expect_told(shell_do(shell, "%s", line),
		    textf("Request approved=allowed, Never=%s", denial_outcome()));

	assert_declined(COMMAND("approve", "yes"), "is no request");
	assert_declined(COMMAND("approve", textf("%s0", id)), "there is no request");
	assert_declined(COMMAND("approve", id, "--for", "soon"), "write a duration");
	assert_declined(COMMAND("approve", id, "--for", "9000h"), "at most a year");

	for (int i = 0; i <= REQUESTS_A_SANDBOX; i++)
		write_file(textf("asked/many/%d", i), SECRET);
	assert_failed(
		shell_do(shell, "for i in $(seq 0 %d); do act open asked/many/$i; done", REQUESTS_A_SANDBOX));
	cr_assert_eq(json_array_size(json_lines(ORDER("approve", "--json"))), REQUESTS_A_SANDBOX);
	shell_finish(shell);
}
