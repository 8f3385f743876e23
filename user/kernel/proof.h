/* Proves a backend by real refusals: a program can attach without error, and never run. */
#pragma once

#include "kernel/guard.h"

enum trial {
	TRIAL_OPEN,
	TRIAL_EXEC,
	TRIAL_CONNECT,
	TRIAL_COUNT,
};

const char *trial_name(enum trial trial);
/* What a denial does on this backend; a proof checks just that. */
enum strength trial_strength(enum trial trial, enum backend backend);

/*
 * As guard_open, and then tries each kind of act that the programs watch in a sandbox of its own, where a
 * rule denies it. A guard that fails must still be closed.
 */
int guard_open_proved(struct guard *guard, enum backend backend, const struct guard_needs *needs);
/* Proves it again. */
int guard_prove(struct guard *guard);
/* The strongest backend that passes. Either way, `failure` has the reason of each that did not, or is NULL.
 */
int guard_open_strongest(struct guard *guard, const struct guard_needs *with_hooks,
			 const struct guard_needs *without);
