/* The keys in a file of git's configuration that make git run a command, or lead to more configuration. */
#pragma once

#include "base/arena.h"

struct command_key {
	const char *name;    /* in lower case; a subsection that could hold a secret is `*` */
	const char *setting; /* the whole key and its value, only for comparing */
};

typedef VEC(struct command_key) command_keys;

command_keys git_command_keys(struct str text, struct arena *arena);
