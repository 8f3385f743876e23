/* Which rules count, what their actions do, and whom they follow. */
#include "support/footprint.h"
#include "support/shell.h"

static const char *on_file(const char *name)
{
	return textf(ON_OPEN "fd.name = \"%s\"", write_file(name, SECRET));
}

static const char *on_port(const struct listener *listener)
{
	return textf(ON_CONNECT "fd.sport = %u", listener->port);
}

static void assert_both_alert(struct shell_step step, const char *first, const char *second,
			      const char *outcome)
{
	cr_assert_neq(step.status, 0);
	assert_lacks(step.out, SECRET);
	cr_assert_eq(json_array_size(step.alerts), 2);
	for (const char *const *rule = ARGS(first, second); *rule; rule++)
		assert_field(json_array_get(alerts_by_rule(step.alerts, *rule), 0), "picket.outcome",
			     outcome);
}

Test(verdicts, every_enforced_rule_counts_and_the_strongest_action_wins)
{
	const struct listener *fatal = listener_open(AF_INET, SOCK_STREAM);
	const struct listener *open = listener_open(AF_INET, SOCK_STREAM);

	write_file("notes", PLAIN);
	copy_program("doomed", helper_path("act"));

	struct shell *shell =
		SHELL_START(.rules = JOIN(rule_text("Earlier alert", on_file("shadowed"), "alert"),
					  rule_text("Later denial", on_file("shadowed"), "deny"),
					  rule_text("First", on_file("twice"), "deny"),
					  rule_text("Second", on_file("twice"), "deny"),
					  rule_text("Mild", on_file("mixed"), "deny"),
					  rule_text("Harsh", on_file("mixed"), "kill"),
					  rule_text("Kill on open", on_file("fatal"), "kill"),
					  rule_text("Kill on connect", on_port(fatal), "kill"),
					  rule_text("Kill on exec", ON_EXEC "proc.name = doomed", "kill"),
					  rule_text("By name", on_file("named"), "alert"),
					  rule_text("By tag", on_file("tagged"), "alert"),
					  "  tags: [keys, other]\n",
					  rule_text("Watched", on_file("watched"), "alert"),
					  "  tags: [other]\n",
					  rule_text("Watched too", on_file("watched"), "alert")),
			    .options = ARGS("--deny", "By name", "--deny", "tag:keys"));

	assert_denied(shell_do(shell, "act open shadowed"), "Later denial");
	assert_both_alert(shell_do(shell, "act open twice"), "First", "Second", denial_outcome());
	assert_both_alert(shell_do(shell, "act open mixed"), "Mild", "Harsh", "killed");
	assert_stopped(shell_do(shell, "act open fatal"), "Kill on open", "killed");
	assert_allowed(shell_do(shell, "act open notes"), PLAIN);
	assert_stopped(shell_do(shell, "./doomed say " SECRET), "Kill on exec", "killed");

	const struct shell_step step = shell_do(shell, "act tcp 127.0.0.1 %u", fatal->port);

	assert_stopped(step, "Kill on connect", "killed");
	assert_lacks(step.out, "tcp:");
	cr_assert_eq(listener_arrivals(fatal), 0);
	assert_allowed(shell_do(shell, "act tcp 127.0.0.1 %u", open->port), "");
	cr_assert_eq(listener_arrivals(open), 1);

	assert_denied(shell_do(shell, "act open named"), "By name");
	assert_denied(shell_do(shell, "act open tagged"), "By tag");
	/* As in Falco, only the first of the rules that merely alert does so. */
	assert_alerted(shell_do(shell, "act open watched"), "Watched");
	shell_finish(shell);
}

static void assert_would_deny(struct shell_step step, const char *rule)
{
	cr_assert_eq(step.status, 0, "%s: %s", step.line, step.out);
	cr_assert_eq(json_array_size(step.alerts), 1, "%s", step.line);
	cr_assert_str_eq(alert_key(json_array_get(step.alerts, 0), "rule"), rule);
	assert_field(json_array_get(step.alerts, 0), "picket.outcome", "would_deny");
}

