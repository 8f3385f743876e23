/*
 * The daemon's socket for members and for sandboxes. Strangers are turned away at once; everyone else gets an
 * usher. A party, which is a user or a sandbox, can crowd out only itself.
 */
#pragma once

#include "door/caller.h"
#include "door/usher.h"
#include "why/porch.h"

enum {
	DOOR_USHERS = 64,
	DOOR_USHERS_A_PARTY = 8,
};

struct party {
	uint64_t sandbox; /* the outermost, or 0 */
	uid_t uid;	  /* outside a sandbox */
};

/* Fills in the ticket and the party. Gives why the caller, of whom only the ids are known, is turned away. */
typedef const char *doorkeeper(void *context, int connection, struct caller *caller, struct ticket *ticket,
			       struct party *party);

struct usher {
	pid_t pid;
	int pidfd, line;
	struct party party;
	int64_t deadline;
};

/* The time that a party's ushers have cost the loop. */
struct debt {
	struct party party;
	int64_t paid_at; /* in microseconds */
};

/* A zeroed struct is closed. */
struct door {
	struct porch porch;
	doorkeeper *keeper;
	void *context;
	struct usher ushers[DOOR_USHERS]; /* the earliest first */
	size_t count;
	struct debt debts[DOOR_USHERS];
	int64_t log_second;
	uint32_t logged, unlogged; /* refusals in that second */
};

/* 0 or a negative errno. */
int door_open(struct door *door, doorkeeper *keeper, void *context);
int door_fd(const struct door *door);
/* For when that is readable, and a few times a second. */
void door_poll(struct door *door);
/* Supervisors go on. */
void door_close(struct door *door);
