#include "base/suggest.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

static size_t distance(const char *a, const char *b, size_t most)
{
	return edit_distance(str_of(a), str_of(b), most);
}

Test(suggest, each_kind_of_edit_costs_one)
{
	cr_assert_eq(distance("action", "ACTION", 4), 0);
	cr_assert_eq(distance("acton", "action", 4), 1);
	cr_assert_eq(distance("actions", "action", 4), 1);
	cr_assert_eq(distance("aktion", "action", 4), 1);
	cr_assert_eq(distance("actoin", "action", 4), 1);
	cr_assert_eq(distance("kitten", "sitting", 4), 3);
	cr_assert_eq(distance("", "abc", 4), 3);
	cr_assert_eq(distance("[", "{", 4), 1);
}

Test(suggest, anything_further_is_one_past_the_bound)
{
	cr_assert_eq(distance("kitten", "sitting", 2), 3);
	cr_assert_eq(distance("a", "b", 0), 1);
	cr_assert_eq(distance("aaaaaaaaaaaaaaaa", "bbbbbbbbbbbbbbbb", 100), 9);
}

Test(suggest, the_nearest_name_is_offered_only_if_it_is_near)
{
	static const char *const names[] = { "proc.pname", "proc.name", "fd.name" };

	cr_assert_str_eq(suggest_among(test_arena(), str_of("proc.nmae"), names, 3),
			 "; did you mean 'proc.name'?");
	cr_assert_str_eq(suggest_among(test_arena(), str_of("user.uid"), names, 3), "");
}
