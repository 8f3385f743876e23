/* How a workload's names are written in a profile, so that each means itself and no more. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

/* Absolute, shorter than PATH_MAX, and without an empty name, "." or "..". */
bool is_tidy_path(const char *path);
/* Whether an entry of network.allow would read it as this one name. */
bool is_host_name(const char *name);

/* Appends names of a path, with a backslash before all that means more to a profile. */
void buf_add_plain_names(struct buf *entry, struct str names);
/* YAML has no way to give a byte that is not UTF-8. */
bool is_utf8(struct str text);
/* Appends a YAML text of one line, in quotes if it needs them. */
void buf_add_yaml(struct buf *out, const char *text);
/* Appends what is safe after a '#', in a terminal too. */
void buf_add_comment(struct buf *out, const char *text);

/* A pattern for the names that would take the place of this one in another run; NULL if it looks fixed. */
const char *temporary_pattern(struct str name, struct arena *arena);
