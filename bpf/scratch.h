/*
 * All state of one judgement. It lives in map memory, cursors included: the verifier then sees every turn of
 * a loop alike, and checks it once.
 */
#pragma once

#include "bpf/precedent_abi.h"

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
	OTHER_NAME_AT = SECOND_PATH_AT + PATH_ROOM,
	NEUTRAL_AT = OTHER_NAME_AT + PATH_ROOM,
	SERVER_NAMES_AT = NEUTRAL_AT + 8,
	WORK_AT = SERVER_NAMES_AT + SERVER_NAMES_ROOM,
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
	__u8 held, cut, tail, unused;
	__u32 padding; /* not an array of bytes, which the compiler would copy one by one */
};

struct user_span {
	__u64 at, len;
};

struct scan {
	struct test_set passed, undecided;
	__u32 recipe;
	__u32 wanted;	 /* unless 0, a test set: the scan may have stopped once those were decided */
	__u64 otherwise; /* the enum answer to tests that did not pass; if unknown, only to the `undecided` */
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
	__u64 first, stop; /* dentries; `stop`, unless it is 0, counts as the root */
	__u64 dentry;
	__u64 inode; /* of `first`, if the walk came across it, and otherwise 0 */
	__u64 mount, mount_root, mount_parent, mountpoint;
	__u64 mounts; /* a digest of the mounts that were passed, and of where each is mounted */
	__u32 at, limit;
	__u32 leaf; /* where the slash before the last name is; 0 until there is one */
	__u16 reached;
	__u16 knows_inode; /* also if that is 0, for a name that has no file yet */
	__u64 head[32];	   /* a copy of the start of a dentry, a mount or a file */
};

/* What the caller passed. */
struct caller {
	__u64 args[8];
	__u64 path;
	__u64 flags, mode; /* laid out as struct open_how */
	__u32 name;	   /* enum call */
	__u32 unused;
};

/* A path in scratch.text, and where its last name starts. */
struct name {
	struct item path;
	__u32 leaf;
	__u32 unused;
};

/* A file as the caller reached it. */
struct place {
	__u64 dentry; /* 0 for none */
	__u64 inode;  /* the dentry's; 0 if it has yet to be read */
	__u64 mounts;
	struct name name;
};

/* What a name stands for. */
enum reach {
	REACH_FILE,
	REACH_FOLDER,
	REACH_CHILDREN,	   /* any file in the folder */
	REACH_DESCENDANTS, /* any file further down */
};

/* Which place, from 1, gives each of an event's texts. 0 leaves the text alone. */
struct naming {
	__u8 file, moved; /* fd.name and its parts, and those of a new name */
	__u8 path, second;
	__u8 program, process; /* proc.exepath and proc.name */
	__u8 subject;	       /* the place, from 0, whose other names are tried */
	__u8 places;	       /* with 2, the other's are too */
	__u8 reach;
	__u8 only_by_name; /* a rule only counts if it matches because of the name */
	__u8 is_entry;	   /* the act is on a name, and does not touch the file's other links */
	__u8 unused[5];
};

enum climb_result {
	CLIMB_LOST,
	CLIMB_FOUND,
	CLIMB_ENDED,
};

/* The search for the homes of one place. */
struct homing {
	__u64 dentry, index;
	struct home_key found;
	struct name parked;
	__u8 place, result;
	__u8 is_other;	 /* a home has been tried */
	__u8 is_allowed; /* no rule matches under one of them */
	__u8 owner;	 /* the place of the one whose homes are being tried */
	__u8 unused[3];
};

/* The socket address that a call names. */
struct given_address {
	__u8 bytes[120];
	__u32 size;
	__u32 held;
};

/* The numbers that a hook is told. */
struct hook_values {
	__u64 of[4];
};

#define VALUES(...) ((struct hook_values){ { __VA_ARGS__ } })
#define NO_VALUES VALUES(0)

/* The rules that an act has been put to, however often it is evaluated. */
struct weighings {
	__u64 count;
	struct match of[MATCH_ROOM];
};

/* A call of a routine that lies in another program. See knock.h. */
struct errand {
	__u64 task; /* that waits for it; 0 once it is done */
	__u64 numbers[2];
	__u32 routine;
	__s32 result;
};

struct scratch {
	__u32 busy;
	__u32 borrowed; /* from the overflow map, to be given back */
	struct errand errand;
	__u64 unanswered; /* one of this event's was, so nothing that is said of the event can be trusted */
	__u64 sandbox;
	struct image_ref images[SANDBOX_IMAGES];
	__u32 pid;
	__u16 kind;
	__u8 executing; /* the process is described by `name`, `program` and `environment` below */
	__u8 early;	/* the event will be judged again: only certain matches of enforced rules count */
	__u8 stage, route;
	__u8 excused_count;
	__u8 only_made;	  /* no form but that of the call which was made is judged */
	__u16 moved_kind; /* of the rule that a move would get round */
	__u8 level;	  /* of the sandbox, as the event began */
	__u8 peeks;	  /* the act will be judged again, and only then spends a budget */

	__u8 verdict;
	__u8 forward;
	__u8 match_count;
	__u8 image_index;
	__u32 scanned; /* a bit for each slot of scans[] that is filled */
	struct image_ref current;
	/* Whose scans those are; 0 if one of them hangs on more than a text, such as an argument or a
	 * binding. */
	__u32 scanned_image;
	__u8 keeps_scans;	/* for the next evaluation only: no text has changed since the last */
	__u8 scans_are_of_used; /* the last evaluation was under the names that the caller used */
	__u32 node;
	__u32 alerts; /* the first node of the image's program that has yet to run, or 0 */

	__u32 recipe, step;
	__u32 top; /* the first free byte of text[] */
	__u8 height, slot, ancestor, answer;
	__u8 unweighed;	  /* some match is */
	__u8 is_scripted; /* of an exec: the program is the interpreter of the file that was named */
	__u8 escalates;	  /* some match may */
	__u8 kept_count;
	__u32 request;	  /* as in struct report */
	__u32 may_refuse; /* some match does, or would once it is weighed */
	__u64 owners[TERMS_OWNERS];
	struct item stack[RECIPE_STACK];
	struct cursor cursor;
	struct search search;

	struct item texts[16]; /* by enum text_source, below EVENT_TEXTS */
	struct facts facts;
	struct match matches[MATCH_ROOM];
	struct match excused[MATCH_ROOM]; /* these do not count */
	struct weighings weighed;
	struct scan scans[SCAN_SLOTS];
	struct test_set first_passed;

	/* For gathering on demand. */
	__u64 inode, open_flags;
	struct caller call;
	struct call_shape shape;
	struct walk walk;
	struct given_address given;
	struct hook_values values;
	__u64 form_turn; /* the next; see forms.h */

	struct place places[2];
	struct name tried[2];
	struct naming naming;
	struct homing homing;

	__u32 loose_facts; /* a bit for each below FACT_CALL that the occasion does not settle */
	struct grounds grounds;
	struct occasion occasion;
	struct subject_text subject;
	struct precedent precedents[PRECEDENTS];

	struct user_span tails[4];	 /* by enum tail */
	struct relative self, true_self; /* the latter while the former has another name */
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
