/* A run's control socket: whom it serves, and what a bad client can do to the others. */
#include "control/client.h"
#include "kernel/warden_stage.h"
#include "support/namespaces.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/un.h>

#define INSIDE "nobody inside a sandbox may ask"

enum {
	NOBODY = 65534,
	CROWD = 4 * CONTROL_CLIENTS_MOST,
};

static struct shell *start(const char **id)
{
	enter_own_namespaces();
	use_own_state();
	mount_shelf();
	copy_program(SHELF "/picket", picket_path());

	struct shell *shell =
		SHELL_START(.options = NAMED(), .rules = keyed_rule("Noise", opens_of("noise"), "tags: []"));

	*id = alert_key(sandbox_row(), "id");
	return shell;
}

static const char *socket_path(const char *id)
{
	return test_path(textf("state/" CONTROL_FOLDER "/%s", id));
}

static int call(const char *id)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", socket_path(id));
	cr_assert_geq(fd, 0);
	cr_assert_eq(connect(fd, (const struct sockaddr *)&address, sizeof(address)), 0, "%s",
		     strerror(errno));
	return fd;
}

/* Closes the connection. */
static void assert_answer(int fd, int wanted, const char *part)
{
	AUTO(buf_free) struct buf lines = { 0 };
	int status = 0;

	cr_assert_geq(fd, 0);
	while (!status)
		status = control_receive(fd, &lines, CONTROL_TIMEOUT_MS);
	close(fd);
	cr_assert_eq(status, wanted, "the status is %d, after: %s", status, buf_str(&lines).data);
	assert_has(buf_str(&lines).data, part);
}

static int send_bytes(const char *id, struct str packet)
{
	const int fd = call(id);

	cr_assert_eq(send(fd, packet.data, packet.len, 0), (ssize_t)packet.len);
	return fd;
}

static Control__Request request_about_box(Control__Command command)
{
	Control__Request request = control_request(command);

	request.sandbox = SANDBOX;
	return request;
}

static void check_bad_requests(const char *id)
{
	const struct str huge = { NEW_ARRAY(test_arena(), char, 100000), 100000 };
	Control__Request request = request_about_box(CONTROL__COMMAND__RAISE);

	assert_answer(send_bytes(id, huge), CONTROL__STATUS__FAILED, "at most 8192 bytes");
	assert_answer(send_bytes(id, str_slice(huge, 0, CONTROL_REQUEST_MOST)), CONTROL__STATUS__FAILED,
		      "malformed");
	assert_answer(send_bytes(id, str_of("kill box\n")), CONTROL__STATUS__FAILED, "malformed");
	/* A text that is longer than its packet. */
	assert_answer(send_bytes(id, str_of("\x08\x01\x10\x03\x1a\x7f" SANDBOX)), CONTROL__STATUS__FAILED,
		      "malformed");
	assert_answer(send_bytes(id, str_of("")), -EPIPE, "");
	assert_answer(control_send(id, request), CONTROL__STATUS__FAILED, "no such level");
	request.level = "molten";
	assert_answer(control_send(id, request), CONTROL__STATUS__FAILED, "no such level");
	request.level = "killed";
	request.sandbox = NULL;
	assert_answer(control_send(id, request), CONTROL__STATUS__NOTHING, "");
	request.version++;
	assert_answer(control_send(id, request), CONTROL__STATUS__FAILED, "is of version 2");
	/* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): a command of some later release. */
	assert_answer(control_send(id, request_about_box(99)), CONTROL__STATUS__FAILED, "does not know");
	assert_answer(control_send(id, request_about_box(CONTROL__COMMAND__APPROVE)),
		      CONTROL__STATUS__NOTHING, "");
	assert_box_is("normal");
}

