/*
 * What the kernel keeps about sandboxes. A daemon pins all of it, images and reports too, so a change of any
 * layout needs a new PINS_VERSION and a migration.
 */
#pragma once

#include "bpf/abi.h"

enum {
	PINS_VERSION = 1,
	SANDBOX_DEPTHS = 64, /* of the cgroup tree, at which one can be */
	TERMS_SLOTS = 2,
	TERMS_OWNERS = 2,
	SANDBOX_NAME_ROOM = 256,
	ZONE_SPANS = 8,
	REQUESTS_A_SANDBOX = 64,
	OBJECT_ROOM = 2048,
	REPORT_ALLOWANCES = 2,
};

/* No cgroup has these ids. */
#define HOST_ID (1ULL << 63)
#define OVERFLOW_ID (HOST_ID + 1)
/* A container's second owner. Its files go by its own paths, and not by those that they have for picket. */
#define OWNER_WITHOUT_HOMES (~0ULL)

struct counters {
	__u64 reports;	 /* sent to user space */
	__u64 lost;	 /* not sent, because the ring was full, or the sandbox had had its share */
	__u64 unjudged;	 /* no memory or program to judge in: refused if a rule is enforced on such events */
	__u64 untracked; /* no room to remember a process or program, whose facts are then unknown */
	__u64 oversized; /* writes past the limit on the size of a file */
	__u64 unheard;	 /* as `lost`, for the ring of a run that has joined the daemon */
	__u64 outcomes[OUTCOME_COUNT]; /* of the reports, sent or not */
};

/* What a sandbox is held to. */
struct terms {
	struct image_ref images[SANDBOX_IMAGES];
	__u64 hooked;	/* HOOK_BIT of each hook that an enforced rule needs */
	__u32 watched;	/* EVENT_BIT of each kind that a rule can match */
	__u32 enforced; /* ... that an enforced rule can match */
	__u32 mode;
	__u32 keeps_environment;
	__u32 baseline; /* BASELINE_BIT of each item that is refused */
	__u32 sockets;	/* the offset of a struct socket_list in the arena, or 0 */
	__u64 network;	/* the key of its struct net_policy, or 0 */
	/* Whose homes and protected files count: those of a run or of a daemon's policy, and 0 or the latter.
	 */
	__u64 owners[TERMS_OWNERS];
	__u32 selector; /* the place of the one that chose it */
	__u16 holds;	/* if not, the cgroup is no sandbox under these terms */
	__u16 limits;	/* a bit for each that the daemon writes to the cgroup, and so has to take back */
};

enum sandbox_kind {
	SANDBOX_LONE, /* of a run that has programs of its own */
	SANDBOX_JOINED,
	SANDBOX_SELECTED,
	SANDBOX_TURNED_AWAY, /* selected past the limit, and so killed from the start */
	SANDBOX_HOST,	     /* all else in the daemon's scope */
	SANDBOX_PROOF,	     /* its reports are only counted */
	SANDBOX_KINDS,
};

/* Keyed by the id of its cgroup. User space changes one only through bpf/amend.h. */
struct sandbox {
	__u64 id;
	struct terms terms[TERMS_SLOTS]; /* the generation picks one; a reload fills the other */
	__u32 level;			 /* enum level */
	__u32 depth;			 /* of its cgroup */
	__u16 kind;
	__u16 has_strays;	      /* some process has left its cgroup */
	__u32 identity;		      /* of a run that has joined: the offset of its names in the arena */
	__u64 started, raised, ended; /* nanoseconds since boot, or 0. It ends when its cgroup is removed */
	__u64 requests;		      /* how many it has on file */
	__u64 ring_lap;		      /* see bpf/send.h */
	__u32 sent[REPORT_ALLOWANCES];
	struct counters counters;
	char name[SANDBOX_NAME_ROOM]; /* of a cgroup that was selected */
};

/* Counts beside those in struct activity, for the sandbox that was first at this slot. The sweep frees it. */
struct act_slot {
	__u64 sandbox; /* 0 if it is free */
	__u64 acts[7]; /* by enum act */
};

enum amendment_kind {
	AMEND_TERMS,
	AMEND_RAISE, /* the level, unless it is that high */
	AMEND_LOWER, /* the level, if it is still `expected` */
	AMEND_DROP_REQUEST,
};

struct amendment {
	__u64 sandbox;
	__u32 kind, slot;
	__u32 level, expected;
	struct terms terms;
};

