#include "sandbox/environment.h"
#include "support/support.h"

#define ENTRIES(...)                             \
	{ (struct named_entry[]){ __VA_ARGS__ }, \
	  sizeof((struct named_entry[]){ __VA_ARGS__ }) / sizeof(struct named_entry), 0 }

static const char *passed_on(struct privileges privileges, const char *const *callers)
{
	const char *all = "";

	for (char **variable = environment_for(&privileges, (char *const *)callers, test_arena()); *variable;
	     variable++)
		all = textf("%s%s;", all, *variable);
	return all;
}

Test(environment, only_whole_names_and_prefixes_are_kept)
{
	const struct privileges privileges = { .filters_env = true,
					       .kept = ENTRIES({ .name = "PATH" }, { .name = "LC_*" }) };

	cr_assert_str_eq(passed_on(privileges,
				   ARGS("PATH=a=b", "PATHS=1", "PAT=1", "LC_ALL=C", "LC=1", "X=PATH", "ODD")),
			 "PATH=a=b;LC_ALL=C;");
	cr_assert_str_eq(passed_on(privileges, NULL), "");
}

Test(environment, what_is_set_replaces_every_copy)
{
	const struct privileges privileges = { .set = ENTRIES({ .name = "A", .value = "new" }) };

	cr_assert_str_eq(passed_on(privileges, ARGS("A=1", "AB=2", "A=3")), "AB=2;A=new;");
}

Test(environment, a_filtered_one_names_its_user)
{
	const struct privileges privileges = { .user = { .name = "ann", .home = "/home/ann" },
					       .filters_env = true,
					       .kept = ENTRIES({ .name = "HOME" }) };

	cr_assert_str_eq(passed_on(privileges, ARGS("HOME=/kept", "USER=root")),
			 "HOME=/kept;USER=ann;LOGNAME=ann;");
}
