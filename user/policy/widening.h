/*
 * Makes a wider profile from one that is in force. The profile is loaded again from its texts, with and
 * without an entry, and only the difference is taken: the entries in force keep the paths that they led to at
 * the start, whatever links the sandbox has made since.
 */
#pragma once

#include "policy/extra.h"

enum extra_fate {
	EXTRA_ADDED,
	EXTRA_PRESENT,	/* the profile allows that already */
	EXTRA_NEEDLESS, /* it has no such list, and so allows all */
	EXTRA_REFUSED,
};

struct extra_verdict {
	struct extra extra; /* a path is the real one */
	enum extra_fate fate;
	const char
		*remark; /* why it is refused, what still wins in a part of it, or what it weakens; or NULL */
};

struct widening {
	struct profile profile; /* its arena has what is new; the rest is borrowed from the narrower one */
	const struct profile_request *request;
	struct profile plain; /* as the request loads now */
	struct diagnostics plain_warnings;
	bool has_plain;
};

/* The request's `texts` must have been filled by the first load. */
void widening_begin(struct widening *widening, const struct profile *in_force,
		    const struct profile_request *request);
/* The verdict's texts lie in the new profile's arena. After EXTRA_REFUSED the profile may only be freed. */
struct extra_verdict widening_add(struct widening *widening, struct extra extra);
void widening_free(struct widening *widening);
