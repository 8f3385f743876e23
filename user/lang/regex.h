/* Reads RE2's POSIX syntax. */
#pragma once

#include "lang/pattern.h"

struct regex {
	const struct pattern *pattern; /* NULL after an error */
	size_t terms;		       /* its size with the repeats written out */
	const char *error;
	size_t error_at;
	bool past_limit; /* the error is one of size, not of syntax */
};

struct regex regex_parse(struct arena *arena, struct str text);
