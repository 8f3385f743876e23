/* One policy of the daemon: its configuration, with every rule set and profile loaded and compiled. */
#pragma once

#include "anomaly/habits.h"
#include "compile/profile_rules.h"
#include "daemon/config.h"
#include "kernel/homes.h"
#include "policy/rules.h"

/* Nothing makes it, so a profile's entries for it open nothing. */
#define NO_WORKSPACE "/run/picket-none"

/* Selectors that ask for the same share one. */
struct profile_pack {
	const struct selector *first;
	struct profile profile;
	struct profile_rules rules;
	struct buf sockets;
};

struct container_pack {
	struct profile_pack pack;
	struct fingerprint shape;
};

struct selected {
	const struct selector *selector;
	struct path_entry pattern; /* over the path below the top of the tree */
	struct rules *rules;
	struct profile_pack *pack;
	struct habits *recorded; /* of its selector's `compare`, or NULL */
	struct terms terms;	 /* once it is in the kernel; the binding knows no name */
};

/* Where the daemon stands in the cgroup tree. */
struct grounds {
	struct cgroup top, scope;
	char *own; /* its own cgroup's folder */
};

/* A zeroed struct is empty. */
struct charter {
	struct arena arena;
	struct diagnostics diagnostics;
	struct config config;
	VEC(struct rules *) rule_sets; /* the first holds where a selector adds nothing, and in runs */
	struct rules *host;	       /* one of them, which only alerts */
	VEC(struct profile_pack *) packs;
	struct profile_texts profile_texts; /* so that a container gets what was good at the reload */
	VEC(struct selected) selected;
	struct selected pending, watched; /* for containers that no selector has picked, yet or at all */
	VEC(struct container_pack *) container_packs; /* from the heap, as containers come and go */
	VEC(const char *) own_paths;
	struct fingerprint_text hash;  /* of all that decides a verdict or an alert */
	struct identity host_identity; /* it lends its accounts to the sandboxes' */

	/* Once it is in the kernel: */
	struct terms base_terms, host_terms;
	struct homes homes;
};

/* These return -EINVAL after adding an error. */
int charter_read(struct charter *charter, const struct config_request *request);
/* Loads and compiles the rules and profiles. */
int charter_load(struct charter *charter, const struct grounds *grounds);
/* Compiles the profiles for a backend, unless they are, and adds what all of it needs. */
int charter_needs(struct charter *charter, enum backend backend, struct guard_needs *needs);
enum profile_means charter_means(enum backend backend);
/* Once it is in the kernel, and before anything points at its rules: frees all that only served to get there.
 */
void charter_condense(struct charter *charter);
void profile_pack_free(struct profile_pack *pack);
void charter_free(struct charter **charter);

/* What the rules know of a selected sandbox. `box` is NULL for any that the selector may pick. The
 * identity borrows the container, which may be NULL. */
void charter_identify(const struct charter *charter, const struct selected *selected,
		      const struct guard *guard, const struct sandbox *box, const struct container *container,
		      struct identity *identity);
/* Says what is in force, and what holds less than it seems to. */
void charter_tell(const struct charter *charter, const struct guard *guard);
