/* A run's private temporary folder: a tmpfs of its own. Functions return 0 or a negative errno. */
#pragma once

#include "lang/profile_entries.h"
#include "sandbox/ledger.h"

#include <stdint.h>
#include <sys/types.h>

/* Makes the parent of `path` too. With 0 bytes, it may grow to the kernel's default: half of the memory. */
int tmp_create(const struct ledger *ledger, const char *path, uint64_t bytes, uid_t user, gid_t group);
/* One that is gone already counts as removed. */
int tmp_remove(const char *path);

/* A nested run's is a plain folder in that of its caller, who makes and removes it. */
const char *tmp_nested_path(const char *sandbox_id, struct arena *arena);
int tmp_create_plain(const char *path, const struct run_user *user);
void tmp_remove_plain(const char *path);

/* Whether it holds all the bytes or files that a folder of this size takes. */
bool tmp_is_full(int folder, uint64_t bytes);
