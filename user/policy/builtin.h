/* The rules that are compiled into the binary. */
#pragma once

#include "base/str.h"

#define BUILTIN_NAME "builtin"

struct str builtin_rules(void);
