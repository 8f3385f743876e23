/* Which paths an entry of a profile stands for. */
#pragma once

#include "lang/pattern.h"
#include "lang/profile_entries.h"

/* What it names, and all below that. */
const struct pattern *path_entry_pattern(const struct path_entry *entry, struct arena *arena);
bool path_entry_covers(const struct path_entry *entry, const char *path);
/* The first entry that covers the path, or NULL. */
const struct path_entry *path_list_find(const struct path_list *list, const char *path);
/* Whether the list says what is allowed, and not what is refused. */
bool path_list_allows(enum path_list_kind list);
