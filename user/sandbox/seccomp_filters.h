/* The filters of `syscalls.deny` and `syscalls.profile`. They are compiled before anything starts. */
#pragma once

#include "lang/profile_entries.h"

#include <linux/filter.h>

struct call_filter {
	const char *source; /* for messages */
	struct sock_fprog program;
	unsigned int flags;
};

/* A zeroed struct has none. */
struct call_filters {
	struct arena arena;
	VEC(struct call_filter) list; /* in the order of loading */
};

/* 0, or -EINVAL after adding an error. */
int call_filters_compile(struct call_filters *filters, const struct privileges *privileges,
			 struct diagnostics *diagnostics);
/* Last before the exec, since a filter may refuse any other call. 0 or a negative errno, logged. */
int call_filters_enter(const struct call_filters *filters);
void call_filters_free(struct call_filters *filters);
