/* The audit trail: rules that match each act of a kind in a sandbox, beside whichever other rule does. */
#pragma once

#include "lang/ruleset.h"

enum trail_part {
	TRAIL_EXEC,
	TRAIL_CONNECT,
	TRAIL_WRITE,
	TRAIL_PARTS,
};

#define TRAIL_SOURCE "the audit trail" /* in place of a file's name */
#define TRAIL_ALL ((1U << TRAIL_PARTS) - 1)

const char *trail_part_name(enum trail_part part);
/* The text of a rule file. `parts` has a bit for each. */
struct str trail_rules(uint32_t parts, struct arena *arena);
/* Marks those rules in a finished set, and undoes whatever `priority` or an entry of `rules` did to them. */
void trail_restore(struct ruleset *set);
