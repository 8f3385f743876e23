/* Compiles network.sockets for bpf/listed_sockets.h. */
#pragma once

#include "base/buf.h"
#include "lang/profile_entries.h"

/* Adds nothing for an empty list. Returns -EINVAL after adding an error. */
int listed_sockets_compile(const struct path_list *list, struct buf *out, struct diagnostics *diagnostics);
