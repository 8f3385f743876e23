/* Seeded random choices, the same on every machine. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>
#include <stdint.h>

struct dice {
	uint64_t state;
};

/* A number below `sides`. */
static inline size_t roll(struct dice *dice, size_t sides)
{
	dice->state = dice->state * 6364136223846793005 + 1442695040888963407;
	return (size_t)((dice->state >> 32) * sides >> 32);
}

static inline bool one_in(struct dice *dice, size_t sides)
{
	return roll(dice, sides) == 0;
}

#define PICK(dice, array) ((array)[roll(dice, ARRAY_SIZE(array))])
