#include "support/evaluator_property.h"
#include "support/lane.h"

#include <criterion/criterion.h>

Test(evaluator, agrees_with_the_interpreter)
{
	check_random_pairs(evaluate_on_host, 1, counted(100000), TEXTS_WHOLE);
}

Test(evaluator, is_never_wrong_about_a_cut_text)
{
	check_random_pairs(evaluate_on_host, 2, counted(50000), TEXTS_CUT);
}
