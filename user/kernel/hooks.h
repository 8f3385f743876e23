/*
 * Aims the programs that are written for LSM hooks. The `lsm` backend puts them on the hooks, and `fmod_ret`
 * on the security_* functions that call those.
 */
#pragma once

#include "kernel/guard.h"

/* The running kernel's types, read when first asked for, and kept until hooks_forget_types. NULL on failure.
 */
const struct btf *hooks_types(struct guard *guard);
/* Fills the file of type_subset.h. */
int hooks_write_types(struct guard *guard, int file, const struct bpf_object *object);
void hooks_forget_types(struct guard *guard);

/* The place, from 0, of a hook's argument on this kernel and backend; or a negative errno, with `failure`
 * set. */
int hooks_argument(struct guard *guard, const char *hook, const char *parameter);
/* After the programs are chosen. Leaves out those whose hook only some kernels have, if this one does not. */
int hooks_aim(struct guard *guard);
int hooks_attach(struct guard *guard);
