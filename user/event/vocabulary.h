/* The words for numbers that rules see as text. */
#pragma once

#include "base/buf.h"

#include <stdint.h>

/* Applies to a value when value & mask == number. */
struct term {
	const char *text;
	uint64_t number, mask;
};

struct vocabulary {
	const struct term *terms;
	size_t count;
	const char *none; /* for flags: the text when no term applies */
	char separator;	  /* between flags; 0 if exactly one term applies, and term i is for number i */
};

extern const struct vocabulary fd_types, fd_type_letters, protocols, open_flags, exe_flags, capabilities;

void vocabulary_spell(const struct vocabulary *vocabulary, uint64_t value, struct buf *out);
