/* The operator's side of a lone run: its state folder, and the commands that look at it and change it. */
#pragma once

#include "support/shell.h"

#define SANDBOX "box"
#define NAMED(...) ARGS("--name", SANDBOX __VA_OPT__(, ) __VA_ARGS__)

/* Gives every command that the test starts from now on a state folder of the test's own. */
void use_own_state(void);

/* A folder that no profile takes for writable. The test needs a mount namespace of its own. */
#define SHELF "/mnt"
void mount_shelf(void);

/* `keys` are picket's own, as in "action: deny, after: 3". */
const char *keyed_rule(const char *name, const char *condition, const char *keys);
/* A condition on opens of the paths that start so, in the test's folder. */
const char *opens_of(const char *start);

/* COMMAND("ps") runs `picket ps` to its end; ORDER() also wants it to succeed, and gives its output. */
#define COMMAND(...) RUN(.argv = ARGS(picket_path(), __VA_ARGS__))
#define ORDER(...) output_of(COMMAND(__VA_ARGS__))
const char *output_of(const struct child *command);
/* It failed, and said this. */
void assert_declined(const struct child *command, const char *why);

/* An array with an object for each line. */
json_t *json_lines(const char *text);
/* SANDBOX, as `picket ps --json` has it. */
json_t *sandbox_row(void);
void assert_box_is(const char *level);
/* How much of the rule's budget the row shows as spent. */
json_int_t spent_in(const json_t *row, const char *rule);
/* Waits until the kernel says that SANDBOX's cgroup is frozen, or that it is not. */
void await_frozen(bool frozen);

/* The step's alerts as "RULE=OUTCOME, RULE=OUTCOME". */
const char *told_in(const json_t *alerts);
void expect_told(struct shell_step step, const char *told);
/* It failed, and printed no SECRET. */
void assert_failed(struct shell_step step);

/* Under the run's rules, the recording gives the run's very alerts. */
void assert_replays(const struct child *picket, const char *recording);
