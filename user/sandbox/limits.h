/* Sets a profile's limits on a sandbox, and notices when it reaches them. */
#pragma once

#include "lang/profile.h"
#include "sandbox/limit_controllers.h"
#include "sandbox/limit_output.h"

#define LIMIT_BIT(kind) (1U << (kind))

enum {
	LIMIT_WAITS = OUTPUT_WAITS + 2,
	LIMITS_OF_CGROUP = LIMIT_BIT(LIMIT_MEMORY) | LIMIT_BIT(LIMIT_CPUS) | LIMIT_BIT(LIMIT_PIDS) |
			   LIMIT_BIT(LIMIT_DISK_READ) | LIMIT_BIT(LIMIT_DISK_WRITE),
};

struct limits {
	struct arena arena;
	const struct profile *profile;
	const struct cgroup *cgroup;
	bool enforced; /* otherwise they are only watched */
	struct controller controllers[LIMIT_KINDS];
	int tmp;		     /* the private folder, from the first look to the last */
	struct redaction *redaction; /* set beforehand, or NULL */
	pid_t caller;		     /* likewise, if the command is not picket's child */
	struct output output;
	int timer; /* readable for good once the time is up, so nobody reads it */
	int oom_fd;
	uint64_t cpu_seen; /* microseconds, at the last look */
	int64_t seen_at;

	/* LIMIT_BITs */
	uint32_t elsewhere; /* set beforehand: those that the other process of a delegated run sees to */
	uint32_t active;
	uint32_t reached;
	uint32_t fatal; /* those for which the sandbox is ended */
};

#define LIMITS_NONE ((struct limits){ .timer = -1, .oom_fd = -1, .tmp = -1 })

/* Whether limits_set() will write in its ledger. */
bool limits_need_ledger(const struct profile *profile, bool enforced);
/*
 * Borrows the profile and the cgroup. A built-in default that cannot be set is named and left out. Any other
 * gives a negative errno, logged.
 */
int limits_set(struct limits *limits, const struct profile *profile, bool enforced,
	       const struct cgroup *cgroup, const struct ledger *ledger);
/* Says where one holds less than it seems to. */
void limits_tell(const struct limits *limits);
void limits_free(struct limits *limits);

/* In picket, while the child waits to become the command. Starts the clock. 0 or a negative errno, logged. */
int limits_admit(struct limits *limits, pid_t child);
/* In the child, while it has its privileges. 0 or a negative errno, logged. */
int limits_enter(const struct limits *limits);

/* Sets LIMIT_WAITS waits; limits_attend() takes them after poll(). */
void limits_waits(const struct limits *limits, struct pollfd *waits);
void limits_attend(struct limits *limits, const struct pollfd *waits);
/* Reads the counters. For about once a second. */
void limits_look(struct limits *limits);
/* The last look, once the sandbox is empty. */
void limits_conclude(struct limits *limits, int wait_status);
/* Passes on the output that is left, for as long as its reader takes and the time limit allows. */
void limits_flush(struct limits *limits);
/* Whether it is set, and not yet reached. */
bool limits_is_pending(const struct limits *limits, enum limit_kind kind);
/* For what only others can see. Does nothing for a limit that is not set. */
void limits_note(struct limits *limits, enum limit_kind kind);
