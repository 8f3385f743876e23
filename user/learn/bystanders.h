/* What an entry would open on this machine, though the work never touched it. */
#pragma once

#include "learn/path_tree.h"

/* Keeps the secrets in folders shut, and warns of a pattern that fits a name that is not temporary. */
void look_for_bystanders(struct path_tree *tree, struct lesson *lesson);
