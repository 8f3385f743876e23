/* What the kernel counts for each sandbox. A daemon pins it, so a layout here may only use up its room. */
#pragma once

#include "bpf/sandbox_abi.h"

/* None counts if picket has refused it. */
enum act {
	ACT_READ,	/* an open that only reads, of whatever kind of file */
	ACT_WRITE,	/* an open that writes, empties or makes a regular file */
	ACT_DELETION,	/* of a name that is no folder's */
	ACT_PROCESS,	/* a fork */
	ACT_PROGRAM,	/* an exec */
	ACT_CONNECTION, /* a connect over TCP or UDP, answered or not */
	ACT_DATAGRAM,	/* one that names its peer */
	ACT_KINDS,
};

enum {
	ACT_ROOM = 16,
	ACT_SLOT_BITS = 10,
	ACT_SLOTS = 1 << ACT_SLOT_BITS,
	COUNTED_TABLES = TABLE_32 + 1,
};

/* In terms.watched, above the EVENT_BITs. */
#define WATCH_NOVELTY                                                                         \
	(1U << 16) /* each exec and connection is reported, and the first open in each folder \
		    */
#define WATCH_EVERY_CALL (1U << 17) /* each system call is counted */

/* Both are keyed by the sandbox's id, and made at its first act. */
struct activity {
	__u64 acts[ACT_ROOM];
};

static inline __u64 act_place(__u64 sandbox)
{
	return sandbox * SPREAD >> (64 - ACT_SLOT_BITS);
}

struct call_counts {
	__u64 of[COUNTED_TABLES][CALL_NUMBERS];
};

struct folder_key {
	__u64 sandbox;
	struct file_key folder;
};

_Static_assert((int)ACT_KINDS <= (int)ACT_ROOM && EVENTS_ALL < WATCH_NOVELTY, "no room");
_Static_assert(sizeof(struct activity) == 128 && sizeof(struct call_counts) == 8192, "see PINS_VERSION");
_Static_assert(sizeof(struct act_slot) == (1 + ACT_KINDS) * sizeof(__u64), "see PINS_VERSION");
