/* The rules that are compiled into the binary. */
#pragma once

#include "base/buf.h"

#define BUILTIN_NAME "builtin"

struct str builtin_rules(void);
/* The SHA-256 of that text, which the build has taken. */
struct str builtin_rules_digest(void);
/* Every other line keeps its number. */
void builtin_rules_without_examples(struct buf *out);
