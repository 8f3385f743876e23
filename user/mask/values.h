/* Secrets that are known by what comes before them: a name, or an option of a command. */
#pragma once

#include "mask/scan.h"

/* Sets scan->secret if what ends at scan->at announces one. It may start a few bytes on. */
bool value_follows(struct scan *scan);
