/* What a running `picket run` has on the machine, so that a test can see all of it go. */
#pragma once

#include "base/arena.h"

#include <stdint.h>
#include <sys/types.h>

enum bpf_object_kind {
	BPF_OBJECT_PROGRAM,
	BPF_OBJECT_MAP,
	BPF_OBJECT_LINK,
	BPF_OBJECT_KIND_COUNT,
};

struct footprint {
	pid_t picket, guardian, witness, command;
	const char *cgroup, *pins;
	VEC(uint32_t) ids[BPF_OBJECT_KIND_COUNT];
};

/* Of the run whose command is this process. */
struct footprint *footprint_of(pid_t command);
/* Waits until its processes, cgroup, pins, mount, programs, maps and links are all gone. */
void assert_gone(const struct footprint *footprint);
/* These two know only of programs, maps and links: those that a process holds, or that are pinned below. */
struct footprint *footprint_of_descriptors(pid_t pid);
struct footprint *footprint_of_pins(const char *folder);
bool footprint_has(const struct footprint *footprint, enum bpf_object_kind kind, uint32_t id);
void assert_bpf_objects_gone(const struct footprint *footprint);
bool links_are_attached(const struct footprint *footprint);
/* Waits until none of the test's descendants is left, nor any cgroup below the test's. */
void assert_test_cgroup_empty(void);

/* A value from /proc/PID/status; "" once the process is gone. */
const char *process_status(pid_t pid, const char *key);
/* Zombies are not. */
bool process_is_alive(pid_t pid);
bool process_is_stopped(pid_t pid);
/* Waits for a living child with this name. */
pid_t await_child_named(pid_t parent, const char *name);
/* The whole number that the text starts with. */
int number_in(const char *text);
