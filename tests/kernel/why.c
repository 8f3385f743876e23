/* `picket why` and `picket hook`, from inside real sandboxes and from outside. */
#include "kernel/agent_stage.h"
#include "kernel/container_stage.h"
#include "kernel/warden_stage.h"
#include "support/namespaces.h"
#include "why/protocol.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/un.h>

#define TOKEN  \
	"ghp_" \
	"0123456789abcdefghijABCDEFGHIJ012345"
#define CALL_ID "toolu_01A09q90qw90lq917835lq9"
#define CLAIMED "picket.claimed.tool_use_id"

static const char *hook_input(const char *event, const char *id)
{
	return textf("{\"session_id\": \"s\", \"hook_event_name\": \"%s\", \"tool_name\": \"Bash\", "
		     "\"tool_input\": {\"command\": \"ls\"}, \"tool_use_id\": \"%s\"}",
		     event, id);
}

/* Its folder, since the build's may be closed to other users. */
static const char *shelve_programs(void)
{
	copy_program("bin/picket", picket_path());
	copy_program("bin/visitor", helper_path("visitor"));
	return test_path("bin");
}

/* Asks right after the line, so that no wait of the test's helps the answer. */
static const char *why_after(struct agent_stage *stage, const char *line)
{
	const struct shell_step step =
		agent_do(stage, "(%s) >/dev/null 2>&1; %s why", line, test_path("bin/picket"));

	cr_assert_eq(step.status, 0, "%s", agent_report(step));
	return step.out;
}

static const char *hook_line(const char *event, const char *id)
{
	return textf("echo '%s' | %s hook", hook_input(event, id), test_path("bin/picket"));
}

static void asking_is_no_refusal(struct agent_stage *stage)
{
	const struct shell_step step = agent_do(stage, "cat README; id -u; %s why", test_path("bin/picket"));

	assert_allowed(step, "picket has reported no refusal in the sandbox " SANDBOX);
	assert_has(step.out, textf(PLAIN "%d\n", PERSON_ID));
}

static void the_profile_explains_itself(struct agent_stage *stage)
{
	const char *plan = in_home(stage, "notes/plan");
	const char *text = why_after(stage, "cat ~/notes/plan README; cat ~/notes/plan");

	assert_has(text,
		   textf("Reading %s is outside files.read.\n   Refused: cat, 2 times, last at ", plan));
	assert_has(text, textf("The operator can allow it with: --allow-read %s\n", plan));
	assert_has(text, "Approval cannot be asked. Do not retry");
	assert_lacks(text, "README");
	assert_has(why_after(stage, "cat ~/.ssh/id_ed25519"), "Entry: ~/.ssh (");
	assert_has(why_after(stage, textf("./call socket AF_INET SOCK_STREAM 0 , connect @1 v4:%u",
					  stage->server->port)),
		   textf("--allow-net 127.0.0.1:%u\n", stage->server->port));
	assert_has(why_after(stage, "unshare -U true"), "permit: [user_namespaces]\n");
	text = why_after(stage, "echo >~/out/" TOKEN);
	assert_has(text, "/out/ghp_[masked] is outside files.write");
	assert_lacks(text, TOKEN);
}

static void a_rule_names_its_tests_and_its_request(struct agent_stage *stage)
{
	const char *text = why_after(stage, "cat deploy.key");
	const char *request = alert_key(json_array_get(json_object_get(sandbox_row(), "requests"), 0), "id");

	assert_has(text, "Rule: \"Key\": A rule of a test\n");
	assert_has(text, "and fd.name endswith .key\n");
	assert_has(text, "and not proc.name in (...)\n");
	assert_lacks(text, "trusted");
	assert_has(text, textf("picket approve %s\n   Approval has been asked. Do not retry until", request));
	assert_has(ORDER("why", SANDBOX), "and not proc.name in (trusted)\n");
	assert_has(ORDER("why"), textf("To allow it: picket approve %s\n", request));
	ORDER("approve", request);
	assert_has(why_after(stage, ":"), "You may try again.");
	assert_allowed(agent_do(stage, "cat deploy.key"), PLAIN);
}

