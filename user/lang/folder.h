/* The files that a folder of rules or settings stands for. */
#pragma once

#include "base/arena.h"

typedef VEC(const char *) path_names;

bool is_yaml_name(const char *name);
/* Its .yaml and .yml files, sorted by name. A dangling link is kept, so that reading it fails. */
int list_yaml_files(struct arena *arena, const char *folder, path_names *files);
