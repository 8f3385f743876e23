/* Where a file or a destination belongs in the trees of a report. */
#pragma once

#include "base/buf.h"
#include "record/recording.h"
#include "report/tree.h"

/* A path that is not absolute lies under UNKNOWN_NAME. */
struct twig *file_twig(struct tree *files, struct str path);
void add_path(struct buf *out, const struct twig *file);
/* "name:port", with the addresses below it; or an address, a socket's path, or a name that was looked up. */
struct twig *destination_twig(struct tree *destinations, const struct recorded_event *recorded);
