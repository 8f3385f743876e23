/* What to tell the user of a program whose own sandbox the baseline has refused. */
#pragma once

#include "base/arena.h"
#include "event/event.h"

struct inner_sandbox {
	const char *profile; /* the flag that lets it work */
	const char *way_off; /* a phrase on how to switch it off, or NULL */
};

/* By the names of the process and its ancestors, which only choose the advice. False for any other program.
 */
bool inner_sandbox_of(const struct event *event, struct inner_sandbox *found);
