/* Compiles network.sockets for bpf/listed_sockets.h. */
#pragma once

#include "base/buf.h"
#include "lang/profile_entries.h"

/* Adds nothing for an empty list. Returns -EINVAL after adding an error. */
int listed_sockets_compile(const struct path_list *list, struct buf *out, struct diagnostics *diagnostics);
/* For paths that are the host's, whose root need not be picket's own. */
int listed_sockets_compile_below(const struct path_list *list, int root, struct buf *out,
				 struct diagnostics *diagnostics);
