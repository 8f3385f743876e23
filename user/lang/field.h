/* The fields of the rule language. field_table.h has the one table of them. */
#pragma once

#include "lang/field_table.h" /* enum field_id: FIELD_PROC_NAME, FIELD_PROC_EXE_INO_CTIME, ..., FIELD_COUNT */
#include "lang/value.h"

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
};

const char *field_name(enum field_id id);
enum type field_type(const struct field_ref *ref);
enum spread field_spread(const struct field_ref *ref);
