/*
 * What lies in the kernel's arena: images, bindings and the like. The blocks describe themselves, so another
 * process can carry on, and equal bytes are stored once. In a pinned guard, hold its lock.
 */
#pragma once

#include "kernel/guard.h"

enum {
	STORE_ALIGNMENT = 64, /* and the size of a block's head */
	STORE_OVERHEAD = 8 * STORE_ALIGNMENT,
};

typedef VEC(uint32_t) offset_list;

struct store {
	char *base;
	size_t size;
	int map;
	bool *is_mapped;     /* by piece; NULL if all of it is there */
	bool may_move;	     /* see growth.h. Whoever then reads or writes follows it */
	struct str outgrown; /* the mapping from before that, into which pointers may still lead */
	/* The daemon's, for when a small store is nearly full; or NULL. */
	void (*make_room)(void *context);
	void *context;
};

/* Before the guard's maps are made or taken. */
size_t store_choose_size(const struct guard *guard);
/* Only the pieces that are used get mapped, since the kernel makes each mapped page resident. */
int store_open(struct guard *guard, int map, size_t size);
/* Until they are used again. No pointer into the store outlasts this. */
void store_unmap(struct guard *guard);
void store_close(struct guard *guard);
size_t store_size(const struct guard *guard);
/* For the daemon: the size that it may reach. */
size_t store_limit(const struct guard *guard);
/* Whether it is still small, and should grow before it gets so many more bytes. */
bool store_lacks(const struct guard *guard, size_t bytes);
size_t store_size_of(size_t len);
/* Gives the offset of the bytes, or 0 if there are none. -ENOSPC sets the guard's `failure`. */
int store_put(struct guard *guard, struct str bytes, uint32_t *offset);
/* Likewise, but as far as can be from the block at `other`, so that freeing that leaves one large gap. */
int store_put_apart(struct guard *guard, struct str bytes, uint32_t other, uint32_t *offset);
/* Empty unless something is stored there. */
struct str store_get(const struct guard *guard, uint32_t offset);
/* Frees all else, which no program may still be reading. Sorts the offsets. */
void store_keep_only(struct guard *guard, offset_list *offsets);
size_t store_used(const struct guard *guard);

/* A rule of a stored image, or NULL. */
const struct rule_terms *store_rule(const struct guard *guard, uint32_t image, uint32_t number);
const char *store_rule_name(const struct guard *guard, uint32_t image, const struct rule_terms *rule);
