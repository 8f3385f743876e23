#include "sandbox/fence_search.h"
#include "support/support.h"

static void list(struct profile *profile, enum path_list_kind kind, const char *path)
{
	VEC_PUSH(test_arena(), &profile->paths[kind].entries,
		 { .path = path, .is_glob = strpbrk(path, "*?[") });
}

static int compare_findings(const void *a, const void *b)
{
	return strcmp(((const struct finding *)a)->path, ((const struct finding *)b)->path);
}

/* An exception has a ! before it. */
static const char *found_by(struct search *search)
{
	const char *all = "";

	if (search->found.count)
		qsort(search->found.items, search->found.count, sizeof(struct finding), compare_findings);
	VEC_EACH(found, &search->found)
		all = textf("%s%s%s ", all, found->list == PATHS_UNPROTECTED ? "!" : "",
			    found->path + strlen(test_folder()) + 1);
	return all;
}

static struct search floating(const struct profile *profile, const char *folder, size_t names)
{
	struct search search = { .arena = test_arena(), .profile = profile, .names_left = names };

	search_folders(&search, LIST_BIT(PATHS_PROTECTED), &folder, 1);
	return search;
}

Test(search, globs_match_at_any_depth_but_not_in_exceptions_or_through_links)
{
	struct profile profile = { 0 };

	list(&profile, PATHS_PROTECTED, "/**/.git/modules/**/hooks");
	list(&profile, PATHS_PROTECTED, "/**/*.rc");
	list(&profile, PATHS_UNPROTECTED, "/**/spared");
	list(&profile, PATHS_UNPROTECTED, test_path("w/d.rc/open"));
	make_folder("w/.git/modules/hooks");
	make_folder("w/a/.git/modules/x/y/hooks/hooks");
	make_folder("w/.git/hooks");
	write_file("w/.rc", "");
	write_file("w/spared/a.rc", "");
	write_file("w/d.rc/open/a.rc", "");
	write_file("outside/a.rc", "");
	make_symlink("w/link", "../outside");

	struct search search = floating(&profile, test_path("w"), 1000);
	const char *found = found_by(&search);

	cr_assert_str_eq(found, "w/.git/modules/hooks w/.rc w/a/.git/modules/x/y/hooks w/d.rc !w/d.rc/open ",
			 "%s", found);
	cr_assert_not(search.was_cut);
}

Test(search, a_match_above_the_folder_counts)
{
	struct profile profile = { 0 };

	list(&profile, PATHS_PROTECTED, "/**/.idea");

	struct search search = floating(&profile, make_folder(".idea/w"), 1000);

	cr_assert_str_eq(found_by(&search), ".idea ");
}

Test(search, past_the_bound_it_says_so_and_still_finds_plain_names)
{
	struct profile profile = { 0 };
	struct search search = { .arena = test_arena(), .profile = &profile, .names_left = 2 };

	for (int i = 0; i < 5; i++)
		write_file(textf("many/%d", i), "");
	search_for_entry(&search, PATHS_DENY,
			 &(struct path_entry){ .path = test_path("many/*.key"), .is_glob = true });
	search_for_entry(&search, PATHS_DENY, &(struct path_entry){ .path = test_path("many/4") });
	search_for_entry(&search, PATHS_DENY, &(struct path_entry){ .path = test_path("many/absent") });
	cr_assert(search.was_cut);
	cr_assert_str_eq(found_by(&search), "many/4 ");
}

Test(search, past_the_bound_the_top_of_a_folder_is_still_tried)
{
	struct profile profile = { 0 };

	list(&profile, PATHS_PROTECTED, "/**/.git/hooks");
	make_folder(".git/hooks");

	struct search search = floating(&profile, test_folder(), 0);

	cr_assert_str_eq(found_by(&search), ".git/hooks ");
}
