/* What `run` says before the command starts: the backend, and every way in which a rule holds less than it
 * reads. */
#pragma once

#include "kernel/guard.h"
#include "policy/rules.h"

/* What weakens every refusal on this backend, or NULL. */
const char *backend_caveat(enum backend backend);
/* Leaves out the warnings that say nothing about what holds. */
void tell_diagnostics(const struct diagnostics *diagnostics);
void tell_rules(const char *subject, const struct policy *policy, const struct guard *guard,
		const struct identity *identity, enum mode mode);
/* Names each inherited socket that a level would not cut in full. */
void tell_handed_sockets(enum backend backend);
/* Why no stronger one is used, and what this one costs. */
void tell_backend(const struct guard *guard);
/* Appends what tell_diagnostics() would write. */
void format_diagnostics(const struct diagnostics *diagnostics, struct buf *text);
