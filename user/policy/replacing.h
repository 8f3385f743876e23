/* Puts a wider profile in the place of a running sandbox's. */
#pragma once

#include "compile/profile_rules.h"
#include "kernel/guard.h"
#include "kernel/network_setting.h"

/* What is NULL stays as it is. */
struct replacement {
	const struct profile_rules *rules;
	const struct buf *sockets; /* from listed_sockets_compile() */
	const struct network_policy *network;
	const struct network_setting *setting; /* that the network in force was made with */
};

/* The room that a run with programs of its own keeps free for this. */
size_t replacement_room(const struct profile_rules *rules);
/*
 * All is stored first, and then each part is put in force by one word, so every act is judged by the whole of
 * the old or of the new. A negative errno sets the guard's `failure`, and then nothing has changed.
 */
int replace_profile(struct guard *guard, uint64_t sandbox, const struct replacement *replacement);
/* Frees what was replaced or left unused, once its reports have been read. A daemon does so for its runs. */
void replacement_sweep(struct guard *guard);
