/* What rules know about a sandbox as a whole: container.*, k8s.*, and the names of its users and groups. */
#pragma once

#include "base/arena.h"
#include "event/container.h"
#include "lang/field.h"

enum account_part {
	ACCOUNT_USER,
	ACCOUNT_HOME,
	ACCOUNT_SHELL,
	ACCOUNT_GROUP,
	ACCOUNT_PARTS,
};

struct account {
	uint32_t id;
	const char *text;
};

enum {
	SANDBOX_ID_DIGITS = 12,
};

enum identity_kind {
	IDENTITY_SANDBOX,
	IDENTITY_HOST,
	IDENTITY_UNNAMED, /* any sandbox that a selector may pick: its id and name are unknown */
};

struct masker;

struct identity {
	struct arena arena;
	enum identity_kind kind;
	char id[SANDBOX_ID_DIGITS + 1];
	const char *name;
	int64_t started; /* nanoseconds since 1970 */
	bool has_launcher;
	uint32_t launcher;		   /* the user who started a run */
	const char *policy;		   /* the hash of a run's own, or NULL */
	const struct container *container; /* borrowed; NULL unless it is one */
	label_list labels;
	size_t taken_labels; /* so many at the end are the container's and its pod's, and only for records */
	/* In a masked copy, the container's texts pass through this. The key of one that is no label is NULL.
	 */
	const char *(*veil)(const struct masker *masker, const struct label *text, struct arena *arena);
	const struct masker *masker;
	VEC(struct account) accounts[ACCOUNT_PARTS]; /* sorted by id, each id once */
};

int identity_new_id(char id[static SANDBOX_ID_DIGITS + 1]);
/* Makes up an id, and reads /etc/passwd and /etc/group, which a command shares with picket. */
int identity_init(struct identity *identity, const char *name);
/* A later value of a key replaces the earlier. */
void identity_add_label(struct identity *identity, struct str key, struct str value);
/* The first text for an id stays. */
void identity_add_account(struct identity *identity, enum account_part part, uint32_t id, const char *text);
/* Borrows it. Sets the id, the name, and accounts from its own files. Labels that were added stay. */
void identity_take_container(struct identity *identity, const struct container *container);
void identity_free(struct identity *identity);

#define NO_ACCOUNT "<NA>"

const char *identity_account(const struct identity *identity, enum account_part part, int64_t id);
/* Of the fields that need a container runtime: whether picket takes it from one, */
bool runtime_gives(enum field_id field);
/* and whether this sandbox has it, from there or from a label. */
bool identity_knows(const struct identity *identity, enum field_id field);
struct value identity_value(const struct identity *identity, const struct field_ref *field,
			    struct arena *arena);
