/* A rule set, compiled. */
#pragma once

#include "compile/binding.h"
#include "compile/plan.h"

enum {
	IMAGE_BYTES_MOST = 16 << 20,
};

/* A zeroed struct is empty. It borrows the rule set. */
struct policy {
	struct arena arena;
	VEC(struct plan) plans; /* one for each rule, disabled ones too */
	struct buf image;
	struct binding_needs needs;
	uint32_t watched, enforced,
		killing;      /* EVENT_BIT of the kinds that any, an enforced, a killing rule can match */
	enum level escalates; /* the highest that a rule can raise a sandbox to */
	bool has_hours;
	bool needs_environment;
	bool needs_names;      /* of addresses, from DNS answers */
	bool records;	       /* set beforehand: every event of the usual kinds is forwarded */
	bool keeps_history;    /* set beforehand: so is each on programs, files and connections */
	bool redacts;	       /* set beforehand: the command's output is searched for secrets */
	bool shares_paths;     /* set beforehand: fd.name and fs.path.name have much the same tests */
	bool counts_calls;     /* set beforehand: every system call is counted */
	bool finds_anomalies;  /* set beforehand, or by the next */
	bool judges_anomalies; /* a rule is about them */
	uint64_t hooked;       /* HOOK_BITs */
	bool watches[EVENT_KINDS];
	bool foresees[EVENT_KINDS]; /* the calls that an enforced rule judges in a hook */
	bool observes[EVENT_KINDS]; /* the calls that a backend with hooks must see return */
};

/* Returns -EINVAL after adding an error: an action that cannot hold, or a limit that is passed. */
int policy_compile(struct policy *policy, const struct ruleset *set, struct diagnostics *diagnostics);
void policy_free(struct policy *policy);
