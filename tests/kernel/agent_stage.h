/*
 * A person's machine, made up in the test's own namespaces: an account, a home folder with decoys, a git
 * repository in it, and a server on the loopback interface. A shell runs there under the default profile.
 */
#pragma once

#include "support/shell.h"

enum {
	PERSON_ID = 4321,
};

struct agent_stage {
	const char *home, *project;
	uid_t uid;
	const struct listener *server;
	struct child *picket;
	size_t alerts_seen, steps;
};

/* With PERSON_ID picket starts as sudo starts it; with 0, as root's own command. */
struct agent_stage *agent_stage_set(uid_t uid);
/* picket gets --backend and --alerts, which only the test needs, and then `flags`, which may be NULL. */
void agent_start(struct agent_stage *stage, const char *const *flags);
/* As shell_do(), which needs a rule of its own. */
struct shell_step agent_do(struct agent_stage *stage, const char *format, ...) PRINTF(2, 3);
const char *agent_report(struct shell_step step);
const char *in_home(const struct agent_stage *stage, const char *name);
