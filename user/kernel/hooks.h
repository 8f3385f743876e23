/*
 * Aims the programs that are written for LSM hooks. The `lsm` backend puts them on the hooks, and `fmod_ret`
 * on the security_* functions that call those.
 */
#pragma once

#include "kernel/guard.h"

/* The running kernel's types, read when first asked for, and kept until hooks_forget_types. NULL on failure.
 */
const struct btf *hooks_types(struct guard *guard);
/* The id among them of a function, or of a tracepoint's btf_trace_NAME; 0 if there is none. */
uint32_t hooks_find(struct guard *guard, const char *name);
/* The id of what a program is to be loaded for; 0 until it is set. */
uint32_t hooks_target(const struct guard *guard, const struct bpf_program *program);
void hooks_set_target(struct guard *guard, const struct bpf_program *program, uint32_t id);
/* Fills the file of type_subset.h. */
int hooks_write_types(struct guard *guard, int file, const struct bpf_object *object);
void hooks_forget_types(struct guard *guard);

/* The place, from 0, of a hook's argument on this kernel and backend; or a negative errno, with `failure`
 * set. */
int hooks_argument(struct guard *guard, const char *hook, const char *parameter);
/* After the programs are chosen. Leaves out those whose hook only some kernels have, if this one does not. */
int hooks_aim(struct guard *guard);
int hooks_attach(struct guard *guard);
