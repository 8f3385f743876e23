/*
 * picket stands first in a sandbox's PATH as `git`. It foresees what a command line would change, and
 * refuses it whole if the profile would stop it halfway. This is a courtesy: the kernel is the protection.
 */
#pragma once

#include "lang/profile.h"

struct policy;

/* In the private folder. */
#define PREFLIGHT_FOLDER ".picket"
#define PREFLIGHT_LINK PREFLIGHT_FOLDER "/git"
#define PREFLIGHT_BASH_ENV "bash_env"
#define PREFLIGHT_SWITCH "PICKET_GIT_PREFLIGHT"

/* For profile_context.preflight: the real path of this program, or NULL. */
const char *preflight_program(struct arena *arena);
/* Once the private folder exists, if the profile has a preflight. A failure is logged, and does no harm. */
void preflight_install(const struct profile *profile, const struct policy *rules);
/* Reads the lists that were installed in that folder. False if there are none that it understands. */
bool preflight_read_lists(struct profile *profile, const char *folder);
/* The program's main function under the name `git`. */
int preflight_main(int argc, char **argv);
