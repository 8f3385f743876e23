/*
 * A compiled policy. Images and bindings lie in one arena, and every offset inside one counts from its start.
 *
 * Each event has forward-only branch programs of nodes. A node asks one question and takes the edge for
 * the answer. A question about text runs a recipe: steps on a small stack that fetch and convert values, and
 * end in a test. One pass of an automaton over a text answers up to 256 questions, and is remembered for the
 * event.
 */
#pragma once

#include "bpf/sandbox_abi.h"

enum {
	ARENA_SLACK =
		8192, /* behind the arena's last offset, so that a masked offset needs no further check */
	AUTOMATON_TESTS = 256,
	RECIPE_STACK = 8,
	STATE_NOTABLE = 1 << 15, /* in a row: the next state passes a test, or ends the scan */
	SCAN_SLOTS = 32,
	DEPTH_EACH = 0xff, /* in place of an ancestor's index: run the recipe for each ancestor */
};

/* Which of the enforced rules on an event are asked. */
enum rule_stage {
	STAGE_WHOLE,  /* all, and then the alert rules */
	STAGE_AFTER,  /* what a call's hook could not decide, and then the alert rules */
	STAGE_ALERTS, /* none, but the alert rules */
	STAGE_BEFORE, /* what a hook can decide */
	STAGE_KIN,    /* the same, for a call that stands for another of its family */
	STAGE_MOVE,   /* plus an enum move: not the event's rules, but those that the move would get round */
};

/* What a new name would make easier. */
enum move {
	MOVE_LINK,    /* for anyone to use or change the file */
	MOVE_CHANGE,  /* for the caller to change or remove it */
	MOVE_USE,     /* for anyone to read or run it */
	MOVE_SPECIAL, /* if it is no regular file: for the caller to have made it, or anyone to connect to it
		       */
	MOVE_BELOW,   /* any of these, to what lies in a folder */
	MOVE_COUNT,
};

/* The first node of each program, or 0. */
struct entry {
	__u32 enforced[STAGE_MOVE];
	__u32 alerts;
};

/* One for each rule of the set, by its place. */
struct rule_terms {
	__u64 key;	   /* see struct tally_key */
	__u64 period;	   /* in nanoseconds; 0 for the sandbox's life */
	__u32 after;	   /* how many matches pass */
	__u32 name;	   /* the offset of a text that ends in a NUL */
	__u16 from, until; /* minutes of the local day; the same if it holds all day */
	__u8 verdict, escalate;
	__u8 flags;
	__u8 priority;
	__u8 least_level; /* at which it holds */
	__u8 unused[7];
};

enum rule_flag {
	RULE_AUDITS = 1 << 0,
	RULE_ASKS = 1 << 1,
	RULE_SEES_ARGUMENTS = 1 << 2,
};

/* In a NODE_MATCH, beside the verdict that holds if there is no room to weigh it. */
#define MATCH_IS_WEIGHED 0x80

struct image {
	__u32 rules, rule_count;
	__u32 moves[MOVE_COUNT];
	__u32 report_programs; /* how many relatives' programs a report needs, the process included */
	__u32 report_environments;
	struct entry entries[EVENT_KINDS]; /* by enum event_kind; last, as they outgrow ARENA_SLACK */
};

enum answer {
	ANSWER_NO,
	ANSWER_YES,
	ANSWER_MISSING,
	ANSWER_UNKNOWN,
	ANSWER_COUNT,
};

enum node_op {
	NODE_SMALL,   /* is fact `source` one of the numbers below 32 whose bits are set in `arg`? */
	NODE_NUMBER,  /* is fact `source` in the ranges at `arg`? */
	NODE_ADDRESS, /* the same for an address */
	NODE_BOUND,   /* answer `arg` of the sandbox's binding */
	NODE_SCAN,    /* does the recipe at `arg` pass one of `tests`? Its scan is kept in slot `source` */
	NODE_RECIPE,  /* the answer of the recipe at `arg` */
	NODE_MATCH,   /* enforced rule `arg` matches, or may, with verdict `source`; answers yes */
	NODE_FORWARD, /* an alert rule may match */
};

