#include "policy/links.h"
#include "unit/compile_support.h"

static const char *warnings(const char *test)
{
	const struct compiled *compiled = compile_rule(textf("evt.type = open and %s", test), "deny");

	warn_of_links(&compiled->policy, &compiled->loaded->diagnostics);
	return findings(compiled->loaded);
}

Test(links, a_path_that_is_not_the_real_one_is_named_under_every_operator)
{
	static const char *const forms[] = {
		"fd.name = %s/key",	    "not fd.name in (%s/key)",	  "fd.name != %s/key",
		"fd.directory = %s",	    "fd.name startswith %s/",	  "fd.name contains %s/k",
		"fd.name endswith %s/key",  "fd.name glob %s/*",	  "fd.name pmatch (%s)",
		"fd.name regex \"^%s/.*\"", "proc.exepath = %s/new/tool",
	};
	const char *real = make_folder("real");
	const char *link = make_symlink("link", "real");

	cr_assert_null(strpbrk(real, ".+"), "a regex would not take %s as plain text", real);
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		const int before = (int)(strstr(forms[i], "%s") - forms[i]);

		assert_has(warnings(textf("%.*s%s%s", before, forms[i], link, forms[i] + before + 2)),
			   textf("is really '%s", real));
		cr_expect_str_empty(
			warnings(textf("%.*s%s%s", before, forms[i], real, forms[i] + before + 2)), "%s",
			forms[i]);
	}
	cr_assert_str_empty(warnings(textf("fd.name in (%s/key, %s/key)", link, real)));
}

Test(links, other_paths_that_cannot_match_are_named)
{
	assert_has(warnings("fd.name = ~/.ssh/id_rsa"), "is not expanded");
	assert_has(warnings("fd.name = .env"), "is not a whole path");
	assert_has(warnings("tolower(fd.name) contains /proc/self/environ"), "a folder for each process");
	assert_has(warnings("not fd.name = /dev/stdout"), "whatever the process has open");
	assert_has(warnings(textf("fd.directory = %s/", test_folder())), "is really");
	assert_has(warnings(textf("proc.exepath = %s", write_script("tool", "#!/bin/sh\n"))), "is a script");
	cr_assert_str_empty(
		warnings("(fd.name startswith /var/run or fd.name contains /bin/ or fd.name endswith .env)"));
}
