/* Runs a command under `picket run`, on the lane's backend and with an alerts file of its own. */
#pragma once

#include "support/child.h"

/* PICKET_RUN(.rules = text, .argv = ARGS("cat", path)) waits for the end; PICKET_START(...) does not. */
#define PICKET_START(...) picket_start((struct invocation){ __VA_ARGS__ })
#define PICKET_RUN(...) child_finish(PICKET_START(__VA_ARGS__))

struct child *picket_start(struct invocation how);
/* The words that picket_start() would run, for a test that has something else start picket. */
const char *const *picket_words(struct invocation how, const char *alerts);
/* Words as one line for a shell. */
const char *shell_line(const char *const *words);

/* The text of one rule, whose output names the file and the command. Join several with textf(). */
const char *rule_text(const char *name, const char *condition, const char *action);
const char *deny_open_rule(const char *name, const char *path);
