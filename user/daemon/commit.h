/*
 * Puts a policy in force. Every sandbox gets its new terms in the slot that is not in use, and one word then
 * swaps them all. Until that word is written the old policy is whole, whatever becomes of the daemon.
 */
#pragma once

#include "daemon/tenants.h"

/* The caller holds the lock, and the guard has the programs. A negative errno sets its `failure`. */
int charter_commit(struct charter *charter, struct guard *guard, const struct grounds *grounds,
		   struct tenants *tenants);
/* The charter's selector that picked a sandbox, or NULL. */
const struct selected *selected_of(const struct charter *charter, const struct sandbox *box,
				   const struct terms *terms);
/* Gives the terms the binding of this very sandbox. `tenant` may be NULL. */
int bind_terms(const struct charter *charter, struct guard *guard, const struct sandbox *box,
	       const struct tenant *tenant, struct terms *terms);
