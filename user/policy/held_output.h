/* picket writes its outputs as root, so whoever has less must not be able to choose the file by a link. */
#pragma once

#include "lang/profile.h"

struct held_output {
	int fd;
	const char *path;    /* to open it by, while it is held */
	const char *refusal; /* NULL if an errno says it all */
	struct arena arena;
};

/*
 * Finds or creates the file, so that a later change of names cannot redirect it. Under a profile that neither
 * drops privileges nor confines writes, and for NULL, the path stays as it is.
 */
int output_hold(struct held_output *output, const struct profile *profile, const char *path, mode_t mode);
/* With no profile to go by. `fd` appends, and neither opening nor writing waits for the reader of a pipe. */
int output_hold_nonblocking(struct held_output *output, const char *path, mode_t mode);
/* Returns `err`. */
int output_complain(const struct held_output *output, int err, const char *path, const char *purpose);
void output_release(struct held_output *output);
