/* Places each event's process in the tree of commands, and knows the parents of recent processes. */
#pragma once

#include "base/buf.h"
#include "event/event.h"
#include "report/tree.h"

enum {
	FAMILY_SLOTS = 1 << 14,
};

struct family_member {
	uint32_t pid, parent; /* `parent` is 0 for the first that is known */
	struct twig *twig;
};

/* A zeroed struct with `tree` set is ready. */
struct process_family {
	struct tree *tree;
	uint32_t outsider; /* picket, which with its ancestors is no part of the sandbox; 0 if it is not known
			    */
	struct buf name;
	struct family_member members[FAMILY_SLOTS]; /* by pid; a later one takes the place */
};

/* Named by the program, a NUL and the arguments, so that like commands of one parent share a twig. */
struct twig *family_place(struct process_family *family, const struct event *event);
/* NULL if it is forgotten. */
const struct family_member *family_find(const struct process_family *family, uint32_t pid);
/* In place of tree_trim(). */
void family_trim(struct process_family *family);

struct command {
	struct str program, arguments;
};

/* Masked, since the first recordings were not. */
struct command command_of(const struct twig *process, struct arena *arena);
