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
	const char *none; /* the text when no term applies; NULL if one always does */
	char separator;	  /* between flags; 0 if at most one term applies, and they are sorted by number */
};

extern const struct vocabulary fd_types, fd_type_letters, families, protocols, open_flags, exe_flags,
	capabilities;
extern const struct vocabulary result_names, signal_names, domains, bpf_commands, ptrace_requests,
	prctl_options;
extern const struct vocabulary file_modes, clone_flags, mount_flags, at_flags, rename_flags, dup_flags,
	memfd_flags, protections, map_flags;

void vocabulary_spell(const struct vocabulary *vocabulary, uint64_t value, struct buf *out);
