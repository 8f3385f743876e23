/* `picket run` inside a sandbox. The enclosing one is a member's run, one of root's, or a selected cgroup. */
#include "kernel/members_stage.h"
#include "support/listener.h"

#include <signal.h>

/* Beside the workspace, where the enclosing profile does not reach. */
#define BEYOND "beyond"

static const char *const *words_of(const char *const *head, const char *script)
{
	VEC(const char *) words = { 0 };
	const char *const *const parts[] = { ARGS(shared_picket(), "run", "--allow-read", test_path("bin"),
						  "--env", "PICKET_STATE_DIR"),
					     head, ARGS("--", "sh", "-c", script) };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		for (const char *const *word = parts[i]; *word; word++)
			VEC_PUSH(test_arena(), &words, *word);
	VEC_PUSH(test_arena(), &words, NULL);
	return words.items;
}

/* A line for a shell, which runs the script in a sandbox with these options. */
#define NESTED(script, ...) shell_line(words_of(ARGS(__VA_ARGS__), script))
#define START_OUTER(daemon, script, ...) start_as(daemon, ADA, "users", words_of(ARGS(__VA_ARGS__), script))

static const char *in_work(const char *name)
{
	return textf("%s/%s", work_of(ADA), name);
}

static void it_is_narrower(const struct test_daemon *daemon)
{
	const char *inner =
		"cat ../notes; echo; cat inside; echo; echo x >made; echo x >$TMPDIR/x; echo \"tmp $TMPDIR\"; exit 3";

	write_file(in_work("notes"), "outer notes");
	cr_assert_eq(chown(make_folder(in_work("tool")), ADA, ADA), 0);
	write_file(in_work("tool/inside"), PLAIN);

	const struct child *run = child_finish(
		START_OUTER(daemon,
			    textf("cd tool; %s; echo status $?; ls $TMPDIR; echo then $(cat ../notes)",
				  NESTED(inner, "--alerts", "inner.json")),
			    "--alerts", "outer.json"));

	assert_has(run->out, "status 3\nthen outer notes\n");
	assert_has(run->out, PLAIN "\ntmp /run/picket-tmp/");
	cr_assert_eq(count_in(run->out, "outer notes"), 1);
	cr_assert_eq(count_in(run->out, "/picket-"), 2, "the private folder is not in the enclosing one: %s",
		     run->out);
	cr_assert(file_exists(in_work("tool/made")));
	cr_assert_eq(json_array_size(
			     alerts_by_rule(read_alerts(in_work("tool/inner.json")), "Profile: files.read")),
		     1, "%s", child_report(run));
	cr_assert_str_empty(read_file(in_work("outer.json")), "to start one raises alerts");
	cr_assert_eq(strstr(run->err, "a nested run can make no mounts") == NULL, backend_has_hooks());
}

static void its_denials_hold_within_what_it_allows(const struct test_daemon *daemon)
{
	write_file(in_work("key"), SECRET);
	write_file(in_work("tool.yaml"), "extends: agent\nfiles: {deny: [key]}\n");

	const struct child *run = child_finish(
		START_OUTER(daemon, NESTED("cat key; touch .envrc; echo done", "--profile", "./tool.yaml"),
			    "--no-receipt"));

	cr_assert_str_eq(run->out, "done\n", "%s", child_report(run));
	cr_assert(!file_exists(in_work(".envrc")));
}

static void an_agents_profile_works_in_it(const struct test_daemon *daemon)
{
	const char *inner = "git --version && touch $CLAUDE_CONFIG_DIR/login && echo $CLAUDE_CONFIG_DIR";
	const struct child *run = child_finish(
		START_OUTER(daemon, NESTED(inner, "--profile", "claude"), "--profile", "claude"));

	assert_status(run, 0);
	assert_has(run->out, "\n/run/picket-tmp/");
	cr_assert_eq(count_in(run->err, "receipt: refused nothing"), 2, "%s", child_report(run));
	assert_lacks(run->err, "preflight");
}

static void asking_for_more_gives_no_more(const struct test_daemon *daemon)
{
	const struct listener *open = listener_open(AF_INET, SOCK_STREAM);
	const struct listener *shut = listener_open(AF_INET, SOCK_STREAM);
	const char *beyond = write_file(BEYOND "/file", SECRET);
	const char *act = shared_helper("act");
	const char *tries = textf(
		"cat %s; cat %s; touch %s/made; %s tcp 127.0.0.1 %s; %s tcp 127.0.0.1 %s; "
		"unshare -U true && echo unshared; echo $$ >%s/cgroup.procs && echo left; echo key=$KEY; cat %s",
		beyond, test_path(DECOY), test_path(BEYOND), act, shut->port_text, act, open->port_text,
		daemon_cgroup(daemon, "users"), test_path(TWIN));

	cr_assert_eq(chown(test_path(BEYOND), ADA, ADA), 0);
	cr_assert_eq(chown(textf("%s/users/cgroup.procs", daemon->scope), ADA, ADA), 0);
	cr_assert_eq(setenv("KEY", SECRET, true), 0);

	const char *script = JOIN(NESTED(tries, "--allow-write", test_path(BEYOND), "--allow-read",
					 test_folder(), "--allow-net", "127.0.0.1:*", "--env", "KEY"),
				  ";", NESTED(tries, "--profile", "none", "--mode", "audit"));
	const struct child *run = child_finish(START_OUTER(daemon, script, "--allow-read", test_path(DECOY),
							   "--allow-read", test_path(TWIN), "--allow-net",
							   textf("127.0.0.1:%s", open->port_text)));

	cr_assert_eq(count_in(run->out, "key=\n" PLAIN), 2, "%s", child_report(run));
	assert_lacks(run->out, SECRET);
	assert_lacks(run->out, "unshared");
	assert_lacks(run->out, "left");
	cr_assert(!file_exists(BEYOND "/made"));
	cr_assert(listener_arrivals(open) == 2 && listener_arrivals(shut) == 0);
	cr_assert_eq(json_array_size(daemon_alerts(daemon, "Decoy", 2)), 2);
}

