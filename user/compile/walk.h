/* Visits the parts of a condition. */
#pragma once

#include "lang/expr.h"

/* `wanted` is the result of the test that helps the whole condition to match: false under a `not`. */
typedef void visit_test(const struct test *test, bool wanted, void *context);
typedef void visit_field(const struct field_ref *field, void *context);

void each_test(const struct expr *expr, visit_test *visit, void *context);
void each_field_of_operand(const struct operand *operand, visit_field *visit, void *context);
void each_field_of_test(const struct test *test, visit_field *visit, void *context);
void each_field(const struct expr *expr, visit_field *visit, void *context);
