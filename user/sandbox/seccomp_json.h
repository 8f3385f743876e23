/* Reads a seccomp profile in Docker's JSON, which extends that of the OCI runtime specification. */
#pragma once

#include "lang/diagnostic.h"

#include <seccomp.h>

enum {
	SECCOMP_ARGUMENTS = 6,
	SECCOMP_RULES_MOST = 4096,
};

/* What `includes` and `excludes` are tested against. */
struct seccomp_host {
	uint64_t capabilities; /* that the command can have, a bit for each */
	unsigned int kernel_major, kernel_minor;
};

struct seccomp_rule {
	const char *name;
	uint32_t action;
	size_t entry; /* its index in `syscalls` */
	unsigned int test_count;
	struct scmp_arg_cmp tests[SECCOMP_ARGUMENTS]; /* all must hold */
};

struct seccomp_policy {
	uint32_t default_action;
	bool has_32_bit, has_x32;	/* a call through a table that is left out kills */
	unsigned int flags;		/* SECCOMP_FILTER_FLAG_* */
	VEC(struct seccomp_rule) rules; /* those that apply to the host */
};

/* The text stands for the file `path`. 0, or -EINVAL after adding an error. */
int seccomp_json_read(struct seccomp_policy *policy, struct arena *arena, const char *path, struct str text,
		      const struct seccomp_host *host, struct diagnostics *diagnostics);
