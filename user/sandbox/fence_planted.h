/*
 * A mount needs a name that exists, so without hooks a new protected name can be made, and only then is its
 * maker killed. These keep what was made from running later, or tell of it.
 */
#pragma once

#include "sandbox/fence_files.h"

/*
 * After a kill for the path, if the command's user owns it and it was born after the start. What is empty is
 * removed. Anything else is renamed if the call made the name, and left alone if the call only opened it.
 */
void fence_take_back(const struct fence_files *files, const char *path, bool made_name);
/* Once the sandbox is empty: a line for each protected name that the start did not find. */
void fence_tell_planted(const struct fence_files *files);
