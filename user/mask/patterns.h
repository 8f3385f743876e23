/* Finds what a user's patterns match. PCRE2 is loaded for the first one. */
#pragma once

#include "mask/mask.h"
#include "mask/span.h"

enum {
	/* A match that is still undecided at this length is masked to the end of its line. */
	PATTERN_REACH = 4096,
};

/* How far one pattern has come in a text. A zeroed struct is ready. */
struct pattern_search {
	size_t at, line_at;
	bool gave_up; /* on this line */
};

/*
 * As scan_on(), but a span may reach past the offset that it gives. No match holds a line end or a NUL. A
 * window must reach SCAN_HISTORY back from `at`.
 */
size_t pattern_search_on(const struct mask_pattern *pattern, struct pattern_search *search,
			 const struct window *window, span_list *spans, struct arena *arena);
