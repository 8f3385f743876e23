/* `picket allow` on live runs, lone and joined, and what it saves. */
#include "kernel/agent_stage.h"
#include "kernel/members_stage.h"
#include "kernel/network_stage.h"
#include "kernel/warden_stage.h"
#include "support/daemon.h"
#include "support/dns_text.h"
#include "support/listener.h"

#include <libgen.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define ALLOW(...) COMMAND("allow", SANDBOX, __VA_ARGS__)
#define ALLOWED(...) output_of(ALLOW(__VA_ARGS__))
#define ODD "a [b]*\"$HOME\", {c,d}: #e"

enum {
	ASKING = 0, /* slots */
	OPEN = 1,
};

static void use_own_home(void)
{
	use_own_state();
	cr_assert_eq(setenv("HOME", make_folder("home"), true), 0);
}

static void resolve(struct stage *stage, int resolver, const char *name, const char *address)
{
	ASSERT_WIRE("ok", stage, "send", ASKING, NULL, 0, question_for(1, name, TYPE_A));
	outside_expect(resolver, question_for(1, name, TYPE_A));
	outside_send(resolver, answer_with(1, name, address));
	ASSERT_WIRE("ok", stage, "expect", ASKING, NULL, 0, answer_with(1, name, address));
}

static void assert_widened(struct stage *stage, const char *entry)
{
	const json_t *alerts = new_alerts(stage);

	cr_assert_eq(json_array_size(alerts), 1, "%s", json_dumps(alerts, 0));
	assert_field(json_array_get(alerts, 0), "picket.widened", entry);
	assert_has(alert_field(json_array_get(alerts, 0), "picket.cause"), "uid 0 ");
}

static void a_bad_entry_changes_nothing(struct stage *stage, int database)
{
	assert_declined(ALLOW("--net", "192.0.2.7:5432", "--net", "example.test"), "has no port");
	assert_declined(ALLOW("--net", "a.test:1\n"), "control character");
	assert_shut(stage, database, "192.0.2.7", 5432, "192.0.2.7:5432");
}

static void why_names_the_command_until_it_is_given(struct stage *stage, int database)
{
	const char *command = textf("picket allow %s --net 192.0.2.7:5432", alert_key(sandbox_row(), "id"));

	assert_has(ORDER("why", SANDBOX), command);
	assert_has(ALLOWED("--net", "192.0.2.7:5432"), "is now in network.allow of " SANDBOX);
	assert_widened(stage, "network.allow 192.0.2.7:5432");
	assert_reaches(stage, database, "192.0.2.7", 5432);
	assert_lacks(ORDER("why", SANDBOX), command);
	assert_has(ORDER("why", SANDBOX), "has since let it pass");
	assert_has(ALLOWED("--net", "192.0.2.7:5432"), "already");
}

Test(allow, the_network_widens_and_what_was_open_stays)
{
	use_own_home();

	/* An answer opens a service by its place, and the new port would take that of the restricted one. */
	struct stage *stage = stage_start("{allow: ['api.test:443'], restricted: ['api.test:443']}", NAMED());
	const int resolver = outside_server(SOCK_DGRAM, STUB, 53);
	const int web = outside_server(SOCK_STREAM, "::", 443);
	const int database = outside_server(SOCK_STREAM, "::", 5432);

	cr_assert_str_eq(wire_connect(stage, "udp", ASKING, STUB, 53), "ok");
	resolve(stage, resolver, "api.test", "192.0.2.1");
	cr_assert_str_eq(wire_connect(stage, "tcp", OPEN, "192.0.2.1", 443), "ok");

	const int open = outside_accept(web);

	a_bad_entry_changes_nothing(stage, database);
	why_names_the_command_until_it_is_given(stage, database);
	ASSERT_WIRE("EPERM", stage, "send", ASKING, NULL, 0, question_for(1, "db.test", TYPE_A));
	assert_told(stage, "name", "db.test", "--allow-net db.test:443");
	ALLOWED("--net", "db.test:5432");
	assert_widened(stage, "network.allow db.test:5432");
	resolve(stage, resolver, "db.test", "192.0.2.2");
	assert_reaches(stage, database, "192.0.2.2", 5432);
	assert_shut(stage, web, "192.0.2.2", 443, "db.test:443");
	assert_shut(stage, database, "192.0.2.1", 5432, "api.test:5432");
	assert_reaches(stage, web, "192.0.2.1", 443);
	ASSERT_WIRE("ok", stage, "send", OPEN, NULL, 0, str_of("still"));
	outside_expect(open, str_of("still"));

	ALLOWED("--listen", "localhost:3000");
	assert_widened(stage, "network.listen localhost:3000");
	wire_serve(stage, "tcp", 2, "127.0.0.1", 3000);
	outside_send(outside_client(SOCK_STREAM, "127.0.0.1", 3000), str_of("hello"));

	ORDER("isolate", SANDBOX);
	assert_has(ALLOWED("--net", "192.0.2.8:443"), "the level isolated still wins");
	cr_assert_str_eq(wire_connect(stage, "tcp", 3, "192.0.2.8", 443), "EPERM");
	assert_has(child_finish(stage->picket)->err,
		   "receipt: db.test:5432 was added to network.allow, by uid 0");
}

