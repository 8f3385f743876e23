/*
 * The outline of a BPF object has its maps, its variables and the names of its programs, but no code. libbpf
 * opens it for a fraction of the cost, which suits a run that finds all its programs loaded.
 */
#pragma once

#include "base/buf.h"

struct bpf_object_skeleton;

/* `object` is one of picket's own, and is not checked. The kernel would refuse each program of the result. */
void outline_write(struct str object, struct buf *out);
/* As bpf_object__open_skeleton(), for the outline of its object. */
int outline_open(struct bpf_object_skeleton *skeleton);