struct node {
	__u8 op, source;
	union {
		__u16 certain;	/* of a match */
		__u16 may_stop; /* of a scan, which can end once `tests` are decided: little else will be
				   asked */
	};
	__u32 arg;
	__u32 tests;		  /* the offset of a test set; in the match of a move, the kind of event */
	__u32 next[ANSWER_COUNT]; /* 0 ends the program */
};

enum step_op {
	STEP_TEXT,	 /* push text `source` of the relative at `depth` */
	STEP_NUMBER,	 /* push fact `source` */
	STEP_PID,	 /* push the pid of the relative at `depth` */
	STEP_CONSTANT,	 /* push the word at `arg` */
	STEP_WORD,	 /* replace a number by its word in the dictionary at `arg` */
	STEP_BOUND_WORD, /* the same with dictionary `arg` of the sandbox's binding */
	STEP_FLAGS, /* replace a number by the words at `arg` whose bits it has, with `source` between them */
	STEP_CONCAT,
	STEP_LENGTH,
	STEP_CONVERT, /* enum conversion `source` */

	STEP_SCAN,  /* from here on a step ends its recipe: run the automaton at `arg` */
	STEP_ALIKE, /* the same over two texts: a test passes if no ending could tell them apart */
	STEP_IN_RANGES,
	STEP_ORDER_NUMBERS, /* is the order of two values one of the enum order bits in `source`? */
	STEP_ORDER_TEXTS,
	STEP_FIND, /* does the second text match the first, as the enum find_flag bits in `source` say? */
};

/* A list is a text in which a NUL ends each element. */
enum conversion {
	CONVERT_LOWER,
	CONVERT_UPPER,
	CONVERT_SPACES,	 /* each NUL becomes a space */
	CONVERT_SQUEEZE, /* slashes in a row become one */
	CONVERT_DROP_FIRST,
	CONVERT_BASENAME,
	CONVERT_BASE64,
	CONVERT_NTH,	  /* the part after `arg` NULs */
	CONVERT_VARIABLE, /* the rest of the first part that starts with the word at `arg` */
	CONVERT_GETOPT,	  /* `arg` has an enum option for each byte; `depth` is the one letter wanted, or 0 */
	CONVERT_JOIN,	  /* a list, with the word at `arg` between its elements */
	CONVERT_TALLY,	  /* one byte for each element of a list */
};

enum option_kind {
	OPTION_UNKNOWN,
	OPTION_PLAIN,
	OPTION_WITH_VALUE,
};

enum order {
	ORDER_LESS = 1 << 0,
	ORDER_EQUAL = 1 << 1,
	ORDER_GREATER = 1 << 2,
};

enum find_flag {
	FIND_ANY_START = 1 << 0,
	FIND_ANY_END = 1 << 1,
	FIND_GLOB = 1 << 2,
};

struct step {
	__u8 op, source, depth;
	__u8 unused;
	__u32 arg;
};

/* 128 bits, unsigned. A number has high = 0 and its sign bit flipped, which keeps the order. */
struct key {
	__u64 high, low;
};

#define NUMBER_KEY(number) ((__u64)(number) ^ (1ULL << 63))

struct range {
	struct key first, last;
};

/* Sorted and disjoint ranges follow. */
struct ranges {
	__u64 count;
};

struct word {
	__u64 number;
	__u64 mask; /* for STEP_FLAGS: the word applies when value & mask == number */
	__u32 text;
	struct extent extent;
};

/* Word i stands for range i; word `count` for every other number, or for no flag at all. */
struct dictionary {
	__u32 count;
	__u32 ranges;
	__u32 words;
	__u32 unused;
};

struct test_set {
	__u64 words[AUTOMATON_TESTS / 64];
};

/* Offsets of test sets. */
struct state {
	__u32 passed; /* these hold, whatever follows */
	__u32 at_end; /* these hold if the text ends here */
	__u32 open;   /* these can still come to hold; 0 if none can, which ends the scan */
};

/* A scan starts in state 0. */
struct automaton {
	__u32 rows; /* for each state a row with the next state, a __u16, for each class of bytes */
	__u32 row_size;
	__u32 states;
	__u32 passed_at_once; /* the tests that even an empty text passes, whatever follows; 0 if none */
	__u8 class_of[256];
};

/* What an image needs to know about one sandbox. */
struct binding {
	__u32 answers;	    /* a byte each */
	__u32 dictionaries; /* an offset each */
};
