/* A client that does not keep to delegate/protocol.h. Each case runs in a child of the test, as a member. */
#include "delegate/request.h"
#include "door/client.h"
#include "kernel/members_stage.h"
#include "sandbox/cgroup.h"

#include <grp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static void queue_request(struct line *line, const char *const *arguments)
{
	struct submission submission = { 0 };
	struct profile_request request = { .context.workspace = "/nonexistent" };
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(profile_free) struct profile none = { 0 };

	request.context.tmp = "/tmp";
	VEC_PUSH(test_arena(), &request.names, PROFILE_NONE);
	profile_load(&none, &request, &diagnostics);
	submission.shape = profile_shape(&none);
	for (; *arguments; arguments++)
		line_queue(line, MESSAGE_ARGUMENT, str_of(*arguments));
	request_queue_context(line, &request.context, test_folder());
	line_queue(line, MESSAGE_SUBMIT, KEY_OF(submission));
}

/* Writes what the supervisor says to stdout. False at the end of the connection. */
static bool hear_until(struct line *line, enum message_kind kind)
{
	line_flush(line, -1);
	while (line_receive(line, SIZE_MAX, -1) == 0) {
		if (line->kind == kind)
			return true;
		if (line->kind == MESSAGE_OUTPUT)
			write_all(STDOUT_FILENO, str_slice(buf_str(&line->body), 1, line->body.len));
	}
	return false;
}

static void park(struct line *line, bool in_child, bool gives_up_privileges)
{
	queue_request(line, ARGS("run", "--profile", "none", "--", "true"));
	if (!hear_until(line, MESSAGE_READY))
		return;

	const pid_t child = in_child ? fork() : 0;

	if (child == 0) {
		if (gives_up_privileges)
			prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
		line_queue(line, MESSAGE_PARKED, str_of(""));
		line_flush(line, -1);
	}
	if (child == 0 && in_child) {
		close(line->fd);
		pause();
	}
	if (hear_until(line, MESSAGE_GO))
		write_all(STDOUT_FILENO, str_of("let in\n"));
	if (child > 0)
		kill(child, SIGKILL);
}

static void park_as_agreed(struct line *line)
{
	park(line, true, true);
}

static void park_with_privileges_to_gain(struct line *line)
{
	park(line, true, false);
}

static void park_itself(struct line *line)
{
	park(line, false, true);
}

/* The member could read it, but a sandbox of the member's might not. */
static void name_a_file_without_its_text(struct line *line)
{
	queue_request(line, ARGS("run", "--profile", "none", "-r", "unsent.yaml", "--", "true"));
	if (hear_until(line, MESSAGE_READY))
		write_all(STDOUT_FILENO, str_of("loaded\n"));
}

static void name_a_file_with_its_text(struct line *line)
{
	AUTO(buf_free) struct buf text = { 0 };

	request_queue_file(&text, test_path("unsent.yaml"), SIZE_MAX, line);
	queue_request(line, ARGS("run", "--profile", "none", "-r", test_path("unsent.yaml"), "--", "true"));
	if (hear_until(line, MESSAGE_READY))
		write_all(STDOUT_FILENO, str_of("loaded\n"));
}

static void send_too_much(struct line *line)
{
	const size_t size = ((size_t)REQUEST_MIB_MOST << 20) + 1;

	line_queue(line, MESSAGE_RECORDING, (struct str){ arena_alloc(test_arena(), 1, size), size });
	hear_until(line, MESSAGE_READY);
}

static void send_too_many(struct line *line)
{
	for (int i = 0; i <= REQUEST_PARTS_MOST; i++)
		line_queue(line, MESSAGE_ARGUMENT, str_of(""));
	hear_until(line, MESSAGE_READY);
}

static void speak_out_of_turn(struct line *line)
{
	line_queue(line, MESSAGE_GO, str_of(""));
	hear_until(line, MESSAGE_READY);
}

static void ask_before_parking(struct line *line)
{
	queue_request(line, ARGS("run", "--profile", "none", "--name", "unparked", "--", "true"));
	if (hear_until(line, MESSAGE_READY) && fork() == 0) {
		execl(test_path("bin/picket"), "picket", "ps", NULL);
		_exit(EXIT_FAILURE);
	}
	wait(NULL);
}

static _Noreturn void call(const char *cgroup, const char *output, void (*act)(struct line *line))
{
	const gid_t group = (gid_t)strtoul(MEMBERS_GROUP, NULL, 10);
	const char *why = "";

	if (!freopen(output, "w", stdout) || cgroup_write(cgroup, "cgroup.procs", "0") < 0 ||
	    setgroups(1, &group) < 0 || setresgid(ADA, ADA, ADA) < 0 || setresuid(ADA, ADA, ADA) < 0)
		_exit(EXIT_FAILURE);
	/* As after an exec. */
	prctl(PR_SET_DUMPABLE, 1L);

	struct line line = { .fd = door_connect(test_arena(), &why) };

	if (line.fd >= 0 && hear_until(&line, MESSAGE_HELLO))
		act(&line);
	else
		write_all(STDOUT_FILENO, str_of(why));
	_exit(EXIT_SUCCESS);
}

static const char *answer_to(const struct test_daemon *daemon, void (*act)(struct line *line))
{
	const char *cgroup = daemon_cgroup(daemon, "users");
	const char *output = test_path("answer");
	const pid_t child = fork();
	int status;

	cr_assert_geq(child, 0);
	if (child == 0)
		call(cgroup, output, act);
	EVENTUALLY(waitpid(child, &status, WNOHANG) == child, "the supervisor does not answer");
	cr_assert_eq(status, 0);
	return read_file(output);
}

Test(members_reach, a_run_answers_before_its_command_has_come)
{
	const struct test_daemon *daemon = members_daemon(stage_decoy());

	shared_picket();
	cr_assert_eq(setenv("PICKET_STATE_DIR", daemon->state, true), 0);
	assert_has(answer_to(daemon, ask_before_parking), "unparked");
}

Test(members_run, a_client_that_breaks_the_protocol_is_refused)
{
	const struct test_daemon *daemon = members_daemon(stage_decoy());

	write_file("unsent.yaml", rule_on_file("Own", "own", "action: deny"));
	cr_assert_eq(setenv("PICKET_STATE_DIR", daemon->state, true), 0);
	assert_has(answer_to(daemon, park_as_agreed), "let in");
	assert_has(answer_to(daemon, park_with_privileges_to_gain), "its process could gain privileges");
	assert_has(answer_to(daemon, park_itself), "its process is not the caller's child");
	assert_has(answer_to(daemon, name_a_file_with_its_text), "loaded");
	assert_has(answer_to(daemon, name_a_file_without_its_text), "the daemon refuses the run");
	assert_has(answer_to(daemon, send_too_much), "has more than 32 MiB");
	assert_has(answer_to(daemon, send_too_many), "has more than 16384");
	assert_has(answer_to(daemon, speak_out_of_turn), "is malformed");
}
