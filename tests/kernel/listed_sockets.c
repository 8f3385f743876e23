/* network.sockets: the listed Unix sockets outside can be reached, and their neighbours cannot. */
#include "support/shell.h"

#include <poll.h>
#include <sched.h>
#include <sys/un.h>
#include <sys/wait.h>

#define RULE "Baseline: outside_sockets"

struct server {
	const char *name; /* a path, or @NAME */
	int type, fd;
};

/* A server that is `apart` binds in a mount namespace of its own, as many of systemd's services do. */
static struct server serve(const char *name, int type, bool apart)
{
	const struct server server = { name, type, socket(AF_UNIX, type | SOCK_CLOEXEC, 0) };
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int status;

	(void)snprintf(address.sun_path, sizeof(address.sun_path), "%s", name);
	if (*name == '@')
		address.sun_path[0] = 0;

	const pid_t binder = fork();

	if (!binder)
		_exit(server.fd < 0 || (apart && unshare(CLONE_NEWNS) < 0) ||
		      bind(server.fd, (struct sockaddr *)&address, sizeof(address)) < 0);
	cr_assert(waitpid(binder, &status, 0) == binder && !status, "cannot bind %s", name);
	cr_assert(type == SOCK_DGRAM || (server.fd >= 0 && listen(server.fd, 8) == 0));
	return server;
}

static struct shell_step visit(struct shell *shell, struct server server, const char *name)
{
	const char *word = *name == '@' ? textf("abstract:%s", name + 1) : textf("unix:%s", name);

	if (server.type == SOCK_DGRAM)
		return shell_do(shell, "call socket AF_UNIX SOCK_DGRAM 0 , connect @1 %s , write @1 data:x",
				word);
	return shell_do(shell, "call socket AF_UNIX SOCK_STREAM 0 , connect @1 %s", word);
}

static bool was_reached(struct server server)
{
	return poll(&(struct pollfd){ .fd = server.fd, .events = POLLIN }, 1, 0) == 1;
}

static void expect_open(struct shell *shell, struct server server)
{
	assert_allowed(visit(shell, server, server.name), "@2=0");
	cr_expect(was_reached(server), "%s was not reached", server.name);
}

/* The fence only covers the files that it finds at start, and otherwise the caller is killed. */
static void expect_shut(struct shell *shell, struct server server, bool is_covered)
{
	const bool refused = backend_has_hooks() || is_covered;
	const json_t *alert =
		assert_stopped(visit(shell, server, server.name), RULE, refused ? "denied" : "killed");
	const char *hint = textf("network: {sockets: [\"%s\"]}", server.name);

	cr_expect(!refused || !was_reached(server), "%s was reached", server.name);
	assert_field(alert, "picket.hint", hint);
	assert_has(alert_key(alert, "output"), textf("'%s' or 'permit: [outside_sockets]'", hint));
}

Test(listed_sockets, only_those_can_be_reached)
{
	const char *run = make_folder("run");
	const char *abstract = textf("@%s/bus", run);
	const struct server early = serve(test_path("run/db"), SOCK_STREAM, false);
	const struct server early_other = serve(test_path("run/db2"), SOCK_STREAM, false);
	const char *link = make_symlink("link", run);
	const char *profile = write_file(
		"profile.yaml",
		textf("extends: baseline\nnetwork:\n  sockets: [%s/db, %s/log, %s/apart, %s/all, \"%s/*.sock\", \"%s\"]\n",
		      link, run, run, run, run, abstract));
	struct shell *shell = SHELL_START(.profile = profile);

	expect_open(shell, early);
	assert_allowed(visit(shell, early, test_path("link/db")), "@2=0");
	expect_shut(shell, early_other, true);

	make_folder("run/all/deep");
	expect_open(shell, serve(test_path("run/log"), SOCK_DGRAM, false));
	expect_open(shell, serve(test_path("run/apart"), SOCK_STREAM, true));
	expect_open(shell, serve(test_path("run/all/deep/one"), SOCK_STREAM, false));
	expect_open(shell, serve(test_path("run/web.sock"), SOCK_STREAM, false));
	expect_open(shell, serve(abstract, SOCK_STREAM, false));
	expect_shut(shell, serve(test_path("run/log2"), SOCK_DGRAM, false), false);
	expect_shut(shell, serve(test_path("run/web.socks"), SOCK_STREAM, false), false);
	expect_shut(shell, serve(textf("%s2", abstract), SOCK_STREAM, false), false);

	const struct server apart = serve(test_path("run/apart2"), SOCK_STREAM, true);

	assert_stopped(visit(shell, apart, apart.name), RULE, denial_outcome());

	/* A listed name that leads to another socket opens nothing. */
	const struct server hidden = serve(test_path("run/hidden"), SOCK_STREAM, false);

	assert_allowed(shell_do(shell, "ln -s hidden run/soft.sock && ln run/hidden run/hard.sock"), "");
	assert_stopped(visit(shell, hidden, test_path("run/soft.sock")), RULE, denial_outcome());
	assert_stopped(visit(shell, hidden, test_path("run/hard.sock")), RULE, denial_outcome());

	cr_expect_eq(count_in(shell->picket->err, "baseline: outside_sockets: killed afterwards"),
		     !backend_has_hooks(), "%s", shell->picket->err);
	shell_finish(shell);
}
