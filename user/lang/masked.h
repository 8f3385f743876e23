/* Tests on a text in which each MASK_MARK stands for bytes that are not known. */
#pragma once

#include "lang/expr.h"

/* In either case, since toupper() may have been at it. */
bool has_mark(struct str text);
/* Unknown if the answer depends on what was masked. */
enum truth masked_holds(enum op op, struct str text, struct str constant);