/* Without hooks only an audit has no fence, and its alerts tell what the kernel's image says. */
static const char *live_mode(void)
{
	return backend_has_hooks() ? "enforce" : "audit";
}

static void assert_outside(struct shell_step step, const char *list)
{
	cr_assert_gt(json_array_size(alerts_by_rule(step.alerts, textf("Profile: files.%s", list))), 0,
		     "`%s` raised %s", step.line, told_in(step.alerts));
	if (backend_has_hooks())
		assert_failed(step);
}

/* The alert of the widening comes with the next step. */
static const char *widen(struct shell *shell, const char *flag, const char *name)
{
	const char *answer = ALLOWED(flag, test_path(name));

	expect_told(shell_do(shell, ":"), "Profile widened=allowed");
	return answer;
}

static const char *write_profile(void)
{
	write_file("home/.ssh/id", SECRET);
	write_file("home/notes", PLAIN);
	write_file("vault/key", SECRET);
	write_file("data/" ODD, PLAIN);
	write_file("data/a b", SECRET);
	make_folder("out");
	make_folder("work/inputs");
	return write_file("task.yaml", textf("extends: agent\nfiles: {read: [%s, %s, inputs], write: [%s]}\n",
					     test_path("end-of-step"),
					     dirname(arena_printf(test_arena(), "%s", helper_path("act"))),
					     make_folder("scratch")));
}

static void denied_and_protected_files_win(struct shell *shell)
{
	assert_declined(ALLOW("--read", test_path("home/.ssh/id")), "'~/.ssh' of files.deny in agent wins");
	assert_declined(ALLOW("--write", test_path("home/.picket/v1/allowed")), "of files.deny");
	assert_declined(ALLOW("--write", test_path("out/.bashrc")), "of files.protected");
	assert_declined(ALLOW("--write", "/proc/sys/kernel"), "permit: [kernel_settings]");
	assert_declined(ALLOW("--write", test_path("task.yaml")), "permit: [picket_files]");
	assert_has(widen(shell, "--read", "home"), "what is denied or protected in it stays so");
	assert_allowed(shell_do(shell, "cat ../home/notes"), PLAIN);
	assert_outside(shell_do(shell, "cat ../home/.ssh/id"), "deny");
	assert_outside(shell_do(shell, "touch ../out/.bashrc"), "protected");
}

/* `scratch` is writable by an entry of its own, so the sandbox can put a link in its place. */
static void planted_links_lead_no_entry_elsewhere(struct shell *shell)
{
	cr_assert_eq(rmdir(test_path("scratch")), 0);
	make_symlink("scratch", test_path("vault"));
	assert_allowed(shell_do(shell, "rmdir inputs && ln -s ../out/in inputs"), "");
	make_symlink("out/in", test_path("vault"));
	assert_declined(ALLOW("--read", test_path("scratch/key")), "could have planted");
	assert_declined(ALLOW("--read", test_path("out/in")), "could have planted");
	widen(shell, "--read", "elsewhere");
	assert_outside(shell_do(shell, "cat ../vault/key"), "read");
}

