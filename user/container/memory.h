/* Descriptions that outlast the daemon: a file for each container, named by its id. */
#pragma once

#include "event/container.h"

#include <jansson.h>

/* From the heap. NULL unless it is a description in this version's form. */
struct container *memory_decode(json_t *encoded);
struct container *container_copy(const struct container *container);

/* Makes the folder. Its descriptor, or a negative errno. The others do nothing with a negative one. */
int memory_open(const char *path);
/* NULL if there is none, or it is damaged. */
struct container *memory_recall(int folder, const char *id);
int memory_keep(int folder, const struct container *container);
void memory_forget(int folder, const char *id);
