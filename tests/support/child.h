/*
 * Runs commands with captured output and a deadline. Each starts in a session of its own, with default signal
 * state and LC_ALL=C. Whatever is still running when the test ends is killed.
 */
#pragma once

#include "base/buf.h"

#include <stdint.h>
#include <sys/types.h>

#define ARGS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define SHELL(script) ARGS("sh", "-c", script)

struct invocation {
	const char *const *argv;
	const char *const *env; /* more NAME=VALUE */
	const char *folder;	/* to start in; by default the repository */
	const char *cgroup;	/* to be born in; by default test_cgroup() */
	const char *input;	/* written to stdin at once; at most a pipe's worth */
	bool terminal; /* a controlling terminal without echo on all three streams; it all lands in `out` */
	int seconds;   /* for each wait, instead of test_deadline() */
	void (*before_exec)(void); /* in the child; system calls only */

	/* Only for picket_start(): */
	const char *rules;	    /* the text of a rule file */
	const char *profile;	    /* a name or a file for --profile; by default "none" */
	const char *const *options; /* more options of `picket run` */
};

struct child_stream {
	int fd;
	struct buf text;
	size_t seen; /* where the next wait starts looking */
};

struct child {
	pid_t pid;
	const char *out, *err; /* so far; a further wait may move them */
	int status;	       /* once ended, as a shell's $? */
	int signal;	       /* the one that killed it, or 0 */
	const char *alerts;    /* the path given to --alerts */

	struct child_stream streams[2];
	int input_fd, pid_fd;
	struct invocation how;
	const char *name;
};

/* RUN(.argv = ARGS("cat", path)) waits for the end; START(...) does not. */
#define START(...) child_start((struct invocation){ __VA_ARGS__ })
#define RUN(...) child_finish(START(__VA_ARGS__))

struct child *child_start(struct invocation how);
/* Closes its stdin, unless that is a terminal, and waits for its end. Returns `child`. */
struct child *child_finish(struct child *child);
/* Waits for its end with stdin left open. Returns `child`. */
struct child *child_wait(struct child *child);
/* Fails the test, showing all output, unless it ended with this status. */
void assert_status(const struct child *child, int status);
/* Its name and output, for a failure message. */
const char *child_report(const struct child *child);

void child_send(struct child *child, const char *format, ...) PRINTF(2, 3);
/* Waits for a whole line that contains `part`, after the last one awaited, and returns what follows `part`.
 */
const char *child_await_line(struct child *child, const char *part);
const char *child_await_error_line(struct child *child, const char *part);
/* Makes the next wait ignore all that was written so far. */
void child_skip_output(struct child *child);
/* Waits until no process holds its stdout any more. */
void child_await_output_closed(struct child *child);
/* Stops reading its stderr, so that writes there fail. */
void child_break_stderr(struct child *child);
void child_hang_up(struct child *child);

/* The cgroup in which this test's children start; NULL without the privilege to make one. */
const char *test_cgroup(void);