/* One file is allowed and one is not, before and after each swap. An audit lets both be read. */
static void no_act_falls_between_two_profiles(struct shell *shell)
{
	shell_do(
		shell,
		"{ until [ -e stop ]; do read -r line <../home/notes; [ \"$line\" ] || echo refused; done; } >wrong 2>&1 & :");
	if (backend_has_hooks())
		shell_do(shell, "{ until [ -e stop ]; do cat ../vault/key; done; } >leaked 2>/dev/null & :");
	for (size_t i = 0; i < MAX(counted_here(200), (size_t)6); i++) {
		ALLOWED("--read", test_path(textf("more/%zu", i)));
		child_await_error_line(shell->picket, textf("more/%zu was added", i));
	}

	const struct shell_step end =
		shell_do(shell, "touch stop; wait; test ! -s wrong && test ! -s leaked");

	cr_assert_eq(end.status, 0);
	for (size_t i = 0; i < json_array_size(end.alerts); i++)
		assert_lacks(alert_key(json_array_get(end.alerts, i), "output"), "home/notes");
}

static void a_socket_opens(struct shell *shell)
{
	const char *line =
		textf("call socket AF_UNIX SOCK_STREAM 0 , connect @1 unix:%s", test_path("service"));
	AUTO(close_fd) int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	(void)snprintf(address.sun_path, sizeof(address.sun_path), "%s", test_path("service"));
	cr_assert(server >= 0 && bind(server, (struct sockaddr *)&address, sizeof(address)) == 0 &&
		  listen(server, 8) == 0);
	assert_has(told_in(shell_do(shell, "%s", line).alerts), "Baseline: outside_sockets");
	widen(shell, "--net", "service");
	assert_allowed(shell_do(shell, "%s", line), "");
}

Test(allow, paths_widen_and_nothing_else_does)
{
	use_own_home();

	struct shell *shell =
		SHELL_START(.profile = write_profile(),
			    .rules = keyed_rule("Ledger", opens_of("books/"), "action: deny"),
			    .options = NAMED("--mode", live_mode(), "--workspace", test_path("work")));

	write_file("task.yaml", "files: {read: [/]}\n"); /* Not what the run has started with. */
	shell_do(shell, "cd work");
	assert_outside(shell_do(shell, "cat '../data/" ODD "'"), "read");
	widen(shell, "--read", "data/" ODD);
	assert_allowed(shell_do(shell, "cat '../data/" ODD "'"), PLAIN);
	assert_outside(shell_do(shell, "cat '../data/a b'"), "read");
	assert_outside(shell_do(shell, "echo >>'../data/" ODD "'"), "write");
	assert_outside(shell_do(shell, "touch ../out/early"), "write");
	widen(shell, "--write", "out");
	assert_allowed(shell_do(shell, "echo made >../out/late && cat ../out/late"), "made");
	assert_has(widen(shell, "--read", "books"), "the rule \"Ledger\" still refuses it");
	denied_and_protected_files_win(shell);
	planted_links_lead_no_entry_elsewhere(shell);
	a_socket_opens(shell);
	no_act_falls_between_two_profiles(shell);
	shell_finish(shell);
}

static struct child *run_again(const char *workspace, const char *const *options)
{
	return PICKET_RUN(.argv = ARGS("cat", test_path("data/" ODD), test_path("data/a b")),
			  .profile = "agent", .folder = make_folder(workspace), .options = options);
}

static void check_shows_it(const char *path)
{
	const char *const workspace = test_path("work");

	assert_has(ORDER("check", "--backend", "lsm", "--workspace", workspace), path);
	assert_has(ORDER("check", "--backend", "lsm", "--workspace", workspace, "--json"), "127.0.0.1:81");
	assert_lacks(ORDER("check", "--backend", "lsm", "--workspace", workspace, "--no-saved"),
		     "127.0.0.1:81");
	assert_has(ORDER("check", "--backend", "lsm", "--no-saved", path), "127.0.0.1:81");
}

