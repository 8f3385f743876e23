/*
 * What a run has made on the host besides its cgroup and pins. Each thing is written down before it is made,
 * so that picket, its guardian or a later run can undo it, whichever lives to do so.
 *
 * /run/picket/ledgers/NAME   locked by picket and its guardian for as long as either lives
 */
#pragma once

#include <stdbool.h>

#define LEDGER_ROOT "/run/picket/ledgers"

struct ledger {
	char *path; /* empty for one that is only in memory, where no sweep finds it */
	int fd;
};

#define LEDGER_NONE ((struct ledger){ .fd = -1 })

/* The values are stored, and read by other versions of picket. */
enum ledger_kind {
	LEDGER_TMP = 't',    /* a private folder */
	LEDGER_CGROUP = 'c', /* of either version */
	LEDGER_LOAN = 'l',   /* a cgroup whose children were lent controllers */
};

/* `name` is that of the run's cgroup. These return 0 or a negative errno. */
int ledger_create(const char *name, struct ledger *ledger);
int ledger_add(const struct ledger *ledger, enum ledger_kind kind, const char *path);
/*
 * Undoes it all, the latest first, and closes the ledger. Only once the sandbox is empty. What resists is
 * left to a sweep. Accepts LEDGER_NONE.
 */
void ledger_settle(struct ledger *ledger);
/* Lets go of it and leaves all as it is. */
void ledger_close(struct ledger *ledger);
/* Settles the ledger of each run whose picket and guardian are dead, and whose pins are gone. */
void ledger_sweep(void);
