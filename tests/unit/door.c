/* The keys of the door, and its quotas. */
#include "door/quotas.h"
#include "unit/daemon_support.h"

Test(door, its_keys_are_read)
{
	const struct door_settings *usual = &CONFIG_OF("version: 1\n")->door;
	const struct door_settings *given =
		&CONFIG_OF("members: {group: 61000, runs_per_user: 2}\n"
			   "nested: {enabled: false, depth: 1, per_sandbox: 2, total: 16}\n")
			 ->door;
	const struct door_settings *named = &CONFIG_OF("members: {enabled: false, group: root}\n")->door;

	cr_assert(usual->has_members && usual->has_nested);
	cr_assert_str_eq(usual->group_name, "picket");
	cr_assert(given->has_group && given->group == 61000 && given->runs_per_user == 2 &&
		  !given->has_nested);
	cr_assert(given->nested_depth == 1 && given->nested_per_sandbox == 2 && given->nested_total == 16);
	cr_assert(!named->has_members && named->has_group && named->group == 0);
}

Test(door, a_bad_value_is_refused)
{
	static const char *const cases[][2] = {
		{ "members: {group: no-such-group}",
		  "members.group has to be the name of a group that exists" },
		{ "members: {group: 4294967295}", "members.group has to be" },
		{ "members: {group: -1}", "members.group has to be" },
		{ "members: {runs_per_user: 0}", "members.runs_per_user" },
		{ "nested: {total: 17}", "nested.total" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(CONFIGURE(cases[i][0])->loaded, cases[i][1]);
}

Test(door, the_sandboxes_of_a_member_share_one_quota)
{
	const struct door_settings settings = {
		.runs_per_user = 2, .nested_depth = 2, .nested_per_sandbox = 2, .nested_total = 4
	};
	struct seat_record taken[] = { { .owner = 7, .run = "a" },	 { .owner = 7, .run = "b" },
				       { .owner = 7, .outermost = 100 }, { .owner = 7, .outermost = 101 },
				       { .owner = 8, .run = "c" },	 { .owner = 0, .outermost = 103 } };
	const struct seats seats = { .taken = { .items = taken, .count = ARRAY_SIZE(taken) } };
	const struct {
		struct seat_record wanted;
		size_t depth;
		const char *key;
	} cases[] = {
		{ { .owner = 7 }, 0, "members.runs_per_user" },
		{ { .owner = 8 }, 0, NULL },
		{ { .owner = 7, .outermost = 100 }, 1, "nested.per_sandbox" },
		{ { .owner = 8, .outermost = 102 }, 2, NULL },
		{ { .owner = 8, .outermost = 102 }, 3, "nested.depth" },
		{ { .owner = 0, .outermost = 103 }, 1, NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *why =
			quota_objection(&settings, &seats, &cases[i].wanted, cases[i].depth, test_arena());

		cr_assert(cases[i].key ? why && strstr(why, cases[i].key) : !why, "case %zu: %s", i,
			  why ?: "allowed");
	}
}
