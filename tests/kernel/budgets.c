/* The keys after, per, during and mode of a rule. */
#include "kernel/warden_stage.h"
#include "sandbox/clock.h"
#include "support/namespaces.h"

#include <glob.h>
#include <signal.h>
#include <time.h>

#define ON_UNLINK "evt.type in (unlink, unlinkat) and "
#define AMPLE "action: deny, after: 1000"
#define CONNECT_AT_ONCE "call socket 2 2049 0 , -connect @1 v4:%d" /* SOCK_STREAM | SOCK_NONBLOCK */

enum {
	MINUTES_A_DAY = 24 * 60,
	PERIOD_MS = 2000,
	TASK_PORT = 7000,
	DATABASE_PORT = 5432,
	DAY_PORT = 7001,
	NIGHT_PORT = 7002,
	BURST_PORT = 7003,
	COUNTED_PORT = 7010,
};

static const char *connects_to(int port)
{
	return textf(ON_CONNECT "fd.sport = %d", port);
}

static const char *removals_in(const char *folder)
{
	return textf(ON_UNLINK "fs.path.name startswith \"%s/\"", test_path(folder));
}

static struct listener *serve(int port)
{
	return listener_open_at(AF_INET, SOCK_STREAM, (uint16_t)port);
}

static void fill(const char *folder, size_t count)
{
	for (size_t i = 0; i < count; i++)
		write_file(textf("%s/%03zu", folder, i), "");
}

static size_t files_in(const char *folder)
{
	glob_t found = { 0 };

	glob(textf("%s/*", test_path(folder)), 0, NULL, &found);

	const size_t count = found.gl_pathc;

	globfree(&found);
	return count;
}

/* A zone in which this hour has just begun. TZ counts westwards. */
static const char *zone_at(int hour)
{
	const int now = (int)(time(NULL) / 60 % MINUTES_A_DAY);
	const int west = now - (hour * 60);

	return textf("TZ=TEST%c%d:%02d", west < 0 ? '-' : '+', abs(west) / 60, abs(west) % 60);
}

static const char *hours_rules(void)
{
	return JOIN(keyed_rule("Database", connects_to(DATABASE_PORT), "action: deny, during: 02:00-06:00"),
		    keyed_rule("Day", connects_to(DAY_PORT), "action: deny, during: 06:00-02:00"),
		    keyed_rule("Night", connects_to(NIGHT_PORT), "action: deny, during: 22:00-04:00"));
}

static void assert_port(struct shell *shell, int port, const char *refusing_rule)
{
	const struct listener *server = serve(port);
	const struct shell_step step = shell_do(shell, "act tcp 127.0.0.1 %d", port);

	if (refusing_rule)
		assert_stopped(step, refusing_rule, "denied");
	else
		assert_allowed(step, "");
	cr_assert_eq(listener_arrivals(server), refusing_rule ? 0 : 1);
}

static void check_connections(struct shell *shell)
{
	const struct listener *server = serve(TASK_PORT);
	const char *ten = "act";

	for (int i = 0; i < 10; i++)
		ten = textf("%s tcp 127.0.0.1 %d", ten, TASK_PORT);
	for (int i = 0; i < 10; i++) {
		assert_allowed(shell_do(shell, "%s", ten), "");
		cr_assert_eq(listener_arrivals(server), 10);
	}
	assert_field(assert_stopped(shell_do(shell, "%s", ten), "Connections", "denied"), "picket.budget",
		     "100");
	cr_assert_eq(listener_arrivals(server), 0);
	assert_has(ORDER("ps"), "100 of 100 spent for \"Connections\"");
}

/* Five tries may lie across the end of a period. */
static void assert_burst_is_cut(struct shell *shell)
{
	const char *once = textf(", -connect @1 v4:%d ", BURST_PORT);
	const struct shell_step step =
		shell_do(shell, "call socket 2 2 0 %s", JOIN(once, once, once, once, once));

	assert_has(step.out, "@2=0\n@3=0\n");
	cr_assert_gt(json_array_size(step.alerts), 0, "%s", step.out);
	cr_assert_eq(json_array_size(step.alerts), count_in(step.out, "=-1\n"));
}

static void check_periods(struct shell *shell)
{
	const int64_t start = monotonic_ms();

	assert_burst_is_cut(shell);
	EVENTUALLY(spent_in(sandbox_row(), "Burst") == 0, "the period does not end");
	cr_assert_geq(monotonic_ms() - start, PERIOD_MS);
	assert_burst_is_cut(shell);
}

