#include "compile/walk.h"

static void walk(const struct expr *expr, bool wanted, visit_test *visit, void *context)
{
	if (expr->kind == EXPR_TEST)
		visit(&expr->test, wanted, context);
	VEC_EACH(child, &expr->children)
		walk(*child, wanted != (expr->kind == EXPR_NOT), visit, context);
}

void each_test(const struct expr *expr, visit_test *visit, void *context)
{
	walk(expr, true, visit, context);
}

void each_field_of_operand(const struct operand *operand, visit_field *visit, void *context)
{
	if (operand->kind == OPERAND_FIELD)
		visit(&operand->field, context);
	VEC_EACH(arg, &operand->args)
		each_field_of_operand(*arg, visit, context);
}

void each_field_of_test(const struct test *test, visit_field *visit, void *context)
{
	each_field_of_operand(test->left, visit, context);
	if (test->right)
		each_field_of_operand(test->right, visit, context);
}

void each_field(const struct expr *expr, visit_field *visit, void *context)
{
	if (expr->kind == EXPR_TEST)
		each_field_of_test(&expr->test, visit, context);
	VEC_EACH(child, &expr->children)
		each_field(*child, visit, context);
}
