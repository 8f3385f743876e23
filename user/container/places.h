#pragma once

#include "container/finder.h"

/* A copy in the arena, with the usual places in each list that is empty. */
struct finder_settings places_complete(struct arena *arena, const struct finder_settings *settings);
