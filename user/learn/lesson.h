/* A learned profile: its entries, the reason for each, and what the reader must know. */
#pragma once

#include "base/buf.h"
#include "base/table.h"
#include "learn/act.h"

/* In the order in which they are printed. */
enum lesson_key {
	LESSON_READ,
	LESSON_WRITE,
	LESSON_DENY,
	LESSON_PROTECTED,
	LESSON_UNPROTECTED,
	LESSON_EXEC,
	LESSON_ALLOW,
	LESSON_LISTEN,
	LESSON_SOCKETS,
	LESSON_PERMIT,
	LESSON_KEYS,
};

enum {
	PROGRAMS_NAMED = 2,
};

/* Who needed something, and how often. A zeroed struct is nobody. */
struct usage {
	uint64_t count;
	char programs[PROGRAMS_NAMED][NAME_ROOM];
	bool has_more_programs;
	bool was_refused;
};

void usage_add(struct usage *usage, const struct act *act);
void usage_merge(struct usage *sum, const struct usage *more);

struct lesson_entry {
	enum lesson_key key;
	const char *value;   /* as a profile spells it */
	const char *verb;    /* "read" */
	const char *remark;  /* or NULL */
	const char *warning; /* if there is one, the entry is only a comment */
	struct usage usage;
};

/* A zeroed struct is empty. */
struct lesson {
	struct arena arena;
	const char *source; /* completes "Learned from" */
	VEC(const char *) extends;
	VEC(struct lesson_entry *) entries;
	VEC(const char *) warnings;
	struct table withheld, warned;
	size_t allowing;     /* entries without a warning */
	bool lacks_entries;  /* there was no room for some that allow, */
	bool lacks_warnings; /* or for some warnings */
};

/* Copies the value, and borrows the other texts. An entry with a warning may come again, and is counted. */
void lesson_add(struct lesson *lesson, struct lesson_entry entry);
/* Once for each text, and up to a limit, since the workload decides how many there are. */
void lesson_warn(struct lesson *lesson, const char *format, ...) PRINTF(2, 3);
/* For what concerns the whole result. */
void lesson_warn_always(struct lesson *lesson, const char *format, ...) PRINTF(2, 3);
/* Sorts the entries, and warns of what found no room. */
void lesson_finish(struct lesson *lesson);
void lesson_free(struct lesson *lesson);

void lesson_format_yaml(const struct lesson *lesson, struct buf *out);
void lesson_format_json(const struct lesson *lesson, struct buf *out);
/* Logs each warning. */
void lesson_tell(const struct lesson *lesson);
