/* All that one `picket run` holds, and the steps that it takes. Those that fail log why. */
#pragma once

#include "base/file_tap.h"
#include "cli/join.h"
#include "cli/monitor.h"
#include "cli/run_options.h"
#include "control/widener.h"
#include "kernel/homes.h"
#include "sandbox/launch.h"

#include <sys/utsname.h>

struct session {
	struct rules rules;
	struct profile_rules by_hooks, by_traces;
	bool lacks_traces; /* until session_load_traces() */
	struct buf listed_sockets;
	struct identity identity;
	struct join join;
	struct guard guard;
	struct homes homes;
	struct fence fence;
	struct cgroup cgroup;
	struct ledger ledger;
	struct limits limits;
	struct redaction redaction;
	struct monitor monitor;
	struct profile_texts texts;
	struct widener widener;
	const char *saved_path; /* of the entries of `picket allow --save` that were loaded, or NULL */
	struct habits recorded;
	struct utsname host;
	VEC(const char *) own_paths; /* picket's files, which the baseline protects */
	int stats_fd;
	bool gives_receipt;
	bool is_on_terminal; /* the caller's stderr is one */

	/* A run for a member or a sandbox has two sessions; see delegate/protocol.h. */
	bool is_client;
	const struct caller *caller; /* in the supervisor */
	int berth;		     /* held while a member's run has programs of its own */
	bool is_nested;
	const char *nested_tmp;
	file_tap *tap; /* through which the load reads, or NULL */
	void *tap_context;
	char **variables, **safe_variables; /* the caller's, in the supervisor */
};

/* session.c. It borrows the options, and must not be moved. */
void session_init(struct session *session, struct run_options *options);
void session_free(struct session *session);
const char *session_profile_name(const struct run_options *options);
/* Whether the command is put behind a fence on this backend. */
bool session_is_fenced(enum backend backend, enum mode mode);

/* session_load.c: these need no privilege. */
/* With a NULL `id` it makes one up. */
int session_make_identity(struct session *session, const struct run_options *options, const char *id);
/* Fills in the profile's context. */
void session_describe(struct session *session, struct run_options *options);
/* Reads and compiles the rules and the profile. What is wrong is in the diagnostics. */
int session_load(struct session *session, struct run_options *options);
/* Completes the load, where the backend may turn out to be tracepoint. */
int session_load_traces(struct session *session, const struct run_options *options);
/*
 * These call `work`, and give what it returns. A supervisor does that with the caller's ids and variables.
 * Under the second it can open no file, and buf_add_file() gives only those that the client has sent.
 */
int session_as_caller(struct session *session, int (*work)(void *context), void *context);
int session_confined(struct session *session, int (*work)(void *context), void *context);

/* session_caller.c: done by the process that was given the command line, with its rights alone. */
/* Before there is a sandbox: loads, checks, and opens the outputs. */
int session_prepare(struct session *session, struct run_options *options);
/* Once the private folder exists: the last steps before the command's process is made. */
int session_prepare_command(struct session *session, const struct run_options *options, enum backend backend);
/* Completes the launch, and runs it. Gives what launch_run() does. */
int session_run_command(struct session *session, const struct run_options *options, enum backend backend,
			struct launch launch);

/* session_guard.c: these need root. */
/* Makes the cgroup, puts the rules in force there, and sets up the private folder and the limits. */
int session_guard(struct session *session, const struct run_options *options);
const struct profile_rules *session_profile_rules(const struct session *session);
int session_prepare_raise(void *session);
struct guard_needs session_needs(const struct session *session, enum backend backend);

/* session_served.c: the supervisor's part of session_guard(). */
/* Makes the cgroup below the caller's, and opens the guard. */
int session_open_for_caller(struct session *session, const struct run_options *options);
/* Once the run's own rules are in the model: adds the daemon's, which a member cannot do without. */
int session_add_daemons(struct session *session, const struct run_options *options, struct sandbox *model);

/* session_watch.c: so do these. */
/* Says what holds, and starts the monitor. */
int session_begin_watch(struct session *session, const struct run_options *options);
/* All of a launch but what concerns the command's process. */
struct launch session_launch(struct session *session);
/* After monitor_finish(): the counts and the receipt. `status` is negative if the command never started. */
void session_conclude(struct session *session, int status);
