/* What the commands say, and how they end. */
#include "support/runtimes.h"
#include "support/shell.h"

#include <sys/utsname.h>

#define PICKET(...) RUN(.argv = ARGS(picket_path(), __VA_ARGS__), .folder = test_folder())

static const json_t *json_from(const struct child *child)
{
	const json_t *lines = read_alerts(write_file("output.json", child->out));

	cr_assert_eq(json_array_size(lines), 1, "%s", child_report(child));
	return json_array_get(lines, 0);
}

static const json_t *item_of(const json_t *object, const char *key, size_t index)
{
	return json_array_get(json_object_get(object, key), index);
}

static void assert_fails(const struct child *child, int status, const char *message)
{
	assert_status(child, status);
	assert_has(child->err, message);
	cr_assert_str_empty(child->out);
}

/* Returns what picket said. */
static const char *never_starts(const char *rules, const char *const *options)
{
	const struct child *picket =
		PICKET_RUN(.rules = rules, .options = options, .argv = ARGS("touch", test_path("started")));

	assert_status(picket, 125);
	cr_assert(!file_exists("started"));
	return picket->err;
}

Test(cli, help_and_version)
{
	const char *version = "picket " PICKET_VERSION "\n";
	const struct child *overview = PICKET("--help");

	assert_status(overview, 0);
	cr_assert_str_eq(PICKET("--version")->out, version);
	for (const char *const *command = ARGS("run", "check", "profiles", "doctor"); *command; command++) {
		const struct child *help = PICKET(*command, "--help");
		const struct child *told = PICKET(*command, "--version");

		assert_has(overview->out, textf("\n  %s ", *command));
		assert_status(help, 0);
		assert_has(help->out, textf("Usage: picket %s ", *command));
		cr_assert_str_empty(help->err);
		assert_status(told, 0);
		cr_assert_str_eq(told->out, version);
	}
}

Test(cli, a_wrong_command_line_is_explained)
{
	assert_fails(RUN(.argv = ARGS(picket_path())), 2, "Usage: picket COMMAND");
	assert_fails(PICKET("chekc"), 2, "did you mean 'check'?");
	assert_fails(PICKET("check"), 2, "no file to check");
	assert_fails(PICKET("check", "--jsno", "builtin"), 2, "did you mean '--json'?");
	assert_fails(PICKET("doctor", "now"), 2, "takes no argument");
	assert_fails(PICKET("run"), 125, "no command to run");
	assert_fails(PICKET("run", "--alerts"), 125, "--alerts needs a value");
	assert_has(never_starts(NULL, ARGS("--dney", "x")), "did you mean '--deny'?");
	assert_has(never_starts(NULL, ARGS("--mode", "gentle")), "enforce or audit");
	assert_has(never_starts(NULL, ARGS("--backend", "magic")), "no backend 'magic'");
	assert_has(never_starts(NULL, ARGS("--label", "team")), "KEY=VALUE");
	assert_has(never_starts(NULL, ARGS("--name", "host")), "for the host");
	assert_has(never_starts(NULL, ARGS("--alerts", test_path("absent/a.json"))), "absent/a.json");
	assert_has(never_starts(NULL, ARGS("-r", test_path("absent.yaml"))), "absent.yaml");
}

Test(cli, a_broken_rule_file_is_shown_and_nothing_starts)
{
	const char *path = write_file("broken.yaml", "- rule: Broken\n"
						     "  desc: A misspelt field\n"
						     "  condition: evt.type = openat and fd.nmae = /x\n"
						     "  output: x\n"
						     "  priority: INFO\n");
	const char *said = never_starts(NULL, ARGS("-r", path));

	assert_has(said, textf("%s:3:36: error: ", path));
	assert_has(said, "did you mean 'fd.name'?");
	assert_has(said, textf("      condition: evt.type = openat and fd.nmae = /x\n    %35s^\n", ""));
	assert_fails(PICKET("check", path), 1, said);

	const struct child *check = PICKET("check", "--json", path);
	const json_t *report = json_from(check);
	const json_t *diagnostic = item_of(report, "diagnostics", 0);

	assert_status(check, 1);
	cr_assert_str_eq(alert_key(report, "ok"), "false");
	cr_assert_str_eq(alert_key(diagnostic, "severity"), "error");
	cr_assert_str_eq(alert_key(diagnostic, "file"), path);
	cr_assert_str_eq(alert_key(diagnostic, "line"), "3");
	cr_assert_str_eq(alert_key(diagnostic, "column"), "36");

	assert_has(never_starts(JOIN("- macro: reads_keys\n  condition: evt.type = openat\n",
				     rule_text("Keys", "reads_kyes", "deny")),
				NULL),
		   "did you mean 'reads_keys'?");
}

