/*
 * All state of one judgement. It lives in map memory, cursors included: the verifier then sees every turn of
 * a loop alike, and checks it once.
 */
#pragma once

#include "bpf/image.h"

enum {
	SCRATCHES_A_CPU = 2,
	SCRATCHES_IN_REACH = 8, /* of the pool, from the first that is a CPU's own */

	TEXT_ROOM = 65536,
	COPY_MOST = 4096,

	/* Places in scratch.text. */
	FD_NAME_AT = 0,
	TYPED_PATH_AT = FD_NAME_AT + PATH_ROOM,
	CWD_AT = TYPED_PATH_AT + PATH_ROOM,
	SESSION_AT = CWD_AT + PATH_ROOM,
	BUFFER_AT = SESSION_AT + NAME_ROOM,
	PATH_AT = BUFFER_AT + BUFFER_ROOM,
	SECOND_TYPED_AT = PATH_AT + PATH_ROOM,
	SECOND_PATH_AT = SECOND_TYPED_AT + PATH_ROOM,
	WORK_AT = SECOND_PATH_AT + PATH_ROOM,
};

/* Vectors that an exec can still read past the part that was kept. */
enum tail {
	TAIL_NONE,
	TAIL_ARGS,
	TAIL_ENV,
};

/* A number, or a run of scratch.text. */
struct item {
	__u64 number;
	__u32 at, len;
	__u8 held, cut, tail;
	__u8 unused[5];
};

struct user_span {
	__u64 at, len;
};

struct scan {
	struct test_set passed, undecided;
	__u32 recipe;
	__u16 missing;
	__u16 in_doubt; /* `undecided` may hold a test */
};

/* The cursor of whichever loop over bytes is running. */
struct cursor {
	__u32 at, end;
	__u32 other, other_end;
	__u32 out, out_start;
	__u32 retry_at, retry_other;
	__u32 state, memo;
	__u32 table;
	__u8 kind, letter, done, found;
	struct user_span rest;
};

struct search {
	struct key key;
	__u32 ranges;
	__u32 low, high;
	__u32 found;
};

struct walk {
	__u64 dentry;
	__u64 mount, mount_root, mount_parent, mountpoint;
	__u64 mounts; /* a digest of the mounts that were passed, and of where each is mounted */
	__u32 at, limit;
	__u32 leaf; /* where the slash before the last name is; 0 until there is one */
	__u32 reached;
	__u64 head[32]; /* a copy of the start of a dentry, a mount or a file */
};

/* What the caller passed. */
struct caller {
	__u64 args[8];
	__u64 path;
	__u64 flags, mode; /* laid out as struct open_how */
	__u32 name;	   /* enum call */
	__u32 unused;
};

struct scratch {
	__u32 busy;
	__u32 borrowed; /* from the overflow map, to be given back */
	__u64 sandbox;
	struct image_ref images[SANDBOX_IMAGES];
	__u32 pid;
	__u16 kind;
	__u8 executing; /* the process is described by `name`, `program` and `environment` below */
	__u8 early;	/* the event will be judged again: only certain matches of enforced rules count */

	__u8 verdict;
	__u8 forward;
	__u8 match_count;
	__u8 image_index;
	__u32 scanned; /* a bit for each slot of scans[] that is filled */
	struct image_ref current;
	__u32 node;

	__u32 recipe, step;
	__u32 top; /* the first free byte of text[] */
	__u8 height, slot, ancestor, answer;
	__u32 unused_too;
	struct item stack[RECIPE_STACK];
	struct cursor cursor;
	struct search search;

	struct item texts[16]; /* by enum text_source, below EVENT_TEXTS */
	struct facts facts;
	struct match matches[MATCH_ROOM];
	struct scan scans[SCAN_SLOTS];

	/* For gathering on demand. */
	__u64 inode, open_flags;
	struct caller call;
	struct call_shape shape;
	struct walk walk;

	struct user_span tails[4]; /* by enum tail */
	struct relative self;
	struct program program;
	struct environment environment;

	char text[TEXT_ROOM + COPY_MOST + 32];
};

_Static_assert(EVENT_TEXTS <= 16, "no room for a text");

/* The compiler may know that an index is in range; the mask lets the verifier see it. */
static inline __attribute__((always_inline)) __u64 masked(__u64 index, __u64 mask)
{
	__asm__ volatile("" : "+r"(index));
	return index & mask;
}

static inline __attribute__((always_inline)) __u64 at_most(__u64 size, __u64 most)
{
	__asm__ volatile("" : "+r"(size));
	return size > most ? most : size;
}
