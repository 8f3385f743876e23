/* A shell under one `picket run`, given a line at a time, so that many acts share the cost of a start. */
#pragma once

#include "support/support.h"

struct shell {
	struct child *picket;
	size_t alerts_seen;
};

/* What one line did. */
struct shell_step {
	const char *line;
	const char *out; /* stdout and stderr */
	int status;
	json_t *alerts;
};

/* The shell stands in the test's folder, and finds the helpers by name. A rule of its own precedes .rules. */
#define SHELL_START(...) shell_start((struct invocation){ __VA_ARGS__ })

struct shell *shell_start(struct invocation how);
/* Returns once picket has written every alert that the line caused. */
struct shell_step shell_do(struct shell *shell, const char *format, ...) PRINTF(2, 3);
void shell_finish(struct shell *shell);

/* The outcome of a denied open or exec: the tracepoint backend can only kill. */
const char *denial_outcome(void);

/* It succeeded, printed this, and raised no alert. */
void assert_allowed(struct shell_step step, const char *printed);
/* These three want exactly one alert, from this rule, and return it. */
json_t *assert_alerted(struct shell_step step, const char *rule);
/* "denied" means a failure with EPERM, and "killed" an end by SIGKILL. Nothing printed holds SECRET. */
json_t *assert_stopped(struct shell_step step, const char *rule, const char *outcome);
/* assert_stopped() with denial_outcome(). */
json_t *assert_denied(struct shell_step step, const char *rule);

void assert_field(const json_t *alert, const char *field, const char *value);
bool is_uncertain(const json_t *alert);
/* A count from the file that --stats wrote. */
json_int_t stats_count(const char *path, const char *key);

/* The content of decoys, and of their allowed twins. */
#define SECRET "s3cr3t"
#define PLAIN "plain text"

#define ON_OPEN "evt.type in (open, openat, openat2, creat) and "
#define ON_EXEC "evt.type in (execve, execveat) and "
#define ON_CONNECT "evt.type = connect and "

/* A rule whose alerts carry these fields, given as "%fd.name %proc.pid". */
const char *rule_showing(const char *name, const char *condition, const char *action, const char *fields);
#define JOIN(...) join_texts(ARGS(__VA_ARGS__))
const char *join_texts(const char *const *texts);
