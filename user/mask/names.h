/* Which names of variables, options and keys say that their value is a secret. */
#pragma once

#include "base/str.h"

enum {
	NAME_BYTES_MOST = 96, /* of a longer name, only the end counts */
};

enum name_trait {
	NAME_MAY_BE_PATH = 1 << 0, /* a value that looks like a path is one */
	NAME_IS_VAGUE = 1 << 1,	   /* alone, it is an everyday word */
	NAME_IN_QUERY = 1 << 2,	   /* alone, it counts only in a URL */
	NAME_IS_HEADER = 1 << 3,   /* its value has blanks */
};

struct secret_name {
	const char *word, *kind;
	unsigned traits;
};

/* NULL for an ordinary name. */
const struct secret_name *secret_name_of(struct str name);
/* Whether it has several words, as db_password and apiKey have. */
bool name_is_compound(struct str name);
bool name_is_capitals(struct str name);
/* Such as --no-password, which takes no value. */
bool name_is_switch(struct str name);
