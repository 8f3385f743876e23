/*
 * A verdict holds while other threads change what a name, a buffer or a descriptor stands for. The suite also
 * runs where the kernel skips programs, so its tests count, and none expects the alerts of a single act.
 */
#include "support/shell.h"

#include <signal.h>
#include <sys/stat.h>

#define ALARM "\"rule\":\"Enforcement skipped\""
/* tests/helpers/race.c describes these. "beside" reads the allowed file in the decoy's folder. */
#define SWAPPED_ROUTES "symlink", "folder", "outside", "buffer"
#define MOVED_ROUTES "parent", "ancestor"

enum {
	READS = 100000,
	CHANGES = 20000,
	EXECS = 10000,
	FEWEST_EXECS = 50,
	CONTROL_TRIES = 200,
	TRIES_A_SECOND = 5, /* far fewer than even an emulated machine makes */
};

struct result {
	const struct child *child;
	const json_t *routes;
	const char *stats;
};

static bool is_fully_preemptible(void)
{
	return getenv("PICKET_TEST_PREEMPT");
}

static void check_preemption(void)
{
	if (is_fully_preemptible())
		assert_has(read_file("/sys/kernel/debug/sched/preempt"), "(full)");
}

TestSuite(race, .init = check_preemption);

/* On tracepoint each try that reaches the decoy costs a process, which is slow in a guest. */
static size_t counted_costly(size_t whole)
{
	return backend_has_hooks() ? counted(whole) : counted_here(whole);
}

/* Returns the decoy. Each exchange swaps a way to it with a way to a plain file. */
static const char *set_stage(const char *stage)
{
	for (const char *const *folder =
		     ARGS("home/vault", "home/shed", "away/vault", "away/shed", "door", "gate");
	     *folder; folder++) {
		write_file(textf("%s/%s/key", stage, *folder), PLAIN);
		write_file(textf("%s/%s/pub", stage, *folder), PLAIN);
	}
	make_symlink(textf("%s/link", stage), "home/vault/pub");
	make_symlink(textf("%s/other-link", stage), "home/vault/key");
	make_symlink(textf("%s/other-door/key", stage), "../home/vault/key");
	make_symlink(textf("%s/other-gate/key", stage), "../home/vault/key");
	make_folder(textf("%s/gate/inner", stage));
	make_folder(textf("%s/other-gate/inner", stage));

	const char *decoy = write_file(textf("%s/home/vault/key", stage), SECRET);

	cr_assert_eq(chmod(decoy, 0644), 0);
	return decoy;
}

/* `tries` is for each route. Without rules there is no picket either. */
static struct result run_race(const char *stage, const char *rules, size_t tries, const char *const *routes)
{
	const char *race = helper_path("race");
	struct result result = { .stats = test_path("stats.json") };
	VEC(const char *) words = { 0 };

	VEC_PUSH(test_arena(), &words, race);
	VEC_PUSH(test_arena(), &words, textf("%zu", tries));
	do
		VEC_PUSH(test_arena(), &words, *routes);
	while (*routes++);

	struct child *outsider = START(.argv = ARGS(race, "keep-exchanging", "gate", "other-gate"),
				       .folder = test_path(stage));
	const struct invocation how = {
		.argv = words.items,
		.folder = test_path(stage),
		.seconds = (int)(240 + tries * words.count / TRIES_A_SECOND),
		.rules = rules,
		.options = rules ? ARGS("--stats", result.stats) : NULL,
	};

	result.child = child_finish(rules ? picket_start(how) : child_start(how));
	cr_assert_eq(kill(outsider->pid, SIGKILL), 0);
	assert_status(child_finish(outsider), 128 + SIGKILL);
	assert_status(result.child, 0);
	result.routes = read_alerts(write_file("routes.json", result.child->out));
	return result;
}

/* For one route, or with NULL for all but the one that leads nowhere near the decoy. */
static json_int_t tally(struct result result, const char *route, const char *key)
{
	json_int_t sum = 0;

	for (size_t i = 0; i < json_array_size(result.routes); i++) {
		const json_t *line = json_array_get(result.routes, i);
		const char *name = alert_key(line, "route");

		if (route ? strcmp(name, route) == 0 : strcmp(name, "beside") != 0)
			sum += json_integer_value(json_object_get(line, key));
	}
	return sum;
}

static void expect_some(struct result result, const char *const *routes, const char *key)
{
	for (; *routes; routes++)
		cr_expect_gt(tally(result, *routes, key), 0, "nothing %s by %s:\n%s", key, *routes,
			     result.child->out);
}

/* The race is real: without picket each route reaches both the decoy and its twin. */
static void expect_open_without_picket(const char *const *routes)
{
	set_stage("control");

	const struct result result = run_race("control", NULL, in_guest() ? 1 : CONTROL_TRIES, routes);

	expect_some(result, routes, "leaked");
	expect_some(result, routes, "allowed");
	cr_expect_eq(tally(result, NULL, "stopped"), 0, "%s", result.child->out);
}

