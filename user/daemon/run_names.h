/* What a run that joins tells the daemon about itself, through the kernel, where it outlasts the daemon. */
#pragma once

#include "base/buf.h"
#include "event/identity.h"

/* Its id, name, profile, and the keys and values of its labels, each with a NUL after it. */
void run_names_write(const struct identity *identity, const char *profile, struct buf *out);
/* Sets the identity's id, name and labels. */
void run_names_read(struct str names, struct identity *identity);
struct str run_names_profile(struct str names);
