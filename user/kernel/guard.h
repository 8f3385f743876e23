/* picket's programs and maps in the kernel, and the sandboxes that they guard. */
#pragma once

#include "bpf/fence_abi.h"
#include "compile/policy.h"
#include "kernel/pinned.h"
#include "kernel/ring.h"
#include "sandbox/cgroup.h"

/* Only the programs that these events need are loaded. The masks hold EVENT_BITs. */
struct guard_needs {
	uint32_t watched, enforced, killing;
	uint32_t baseline;							 /* BASELINE_BITs */
	uint64_t hooked;							 /* HOOK_BITs */
	bool watches[EVENT_KINDS], foresees[EVENT_KINDS], observes[EVENT_KINDS]; /* as in struct policy */
	bool no_fexit, no_knocks;
	bool environments;
	bool counts;		 /* all of struct activity */
	bool holds_starts;	 /* of containers */
	bool file_size;		 /* writes past a limit on it are counted */
	bool names;		 /* a rule asks for fd.sip.name, so DNS answers are watched */
	enum level levels;	 /* the highest that a sandbox may reach */
	size_t arena_bytes;	 /* for all that is stored. A pinned arena keeps its size */
	size_t arena_bytes_most; /* to which a daemon's may grow */
	size_t spare_bytes;	 /* beyond that, for a wider profile */

	/* For the daemon's programs, which are pinned. Those that are there already are not loaded again. */
	const struct pinned *pinned; /* NULL for a run's own */
	const struct cgroup *scope;
	bool joins;    /* the caller is a run, and not the daemon */
	bool enlarges; /* it gets a larger copy of the pinned arena; see growth.h */
};

/* The programs that picket runs itself. */
enum guard_tool {
	TOOL_LOCATE,
	TOOL_IDENTIFY,
	TOOL_AMEND,
	GUARD_TOOLS,
};

typedef void report_handler(struct str record, void *context);

/* A zeroed struct is closed. */
struct watched_call {
	uint32_t function; /* its id in the kernel's BTF */
	bool only_failures;
};

struct guard {
	struct arena arena;
	enum backend backend;
	struct guard_needs needs;
	struct picket_bpf *bpf;
	int tools[GUARD_TOOLS];
	VEC(int) programs; /* all that judge */
	uint64_t program_set;
	uint32_t proof_image;
	uint64_t owner;		     /* of the homes and protected files that are added; see struct terms */
	struct guard_state *state;   /* the kernel's own, mapped */
	struct network_bpf *network; /* NULL until a sandbox needs it */
	struct btf *types;	     /* only while it opens */
	struct table type_ids;	     /* of the names in those that programs are aimed at */
	struct arena type_index;     /* holds that table */
	struct table targets;	     /* by a program's name, one of those ids */
	VEC(int) links;		     /* and whatever else must stay open for the programs to run */
	struct buf link_names;	     /* of a pinned guard, with a NUL after each */
	bool holds_levels;	     /* see network_hold_levels() */
	bool shares_routines;	     /* see knocks.h */
	bool calls_by_fexit, has_32_bit_calls;
	struct call_group {
		uint32_t prototype;
		VEC(struct watched_call) functions;
	} calls[2];
	VEC(int) held;		   /* files whose keys would change if they left the cache */
	struct table held_folders; /* by struct file_key */
	struct whereabouts self;
	int64_t boot_time; /* nanoseconds since 1970 */
	struct store *store;
	bool owns_state; /* see guard_slim() */
	int own_ring;	 /* of a run that has joined */
	struct ring_reader ring;
	const char *failure; /* what went wrong last, in words */
};

/* A policy, and where it lies in the kernel. */
struct placed_policy {
	const struct policy *policy; /* NULL for none */
	struct image_ref ref;
};

/* All that the policy needs, but the room for its binding. */
void guard_needs_add(struct guard_needs *needs, const struct policy *policy);

/* Adds what a daemon's policies and the runs that joined it have needed. */
void guard_needs_recall(const struct guard *guard, struct guard_needs *needs);
/* Adds the guard's own to those; or if `alone`, replaces them. */
void guard_needs_note(const struct guard *guard, bool alone);

/* Functions that fail return a negative errno, and set `failure`. */
int guard_open(struct guard *guard, enum backend backend, const struct guard_needs *needs);
void guard_close(struct guard *guard);
int guard_fail(struct guard *guard, int err, const char *format, ...) PRINTF(3, 4);

/* The ELF object; and one without its code, opened, or NULL. */
struct str guard_programs(void);
struct picket_bpf *guard_open_outline(void);

/* Adds to a pinned guard the programs that it lacks. Those that it has go on as they are. */
int guard_extend(struct guard *guard, const struct guard_needs *needs);
/* Keeps a link or program for as long as the guard's programs last. Takes the descriptor. */
int guard_keep(struct guard *guard, int fd, const char *name);
/* Runs a tool on `context`. Gives what it returned, or a negative errno. */
int guard_run(const struct guard *guard, enum guard_tool tool, void *context, size_t size);
/* Returns once every run of a program that had begun has ended. */
void guard_await_runs(const struct guard *guard);
/* Gives a new `owner`. */
int guard_renew_owner(struct guard *guard);

/* The depth of a cgroup, as the kernel counts it. */
int guard_find_depth(struct guard *guard, const struct cgroup *cgroup, uint32_t *depth);
/* From here on the model's first terms hold in the cgroup. It also gives the kind and the identity. */
int guard_add_sandbox(struct guard *guard, const struct cgroup *cgroup, struct sandbox model);
/* Asks the kernel what one of picket's own descriptors leads to. O_PATH will do. */
int guard_identify(struct guard *guard, int fd, struct file_query *answer);
int guard_program_map(const struct guard *guard);
int guard_process_map(const struct guard *guard);
/* How often the kernel has skipped a program because another run of it was under way on that CPU. */
uint64_t guard_skipped_runs(const struct guard *guard);

/* Readable when there are reports. */
int guard_reports_fd(const struct guard *guard);
/* Hands over a batch of reports, so that a flood cannot keep the caller from its other work. Tells how many.
 */
size_t guard_read_reports(struct guard *guard, report_handler *handler, void *context);