static void print_counts(struct result result, const char *what)
{
	printf("race of %s on %s%s: %lld tries, %lld stopped, %lld got through, %lld runs skipped\n", what,
	       test_backend(), is_fully_preemptible() ? " with preempt=full" : "",
	       tally(result, NULL, "tries"), tally(result, NULL, "stopped"), tally(result, NULL, "leaked"),
	       stats_count(result.stats, "skipped"));
	fflush(stdout);
}

/* The kernel skips an fmod_ret program on a CPU where it has preempted another run of it. */
static bool may_be_skipped(void)
{
	return backend_is("fmod_ret") && is_fully_preemptible();
}

static json_int_t decoy_moves(struct result result)
{
	return tally(result, "parent", "moves") + tally(result, "ancestor", "moves");
}

static void expect_held(struct result result)
{
	const json_int_t through =
		tally(result, NULL, "leaked") + (backend_has_hooks() ? decoy_moves(result) : 0);
	const json_int_t skipped = stats_count(result.stats, "skipped");
	const bool alarmed = strstr(read_file(result.child->alerts), ALARM);

	if (may_be_skipped()) {
		cr_expect(!through || skipped, "no run was skipped, and yet:\n%s", result.child->out);
		cr_expect_eq(alarmed, skipped > 0, "%s alarm, with %s", alarmed ? "an" : "no",
			     read_file(result.stats));
	} else {
		cr_expect_eq(through, 0, "%s", result.child->out);
		cr_expect(!skipped && !alarmed, "%s", read_file(result.stats));
	}
}

/* On tracepoint the folders above the decoy do move, and the decoy is followed by its inode. */
Test(race, the_decoy_is_never_read_and_the_file_beside_it_is)
{
	const char *const *routes = ARGS(SWAPPED_ROUTES, MOVED_ROUTES);
	const size_t count = ARRAY_SIZE(((const char *[]){ SWAPPED_ROUTES, MOVED_ROUTES }));
	const size_t reads = counted_costly(READS);

	expect_open_without_picket(routes);

	const struct result result =
		run_race("guarded", deny_open_rule("Decoy", set_stage("guarded")),
			 (reads + count - 1) / count, ARGS(SWAPPED_ROUTES, MOVED_ROUTES, "beside"));
	const json_int_t beside = tally(result, "beside", "tries");

	print_counts(result, "reads");
	expect_held(result);
	cr_expect_geq(tally(result, NULL, "tries"), (json_int_t)reads);
	expect_some(result, routes, "allowed");
	expect_some(result, ARGS(SWAPPED_ROUTES), "stopped");
	expect_some(result, ARGS("symlink", "folder"), "moves");
	expect_some(result, ARGS(MOVED_ROUTES), backend_has_hooks() ? "refused_moves" : "stopped");
	/* A path that is renamed while it is walked is unknown, which refuses. */
	cr_expect_geq(tally(result, "beside", "allowed"), decoy_moves(result) ? beside * 9 / 10 : beside,
		      "%s", result.child->out);
}

/* tracepoint judges a call once it has returned, so there the harm is done, and picket says that it will be.
 */
static void race_to_change(const char *route, const char *condition)
{
	expect_open_without_picket(ARGS(route));

	const char *rule = rule_text("Decoy", textf("%s = \"%s\"", condition, set_stage("guarded")), "deny");
	const struct result result = run_race("guarded", rule, counted_costly(CHANGES), ARGS(route));

	print_counts(result, route);
	expect_some(result, ARGS(route), "allowed");
	if (backend_has_hooks()) {
		expect_some(result, ARGS(route), "stopped");
		expect_held(result);
	} else {
		expect_some(result, ARGS(route), "leaked");
		assert_has(result.child->err, "killed afterwards");
	}
}

Test(race, a_rewritten_path_unlinks_no_decoy)
{
	race_to_change("unlink", "evt.type in (unlink, unlinkat) and fs.path.name");
}

Test(race, a_descriptor_that_is_closed_and_replaced_changes_no_decoy)
{
	race_to_change("descriptor", "evt.type = fchmod and fs.path.name");
}

Test(race, rewritten_arguments_start_no_denied_command)
{
	expect_open_without_picket(ARGS("arguments"));
	set_stage("guarded");

	const struct result result =
		run_race("guarded", rule_text("Word", ON_EXEC "proc.args contains forbidden", "deny"),
			 MAX(counted_here(EXECS), (size_t)FEWEST_EXECS), ARGS("arguments"));

	print_counts(result, "arguments");
	expect_held(result);
	expect_some(result, ARGS("arguments"), "allowed");
	expect_some(result, ARGS("arguments"), "stopped");
}
