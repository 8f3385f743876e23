/* All sandboxes that the sources know of, each once, in the order in which they are shown. */
#pragma once

#include "bpf/abi.h"
#include "top/sources.h"

enum board_order {
	BY_LEVEL,
	BY_NAME,
	BY_CPU,
	BY_MEMORY,
	BY_FILES,
	BY_REFUSALS,
	BOARD_ORDERS,
};

struct board_entry {
	json_t *row;
	json_t *refusals; /* NULL if it has none */
	const char *id, *name, *warden;
	enum level level;
	bool is_stale; /* its warden is silent */
	double rank;   /* the highest comes first */
};

/* A zeroed struct is empty. */
struct board {
	struct arena arena;
	VEC(struct board_entry) entries;
};

const char *board_order_name(enum board_order order);
/* Replaces all entries. They borrow nothing from the sources. */
void board_fill(struct board *board, const struct sources *sources, enum board_order order);
/* NULL if there is none. */
const struct board_entry *board_find(const struct board *board, const char *id);
void board_free(struct board *board);
