/* One nondeterministic automaton for several patterns, each of which is a test. */
#pragma once

#include "base/table.h"
#include "lang/pattern.h"

enum nfa_kind {
	NFA_BYTE,   /* a byte of `set` leads to `next` */
	NFA_SPLIT,  /* leads to `next` and `other` at once */
	NFA_BEGIN,  /* leads to `next` at the start of the text */
	NFA_END,    /* ... at its end */
	NFA_ACCEPT, /* the test holds if the text ends here */
	NFA_PASS,   /* the test holds, whatever follows */
	NFA_FAIL,
};

struct nfa_state {
	enum nfa_kind kind;
	uint32_t test;
	uint32_t set; /* a place in `sets` */
	uint32_t next, other;
};

/*
 * A pattern's leading and trailing "anything" are not states. With them as states, a deterministic automaton
 * would have to remember which of its `contains` tests have passed.
 */
struct nfa {
	struct arena *arena;
	VEC(struct nfa_state) states; /* on the heap */
	VEC(struct byte_set) sets;
	struct table set_places;
	struct recent_set {
		const struct byte_set *set;
		uint32_t place;
	} recent_sets[256];	/* by a hash of the address, since patterns share their single bytes */
	VEC(uint32_t) anchored; /* where matches start at the start of the text */
	VEC(uint32_t) floating; /* ... at any place in it */
};

/* False once there are too many states. */
bool nfa_add(struct nfa *nfa, const struct pattern *pattern, uint32_t test);
void nfa_free(struct nfa *nfa);
