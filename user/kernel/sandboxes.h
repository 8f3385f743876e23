/* The kernel's table of sandboxes, which is the truth about their terms, levels and counts. */
#pragma once

#include "kernel/guard.h"

typedef VEC(struct sandbox) sandbox_list;

/* Puts a policy in one of the places for images. */
void terms_add(struct terms *terms, size_t place, const struct placed_policy *placed);
/* For a run that has joined: puts the rules of `daemons` in IMAGE_DAEMON. */
void terms_add_daemons(struct terms *terms, const struct terms *daemons);
/* Which of a sandbox's terms are in force. */
uint32_t terms_slot(const struct guard *guard);

/* These return 0 or a negative errno, which is -ENOENT if the sandbox has gone. */
/* -EDQUOT past the daemon's limit. */
int sandboxes_add(struct guard *guard, const struct sandbox *model);
int sandboxes_read(const struct guard *guard, uint64_t id, struct sandbox *box);
/* Only each word is atomic: in the slot that is in force, those that differ must not depend on each other. */
int sandboxes_set_terms(const struct guard *guard, uint64_t id, uint32_t slot, const struct terms *terms);
int sandboxes_raise(const struct guard *guard, uint64_t id, enum level level);
/* -EAGAIN if the level is no longer `from`. */
int sandboxes_lower(const struct guard *guard, uint64_t id, enum level from, enum level to);
void sandboxes_drop_request(const struct guard *guard, uint64_t id);
void sandboxes_remove(struct guard *guard, uint64_t id);

/* A descriptor of the table through which nothing can be changed, or a negative errno. */
int sandboxes_open_read_only(const struct guard *guard);

/* Each that lasts through the call is listed once. */
sandbox_list sandboxes_list(const struct guard *guard, struct arena *arena);
sandbox_list sandboxes_list_in(int table, struct arena *arena);
