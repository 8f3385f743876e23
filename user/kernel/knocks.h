/* Whether the hooks share their routines, as bpf/knock.h describes, or each has its own. */
#pragma once

#include "kernel/guard.h"

#define KNOCK_ANSWERER "answer_knock"

/* After the other programs are chosen. Sets `shares_routines`. */
void knocks_choose(struct guard *guard);
/* Before any program that may knock. */
int knocks_attach(struct guard *guard);
bool knocks_went_unanswered(const struct guard *guard);
