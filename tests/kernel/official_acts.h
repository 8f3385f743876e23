/* For each of Falco's official rules, a harmless act that fires it and a twin that does not. */
#pragma once

#include <stddef.h>

/*
 * Both are lines for a shell, and must succeed. In them idle/NAME is a program of that name that does
 * nothing, and as/NAME is tests/helpers/call.c under that name.
 */
struct official_act {
	const char *rule;
	const char *act;
	const char *twin;
	/* The twin raises nothing, or else this rule: a later one, which shows that `rule` was tried. */
	const char *instead;
};

/* Only the first rule that matches alerts, so some rules need a sandbox in which an earlier one is quiet. */
struct official_sandbox {
	const char *const *options;
	const char *switched_off;
	const struct official_act *acts;
	size_t count;
};

extern const struct official_sandbox privileged_sandbox, ordinary_sandbox, unapproved_sandbox,
	trusted_sandbox;

/* The test listens on these, on loopback. */
#define PLAIN_PORT 2222
#define ODD_SSH_PORT 8443
#define NODE_PORT 31000
#define NTP_PORT 123