/* Clients that say nothing, that leave without their answer, and that all ask at once. */
static void check_crowds(struct shell *shell, const char *id)
{
	const Control__Request list = control_request(CONTROL__COMMAND__LIST);
	int silent[CROWD];
	int eager[CROWD];

	for (size_t i = 0; i < CROWD; i++) {
		silent[i] = call(id);
		close(control_send(id, list));
	}
	assert_box_is("normal");
	assert_alerted(shell_do(shell, ": >noise"), "Noise");
	for (size_t i = 0; i < CROWD; i++)
		eager[i] = control_send(id, list);
	for (size_t i = 0; i < CROWD; i++)
		assert_answer(eager[i], CONTROL__STATUS__DONE, id);
	for (size_t i = 0; i < CROWD; i++)
		assert_answer(silent[i], -EPIPE, "");
}

/* Followers that never read take neither every place, nor the events of one that does. */
static void check_followers(struct shell *shell, const char *id)
{
	const Control__Request follow = control_request(CONTROL__COMMAND__FOLLOW);
	struct child *events = START(.argv = ARGS(picket_path(), "events"));
	AUTO(buf_free) struct buf lines = { 0 };
	const size_t alerts = 400; /* more than a socket holds */

	child_await_error_line(events, "following events");
	for (size_t i = 1; i < CONTROL_CLIENTS_MOST / 2; i++)
		cr_assert_eq(control_receive(control_send(id, follow), &lines, CONTROL_TIMEOUT_MS),
			     CONTROL__STATUS__DONE);
	assert_declined(COMMAND("events"), "following events already");
	cr_assert_eq(
		json_array_size(shell_do(shell, "for i in $(seq %zu); do : >noise; done", alerts).alerts),
		alerts);
	assert_has(ORDER("isolate", SANDBOX), "is isolated");
	child_await_line(events, "from normal to isolated");
	cr_assert_eq(count_in(events->out, "\"Noise\""), alerts);
}

Test(control, a_bad_client_harms_no_other)
{
	const char *id;
	struct shell *shell = start(&id);

	check_bad_requests(id);
	check_crowds(shell, id);
	check_followers(shell, id);
	shell_finish(shell);
	cr_assert(!file_exists(socket_path(id)));
}

/* The modes of its files keep others from the socket, and the run asks who calls all the same. */
static void check_other_users(struct shell *shell, const char *id)
{
	const char *user = textf("%d", NOBODY);

	assert_declined(RUN(.argv = ARGS(helper_path("act"), "become", user, user, "exec",
					 textf(SHELF "/picket"), "release", SANDBOX)),
			"takes root");
	cr_assert_eq(chmod(socket_path(""), 0755) | chmod(socket_path(id), 0777), 0);
	cr_assert_eq(seteuid(NOBODY), 0);

	const int fd = control_send(id, request_about_box(CONTROL__COMMAND__RELEASE));

	cr_assert_eq(seteuid(0), 0);
	assert_answer(fd, CONTROL__STATUS__FAILED, "only root may ask");
	child_await_error_line(shell->picket, textf("refused a request from uid %d", NOBODY));
}

static void check_insiders(struct shell *shell)
{
	const char *release = SHELF "/picket release " SANDBOX;
	const char *outside = textf("%s/outside", test_cgroup());

	cr_assert_eq(mkdir(outside, 0755), 0);
	assert_has(shell_do(shell, "%s", release).out, INSIDE);
	assert_has(shell_do(shell, "sh -c 'echo $$ >%s/cgroup.procs && %s'", outside, release).out, INSIDE);
	assert_declined(PICKET_RUN(.argv = SHELL(release)), INSIDE);
}

Test(control, only_root_outside_every_sandbox_is_served)
{
	const char *id;
	struct shell *shell = start(&id);

	ORDER("isolate", SANDBOX);
	check_other_users(shell, id);
	check_insiders(shell);
	assert_box_is("isolated");
	assert_has(ORDER("release", SANDBOX), "is normal");
	child_await_error_line(shell->picket, ") releases " SANDBOX);

	/* A run that was killed leaves its socket behind. */
	cr_assert_eq(kill(shell->picket->pid, SIGKILL), 0);
	child_wait(shell->picket);
	EVENTUALLY(!COMMAND("ps")->status && !file_exists(socket_path(id)), "the socket stays");
}