/* Without hooks, the deletion that is one too many has happened by the time that it is seen. */
static void check_deletions(struct shell *shell)
{
	const size_t left = backend_has_hooks() ? 10 : 9;

	fill("doomed", 210);
	child_send(shell->picket, "rm doomed/* 2>&-; read line\n");
	await_frozen(true);
	cr_assert_eq(files_in("doomed"), left, "%zu files are left", files_in("doomed"));
	assert_has(ORDER("ps"), "frozen by \"Deletions\"");

	const json_t *alert = json_array_get(alerts_by_rule(alerts_of(shell->picket), "Deletions"), 0);

	assert_field(alert, "picket.outcome", denial_outcome());
	assert_field(alert, "picket.escalated", "frozen");
	assert_field(alert, "picket.level", "frozen");

	ORDER("release", SANDBOX);
	child_send(shell->picket, "\n");
	shell_do(shell, ":");
	assert_allowed(shell_do(shell, "rm -f doomed/*"), "");
	cr_assert_eq(files_in("doomed"), 0);
}

/* Each is done once, under a rule of its own with a budget to spare. */
struct counted_act {
	const char *rule, *condition, *line;
};

typedef VEC(struct counted_act) counted_acts;

static counted_acts list_counted_acts(void)
{
	const char *idle = helper_path("act");
	const struct counted_act acts[] = {
		{ "Creation", opens_of("c/made"), "act create c/made" },
		{ "Read", opens_of("c/read"), "act open c/read && ! act open c/read-absent" },
		{ "Both names", opens_of("c/twin"), "act open c/twin-link" },
		{ "Exec by path", textf(ON_EXEC "proc.exepath = \"%s\"", copy_program("c/by-path", idle)),
		  "c/by-path" },
		{ "Exec by name", ON_EXEC "proc.name = by-name", copy_program("c/by-name", idle) },
		{ "Exec by words", ON_EXEC "proc.args = \"say counted\"", "act say counted" },
		{ "Script by name", ON_EXEC "proc.name = named.sh",
		  write_script("c/named.sh", "#!/bin/sh\n") },
		{ "Script by words", ON_EXEC "proc.args contains worded.sh",
		  write_script("c/worded.sh", "#!/bin/sh\n") },
		{ "Script and interpreter", textf(ON_EXEC "proc.exepath startswith %s/", test_path("c/both")),
		  write_script("c/both/script", textf("#!%s\n", copy_program("c/both/sh", "/bin/sh"))) },
		{ "Unlinkat", removals_in("c/at"), "call unlinkat -100 c/at/000 0" },
		{ "Unlink", removals_in("c/plain"), "call unlink c/plain/000 , -unlink c/plain/000" },
		{ "Connect", connects_to(COUNTED_PORT), textf("act tcp 127.0.0.1 %d", COUNTED_PORT) },
		{ "Connect at once", connects_to(COUNTED_PORT + 1),
		  textf(CONNECT_AT_ONCE, COUNTED_PORT + 1) },
		{ "Failed connect", connects_to(COUNTED_PORT + 2),
		  textf("! act tcp 127.0.0.1 %d", COUNTED_PORT + 2) },
	};
	counted_acts list = { 0 };

	write_file("c/read", "");
	cr_assert_eq(link(write_file("c/twin", ""), test_path("c/twin-link")), 0);
	fill("c/at", 1);
	fill("c/plain", 1);
	serve(COUNTED_PORT);
	serve(COUNTED_PORT + 1);
	for (size_t i = 0; i < ARRAY_SIZE(acts); i++)
		VEC_PUSH(test_arena(), &list, acts[i]);
	return list;
}

static const char *counting_rules(const counted_acts *acts)
{
	const char *rules = "";

	VEC_EACH(act, acts)
		rules = JOIN(rules, keyed_rule(act->rule, act->condition, AMPLE));
	return rules;
}

static void check_counts(struct shell *shell, const counted_acts *acts)
{
	VEC_EACH(act, acts)
		assert_allowed(shell_do(shell, "%s", act->line), "");

	const json_t *row = sandbox_row();

	VEC_EACH(act, acts)
		cr_expect_eq(spent_in(row, act->rule), 1, "\"%s\" has spent %lld", act->rule,
			     spent_in(row, act->rule));
}

static const char *last_try_rules(void)
{
	return JOIN(keyed_rule("Last creation", opens_of("last/made"), "action: deny, after: 1"),
		    keyed_rule("Last exec", ON_EXEC "proc.name = last-program", "action: deny, after: 1"),
		    keyed_rule("Last script", ON_EXEC "proc.name = last.sh", "action: deny, after: 1"),
		    keyed_rule("Last connect", connects_to(COUNTED_PORT + 3), "action: deny, after: 1"),
		    keyed_rule("Noisy connect", connects_to(COUNTED_PORT + 4), "after: 1"),
		    keyed_rule("Noisy unlink", removals_in("last/noisy"), "after: 1"));
}