Test(allow, what_is_saved_holds_in_the_next_run_there)
{
	use_own_home();
	write_profile();

	struct child *first = PICKET_START(.argv = SHELL("echo ready; read -r _"), .profile = "agent",
					   .folder = test_path("work"), .options = NAMED());

	child_await_line(first, "ready");

	const struct child *answer = ALLOW("--read", test_path("data/" ODD), "--save");
	const char *saved = strstr(ALLOWED("--net", "localhost:81", "--save"),
				   test_path("home/.picket/v1/allowed/work-"));

	if (backend_has_hooks())
		assert_status(answer, 0);
	else
		assert_declined(answer, "stays refused in this run: on the tracepoint backend");
	assert_status(child_finish(first), 1);
	cr_assert(saved);
	saved = textf("%.*s", (int)strcspn(saved, ","), saved);

	const struct child *next = run_again("work", NULL);

	cr_assert_str_eq(next->out, PLAIN, "%s", child_report(next));
	assert_has(next->err, textf("the profile has the entries saved in %s", saved));
	cr_assert_str_empty(run_again("work", ARGS("--no-saved"))->out);
	cr_assert_str_empty(run_again("other", NULL)->out);
	check_shows_it(saved);

	/* Not even root under a profile that lists no file. */
	const char *text = read_file(saved);

	PICKET_RUN(.argv = SHELL(textf("echo >>%s; rm %s", saved, saved)), .profile = "baseline");
	cr_assert_str_eq(read_file(saved), text);
}

Test(allow, a_user_cannot_widen_what_root_runs_as_them)
{
	struct agent_stage *stage = agent_stage_set(PERSON_ID);

	use_own_state();
	agent_start(stage, NAMED());
	assert_status(ALLOW("--net", "localhost:81", "--save"), 0);
	assert_status(child_finish(stage->picket), 0);
	agent_start(stage, NULL);
	assert_has(child_finish(stage->picket)->err, "the entries saved in");

	agent_start(stage, NAMED("--user", "ada"));
	assert_declined(ALLOW("--net", "localhost:82", "--save"), "another user's by --user");
	assert_lacks(child_finish(stage->picket)->err, "the entries saved in");
}

Test(allow, a_sandbox_that_came_first_cannot_save_entries_for_itself)
{
	use_own_home();

	const struct child *run = PICKET_RUN(
			.argv = SHELL(
				"mkdir -p ~/.picket/v1/allowed; echo >~/.picket/v1/allowed/x.yaml; echo >~/other"),
			.profile = write_file("net.yaml", "extends: baseline\nnetwork: {allow: []}\n"));

	cr_assert(file_exists("home/other"), "%s", child_report(run));
	cr_assert(!file_exists("home/.picket/v1/allowed/x.yaml"), "%s", child_report(run));
}

static const char *connect_line(const struct listener *server)
{
	return textf("bash -c 'echo >/dev/tcp/127.0.0.1/%u' 2>/dev/null", server->port);
}

static bool succeeds(struct child *run, const char *line)
{
	child_send(run, "%s; echo \"status\" $?\n", line);
	return *child_await_line(run, "status ") == '0';
}

Test(allow, a_run_that_has_joined_the_daemon_widens_and_a_selected_sandbox_does_not)
{
	use_own_home();
	write_profile();

	const struct listener *server = listener_open(AF_INET, SOCK_STREAM);
	const char *endpoint = textf("127.0.0.1:%u", server->port);
	const char *theirs = write_file("boxes.yaml", "extends: none\nnetwork: {allow: []}\n");
	struct test_daemon *daemon = DAEMON_START(.rules = deny_open_rule("Vault", test_path("vault/key")));
	struct child *run = DAEMON_START_RUN(daemon, .profile = "agent", .folder = test_path("work"),
					     .options = NAMED(), .argv = ARGS("sh"));

	assert_has(child_await_error_line(run, "sandbox " SANDBOX), " of the daemon");
	cr_assert(!succeeds(run, connect_line(server)));
	assert_status(OPERATE(daemon, "allow", SANDBOX, "--net", endpoint), 0);
	cr_assert(succeeds(run, connect_line(server)));
	cr_assert(!succeeds(run, "cat ../home/notes"));
	assert_status(
		OPERATE(daemon, "allow", SANDBOX, "--read", test_path("home"), "--read", test_path("vault")),
		!backend_has_hooks());

	daemon_write_config(daemon, textf("sandboxes: [{match: {cgroup: '%s/boxes/*'}, profile: %s}]\n",
					  daemon->scope, theirs));
	daemon_reload_now(daemon);
	cr_assert(succeeds(run, connect_line(server)));
	cr_assert_eq(succeeds(run, "cat ../home/notes"), backend_has_hooks());
	cr_assert(!succeeds(run, "cat ../vault/key"));
	cr_assert_eq(listener_arrivals(server), 2);

	struct child *box = DAEMON_START_IN(daemon, "boxes/a", .argv = ARGS("sh"));

	assert_declined(OPERATE(daemon, "allow", "a", "--net", endpoint), theirs);
	cr_assert(!succeeds(box, connect_line(server)));
}

