/* Asks the runtimes about containers, on threads of its own. No call here waits for a runtime. */
#pragma once

#include "event/container.h"

/* Paths are the host's. Lists that are empty stand for the usual places. */
struct finder_settings {
	const char *host_root; /* where the host's files are: "/", or "/proc/1/root" from a container */
	VEC(const char *) cri_sockets;
	VEC(const char *) docker_sockets;
	VEC(const char *)
	bundle_folders;	    /* in which ID/config.json, NAMESPACE/ID/config.json or ID/userdata lies */
	const char *memory; /* a folder of ours, where descriptions outlast the daemon; or NULL */
};

struct finder;

/* Copies the settings, and logs what is wrong. */
int finder_open(struct finder **finder, const struct finder_settings *settings);
void finder_configure(struct finder *finder, const struct finder_settings *settings);
/* Accepts a pointer to NULL. */
void finder_close(struct finder **finder);

/*
 * Gives what the memory or the bundle says now, and never NULL. Unless that is KNOWS_ALL, it goes on asking
 * until it is, or until the container is forgotten. The caller frees each description.
 */
struct container *finder_ask(struct finder *finder, const char *id);
/* Readable while finder_take has something. It stays the same. */
int finder_fd(const struct finder *finder);
/* The next description that knows more than the last of its id, or NULL. */
struct container *finder_take(struct finder *finder);
/* From the memory too. */
void finder_forget(struct finder *finder, const char *id);
/* Removes from the memory all that nobody has asked for. */
void finder_sweep(struct finder *finder);
/* Why a runtime that some container needs does not answer, in the arena; or NULL. */
const char *finder_ailment(struct finder *finder, struct arena *arena);
/* The host's root, as an O_PATH descriptor that the finder keeps. */
int finder_host_root(const struct finder *finder);
