/*
 * The outline of a BPF object has its maps, its variables and the names of its programs, but no code. libbpf
 * opens it for a fraction of the cost, which suits a run that finds all its programs loaded.
 */
#pragma once

#include "base/buf.h"

/* `object` is one of picket's own, and is not checked. The kernel would refuse each program of the result. */
void outline_write(struct str object, struct buf *out);