Test(allow, nobody_inside_a_sandbox_may_and_there_is_a_limit)
{
	use_own_home();

	struct shell *shell =
		SHELL_START(.profile = write_file("net.yaml", "extends: none\nnetwork: {allow: []}\n"),
			    .options = NAMED());
	const struct shell_step inside =
		shell_do(shell, "%s allow " SANDBOX " --net localhost:1", picket_path());

	cr_assert(inside.status == 1 && strstr(inside.out, "nobody inside a sandbox may ask"), "%s",
		  inside.out);
	assert_has(ALLOWED("--read", "/srv"), "has no files.read, and so allows /srv already");
	for (int batch = 0; batch < 8; batch++) {
		assert_status(
			RUN(.argv = SHELL(textf("%s allow " SANDBOX " $(seq -f '--net h%d-%%g.test:443' 32)",
						picket_path(), batch))),
			0);
		child_await_error_line(shell->picket, textf("h%d-32.test:443 was added", batch));
	}
	assert_declined(ALLOW("--net", "localhost:1"), "at most 256 more entries");
	assert_has(child_finish(shell->picket)->err, "receipt: and 236 more were added");
}

Test(allow, a_member_widens_and_saves_for_their_own_run_whose_alerts_go_to_their_log)
{
	const struct listener *server = listener_open(AF_INET, SOCK_STREAM);
	const char *endpoint = textf("127.0.0.1:%u", server->port);
	const struct test_daemon *daemon = members_daemon(NULL);
	const char *start = textf("mkdir -p project; export HOME=$PWD; cd project; %s run --name " SANDBOX,
				  shared_picket());
	struct child *run =
		START_AS(daemon, ADA, "script", "-qec", textf("%s -- env PS1= sh +m", start), "/dev/null");
	const char *log = child_await_line(run, "alerts go to ");

	log = textf("%.*s", (int)strcspn(log, ","), log);
	write_file("closed/secret", SECRET);
	make_symlink("closed/link", test_path("hidden-name"));
	cr_assert_eq(chmod(test_path("closed"), 0700), 0);
	cr_assert(!succeeds(run, connect_line(server)));
	assert_refused(PICKET_AS(daemon, BOB, "allow", SANDBOX, "--net", endpoint), 1, "no sandbox");
	assert_has(output_of(PICKET_AS(daemon, ADA, "allow", SANDBOX, "--net", endpoint, "--save")),
		   work_of(ADA));
	cr_assert(succeeds(run, connect_line(server)));

	/* Root follows no link for a member that the member could not. */
	const struct child *probe =
		PICKET_AS(daemon, ADA, "allow", SANDBOX, "--read", test_path("closed/link"));

	assert_lacks(JOIN(probe->out, probe->err), "hidden-name");
	assert_lacks(run->out, "[denied");
	assert_has(output_of(RUN_AS(daemon, ADA, "cat", log)), "without a restart: picket allow");
	cr_assert_neq(RUN_AS(daemon, BOB, "cat", log)->status, 0);
	child_send(run, "exit\n");
	assert_has(child_wait(run)->out, "was added to network.allow, by uid 61001");
	assert_status(RUN_AS(daemon, ADA, "sh", "-c", textf("%s -- %s", start, connect_line(server))), 0);
	cr_assert_eq(listener_arrivals(server), 2);
}
