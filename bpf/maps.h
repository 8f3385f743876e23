/* The state that the programs keep. The loader sets the sizes that are left out here. */
#pragma once

#include "bpf/scratch.h"
#include "bpf/send.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

const volatile __u32 arena_mask = 0;
const volatile __u64 boot_time = 0; /* nanoseconds since 1970 */

const volatile bool has_hooks = false;
const volatile __u64 program_set = 0; /* 0 unless they are a daemon's */
const volatile struct {
	__u32 protection, flags;
} mmap_places = { 0 };

struct call_shape call_shapes[CALL_TABLES][CALL_NUMBERS] = { 0 };
struct call_form call_forms[HOOK_COUNT][FORMS_A_HOOK] = { 0 };

/* For user space alone: what this set of programs has been set up for. See call_hooks.c. */
struct {
	bool watches[EVENT_KINDS], foresees[EVENT_KINDS], observes[EVENT_KINDS];
	bool has_32_bit_calls;
	__u32 stubs[CALL_NUMBERS]; /* the BTF ids of their functions, up to a 0 */
} served_calls = { 0 };

/*
 * The program that judges calls, for the stubs that sit on each of them. A stub may only jump to a program
 * for a function of the same prototype, and the kernel's entry points have two, which differ in a parameter's
 * name.
 */
struct judge_table {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} call_judge SEC(".maps"), other_call_judge SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
} arena SEC(".maps");

/* By pid, not in task storage, whose lookups can fail on 6.1 and which an exec from a thread would lose. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16384);
	__type(key, __u32);
	__type(value, struct process);
} processes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16384);
	__type(key, __u64);
	__type(value, struct program);
} programs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16384);
	__type(key, __u64);
	__type(value, struct environment);
} environments SEC(".maps");

/* Hooks can be preempted, so a scratch is claimed, not owned by a CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct scratch);
} scratch_pool SEC(".maps");

/* By thread, for when preempted hooks hold all of the pool that is in reach. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, struct scratch);
} scratch_overflow SEC(".maps");

/* By thread: a creation that was refused, until it is clear whether there would have been one. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, struct scratch);
} held_creations SEC(".maps");

__u64 creations_held = 0;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 65536);
	__type(key, struct home_key);
	__type(value, struct home);
} homes SEC(".maps");