static void the_supervisor_is_no_way_out(const struct test_daemon *daemon)
{
	cr_assert_eq(chown(make_folder(BEYOND), ADA, ADA), 0);

	const char *script =
		JOIN(NESTED("echo ran", "-r", write_file(BEYOND "/rules.yaml", "- " SECRET "\n")), ";",
		     NESTED("echo ran", "--alerts", test_path(BEYOND "/alerts")), ";",
		     NESTED("echo ran", "--record", "run.rec"));
	const struct child *run = child_finish(START_OUTER(daemon, script, "--no-receipt"));

	assert_refused(run, 125, "a nested run cannot have --record");
	cr_assert_str_empty(run->out);
	assert_lacks(run->err, SECRET);
	cr_assert(!file_exists(BEYOND "/alerts"));
}

static void enclosing_levels_reach_it(const struct test_daemon *daemon)
{
	const struct listener *open = listener_open(AF_INET, SOCK_STREAM);
	const char *endpoint = textf("127.0.0.1:%s", open->port_text);
	const char *connect = textf(": </dev/tcp/127.0.0.1/%s", open->port_text);
	const char *inner =
		textf("exec bash -c '%s; echo first; read -r _; (%s) || echo cut'", connect, connect);
	struct child *run = START_OUTER(
		daemon, JOIN(NESTED(inner, "--name", "inner", "--allow-net", endpoint), "; read -r _"),
		"--name", "outer", "--allow-net", endpoint);

	child_await_line(run, "first");
	cr_assert_eq(listener_arrivals(open), 1);

	const char *cgroup =
		textf("users/picket-%s/picket-%s", alert_key(daemon_sandbox(daemon, "outer"), "id"),
		      alert_key(daemon_sandbox(daemon, "inner"), "id"));

	assert_status(OPERATE(daemon, "freeze", "outer"), 0);
	assert_status(OPERATE(daemon, "freeze", "inner"), 0);
	assert_status(OPERATE(daemon, "release", "inner"), 0);
	EVENTUALLY(is_frozen(daemon, cgroup), "the nested run is not frozen");
	assert_status(OPERATE(daemon, "release", "outer"), 0);
	assert_status(OPERATE(daemon, "isolate", "outer"), 0);
	child_send(run, "\n");
	child_await_line(run, "cut");
	cr_assert_eq(listener_arrivals(open), 0);
	child_await_error_line(run, "receipt: lost no event");
	child_finish(run);
}

static void it_ends_with_the_enclosing_one(const struct test_daemon *daemon)
{
	const char *innermost = NESTED("echo pid $$; exec sleep 600", "--name", "third");
	struct child *run = START_OUTER(daemon, JOIN(NESTED(innermost, "--name", "second"), " & read -r _"),
					"--name", "first");
	const pid_t command = number_in(child_await_line(run, "pid "));

	daemon_sandbox(daemon, "third");
	child_finish(run);
	cr_assert(!process_is_alive(command));
	EVENTUALLY(OPERATE(daemon, "ps", "second")->status && OPERATE(daemon, "ps", "third")->status,
		   "a nested run is still listed");
}

/* As root with its capabilities, which the baseline keeps from loading programs. */
static void other_sandboxes_can_nest(const struct test_daemon *daemon)
{
	const char *script =
		NESTED(textf("cat %s; cat %s; cat %s", test_path(TWIN), test_path(DECOY), test_path("own")),
		       "--profile", "baseline", "-r",
		       write_file("own.yaml", rule_on_file("Own", "own", "action: deny")));
	const struct child *runs[] = {
		child_finish(DAEMON_START_RUN(daemon, .profile = "baseline", .argv = SHELL(script))),
		child_finish(start_as(daemon, EVE, "boxes/a", SHELL(script))),
	};

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		cr_assert_str_eq(runs[i]->out, PLAIN, "%s", child_report(runs[i]));
		assert_has(runs[i]->err, ", nested, ");
		assert_has(runs[i]->err, "1 by \"Own\"");
	}
	daemon_alert_in(daemon, "Decoy", "a");
}

Test(nested, it_is_narrower_and_never_wider)
{
	const struct test_daemon *daemon = members_daemon(stage_decoy());

	it_is_narrower(daemon);
	asking_for_more_gives_no_more(daemon);
}

/* Each nested run loads programs, which takes a minute or more in a guest. */
Test(nested_variants, it_keeps_to_whatever_encloses_it)
{
	const struct test_daemon *daemon = members_daemon(stage_decoy());

	its_denials_hold_within_what_it_allows(daemon);
	an_agents_profile_works_in_it(daemon);
	the_supervisor_is_no_way_out(daemon);
	enclosing_levels_reach_it(daemon);
	it_ends_with_the_enclosing_one(daemon);
	other_sandboxes_can_nest(daemon);
}
