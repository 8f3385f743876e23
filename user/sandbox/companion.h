/*
 * A small child of picket that answers requests on a socket: the guardian or the witness. It keeps every
 * signal blocked and none of picket's descriptors.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* A zeroed struct is one that is not running. */
struct companion {
	pid_t pid;
	int socket;
};

enum request_kind {
	REQUEST_TAKE_SIGNAL, /* answers whether `signal` was pending and came from `pid` */
	REQUEST_HOLD_LINK,
	REQUEST_HOLD_PROCESS_MAP,
	REQUEST_HOLD_CGROUP, /* at `path` */
	REQUEST_HOLD_PINS,   /* at `path` */
	REQUEST_HOLD_LEDGER, /* at `path` */
	REQUEST_HOLD_TIMER,  /* ends the sandbox once it is readable */
	REQUEST_WAKE_WITH,   /* continues picket once `pid` is no longer stopped; 0 cancels */
};

struct request {
	enum request_kind kind;
	int signal;
	pid_t pid;
	char path[PATH_MAX];
};

/* The companion exits when `serve` returns. */
int companion_start(struct companion *companion, const char *name, void (*serve)(int socket));
/* Sends `fd` along unless it is -1. Gives the answer, or a negative errno after killing a mute companion. */
int companion_ask(const struct companion *companion, const struct request *request, int fd);
/* Only sends, on any socket of that kind. 0 or a negative errno. */
int companion_send(int socket, const struct request *request, int fd);
/* Kills and reaps it. */
void companion_stop(struct companion *companion);
/* For one that is reaped already, or that must outlive picket. */
void companion_forget(struct companion *companion);

/* In the companion: false once picket is gone. `fd` becomes -1 when none came along. */
bool companion_receive(int socket, struct request *request, int *fd);
void companion_answer(int socket, int answer);
/* In the companion: the answer to REQUEST_TAKE_SIGNAL. */
bool companion_take_signal(const struct request *request);
