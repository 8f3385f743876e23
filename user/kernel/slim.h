/* Frees what a daemon needed only to load its programs. */
#pragma once

#include "kernel/guard.h"

/* For a pinned guard that is open, before anything points into its state or waits for its ring. */
void guard_slim(struct guard *guard);
/* Unmaps the pages of this file that hold the programs. A load reads them again. */
void unmap_programs(void);