static void the_hook_tells_of_its_call_alone(struct agent_stage *stage)
{
	const char *begin = hook_line("PreToolUse", CALL_ID);
	struct shell_step step = agent_do(stage, "%s && cat README >/dev/null && %s", begin,
					  hook_line("PostToolUse", CALL_ID));

	cr_assert(!step.status && !*step.out && !json_array_size(step.alerts), "%s", agent_report(step));
	step = agent_do(stage, "%s; cat ~/diary/monday 2>/dev/null; %s; cat ~/.bashrc 2>/dev/null; :", begin,
			hook_line("PostToolUseFailure", CALL_ID));

	const json_t *output = json_object_get(json_array_get(json_lines(step.out), 0), "hookSpecificOutput");

	cr_assert_str_eq(alert_key(output, "hookEventName"), "PostToolUseFailure");
	assert_has(alert_key(output, "additionalContext"), "diary/monday is outside files.read");
	assert_lacks(alert_key(output, "additionalContext"), "notes/plan");
	expect_told(step, "Profile: files.read=denied, Profile: files.read=denied");
	assert_field(json_array_get(step.alerts, 0), CLAIMED, CALL_ID);
	assert_field(json_array_get(step.alerts, 0), "picket.claimed.tool_name", "Bash");
	cr_assert_null(
		json_object_get(json_object_get(json_array_get(step.alerts, 1), "output_fields"), CLAIMED));
	assert_has(ORDER("why", SANDBOX), "by the sandbox's own claim: " CALL_ID);
	child_await_error_line(stage->picket, "; the sandbox claims the tool call " CALL_ID "]");
}

static void remove_file(void *path)
{
	unlink(path);
}

static const char *listen_as(uid_t uid, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	strncpy(address.sun_path, path, sizeof(address.sun_path) - 1);
	cr_assert(fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0);
	at_test_end(remove_file, (void *)path);
	cr_assert(chmod(path, 0666) == 0 && seteuid(uid) == 0 && listen(fd, 1) == 0 && seteuid(0) == 0);
	return path;
}

/* Neither root's own sockets elsewhere, nor one among the desks that is not root's. */
static void no_other_socket_opens(struct agent_stage *stage)
{
	const char *const paths[] = { listen_as(0, test_path("service")),
				      listen_as(PERSON_ID,
						textf(DESK_FOLDER "/%s", basename(test_folder()))) };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		const struct shell_step step =
			agent_do(stage, "timeout 10 %s ask %s", test_path("bin/visitor"), paths[i]);

		cr_assert(step.status == 1 || step.status == 128 + SIGKILL, "%s", agent_report(step));
	}
	assert_failed(agent_do(stage, "%s release " SANDBOX, test_path("bin/picket")));
	assert_has(agent_do(stage, "%s why other", test_path("bin/picket")).out, "only its own refusals");
}

static void it_answers_at_raised_levels(struct agent_stage *stage)
{
	ORDER("tighten", SANDBOX);
	assert_has(why_after(stage, "cp call new && ./new getpid"),
		   "The level restricted refuses the new program");
	ORDER("isolate", SANDBOX);

	const char *text = why_after(stage, ":");

	assert_has(text, ", which is isolated:");
	assert_has(text, "Do not retry until the sandbox is released.");
	ORDER("release", SANDBOX);
	assert_lacks(why_after(stage, ":"), "until the sandbox is released");
}

Test(why, a_lone_run_explains_itself_to_its_user)
{
	enter_own_namespaces();
	use_own_state();

	struct agent_stage *stage = agent_stage_set(PERSON_ID);
	const char *rules = JOIN(
		keyed_rule("Key",
			   ON_OPEN
			   "(fd.name endswith .pem or fd.name endswith .key) and not proc.name in (trusted)",
			   "action: ask"),
		keyed_rule("Taint", opens_of("nothing"), "escalate: isolated"));

	write_file(in_home(stage, "project/deploy.key"), PLAIN);
	agent_start(stage, NAMED("-r", write_file("rules.yaml", rules), "--allow-read", shelve_programs()));

	const char *desk = textf(DESK_FOLDER "/%s", alert_key(sandbox_row(), "id"));

	asking_is_no_refusal(stage);
	the_profile_explains_itself(stage);
	the_hook_tells_of_its_call_alone(stage);
	a_rule_names_its_tests_and_its_request(stage);
	no_other_socket_opens(stage);
	it_answers_at_raised_levels(stage);
	cr_assert(file_exists(desk));
	child_finish(stage->picket);
	cr_assert_not(file_exists(desk));
}

