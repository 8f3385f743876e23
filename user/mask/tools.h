/* Commands that take a password in an option whose name does not say so. */
#pragma once

#include "base/str.h"

struct tool {
	const char *name;
	const char *joined; /* the letters of options that the password is joined to, as in -pSECRET */
	const char *apart;  /* those that it follows */
	const char *word;   /* a word that it follows, or NULL */
	enum {
		PAIRS_LIKELY, /* -u takes USER:PASSWORD if it looks so */
		PAIRS_SURE,
		PAIRS_NEVER, /* it is USER:GROUP */
	} pairs;
	bool sets; /* NAME VALUE, as in `npm config set` */
};

/* NULL for any other word. */
const struct tool *tool_named(struct str name);
