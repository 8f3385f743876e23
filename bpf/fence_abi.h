/* The tables by which the kernel recognises what the fence refuses. user/sandbox/fence.h has the fence. */
#pragma once

#include "bpf/abi.h"

enum {
	FENCE_TESTS = 2,
	FENCE_CLAUSE_ROOM = 256,
	FENCE_CLAUSES_A_CALL = 16,
	FENCE_PATH_ROOM = 252, /* with its owner, the longest key of a trie */
	FENCE_OWNER_BITS = 32,
};

enum fence_comparison {
	FENCE_ANY,
	FENCE_MASKED,  /* argument & mask == value; the kernel ignores the upper half of such an argument */
	FENCE_NONZERO, /* in all 64 bits */
};

struct fence_test {
	__u32 mask, value;
	__u16 argument;	  /* from 0 */
	__u16 comparison; /* enum fence_comparison */
};

/* seccomp refuses a call for which all tests of one clause pass. */
struct fence_clause {
	struct fence_test tests[FENCE_TESTS];
	__u32 item;
};

/* Calls whose arguments alone do not tell. `subject` is the argument that is named here. */
enum fence_watch {
	WATCH_NONE,
	WATCH_FORK,	 /* returns in the child too */
	WATCH_FORK_ARGS, /* the same, with a struct clone_args */
	WATCH_OPEN,
	WATCH_CHANGE, /* of the files in its shape */
	WATCH_RENAME, /* the same, and it takes a name away */
	WATCH_SIGNAL, /* to a pid, and the signal follows it */
	WATCH_SIGNAL_FD,
	WATCH_PTRACE, /* a request, then a pid */
	WATCH_MEMORY, /* of a pid */
	WATCH_MEMORY_FD,
	WATCH_LISTEN,
	WATCH_CONNECT,
	WATCH_SEND,
};

struct fence_call {
	struct call_shape shape; /* without a kind if the call is of no interest */
	__u8 watch, subject;
	__u8 first_clause, clause_count;
};

/* A path and a slash stand for all below too; with a NUL after that, for a name that only has to stay. */
struct fence_path {
	__u32 bits;
	__u32 owner; /* the low half; see struct terms */
	char text[FENCE_PATH_ROOM];
};
