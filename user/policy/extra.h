/* An entry that `picket allow` adds to a profile. Its text is never a pattern. */
#pragma once

#include "lang/profile.h"

enum extra_kind {
	EXTRA_READ,
	EXTRA_WRITE,
	EXTRA_NET,
	EXTRA_LISTEN,
	EXTRA_SOCKET,
	EXTRA_KINDS,
};

struct extra {
	enum extra_kind kind;
	const char *text; /* an endpoint, an absolute path, or @NAME */
};

const char *extra_flag(enum extra_kind kind); /* "--read" */
const char *extra_key(enum extra_kind kind);  /* "files.read" */
/* The list of paths that takes it, or PATH_LISTS. */
enum path_list_kind extra_list(enum extra_kind kind);
/* As a profile has to spell it. */
struct profile_flag extra_item(struct extra extra, struct arena *arena);
