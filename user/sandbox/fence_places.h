/* The paths that the fence protects with mounts. */
#pragma once

#include "base/arena.h"
#include "bpf/abi.h"
#include "sandbox/fence_domain.h"

#define PICKET_RUN_FOLDER "/run/picket"

enum place_kind {
	PLACE_MOUNT,  /* read-only, but not the mounts below it */
	PLACE_TREE,   /* a file or folder, read-only with all below it */
	PLACE_LINK,   /* a symbolic link on the way to one, which must stay */
	PLACE_FOLDER, /* a folder on the way, which must keep its name */
	PLACE_SOCKET, /* of a process outside */
};

struct fence_place {
	const char *path;
	enum place_kind kind;
	enum baseline_item item;
};

struct fence_places {
	VEC(struct fence_place) list; /* of all items, permitted or not */
	const char *linked;	      /* one of picket's files that has another hard link, or NULL */
};

/* Sockets are only listed on request. 0 or a negative errno. */
int fence_places_find(struct fence_places *places, struct arena *arena, const char *const *own,
		      size_t own_count, bool sockets);
