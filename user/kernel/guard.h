/* picket's programs and maps in the kernel, and the sandboxes that they guard. */
#pragma once

#include "bpf/fence_abi.h"
#include "compile/policy.h"
#include "sandbox/cgroup.h"

/* Only the programs that these events need are loaded. The masks hold EVENT_BITs. */
struct guard_needs {
	uint32_t watched, enforced, killing;
	uint32_t baseline;							 /* BASELINE_BITs */
	uint64_t hooked;							 /* HOOK_BITs */
	bool watches[EVENT_KINDS], foresees[EVENT_KINDS], observes[EVENT_KINDS]; /* as in struct policy */
	bool no_fexit;
	bool environments;
	bool file_size;	    /* writes past a limit on it are counted */
	bool names;	    /* a rule asks for fd.sip.name, so DNS answers are watched */
	struct str sockets; /* from listed_sockets_compile(); borrowed while the guard opens */
	size_t arena_bytes; /* for all images and bindings */
};

typedef void report_handler(struct str record, void *context);

/* A zeroed struct is closed. */
struct guard {
	struct arena arena;
	enum backend backend;
	struct guard_needs needs;
	struct picket_bpf *bpf;
	struct guard_state *state;   /* the kernel's own, mapped */
	struct network_bpf *network; /* NULL until a sandbox needs it */
	struct btf *types;	     /* only while it opens */
	VEC(int) links;		     /* and whatever else must stay open for the programs to run */
	bool calls_by_fexit, has_32_bit_calls;
	struct call_group {
		uint32_t prototype;
		VEC(int) functions; /* BTF ids */
	} calls[2];
	VEC(int) stubs;
	VEC(int) held; /* files whose keys would change if they left the cache */
	struct whereabouts self;
	int64_t boot_time; /* nanoseconds since 1970 */
	struct {
		char *base;
		size_t size, used;
	} images;
	uint32_t sockets; /* as in struct sandbox */
	struct ring_buffer *ring;
	report_handler *on_report;
	void *context;
	size_t batch;
	const char *failure; /* what went wrong last, in words */
};

/* A policy, and where it lies in the kernel. */
struct placed_policy {
	const struct policy *policy; /* NULL for none */
	struct image_ref ref;
};

/* All that the policy needs, but the room for its binding. */
void guard_needs_add(struct guard_needs *needs, const struct policy *policy);

/* Functions that fail return a negative errno, and set `failure`. */
int guard_open(struct guard *guard, enum backend backend, const struct guard_needs *needs);
void guard_close(struct guard *guard);
int guard_fail(struct guard *guard, int err, const char *format, ...) PRINTF(3, 4);

/* Copies an image or a binding into the kernel, and gives its offset. */
int guard_upload(struct guard *guard, struct str bytes, uint32_t *offset);
/* The depth of a cgroup that comes from cgroup_create(), as the kernel counts it. */
int guard_find_level(struct guard *guard, const struct cgroup *cgroup, uint32_t *level);
/* From here on the policy holds in the cgroup, which must come from cgroup_create(). */
int guard_add_sandbox(struct guard *guard, const struct cgroup *cgroup,
		      const struct placed_policy images[static SANDBOX_IMAGES], enum mode mode);
/* Asks the kernel what one of picket's own descriptors leads to. O_PATH will do. */
int guard_identify(struct guard *guard, int fd, struct file_query *answer);
int guard_process_map(const struct guard *guard);
/* How often the kernel has skipped a program because another run of it was under way on that CPU. */
uint64_t guard_skipped_runs(const struct guard *guard);

/* Readable when there are reports. */
int guard_reports_fd(const struct guard *guard);
/* Hands over a batch of reports, so that a flood cannot keep the caller from its other work. Tells how many.
 */
size_t guard_read_reports(struct guard *guard, report_handler *handler, void *context);