Test(verdicts, audit_reports_and_refuses_nothing)
{
	const struct listener *listener = listener_open(AF_INET, SOCK_STREAM);

	copy_program("banned", helper_path("act"));

	struct shell *shell =
		SHELL_START(.rules = JOIN(rule_text("Read", on_file("key"), "deny"),
					  rule_text("Fatal", on_file("fatal"), "kill"),
					  rule_text("Create", ON_OPEN "fd.filename = made", "deny"),
					  rule_text("Run", ON_EXEC "proc.name = banned", "deny"),
					  rule_text("Connect", on_port(listener), "kill")),
			    .options = ARGS("--mode", "audit"));
	const struct shell_step step = shell_do(shell, "act open key");

	assert_has(shell->picket->err, "none enforced");
	assert_would_deny(step, "Read");
	assert_has(step.out, SECRET);
	assert_would_deny(shell_do(shell, "act open fatal"), "Fatal");
	assert_would_deny(shell_do(shell, "act create made"), "Create");
	cr_assert_str_eq(read_file("made"), "new");
	assert_would_deny(shell_do(shell, "./banned create trace"), "Run");
	cr_assert(file_exists("trace"));
	assert_would_deny(shell_do(shell, "act tcp 127.0.0.1 %u", listener->port), "Connect");
	cr_assert_eq(listener_arrivals(listener), 1);
	assert_allowed(shell_do(shell, "act open trace"), "new");
	shell_finish(shell);
}

static pid_t leave_waiting_in(struct shell *shell, const char *cgroup)
{
	const struct shell_step step = shell_do(shell, "(act join %s say moved pause &) | head -n 1", cgroup);

	assert_allowed(step, "moved");
	for (const char *line = read_file(textf("%s/cgroup.procs", cgroup)); *line;
	     line = strchr(line, '\n') + 1)
		if (strcmp(process_status(number_in(line), "Name"), "act") == 0)
			return number_in(line);
	cr_assert_fail("the process is not in %s", cgroup);
	return 0;
}

Test(verdicts, a_process_that_changes_its_cgroup_is_still_held)
{
	const struct listener *listener = listener_open(AF_INET, SOCK_STREAM);

	write_file("notes", PLAIN);
	copy_program("banned", helper_path("act"));

	struct shell *shell =
		SHELL_START(.rules = JOIN(rule_text("Read", on_file("key"), "deny"),
					  rule_text("Run", ON_EXEC "proc.name = banned", "deny"),
					  rule_text("Connect", on_port(listener), "deny")));
	const char *own = footprint_of(number_in(shell_do(shell, "echo $$").out))->cgroup;
	const char *const places[] = { make_folder(textf("%s/below", own)), test_cgroup() };
	pid_t waiting[ARRAY_SIZE(places)];

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		assert_denied(shell_do(shell, "act join %s open key", places[i]), "Read");
		assert_denied(shell_do(shell, "act join %s fork open key", places[i]), "Read");
		assert_denied(shell_do(shell, "act join %s exec ./banned say " SECRET, places[i]), "Run");
		assert_allowed(shell_do(shell, "act join %s fork open notes", places[i]), PLAIN);
		waiting[i] = leave_waiting_in(shell, places[i]);
	}
	/* The tracepoint backend's socket programs hang on the cgroup, so they hold below it only, as it
	 * says. */
	for (size_t i = 0; i < (backend_has_hooks() ? ARRAY_SIZE(places) : 1); i++)
		assert_stopped(shell_do(shell, "act join %s tcp 127.0.0.1 %u", places[i], listener->port),
			       "Connect", "denied");
	cr_assert_eq(listener_arrivals(listener), 0);
	(backend_has_hooks() ? assert_lacks : assert_has)(shell->picket->err, "which root can leave");
	shell_finish(shell);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		EVENTUALLY(!process_is_alive(waiting[i]), "the end of the process in %s", places[i]);
}

Test(verdicts, in_a_chroot_paths_start_at_the_root_that_picket_sees)
{
	require_guest("it mounts the machine's file systems a second time");

	const char *jail = make_folder("jail");

	write_file("jail/key", SECRET);
	write_file("jail/notes", PLAIN);
	write_file("jail/rules.yaml", deny_open_rule("Key", "/key"));
	copy_program("jail/picket", picket_path());
	make_folder("jail/run");

	const struct child *picket =
		RUN(.argv = SHELL(textf(
			    "cd %s && exec unshare --mount sh -ec '"
			    "for name in usr proc sys dev; do mkdir $name; mount --rbind /$name $name; done; "
			    "for name in bin lib lib64; do ln -s usr/$name $name; done; "
			    "exec /usr/sbin/chroot . /picket run --profile none --backend %s -r /rules.yaml --alerts /alerts.json "
			    "-- sh -c \"cat /key; cat /notes\"'",
			    jail, test_backend())));
	const json_t *alerts = read_alerts(test_path("jail/alerts.json"));

	assert_status(picket, 0);
	cr_assert_str_eq(picket->out, PLAIN);
	cr_assert_eq(json_array_size(alerts), 1);
	assert_field(json_array_get(alerts, 0), "fd.name", "/key");
	assert_field(json_array_get(alerts, 0), "picket.outcome", denial_outcome());
}
