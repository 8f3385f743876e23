/*
 * Watches system calls by name. With trampolines, a stub on each watched call costs the others nothing.
 * Without them, every call of the host passes the sys_exit tracepoint.
 */
#pragma once

#include "kernel/guard.h"

/* Before the load: tells the programs what to read on each call, and picks the way. */
void call_hooks_choose(struct guard *guard);
int call_hooks_attach(struct guard *guard);
