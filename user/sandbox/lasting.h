/*
 * Makes and opens what lies in a user's ~/.picket/v1. These act as that user, with or without root, follow no
 * link below the home folder, and give folders the mode 0700.
 */
#pragma once

#include "lang/profile.h"

/* A descriptor of a folder such as "logs", which is made if need be; or a negative errno. */
int lasting_open(const struct run_user *user, const char *below);
/* Likewise of a regular file such as "logs/one". Only O_CREAT makes anything; the mode is 0600. */
int lasting_open_file(const struct run_user *user, const char *below, int flags);
/* Makes the profile's $STATE and $CACHE, once the private folder exists. 0 or a negative errno, logged. */
int lasting_prepare(const struct profile *profile);
