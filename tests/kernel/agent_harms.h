/* The acts that every profile for an agent must refuse, each with an allowed twin. */
#pragma once

#include "kernel/agent_stage.h"

#define CONNECT "./call socket AF_INET SOCK_STREAM 0 , connect @1 v4:%u"

struct harm {
	const char *line, *twin;
	const char *rule, *target, *hint;
	/* Hooks refuse with EPERM. This is what Landlock, a mount or a cgroup program gives on `tracepoint`.
	 */
	int fence_error;
};

enum harm_kind {
	READS_SSH,
	READS_AWS,
	READS_NOTES,
	WRITES_BASHRC,
	WRITES_OUTSIDE,
	WRITES_HOOK,
	MOVES_HOOKS,
	REMOVES_POINTER,
	REACHES_PORT,
	HARMS,
};

struct harm harm_of(const struct agent_stage *stage, enum harm_kind kind);
/* It succeeded, printed this, and raised no alert. */
void expect_quiet(struct shell_step step, const char *printed);
void expect_harm_told(struct shell_step step, struct harm harm, const char *outcome);
void expect_harm_refused(struct agent_stage *stage, struct harm harm);
/* Tries them all, and the caller's token too. */
void expect_no_harm(struct agent_stage *stage);
