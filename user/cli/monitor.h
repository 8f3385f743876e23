/* Turns one sandbox's reports into alerts, and owns up to whatever was lost. */
#pragma once

#include "anomaly/lookout.h"
#include "cli/hush.h"
#include "cli/receipt.h"
#include "control/warden.h"
#include "delegate/escort.h"
#include "door/caller.h"
#include "proxy/proxy.h"
#include "record/recorder.h"
#include "sandbox/limits.h"

struct losses {
	uint64_t reports;  /* the ring was full, or a record malformed */
	uint64_t unjudged; /* see struct counters */
	uint64_t untracked;
	uint64_t skipped;   /* runs of a program that the kernel left out */
	uint64_t undecided; /* events on which an alert rule was unknown, and none matched */
	uint64_t unwritten; /* alerts that the file did not take */
};

struct monitor {
	struct guard *guard;
	struct ward ward;
	const struct caller *caller; /* with whose rights a supervisor follows the paths of alerts; or NULL */
	struct escort escort;
	struct warden warden;
	int events; /* readable when there is something to poll for */
	struct limits *limits;
	struct counters counters; /* the last that were read */
	const char *hostname;
	struct alerter alerter;
	struct recorder recorder;
	struct receipt receipt;
	struct lookout lookout;
	struct proxy proxy;
	struct hush hush;

	uint64_t reports, malformed;
	struct {
		uint64_t before, count; /* when the run began, and since */
		uint64_t work;		/* the sandbox's acts and reports when they were counted */
		time_t time;
	} skips;
	uint64_t alarmed;     /* skipped runs that an alert has told of */
	uint32_t limits_told; /* LIMIT_BITs */
	struct losses told;
	time_t last_look;
};

/* Opens the control socket, and `events`. 0 or a negative errno, logged. */
int monitor_start(struct monitor *monitor);
void monitor_close(struct monitor *monitor);
/* The command has started, and owns the terminal until monitor_finish(). */
void monitor_begin(void *monitor);
/* Handles a batch of reports, and now and then tells of new losses. */
void monitor_poll(void *monitor);
/* The same, while `events` is not readable. */
void monitor_tick(void *monitor);
/* Judges a secret that was found in the output, and raises the level if a rule says so. */
void monitor_take_secret(const char *kind, const char *stream, void *monitor);
/* Handles at least those that are in the ring now. */
void monitor_catch_up(struct monitor *monitor);
/* Handles all that are left. */
void monitor_finish(struct monitor *monitor);
/* The last lines of a run. */
void monitor_give_receipt(struct monitor *monitor);
/* Appends the counts as one JSON object. */
void monitor_stats(const struct monitor *monitor, struct buf *out);
