/* The classes of bytes that an automaton need not tell apart. */
#pragma once

#include "compile/automaton.h"
#include "compile/nfa.h"

enum {
	FEW_CLASSES = 2, /* as in a letter of either case */
};

/* What a set of bytes is in terms of classes. */
struct class_set {
	struct byte_set members;
	uint16_t count;
	uint8_t first[FEW_CLASSES];
};

struct byte_classes {
	uint8_t of[256];
	size_t count;
	struct class_set *sets; /* for each of the NFA's, in its arena */
};

struct byte_classes byte_classes_of(const struct nfa *nfa, const struct byte_map *map);