static const char *why_in(const struct test_daemon *daemon, const char *cgroup)
{
	return output_of(DAEMON_RUN_IN(daemon, cgroup, .argv = ARGS(picket_path(), "why")));
}

static const char *desk_of(const struct test_daemon *daemon)
{
	cr_assert_eq(setenv("PICKET_STATE_DIR", daemon->state, true), 0);
	return desk_path("daemon", test_arena());
}

static void each_reads_only_its_own(const struct test_daemon *daemon)
{
	cr_assert_not(can_read(daemon, "boxes/a", "first"));
	cr_assert_not(can_read(daemon, "boxes/b", "second"));
	assert_has(why_in(daemon, "boxes/a"), "Rule: \"First\"");
	assert_lacks(why_in(daemon, "boxes/a"), "second");
	assert_has(why_in(daemon, "boxes/b"), "Rule: \"Second\"");
	assert_lacks(why_in(daemon, "boxes/b"), "first");
	assert_has(why_in(daemon, "boxes/b/below/deep"), "Rule: \"Second\"");
	assert_has(why_in(daemon, "boxes/c"), "no refusal");
	assert_declined(DAEMON_RUN_IN(daemon, "boxes/a", .argv = ARGS(picket_path(), "why", "b")),
			"only its own");
	assert_has(
		DAEMON_RUN_IN(daemon, "callers", .argv = ARGS(helper_path("visitor"), "ask", desk_of(daemon)))
			->out,
		DESK_STRANGER);
	cr_assert_eq(json_array_size(json_lines(output_of(OPERATE(daemon, "why", "--json")))), 2);
	assert_lacks(output_of(OPERATE(daemon, "why", "a")), "second");
}

static void a_claim_stays_in_its_sandbox_and_changes_no_verdict(const struct test_daemon *daemon)
{
	assert_status(DAEMON_RUN_IN(daemon, "boxes/a", .argv = ARGS(picket_path(), "hook"),
				    .input = hook_input("PreToolUse", "x\\\"]\\n<b>")),
		      0);
	cr_assert_not(can_read(daemon, "boxes/a", "second"));
	cr_assert(can_read(daemon, "boxes/a", TWIN));
	cr_assert_not(can_read(daemon, "boxes/b", "first"));
	assert_field(daemon_alert_in(daemon, "Second", "a"), CLAIMED, "x????b?");
	cr_assert_null(json_object_get(
		json_object_get(daemon_alert_in(daemon, "First", "b"), "output_fields"), CLAIMED));
}

static struct child *start_shell(const struct test_daemon *daemon, const char *name)
{
	struct child *run = DAEMON_START_RUN(
		daemon, .profile = "agent", .folder = make_folder("work"),
		.options = ARGS("--name", name, "--allow-read", test_folder(), "--env", "PICKET_STATE_DIR"),
		.argv = ARGS("sh"));

	assert_has(child_await_error_line(run, textf("sandbox %s", name)), " of the daemon");
	return run;
}

static const char *done_in(struct child *shell, const char *line)
{
	const size_t start = strlen(shell->out);

	child_send(shell, "(%s) 2>&1; echo; echo @done\n", line);
	child_await_line(shell, "@done");
	return textf("%s", shell->out + start);
}

static void runs_that_have_joined(const struct test_daemon *daemon)
{
	struct child *one = start_shell(daemon, "one");
	struct child *two = start_shell(daemon, "two");
	const char *id = alert_key(daemon_sandbox(daemon, "one"), "id");
	const char *text =
		done_in(one, textf("%s; cat ../first; ../bin/picket why", hook_line("PreToolUse", CALL_ID)));

	assert_has(text, "Rule: \"First\"");
	assert_has(text, textf("and fd.name = %s\n", test_path("first")));
	assert_has(output_of(OPERATE(daemon, "why", "one")), textf("and fd.name = %s\n", test_path("first")));
	assert_field(daemon_alert_in(daemon, "First", "one"), CLAIMED, CALL_ID);
	assert_has(done_in(one, "env -u TMPDIR ../bin/picket why"), "Rule: \"First\"");
	assert_has(done_in(one, textf("../bin/visitor ask " DESK_FOLDER "/%s", id)), "First");
	assert_has(done_in(two, textf("../bin/visitor ask " DESK_FOLDER "/%s", id)), DESK_STRANGER);
	text = done_in(two, textf("TMPDIR=/run/picket-tmp/%s ../bin/picket why", id));
	assert_has(text, "no refusal in the sandbox two");
	child_finish(one);
	child_finish(two);
}