/* A second look at the act that spends the last of a budget must not find it spent. */
static void check_last_tries(struct shell *shell)
{
	copy_program("last/last-program", helper_path("act"));
	write_script("last/last.sh", "#!/bin/sh\necho ran\n");
	fill("last/noisy", 2);
	serve(COUNTED_PORT + 3);
	serve(COUNTED_PORT + 4);

	assert_allowed(shell_do(shell, "act create last/made1"), "");
	assert_denied(shell_do(shell, "act create last/made2"), "Last creation");
	cr_assert_eq(file_exists("last/made2"), !backend_has_hooks());
	assert_allowed(shell_do(shell, "last/last-program say ran"), "ran");
	assert_denied(shell_do(shell, "last/last-program say " SECRET), "Last exec");
	assert_allowed(shell_do(shell, "last/last.sh"), "ran");
	assert_denied(shell_do(shell, "last/last.sh"), "Last script");
	assert_allowed(shell_do(shell, CONNECT_AT_ONCE, COUNTED_PORT + 3), "");
	expect_told(shell_do(shell, CONNECT_AT_ONCE, COUNTED_PORT + 3), "Last connect=denied");
	assert_allowed(shell_do(shell, CONNECT_AT_ONCE, COUNTED_PORT + 4), "");
	assert_alerted(shell_do(shell, CONNECT_AT_ONCE, COUNTED_PORT + 4), "Noisy connect");
	assert_allowed(shell_do(shell, "call unlink last/noisy/000"), "");
	assert_alerted(shell_do(shell, "call unlink last/noisy/001"), "Noisy unlink");
}

/* A rule that lets the act pass, before and after one that refuses a part of what it matches. */
static const struct neighbour {
	const char *name, *keys;
	bool comes_first, is_audited;
} neighbours[] = {
	{ "spare-first", AMPLE, true, false },
	{ "spare-last", AMPLE, false, false },
	{ "audit-first", "action: kill, mode: audit", true, true },
	{ "audit-last", "action: kill, mode: audit", false, true },
};

static const char *acts_on(const char *start)
{
	return textf("(%s) or (" ON_UNLINK "fs.path.name startswith \"%s\")", opens_of(start),
		     test_path(start));
}

static const char *neighbour_rules(void)
{
	const char *rules = "";

	for (const struct neighbour *each = neighbours; each < neighbours + ARRAY_SIZE(neighbours); each++) {
		const char *own = keyed_rule(each->name, acts_on(each->name), each->keys);
		const char *deny = keyed_rule(textf("deny %s", each->name),
					      acts_on(textf("%s/secret", each->name)), "action: deny");

		write_file(textf("%s/secret", each->name), SECRET);
		write_file(textf("%s/plain", each->name), PLAIN);
		rules = each->comes_first ? JOIN(rules, own, deny) : JOIN(rules, deny, own);
	}
	return rules;
}

static void check_neighbour(struct shell *shell, const struct neighbour *neighbour, const char *verb)
{
	const char *audited = neighbour->is_audited ? textf("%s=would_deny", neighbour->name) : "";
	const char *denied = textf("deny %s=%s", neighbour->name, denial_outcome());
	const struct shell_step plain = shell_do(shell, "%s %s/plain", verb, neighbour->name);
	const struct shell_step secret = shell_do(shell, "%s %s/secret", verb, neighbour->name);

	cr_assert_eq(plain.status, 0, "%s: %s", plain.line, plain.out);
	expect_told(plain, audited);
	assert_failed(secret);
	cr_assert_eq(secret.status == 128 + SIGKILL, !backend_has_hooks());
	if (!neighbour->is_audited)
		expect_told(secret, denied);
	else
		expect_told(secret, neighbour->comes_first ? JOIN(audited, ", ", denied)
							   : JOIN(denied, ", ", audited));
}

static void check_neighbours(struct shell *shell)
{
	for (const struct neighbour *each = neighbours; each < neighbours + ARRAY_SIZE(neighbours); each++) {
		check_neighbour(shell, each, "act open");
		check_neighbour(shell, each, "call unlink");
		cr_assert_eq(file_exists(textf("%s/secret", each->name)), backend_has_hooks());
	}
}

