/* What the commands share in reading their arguments and printing. */
#pragma once

#include "compile/plan.h"
#include "mask/mask.h"

#include <getopt.h>

#define BACKEND_STRONGEST BACKEND_COUNT

/* These log a clear complaint and return -EINVAL. */
int complain_of_option(const char *command, int result, char **argv, const struct option *options);
int parse_backend(const char *text, enum backend *backend);

/* Writes to stdout, and gives the exit status: `status`, or a failure if the text was lost. */
int finish_with(struct str text, int status);
int finish_with_version(void);
/* Adds the value of --mask. Logs what is wrong, and returns -EINVAL. */
int parse_mask(const char *pattern, struct masker *masker);
