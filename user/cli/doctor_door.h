/* What `picket doctor` says to a user who is not root: whether the daemon runs sandboxes for them. */
#pragma once

#include "base/json.h"

/* An object with `serves`, and either the door's description or `reason`. */
json_t *examine_door(void);
/* Accepts NULL. */
bool door_serves(const json_t *door);
/* One line. */
void print_door(const json_t *door, struct buf *out);
/* The whole answer, for one whom it serves. */
void print_membership(json_t *door, bool json, struct buf *out);
