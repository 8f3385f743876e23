/*
 * Keeps a daemon's maps and links in the kernel when it is gone.
 *
 * STATE/daemon/          locked while anyone changes what is pinned
 * STATE/daemon/pid       locked by the daemon, whose pid it holds
 * PINS/vN/MAP            the state, which every build of PINS_VERSION N shares
 * PINS/vN/set-DIGEST/    the links and working memory of one build and backend
 *
 * PINS is /sys/fs/bpf/picket if the host has a bpffs there, and otherwise one of its own in STATE/daemon/bpf.
 */
#pragma once

#include "base/arena.h"

#include <stdint.h>

struct bpf_object;
struct bpf_program;
struct guard;
struct guard_state;

struct pinned {
	struct arena arena;
	const char *root;   /* PINS */
	const char *folder; /* of this version */
	int lock, pid_file;
};

#define PINNED_NONE ((struct pinned){ .lock = -1, .pid_file = -1 })

/* $PICKET_STATE_DIR, or /run/picket. */
const char *state_folder(void);
/* Makes it, and a folder in it that only root may enter. Gives the path of that, or NULL with errno set. */
const char *state_make_folder(struct arena *arena, const char *name);

/* These return 0 or a negative errno, and stay quiet. */
/* Finds the pins, and makes nothing. -ENOENT if no daemon has left anything. */
int pinned_find(struct pinned *pinned);
/* For the daemon. -EBUSY if there is one, and -EPROTO for another version's pins, -EXDEV if they cannot last.
 */
int pinned_claim(struct pinned *pinned);
/* The daemon's pid; 0 if there is none, and -1 if it has none here. The daemon would lose its lock by asking.
 */
pid_t pinned_daemon(const struct pinned *pinned);
/* -ETIMEDOUT if another keeps the lock for that long. */
int pinned_lock(const struct pinned *pinned, int timeout_ms);
void pinned_unlock(const struct pinned *pinned);
/* A descriptor of a map of the state, or a negative errno. */
int pinned_map(const struct pinned *pinned, const char *name);
/* A copy, or NULL if none is pinned. */
const struct guard_state *pinned_state(const struct pinned *pinned, struct arena *arena);
/* From here on no new cgroup is picked, and the host is not watched. */
void pinned_stop_selecting(const struct pinned *pinned);
/* Removes every other set of programs, and returns once the kernel has detached them. */
void pinned_detach_others(const struct pinned *pinned, uint64_t set);
/* Removes the pins of every version. */
int pinned_remove(struct pinned *pinned);
void pinned_close(struct pinned *pinned);

/* For the guard. Unless it is pinned, they do nothing. Those that fail set its `failure`. */
/* Before loading: puts the maps that are pinned in the place of the object's. */
int pinned_take_maps(struct guard *guard, struct bpf_object *object);
/* Turns off the programs that are attached already. */
void pinned_skip_programs(struct guard *guard, struct bpf_object *object);
/* Whether there is nothing left to load. */
bool pinned_is_whole(const struct bpf_object *object);
int pinned_keep_maps(struct guard *guard, const struct bpf_object *object);
const char *pinned_name(struct guard *guard, const struct bpf_program *program);
bool pinned_has(const struct guard *guard, const char *name);
/* Takes the descriptor. */
int pinned_keep(struct guard *guard, int fd, const char *name);
/* A new descriptor of a program that has no link, which is pinned if it has just been loaded. */
int pinned_program(struct guard *guard, const struct bpf_program *program);
/* Replaces the guard's `programs` and `link_names`, without those whose names start with `ignored`. */
void pinned_list_programs(struct guard *guard, const char *ignored);
/* The name of a link that was listed and is no longer pinned, or NULL. */
const char *pinned_lost_link(const struct guard *guard);
/* Once the guard is proved: removes the programs of other builds, backends and scopes. */
void pinned_drop_others(const struct guard *guard);
/* When it could not be: removes its own, unless they are those in force. */
void pinned_drop_own(const struct guard *guard);
