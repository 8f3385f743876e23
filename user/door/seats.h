/*
 * Who has which of the runs that came through the door. Only root can reach the files, and they need no
 * daemon, so quotas and owners outlast its restart.
 *
 * STATE/seats/       locked while seats are counted and one is taken
 * STATE/seats/NAME   a struct seat_record; locked by the supervisor and its helpers for as long as one lives
 */
#pragma once

#include "event/identity.h"

#define SEATS_FOLDER "seats" /* in the state folder */

enum {
	SEAT_VERSION = 1,
};

struct seat_record {
	uint32_t version;
	uint32_t owner;	    /* the member; for a nested run, the one whose run it is in, or else 0 */
	uint64_t outermost; /* the cgroup of the outermost sandbox that it is in, or 0 */
	char run[SANDBOX_ID_DIGITS + 4]; /* padded with NULs; empty until the run has an id */
};
_Static_assert(sizeof(struct seat_record) == 32, "changed: raise SEAT_VERSION");

struct seat {
	int fd;
	struct seat_record record;
};

#define SEAT_NONE ((struct seat){ .fd = -1 })

/* The seats that are taken. It holds the lock until it is closed. */
struct seats {
	struct arena arena;
	int folder;
	VEC(struct seat_record) taken;
};

#define SEATS_NONE ((struct seats){ .folder = -1 })

/* These return 0 or a negative errno. */
int seats_open(struct seats *seats);
int seats_take(const struct seats *seats, struct seat_record record, struct seat *seat);
int seat_write(const struct seat *seat);
/* 0 unless it is a member's run, or lies in one. */
uint32_t seats_owner_of(const struct seats *seats, const char *run);
void seats_close(struct seats *seats);
