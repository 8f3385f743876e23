/*
 * The process that ends a sandbox when picket dies, or when its time is up. It has its own session and lives
 * outside the sandbox, and it keeps the links attached until the cgroup is empty. Functions return 0 or a
 * negative errno.
 */
#pragma once

#include "sandbox/companion.h"
#include "sandbox/launch.h"
#include "sandbox/pins.h"

/* It is a fork of picket, so the earlier it starts, the less memory it holds. */
int guardian_start(struct companion *guardian);
/* Hands over what it must hold. Once this succeeds, picket may die. */
int guardian_brief(const struct companion *guardian, const struct launch *launch, const struct pins *pins);
/* It may come long before the rest, and is settled even if that never comes. */
int guardian_entrust(const struct companion *guardian, const struct ledger *ledger);
/* While picket is stopped it cannot see that `command` went on or died; the guardian can. 0 cancels. */
void guardian_wake_with(const struct companion *guardian, pid_t command);
