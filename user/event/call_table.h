/* The tables behind calls.h. */
#pragma once

#include "event/calls.h"

/* Sorted by name. */
extern const struct call_info call_table[];
extern const size_t call_table_count;
extern const struct call_argument *const hook_arguments[EVENT_CALL];
