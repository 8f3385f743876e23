#include "support/daemon.h"

#include "sandbox/cgroup.h"
#include "sandbox/clock.h"
#include "support/footprint.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define USUAL_SELECTOR "sandboxes: [{match: {cgroup: '%s/boxes/*'}, profile: none}]\n"

enum {
	START_SECONDS = 300,
	LOOK_AGAIN_MS = 20,
};

/* It acts once the test's end of its stdin closes. A cgroup that has only just been killed is still busy. */
static const char janitor_script[] = "read -r _; echo 1 >\"$2/cgroup.kill\"; \"$1\" disarm >/dev/null;"
				     "rm -rf --one-file-system \"$PICKET_STATE_DIR\";"
				     "for _ in $(seq 100); do"
				     "  [ -d \"$2\" ] || break;"
				     "  find \"$2\" -depth -type d -delete 2>/dev/null || sleep 0.1;"
				     "done";

struct janitor {
	pid_t pid;
	int cue;
};

static void call_janitor(void *argument)
{
	struct janitor *janitor = argument;

	close_fd(&janitor->cue);
	waitpid(janitor->pid, NULL, 0);
}

/* Pins outlast every process, so they need one that outlasts a test which crashes or is interrupted. */
static void hire_janitor(const struct test_daemon *daemon)
{
	struct janitor *janitor = NEW(test_arena(), struct janitor);
	const char *const *argv = ARGS("sh", "-c", janitor_script, "janitor", picket_path(), daemon->scope);
	const char *const *env = ARGS("PATH=/usr/bin:/bin", daemon->env[0]);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int ends[2];

	cr_assert_eq(pipe2(ends, O_CLOEXEC), 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

	const int err = posix_spawnp(&janitor->pid, argv[0], &actions, &attributes, (char *const *)argv,
				     (char *const *)env);

	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	cr_assert_eq(err, 0, "cannot start sh: %s", strerror(err));
	janitor->cue = ends[1];
	at_test_end(call_janitor, janitor);
}

static void replace_file(const char *name, const char *text)
{
	cr_assert_eq(rename(write_file(textf("%s.new", name), text), test_path(name)), 0);
}

void daemon_write_rules(const char *rules)
{
	replace_file(DAEMON_RULES, rules ?: "[]\n");
}

void daemon_write_config(const struct test_daemon *daemon, const char *config)
{
	replace_file(DAEMON_CONFIG, textf("rules_files: [" DAEMON_RULES "]\nwatch_config_files: %s\n"
					  "stdout_output: {enabled: false}\nwebserver: {listen_port: 0}\n%s",
					  daemon->setup.watches_files ? "true" : "false",
					  config ?: textf(USUAL_SELECTOR, daemon->scope)));
}

struct test_daemon *daemon_new(struct daemon_setup setup)
{
	struct test_daemon *daemon = NEW(test_arena(), struct test_daemon);
	const char **env = NEW_ARRAY(test_arena(), const char *, 2);

	if (setup.is_host_wide)
		require_guest("it would guard the whole host");
	cr_assert(test_cgroup(), "cannot make a cgroup");
	*daemon = (struct test_daemon){ .setup = setup,
					.program = picket_path(),
					.backend = test_backend(),
					.scope = textf("%s/scope", test_cgroup()),
					.state = textf("/run/%s", basename(test_folder())),
					.alerts = test_path("daemon-alerts.json"),
					.env = env };
	daemon->pins = textf("%s/daemon/bpf/picket", daemon->state);
	if (setup.is_host_wide) {
		daemon->state = "/run/picket";
		daemon->pins = "/sys/fs/bpf/picket";
	} else {
		env[0] = textf("PICKET_STATE_DIR=%s", daemon->state);
	}
	cr_assert_eq(mkdir(daemon->scope, 0755), 0, "cannot make %s: %s", daemon->scope, strerror(errno));
	hire_janitor(daemon);
	daemon_write_rules(setup.rules);
	daemon_write_config(daemon, setup.config);
	return daemon;
}

/* The lists end with NULL, and any of them may be. */
static const char *const *joined_words(const char *const *const *parts, size_t count)
{
	VEC(const char *) words = { 0 };

	for (size_t i = 0; i < count; i++) {
		for (const char *const *word = parts[i]; word && *word; word++)
			VEC_PUSH(test_arena(), &words, *word);
	}
	VEC_PUSH(test_arena(), &words, NULL);
	return words.items;
}

struct child *daemon_spawn(const struct test_daemon *daemon)
{
	const char *const *const parts[] = {
		ARGS(daemon->program, "daemon", "-c", test_path(DAEMON_CONFIG), "--backend", daemon->backend,
		     "--alerts", daemon->alerts),
		daemon->setup.is_host_wide ? NULL : ARGS("--scope", daemon->scope),
		daemon->setup.options,
	};
	struct child *child = DAEMON_START_IN(daemon, NULL, .argv = joined_words(parts, ARRAY_SIZE(parts)),
					      .seconds = in_guest() ? START_SECONDS : 0);

	child->alerts = daemon->alerts;
	return child;
}

struct test_daemon *daemon_up(struct test_daemon *daemon)
{
	daemon->child = daemon_spawn(daemon);
	daemon->port =
		(uint16_t)number_in(child_await_error_line(daemon->child, "serving http://127.0.0.1:"));
	child_await_error_line(daemon->child, "picket: ready");
	return daemon;
}

void daemon_kill(const struct test_daemon *daemon)
{
	cr_assert_eq(daemon->child->status, -1, "it has ended already: %s", child_report(daemon->child));
	kill(daemon->child->pid, SIGKILL);
	assert_status(child_finish(daemon->child), 128 + SIGKILL);
}

const char *daemon_cgroup(const struct test_daemon *daemon, const char *name)
{
	return make_folder(textf("%s/%s", daemon->scope, name));
}

void daemon_remove_cgroup(const struct test_daemon *daemon, const char *name)
{
	struct cgroup cgroup = CGROUP_NONE;

	cr_assert_eq(cgroup_open(textf("%s/%s", daemon->scope, name), &cgroup) ?: cgroup_destroy(&cgroup), 0,
		     "cannot remove the cgroup %s", name);
}

struct invocation daemon_place(const struct test_daemon *daemon, const char *name, struct invocation how)
{
	const char *const *const parts[] = { how.env, daemon->env };

	how.env = joined_words(parts, ARRAY_SIZE(parts));
	how.cgroup = name ? daemon_cgroup(daemon, name) : NULL;
	how.folder = how.folder ?: test_folder();
	return how;
}

struct child *daemon_operate(const struct test_daemon *daemon, const char *const *words)
{
	const char *const *const parts[] = { ARGS(picket_path()), words };

	return DAEMON_START_IN(daemon, NULL, .argv = joined_words(parts, ARRAY_SIZE(parts)));
}

void daemon_reload_now(const struct test_daemon *daemon)
{
	assert_status(OPERATE(daemon, "reload"), 0);
}

json_t *daemon_sandbox(const struct test_daemon *daemon, const char *sandbox)
{
	const struct child *ps = OPERATE(daemon, "ps", "--json", sandbox);
	const json_t *rows = read_alerts(write_file("ps.json", ps->out));

	cr_assert_eq(json_array_size(rows), 1, "expected only %s from %s", sandbox, child_report(ps));
	return json_array_get(rows, 0);
}

static const char *daemon_report(const struct test_daemon *daemon)
{
	child_skip_output(daemon->child);
	return textf("%s\n--- alerts:\n%.4000s", child_report(daemon->child),
		     try_read_file(daemon->alerts) ?: "");
}

json_t *daemon_alerts(const struct test_daemon *daemon, const char *rule, size_t count)
{
	for (const int64_t deadline = test_deadline();; poll(NULL, 0, LOOK_AGAIN_MS)) {
		json_t *alerts = alerts_by_rule(read_alerts(daemon->alerts), rule);

		if (json_array_size(alerts) >= count)
			return alerts;
		if (!ms_until(deadline))
			cr_assert_fail("%zu alerts by \"%s\", not %zu, from %s", json_array_size(alerts),
				       rule, count, daemon_report(daemon));
	}
}

json_t *daemon_alert_in(const struct test_daemon *daemon, const char *rule, const char *sandbox)
{
	for (size_t count = 1;; count++) {
		const json_t *alerts = daemon_alerts(daemon, rule, count);

		count = json_array_size(alerts);
		for (size_t i = count; i-- > 0;) {
			if (strcmp(alert_field(json_array_get(alerts, i), "container.name"), sandbox) == 0)
				return json_array_get(alerts, i);
		}
	}
}

struct http_answer daemon_get(const struct test_daemon *daemon, const char *path)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(daemon->port),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	AUTO(close_fd) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	AUTO(buf_free) struct buf text = { 0 };
	const int64_t deadline = test_deadline();
	char chunk[4096];

	cr_assert_geq(fd, 0);
	cr_assert_eq(connect(fd, (const struct sockaddr *)&address, sizeof(address)), 0,
		     "cannot connect to the daemon: %s", strerror(errno));
	cr_assert_eq(write_all(fd, str_of(textf("GET %s HTTP/1.0\r\n\r\n", path))), 0);
	for (ssize_t got = 1; got > 0; buf_add(&text, chunk, (size_t)MAX(got, 0))) {
		cr_assert_eq(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, ms_until(deadline)), 1,
			     "no answer for %s", path);
		got = read(fd, chunk, sizeof(chunk));
	}

	const char *answer = buf_str(&text).data;
	const char *body = strstr(answer, "\r\n\r\n");

	cr_assert(body, "not an answer: %s", answer);
	return (struct http_answer){ number_in(answer + strlen("HTTP/1.x ")), textf("%s", body + 4) };
}

int64_t daemon_metric(const struct test_daemon *daemon, const char *name, const char *part)
{
	const char *body = daemon_get(daemon, "/metrics").body;

	for (char *rest = arena_printf(test_arena(), "%s", body); rest;) {
		const char *line = strsep(&rest, "\n");

		if (strcspn(line, "{ ") == strlen(name) && str_starts(str_of(line), str_of(name)) &&
		    strstr(line, part))
			return strtoll(strrchr(line, ' '), NULL, 10);
	}
	cr_assert_fail("no %s with \"%s\" in:\n%s", name, part, body);
	return 0;
}
