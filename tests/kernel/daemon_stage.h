/*
 * What the daemon's tests share. A first start takes a minute in a guest, so each test puts one daemon
 * through many checks, and each check has sandboxes of its own.
 */
#pragma once

#include "support/daemon.h"
#include "support/footprint.h"
#include "support/shell.h"

/* Two files in the test's folder. */
#define DECOY "decoy"
#define TWIN "twin"

/* Writes both, and gives the rule "Decoy", which denies the first. */
const char *stage_decoy(void);
/* A rule on opening the file `name`, which it writes. `keys` are as in "action: deny, after: 3". */
const char *rule_on_file(const char *rule, const char *name, const char *keys);
const char *rule_with(const char *rule, const char *condition, const char *keys);
/* Replaces the rules and the configuration, and reloads. */
void put_in_force(const struct test_daemon *daemon, const char *rules, const char *config);

#define ACT_IN(daemon, cgroup, ...) \
	DAEMON_RUN_IN(daemon, cgroup, .argv = ARGS(helper_path("act"), __VA_ARGS__))

/* Whether a new process in the cgroup gets to read the file. If not, it must be stopped as the backend does.
 */
bool can_read(const struct test_daemon *daemon, const char *cgroup, const char *name);
/* It cannot read DECOY, and can read TWIN. */
void assert_guarded(const struct test_daemon *daemon, const char *cgroup);
void assert_level(const struct test_daemon *daemon, const char *sandbox, const char *level);
bool is_frozen(const struct test_daemon *daemon, const char *cgroup);

/* Two loops over DECOY and TWIN: one in the sandbox "looping", and one that makes a sandbox for each try. */
struct readers {
	struct child *loops[2];
	long stopped[2];
};

struct readers readers_start(const struct test_daemon *daemon);
/* Waits until each has tried again. No denied read may have succeeded, and no allowed one failed. */
void readers_check(struct readers *readers, const char *after);
/* `stopped` then counts every try. */
void readers_finish(struct readers *readers);

/* The folder of the only set of programs that is pinned. */
const char *pinned_set(const struct test_daemon *daemon);
/* Runs `picket disarm --json`, sees that nothing is left of the daemon, and gives the answer. */
json_t *assert_disarms(const struct test_daemon *daemon);
