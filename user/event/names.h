/* Lasting names for what the kernel's numbers stand for. Stored files use them, so none may ever change. */
#pragma once

#include "base/arena.h"
#include "bpf/net_abi.h"

/* "open", "create", "exec", "connect", "fork", "exit", or "call:" and the name of a system call. */
const char *event_kind_name(enum event_kind kind, struct arena *arena);
bool event_kind_find(struct str name, enum event_kind *kind);
const char *fact_name(enum fact fact);
const char *text_name(enum text_source source);
/* NULL for a direct match. */
const char *route_name(enum route route);
const char *net_refusal_name(enum net_refusal refusal);
bool net_refusal_find(const char *name, enum net_refusal *refusal);