/* The selectors of one policy, in the arena. Test i of the automaton, over a cgroup's path, picks terms[i].
 */
struct selection {
	__u32 automaton, count;
	struct terms terms[];
};

/* What one rule has done in one sandbox. Rules go by a digest of their name, so this outlasts a reload. */
struct tally_key {
	__u64 sandbox;
	__u64 rule; /* 0 for the operator; odd for one of IMAGE_DAEMON, which may have a namesake */
};

struct tally {
	__u64 first; /* when its periods start, in nanoseconds since boot */
	__u64 spent; /* the number of the period in the high half, and its matches in the low */
	__u64 level; /* to which it has raised the sandbox */
};

enum request_writes {
	REQUEST_READS,
	REQUEST_WRITES,
	REQUEST_READS_AND_WRITES,
};

/* The exact object of an act that a rule asks about. What it does not use is zero. */
struct request_key {
	__u64 sandbox;
	__u64 address[2];
	__u16 kind, port;
	__u8 protocol;
	__u8 writes; /* enum request_writes */
	__u16 len;
	char text[OBJECT_ROOM]; /* its paths, or a program and its arguments; a NUL after each */
};

struct request_state {
	__u64 rule;	      /* the first that asked */
	__u64 asked, granted; /* nanoseconds since boot: when last, and until when */
	__u64 number;
};

/* Of a daemon's arena; see user/kernel/growth.h. */
enum store_standing {
	STORE_FINAL,
	STORE_SMALL,  /* it may move to a larger map */
	STORE_COPIED, /* to one, whose programs may be attached */
	STORE_PROVED, /* those hold, and the old ones are going */
};

/* The variables that all programs share, and that outlast them. */
struct guard_state {
	__u64 generation;  /* of the policy: one step puts the other terms of every sandbox in force */
	__u64 depths;	   /* a bit for each depth of the cgroup tree at which there is a sandbox */
	__u64 program_set; /* the one that a proof is about */
	__u64 proved_set;  /* the last that passed */

	/* Whether hooks that every process passes often have to look for its sandbox. */
	__u8 judges_sends, judges_mappings;
	__u8 knows_names; /* DNS answers are watched. If not, the names of an address are unknown */
	__u8 has_raised;  /* some sandbox has been above normal */
	__u32 backend;	  /* of a daemon, from 1 */

	/* Of a daemon; `scope` is 0 without one. */
	__u64 scope;
	__u32 scope_depth;
	__u32 daemon_pid; /* which is not watched */
	__u32 selections[TERMS_SLOTS];
	struct terms daemon_terms[TERMS_SLOTS]; /* what a run that joins starts from */
	__u64 sandbox_count, sandboxes_most;
	/* If a selected cgroup found no room at all: the first such id, and a cgroup that is above them all.
	 */
	__u64 overflow_from, overflow_parent;
	__u64 overflow_depth;
	__u64 overflow_line[SANDBOX_DEPTHS]; /* the ancestors of the first */
	__u64 last_request, last_alert;

	/* What the policy and the runs have needed, as in struct guard_needs, for programs that take over. */
	struct {
		__u64 hooked;
		__u32 watched, enforced, killing, file_size;
		__u8 watches[EVENT_KINDS], foresees[EVENT_KINDS], observes[EVENT_KINDS];
		__u8 holds_starts;
		__u8 store; /* enum store_standing. A run of a release that cannot follow a move clears it */
		__u8 unused[4];
	} joined;

	/* Local time is the kernel's TAI plus the offset of the last span that has begun. In seconds. */
	struct {
		__s64 from, offset;
	} zone[ZONE_SPANS];

	/* The topmost mount of picket's own namespace, and the dentry of its root. */
	__u64 own_top_mount, own_top_root;
	/* If picket runs in a chroot, the dentry of its root: that is where the paths in its rules start. */
	__u64 chroot_dentry;
	__u64 last_program;

	/* These two spare most opens a search for homes. A hash map would cost a hundred loads. */
	__u64 home_bits[HOME_BITS / 64]; /* by home_bit(): clear if no file of that inode number has a home or
					    is picket's */
	/* By plain_slot(): the file_query.mounts of mounts in which a file has no other name through a
	 * folder. */
	__u64 plain_mounts[PLAIN_SLOTS];
};

_Static_assert(sizeof(struct terms) == 88 && sizeof(struct sandbox) == 584, "see PINS_VERSION");
_Static_assert(sizeof(struct request_key) == 2080 && sizeof(struct guard_state) == 68280, "see PINS_VERSION");
