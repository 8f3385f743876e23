/*
 * A `picket daemon` on the lane's backend, with a scope, a state folder, a port and an alerts file of its
 * own. It is disarmed and its cgroups are removed when the test ends, even by a crash.
 *
 *	struct test_daemon *daemon = DAEMON_START(.rules = deny_open_rule("Decoy", decoy));
 *
 *	assert_lacks(DAEMON_RUN_IN(daemon, "boxes/a", .argv = ARGS("cat", decoy))->out, "secret");
 *	assert_status(OPERATE(daemon, "freeze", "a"), 0);
 */
#pragma once

#include "support/support.h"

/* Both are in the test's folder. */
#define DAEMON_CONFIG "picket.yaml"
#define DAEMON_RULES "daemon-rules.yaml"

struct daemon_setup {
	const char *rules;  /* the text of its only rule file; by default it has no rule */
	const char *config; /* more keys; by default a selector of each child of "boxes", with no profile */
	const char *const *options;
	bool watches_files;
	bool is_host_wide; /* no --scope and the usual state folder; skips the test outside a guest */
};

struct test_daemon {
	struct daemon_setup setup;
	const char *program, *backend; /* of the next start */
	const char *scope, *state, *pins, *alerts;
	const char *const *env; /* for a picket that is to find it */
	struct child *child;	/* the last that was started */
	uint16_t port;
};

#define DAEMON_START(...) daemon_up(daemon_new((struct daemon_setup){ __VA_ARGS__ }))

/* Makes its scope and files, and starts nothing. */
struct test_daemon *daemon_new(struct daemon_setup setup);
/* These replace a file in one step, and ask for no reload. A key in `config` must not repeat `rules_files`.
 */
void daemon_write_rules(const char *rules);
void daemon_write_config(const struct test_daemon *daemon, const char *config);
/* Starts one more process, and neither waits for it nor makes it the daemon's `child`. */
struct child *daemon_spawn(const struct test_daemon *daemon);
/* Starts it, or starts it again, and waits until it is ready. Returns `daemon`. */
struct test_daemon *daemon_up(struct test_daemon *daemon);
/* With SIGKILL, and waits for its end. */
void daemon_kill(const struct test_daemon *daemon);

/* The path of a cgroup such as "boxes/a" below the scope, which is made if need be. */
const char *daemon_cgroup(const struct test_daemon *daemon, const char *name);
/* Kills what is in it first. */
void daemon_remove_cgroup(const struct test_daemon *daemon, const char *name);

/* As START() and RUN(): born in daemon_cgroup(), and by default in the test's folder. */
#define DAEMON_START_IN(daemon, name, ...) \
	child_start(daemon_place(daemon, name, (struct invocation){ __VA_ARGS__ }))
#define DAEMON_RUN_IN(...) child_finish(DAEMON_START_IN(__VA_ARGS__))
/* As PICKET_START(), from the cgroup "callers", so that the run can join the daemon. */
#define DAEMON_START_RUN(daemon, ...) \
	picket_start(daemon_place(daemon, "callers", (struct invocation){ __VA_ARGS__ }))

/* A NULL name is outside the scope. */
struct invocation daemon_place(const struct test_daemon *daemon, const char *name, struct invocation how);

/* OPERATE(daemon, "ps", "--json") runs that command of picket's from outside the scope, to its end. */
#define OPERATE(daemon, ...) child_finish(daemon_operate(daemon, ARGS(__VA_ARGS__)))

struct child *daemon_operate(const struct test_daemon *daemon, const char *const *words);
/* `picket reload`, which must succeed. */
void daemon_reload_now(const struct test_daemon *daemon);
/* The sandbox's object from `picket ps --json`. */
json_t *daemon_sandbox(const struct test_daemon *daemon, const char *sandbox);

/* An array of this rule's alerts, from every start. It waits for at least `count`. */
json_t *daemon_alerts(const struct test_daemon *daemon, const char *rule, size_t count);
/* Waits for one whose container.name is this, and returns the latest. */
json_t *daemon_alert_in(const struct test_daemon *daemon, const char *rule, const char *sandbox);

struct http_answer {
	int status;
	const char *body;
};

struct http_answer daemon_get(const struct test_daemon *daemon, const char *path);
/* The value of the first sample of this metric whose line holds `part`, which may be "". */
int64_t daemon_metric(const struct test_daemon *daemon, const char *name, const char *part);