Test(cli, a_misspelt_deny_is_an_error)
{
	const char *rules =
		JOIN(rule_text("Read keys", ON_OPEN "fd.name = /x", "alert"), "  tags: [secrets]\n");

	assert_has(never_starts(rules, ARGS("--deny", "Read kyes")), "did you mean 'Read keys'?");
	assert_has(never_starts(rules, ARGS("--deny", "tag:secerts")), "secrets'?");
}

Test(cli, enforcing_what_cannot_be_enforced_is_an_error)
{
	static const struct {
		const char *condition, *cause;
	} cases[] = {
		{ "evt.type = switch", "switch: not supplied" },
		{ "evt.type = procexit", "can only be reported" },
		{ ON_OPEN "proc.vmsize = 1", "proc.vmsize is not supplied yet" },
		{ ON_OPEN "evt.hostname = here", "evt.hostname cannot be judged in the kernel" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *alerting = rule_text("Weak", cases[i].condition, "alert");

		assert_has(never_starts(rule_text("Weak", cases[i].condition, "deny"), NULL), cases[i].cause);
		assert_has(never_starts(alerting, ARGS("--deny", "Weak")), cases[i].cause);
		assert_status(PICKET("check", "--backend", "lsm", write_file("weak.yaml", alerting)), 0);
	}
}

static const char *rules_of_each_strength(void)
{
	const char *link = make_symlink("link", write_file("target", SECRET));

	return JOIN(deny_open_rule("Linked", link),
		    rule_text("Program", ON_EXEC "proc.name = banned", "deny"),
		    rule_text("Argument", ON_EXEC "proc.args contains banned", "deny"),
		    rule_text("Port", ON_CONNECT "fd.sport = 1", "deny"),
		    rule_text("Exit", "evt.type = procexit and proc.name = banned", "alert"),
		    rule_text("Switching", "evt.type = switch", "alert"),
		    rule_text("Domain", ON_CONNECT "fd.cip.name = example.invalid", "alert"),
		    rule_text("Partial", "evt.type in (openat, exit_group) and proc.name = banned", "deny"));
}

static void assert_strengths(const char *path, const char *backend, const char *const *strengths)
{
	const struct child *check = PICKET("check", "--json", "--backend", backend, path);
	const json_t *report = json_from(check);

	assert_status(check, 0);
	cr_assert_str_eq(alert_key(report, "ok"), "true");
	cr_assert_str_eq(alert_key(report, "backend"), backend);
	(strcmp(backend, "fmod_ret") == 0 ? assert_has : assert_lacks)(alert_key(report, "backend_caveat"),
								       "best effort");
	cr_assert_str_eq(alert_key(item_of(report, "diagnostics", 0), "severity"), "warning");
	for (size_t i = 0; strengths[i]; i++)
		cr_assert_str_eq(alert_key(item_of(report, "rules", i), "strength"), strengths[i], "%s",
				 check->out);
}

Test(cli, check_gives_each_rule_its_strength_without_privileges)
{
	const char *path = write_file("rules.yaml", rules_of_each_strength());
	const struct child *check = RUN(.argv = ARGS(helper_path("act"), "become", "65534", "65534", "exec",
						     copy_program("picket", picket_path()), "check", path));

	assert_status(check, 0);
	assert_has(check->err, textf("'%s' is really '%s'", test_path("link"), test_path("target")));
	assert_has(check->out, textf("Switching\n%31s- switch: not supplied\n", ""));
	assert_has(check->out, textf("Domain\n%31s- fd.cip.name is not supplied yet", ""));
	assert_has(check->out, "- exit_group: not supplied\n");
	assert_has(check->out, "lsm backend (assumed)");
	for (const char *const *backend = ARGS("lsm", "fmod_ret"); *backend; backend++)
		assert_strengths(path, *backend,
				 ARGS("refused", "refused", "killed before start", "refused", "alert only",
				      "never matches", "never matches"));
	assert_strengths(path, "tracepoint",
			 ARGS("killed afterwards", "killed before start", "killed before start", "refused",
			      "alert only", "never matches", "never matches"));
}

Test(cli, every_weakness_is_named_at_the_start)
{
	const struct child *picket =
		PICKET_RUN(.rules = rules_of_each_strength(), .argv = ARGS("echo", "ran"));

	assert_status(picket, 0);
	cr_assert_str_eq(picket->out, "ran\n");
	assert_has(picket->err, textf("%s backend, 8 rules, 5 enforced", test_backend()));
	assert_has(picket->err, textf("'%s' is really '%s'", test_path("link"), test_path("target")));
	assert_has(picket->err, "switch: not supplied (\"Switching\")");
	assert_has(picket->err, "fd.cip.name is not supplied yet, so tests on it are false (\"Domain\")");
	assert_has(picket->err, "enforced in part: exit_group: not supplied (\"Partial\")");
	assert_has(picket->err, "\"Argument\")");
	(backend_has_hooks() ? assert_lacks : assert_has)(picket->err, "killed afterwards");
	(backend_has_hooks() ? assert_lacks : assert_has)(picket->err, "(\"Port\")");
}

Test(cli, doctor_proves_the_backend)
{
	const struct child *doctor = RUN(.argv = ARGS(picket_path(), "doctor", "--json", "-o", no_runtimes()),
					 .seconds = DOCTOR_SECONDS);
	const json_t *report = json_from(doctor);
	const json_t *backend = item_of(report, "backends",
					backend_is("lsm")	 ? 0
					: backend_is("fmod_ret") ? 1
								 : 2);
	const json_t *proved = json_object_get(backend, "proved");
	struct utsname host;

	assert_status(doctor, 0);
	assert_has(doctor->out, "\"runtimes\":[]");
	assert_has(doctor->out, "\"cannot_see_inside\":[\"gVisor\",\"Kata\",\"Firecracker\"]");
	cr_assert_eq(uname(&host), 0);
	cr_assert_str_eq(alert_key(report, "kernel"), host.release);
	cr_assert_str_eq(alert_key(backend, "name"), test_backend());
	cr_assert_str_eq(alert_key(backend, "works"), "true", "%s", doctor->out);
	cr_assert_str_eq(alert_key(proved, "open"), backend_has_hooks() ? "refused" : "killed afterwards");
	cr_assert_str_eq(alert_key(proved, "exec"), backend_has_hooks() ? "refused" : "killed before start");
	cr_assert_str_eq(alert_key(proved, "connect"), "refused");
	(backend_is("fmod_ret") ? assert_has : assert_lacks)(alert_key(backend, "caveat"), "best effort");
	if (backend_is("lsm"))
		cr_assert_str_eq(alert_key(report, "backend"), "lsm");
}

/* `prefix` is a shell's words that take one requirement away from the command behind them. */
static void assert_missing(const char *prefix, const char *requirement, const char *advice)
{
	const char *picket = textf("%s %s", prefix, copy_program("picket", picket_path()));
	const struct child *doctor = RUN(.argv = SHELL(textf("%s doctor -o %s", picket, no_runtimes())));

	assert_fails(RUN(.argv = SHELL(textf("%s run -- echo started", picket))), 125, advice);
	assert_status(doctor, 1);
	assert_has(doctor->out, textf("%-12sno: ", requirement));
	assert_has(doctor->out, advice);
	assert_has(doctor->out, "can enforce nothing here");
	cr_assert_eq(count_in(doctor->out, " yes\n"), 2, "%s", doctor->out);
}

static const char *in_own_mounts(const char *change)
{
	return textf("unshare --mount --propagation private sh -c '%s && exec \"$@\"' sh", change);
}

Test(cli, a_missing_requirement_is_named_with_its_remedy)
{
	assert_missing(textf("%s become 65534 65534 exec", helper_path("act")), "root", "with sudo");
	assert_missing(in_own_mounts("mount -t tmpfs none /sys/kernel/btf"), "BTF",
		       "CONFIG_DEBUG_INFO_BTF=y");
	assert_missing(in_own_mounts("umount --all --lazy --types cgroup2"), "cgroup v2", "mount -t cgroup2");
}

Test(cli, profiles_are_listed_and_what_is_printed_loads)
{
	const struct child *web = PICKET("profiles", "web");
	const struct child *check =
		PICKET("check", "--backend", "lsm", "--workspace", make_folder("work"), "--allow-net",
		       "https://example.org", write_file("copy.yaml", web->out));

	assert_has(PICKET("profiles")->out, "\noffline  ");
	cr_assert_str_eq(alert_key(item_of(json_from(PICKET("profiles", "--json")), "profiles", 0), "name"),
			 "agent");
	assert_fails(PICKET("profiles", "agnet"), 1, "did you mean 'agent'?");
	assert_status(check, 0);
	assert_has(check->out, textf("  *:443  (%s:", test_path("copy.yaml")));
	assert_has(check->out, "  example.org:443/tcp  (--allow-net)\n");
}

Test(cli, a_broken_profile_is_shown_and_nothing_starts)
{
	const char *path = write_file("broken.yaml", "extends: baseline\r\nlimits:\r\n  memroy: 2 GB\r\n");
	const char *said = never_starts(NULL, ARGS("--profile", path));

	assert_has(said,
		   textf("%s:3:3: error: unknown key 'memroy' in 'limits'; did you mean 'memory'?", path));
	assert_fails(PICKET("check", path), 1, said);
	assert_has(never_starts(NULL, ARGS("--allow-net", "example.org")), "write example.org:443");
	assert_has(never_starts(NULL, ARGS("--user", "no-such-user")), "there is no user");
}
