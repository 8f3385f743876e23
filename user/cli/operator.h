/* What the commands that ask the daemon and the runs have in common. */
#pragma once

#include "base/json.h"
#include "control/client.h"

enum operator_option {
	TAKES_RULE = 1 << 0,
	TAKES_DURATION = 1 << 1,
};

struct operator_line {
	const char *operand; /* NULL if none was given */
	const char *rule, *duration;
	bool json;
};

/* -1 to go on, or else the exit status: the help was asked for, or the line is wrong. */
int operator_parse(struct operator_line *line, int argc, char **argv, const char *usage, unsigned int takes);

struct listed {
	const char *warden; /* for a run that has joined the daemon, the run */
	json_t *row;
};

/* A zeroed struct is empty. */
struct listing {
	struct arena arena;
	warden_names wardens;
	VEC(struct listed) sandboxes;
	bool has_answer; /* from a warden, or from the door */
	bool is_partial; /* some warden did not answer, which was logged */
};

/* `sandbox` is NULL for all. A negative errno is logged. */
int listing_fetch(struct listing *listing, const char *sandbox);
/* The one sandbox of that name. NULL, after logging, if there are none or several. */
const struct listed *listing_only(struct listing *listing, const char *sandbox);
void listing_free(struct listing *listing);

/* Passes on the warden's answer, and gives its status, or a negative errno after logging. */
int operator_ask(const char *warden, Control__Request request, bool json, int timeout_ms);
