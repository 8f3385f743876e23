#include "cli/commands.h"
#include "tests/unit/lang_support.h"

#include <fcntl.h>
#include <getopt.h>
#include <unistd.h>

struct ending {
	int status;
	const char *out;
};

/* Both streams go to one file. */
static struct ending run_test(const char *option, const char *rules)
{
	char *argv[] = { "test", (char *)write_file("rules.yaml", rules), (char *)option, NULL };
	const int saved[] = { dup(STDOUT_FILENO), dup(STDERR_FILENO) };
	const int out = open(write_file("out", ""), O_WRONLY | O_CLOEXEC);

	cr_assert(out >= 0 && saved[0] >= 0 && saved[1] >= 0);
	dup2(out, STDOUT_FILENO);
	dup2(out, STDERR_FILENO);
	optind = 0;

	const int status = command_test(option ? 3 : 2, argv);

	dup2(saved[0], STDOUT_FILENO);
	dup2(saved[1], STDERR_FILENO);
	close(saved[0]);
	close(saved[1]);
	close(out);
	return (struct ending){ status, read_file("out") };
}

#define PASSING EXEC_RULE "  enabled: false\n  examples:\n  - {match: true, event: {evt.type: execve}}\n"
#define FAILING PASSING "  - {name: wrong, match: true, event: {evt.type: open}}\n"

Test(cli_test, passes_and_counts_rules_without_examples)
{
	const struct ending outcome = run_test(
		NULL, PASSING "- {rule: S, desc: d, output: o, priority: info, condition: evt.type = open}");

	cr_assert_eq(outcome.status, 0);
	cr_assert_str_eq(outcome.out, "1 example passed, 0 failed. 1 of 2 rules has no examples.\n");
}

Test(cli_test, a_failure_names_the_place_the_rule_and_the_example)
{
	const struct ending text = run_test(NULL, FAILING);
	const struct ending json = run_test("--json", FAILING);

	cr_assert(text.status == 1 && json.status == 1);
	assert_has(
		text.out,
		"rules.yaml:9: FAIL: rule 'R', example 2 (wrong): it should match, but `evt.type = execve`");
	assert_has(json.out, "\"line\":9,\"match\":true");
	assert_has(json.out, "\"ok\":false,\"passed\":1");
}

Test(cli_test, a_file_that_does_not_load_fails)
{
	const struct ending outcome = run_test("--json", RULE("proc.nmae = a"));

	cr_assert_eq(outcome.status, 1);
	assert_has(outcome.out, "LOAD_ERR_COMPILE_CONDITION");
}