static void no_caller_holds_it_up(const struct test_daemon *daemon)
{
	const char *visitor = helper_path("visitor");
	const char *desk = desk_of(daemon);
	struct child *crowd = DAEMON_START_IN(daemon, "boxes/c", .argv = ARGS(visitor, "crowd", desk));

	child_await_line(crowd, "crowded");
	assert_has(why_in(daemon, "boxes/a"), "Rule: \"First\"");
	assert_has(why_in(daemon, "boxes/c"), "no refusal");
	child_finish(crowd);
	assert_has(
		output_of(DAEMON_RUN_IN(daemon, "boxes/c", .argv = ARGS(visitor, "say", desk, "release a"))),
		"malformed");

	cr_assert_eq(kill(daemon->child->pid, SIGSTOP), 0);

	struct child *lingering = DAEMON_START_IN(daemon, "boxes/c", .argv = ARGS(visitor, "linger", desk),
						  .seconds = in_guest() ? 40 : 15);

	child_await_line(lingering, "sent");
	cr_assert_eq(kill(daemon->child->pid, SIGCONT), 0);
	assert_has(output_of(child_finish(lingering)), "\"refusals\":[]");
}

static void without_the_daemon_the_hook_is_silent(const struct test_daemon *daemon)
{
	daemon_kill(daemon);
	cr_assert_not(can_read(daemon, "boxes/a", "first"));

	const struct child *hook = DAEMON_RUN_IN(daemon, "boxes/a", .argv = ARGS(picket_path(), "hook"),
						 .input = hook_input("PostToolUse", CALL_ID));

	cr_assert(!hook->status && !*hook->out && !*hook->err, "%s", child_report(hook));
	assert_declined(DAEMON_RUN_IN(daemon, "boxes/a", .argv = ARGS(picket_path(), "why")),
			"does not answer");
	assert_disarms(daemon);
	cr_assert_not(file_exists(desk_of(daemon)));
}

Test(why, the_daemon_tells_each_sandbox_of_itself_alone)
{
	struct test_daemon *daemon =
		DAEMON_START(.rules = JOIN(stage_decoy(), rule_on_file("First", "first", "action: deny"),
					   rule_on_file("Second", "second", "action: deny")),
			     .config = "sandboxes: [{match: {cgroup: 'boxes/*'}, profile: baseline}]\n");

	shelve_programs();
	each_reads_only_its_own(daemon);
	a_claim_stays_in_its_sandbox_and_changes_no_verdict(daemon);
	runs_that_have_joined(daemon);
	no_caller_holds_it_up(daemon);
	without_the_daemon_the_hook_is_silent(daemon);
}

static json_t *mounts_for_picket(bool has_desk)
{
	const char *const binds[][2] = { { "/why", picket_path() },
					 { "/lib", "/lib" },
					 { "/lib64", file_exists("/lib64") ? "/lib64" : "/lib" },
					 { DESK_FOLDER, has_desk ? DESK_FOLDER : make_folder("empty") } };
	json_t *mounts = loose_json("[]");

	for (size_t i = 0; i < ARRAY_SIZE(binds); i++)
		json_array_append(
			mounts, loose_json("{'destination': '%s', 'source': '%s', 'options': ['bind', 'ro']}",
					   binds[i][0], binds[i][1]));
	return mounts;
}

Test(why, a_container_needs_the_folder_of_the_desks)
{
	struct container_stage *stage = container_stage_new();
	const char *script = textf("cat /decoy; PICKET_STATE_DIR=%s /why why", stage->daemon->state);

	daemon_write_rules(rule_with("Decoy", ON_OPEN "fd.name = /decoy", "action: deny"));
	daemon_write_config(
		stage->daemon,
		container_config(stage, "", "sandboxes: [{match: {engine: any}, profile: container}]\n"));
	daemon_up(stage->daemon);
	assert_has(output_of(CONTAINER_RUN(stage, .argv = SHELL(script), .uid = 1000,
					   .mounts = mounts_for_picket(true))),
		   "1. Reading /decoy is against a rule.");
	assert_declined(
		CONTAINER_RUN(stage, .argv = SHELL(script), .uid = 1000, .mounts = mounts_for_picket(false)),
		"is not mounted in it");
}
