/* Puts compiled rules and a profile in the kernel, as the terms of a sandbox. */
#pragma once

#include "compile/profile_rules.h"
#include "kernel/guard.h"

/* These return a negative errno, and set the guard's `failure`. */
int place_rules(struct guard *guard, const struct policy *policy, const struct identity *identity,
		struct terms *terms);
/* Likewise, if its image is stored already, at that offset. */
int place_stored_rules(struct guard *guard, const struct policy *policy, uint32_t image,
		       const struct identity *identity, struct terms *terms);
int place_binding(struct guard *guard, const struct policy *policy, const struct identity *identity,
		  uint32_t *offset);
/* `sockets` is from listed_sockets_compile(). */
int place_profile(struct guard *guard, const struct profile *profile, const struct profile_rules *rules,
		  struct str sockets, struct terms *terms);