static const char *audited_rules(const char *mode)
{
	write_file("audited/taint", PLAIN);
	write_file("audited/fatal", PLAIN);
	write_file("audited/asked", PLAIN);
	write_file("audited/counted", PLAIN);
	return JOIN(keyed_rule("Taint", opens_of("audited/taint"),
			       textf("escalate: isolated, tags: [t]%s", mode)),
		    keyed_rule("Fatal", opens_of("audited/fatal"),
			       textf("action: kill, escalate: killed, tags: [t]%s", mode)),
		    keyed_rule("Asked", opens_of("audited/asked"), textf("action: ask, tags: [t]%s", mode)),
		    keyed_rule("Counted", opens_of("audited/counted"),
			       textf("action: deny, escalate: frozen, after: 1, tags: [t]%s", mode)));
}

static void assert_would(struct shell *shell, const char *file, const char *told, const char *level)
{
	const struct shell_step step = shell_do(shell, "act open audited/%s", file);
	const json_t *alert = json_array_get(step.alerts, 0);

	assert_has(step.out, PLAIN);
	expect_told(step, told);
	assert_field(alert, "picket.level", "normal");
	cr_assert_null(json_object_get(json_object_get(alert, "output_fields"), "picket.escalated"));
	if (level)
		assert_field(alert, "picket.would_escalate", level);
}

static void check_audit(struct shell *shell)
{
	assert_would(shell, "taint", "Taint=allowed", "isolated");
	assert_would(shell, "fatal", "Fatal=would_deny", "killed");
	assert_would(shell, "asked", "Asked=would_deny", NULL);
	assert_allowed(shell_do(shell, "act open audited/counted"), PLAIN);
	assert_would(shell, "counted", "Counted=would_deny", "frozen");

	const json_t *row = sandbox_row();

	cr_assert_str_eq(alert_key(row, "level"), "normal");
	cr_assert_str_eq(alert_key(row, "causes"), "[]");
	cr_assert_str_eq(alert_key(row, "requests"), "[]");
}

static void set_stage(void)
{
	enter_own_namespaces();
	use_own_state();
}

Test(budgets, hold_as_the_manual_says)
{
	set_stage();

	const counted_acts acts = list_counted_acts();
	struct shell *shell =
		SHELL_START(.options = NAMED(), .env = ARGS(zone_at(3)),
			    .rules = JOIN(keyed_rule("Connections", connects_to(TASK_PORT),
						     "action: deny, after: 100"),
					  keyed_rule("Burst", connects_to(BURST_PORT),
						     textf("action: deny, after: 2, per: %dms", PERIOD_MS)),
					  keyed_rule("Deletions", removals_in("doomed"),
						     "action: deny, escalate: frozen, after: 200, per: 1m"),
					  hours_rules(), counting_rules(&acts), last_try_rules(),
					  neighbour_rules(), audited_rules(", mode: audit")));

	check_counts(shell, &acts);
	check_last_tries(shell);
	check_connections(shell);
	assert_port(shell, DATABASE_PORT, "Database");
	assert_port(shell, DAY_PORT, NULL);
	assert_port(shell, NIGHT_PORT, "Night");
	check_periods(shell);
	check_neighbours(shell);
	check_audit(shell);
	check_deletions(shell);
	shell_finish(shell);
}

Test(budgets_variants, at_noon_and_with_the_audit_option)
{
	set_stage();

	struct shell *shell = SHELL_START(.options = NAMED("--audit", "tag:t"), .env = ARGS(zone_at(12)),
					  .rules = JOIN(hours_rules(), audited_rules("")));

	assert_port(shell, DATABASE_PORT, NULL);
	assert_port(shell, DAY_PORT, "Day");
	assert_port(shell, NIGHT_PORT, NULL);
	check_audit(shell);
	shell_finish(shell);
}

Test(budgets_variants, count_alike_in_audit_mode)
{
	set_stage();

	const counted_acts acts = list_counted_acts();
	struct shell *shell = SHELL_START(.options = NAMED("--mode", "audit"),
					  .rules = JOIN(counting_rules(&acts), audited_rules("")));

	check_counts(shell, &acts);
	check_audit(shell);
	shell_finish(shell);
}

Test(budgets_variants, mass_deletion_is_built_in)
{
	set_stage();
	fill("node_modules/left-pad", 210);
	fill("src", 200);
	fill("more", 1);

	struct shell *shell = SHELL_START(.options = NAMED("-r", "builtin"));

	assert_allowed(shell_do(shell, "rm -r node_modules/*"), "");
	assert_allowed(shell_do(shell, "rm src/*"), "");

	const json_t *alert = assert_alerted(shell_do(shell, "rm more/000"), "Mass deletion");

	assert_field(alert, "fs.path.name", test_path("more/000"));
	assert_field(alert, "picket.budget", "200");
	assert_box_is("normal");
	shell_finish(shell);
}
