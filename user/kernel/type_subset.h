/*
 * libbpf searches all of the kernel's types for each type that a program reads. It is given a file of only
 * those that the object names instead.
 */
#pragma once

#include "base/arena.h"

struct bpf_object;
struct btf;

/* An empty file and its path, for `btf_custom_path`. -1 and NULL where libbpf has to search by itself. */
int type_subset_open(const char **path, struct arena *arena);
/* Before the object is loaded. Returns 0 or a negative errno. */
int type_subset_write(int file, const struct bpf_object *object, const struct btf *kernel);
