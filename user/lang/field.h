/* The fields of the rule language. field_table.h has the one table of them. */
#pragma once

#include "base/arena.h"
#include "lang/field_table.h" /* enum field_id: FIELD_PROC_NAME, FIELD_PROC_EXE_INO_CTIME, ..., FIELD_COUNT */
#include "lang/value.h"

enum {
	LONGEST_PROCESS_NAME = 15,
};

enum argument {
	ARGUMENT_NONE,
	ARGUMENT_INDEX, /* proc.aname[2], evt.arg[0] */
	ARGUMENT_KEY,	/* proc.env[HOME], evt.arg.flags */
};

struct field_ref {
	enum field_id id;
	enum argument argument;
	uint32_t index;
	const char *key;
	const char *text; /* as written, with its argument: the key in output_fields */
};

/* How a field stands for several values, which then arrive in value.items. */
enum spread {
	SPREAD_NONE,
	SPREAD_ANCESTORS, /* proc.aname without an index: a test holds if it does for any item */
	SPREAD_ENDS,	  /* fd.ip, fd.net, fd.port: any item, but `!=` needs all of them, and at least one */
	SPREAD_NAMES,	  /* fd.sip.name, for each name of the address: tested as SPREAD_ENDS is */
};

const char *field_name(enum field_id id);
enum type field_type(const struct field_ref *ref);
enum spread field_spread(const struct field_ref *ref);

struct field_info {
	const char *name;
	enum type type;
	enum takes takes;
	unsigned flags; /* enum field_flag */
	const char *description;
};

const struct field_info *field_info(enum field_id id);
const char *type_name(enum type type); /* "a number" */

enum field_match {
	FIELD_MATCHED,
	FIELD_NO_SUCH_NAME,
	FIELD_BAD_ARGUMENT,
};

/*
 * Reads a whole field, such as `proc.aname[2]`. `argument` is the unquoted text in its brackets, or NULL.
 * It sets all of `ref` but `text`, or else `cause`, with a near match if there is one.
 */
enum field_match field_resolve(struct arena *arena, struct str name, const struct str *argument,
			       struct field_ref *ref, const char **cause);
/* For a name such as container.label.app, which needs brackets: the length up to the key's dot. Otherwise 0.
 */
size_t field_before_dotted_key(struct str name);
/* The length of the longest field, with its dotted argument, that starts `text`; 0 if none does. */
size_t field_prefix(struct str text);
/* The field with the longest name that starts `text`, or FIELD_COUNT. */
enum field_id field_starting(struct str text);
