#include "daemon/watch.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <stdio.h>

static void free_watch(void *watch)
{
	watch_free(watch);
}

static struct watch *following(struct watch_list *list)
{
	struct watch *watch = NEW(test_arena(), struct watch);

	watch_follow(watch, list);
	at_test_end(free_watch, watch);
	return watch;
}

static struct watch *watching(const char *name)
{
	struct watch_list list = { 0 };

	watch_list_add(&list, test_path(name));
	return following(&list);
}

/* What three looks in a row say. */
static const char *looks(struct watch *watch)
{
	char *seen = NEW_ARRAY(test_arena(), char, 4);

	for (size_t i = 0; i < 3; i++)
		seen[i] = watch_poll(watch) ? 'y' : 'n';
	return seen;
}

static void move(const char *from, const char *to)
{
	cr_assert_eq(rename(test_path(from), test_path(to)), 0);
}

Test(watch, a_change_is_told_once_it_has_settled)
{
	struct watch *watch = watching("a");

	cr_assert_str_eq(looks(watch), "nnn");
	for (const char *text = "1"; strlen(text) < 4; text = textf("%s1", text)) {
		write_file("a", text);
		cr_assert_not(watch_poll(watch));
	}
	cr_assert_str_eq(looks(watch), "ynn");
	write_file("b", "111");
	move("b", "a");
	cr_assert_str_eq(looks(watch), "nyn");
	move("a", "b");
	cr_assert_str_eq(looks(watch), "nyn");
}

Test(watch, the_swap_of_a_config_map_counts)
{
	write_file("map/..1/a.yaml", "1");
	write_file("map/..2/a.yaml", "2");
	make_symlink("map/..data", "..1");
	make_symlink("map/a.yaml", "..data/a.yaml");

	struct watch *file = watching("map/a.yaml");
	struct watch *folder = watching("map");

	make_symlink("map/..data_tmp", "..2");
	cr_assert_str_eq(looks(folder), "nnn");
	move("map/..data_tmp", "map/..data");
	cr_assert_str_eq(looks(file), "nyn");
	cr_assert_str_eq(looks(folder), "nyn");
}

Test(watch, a_folder_counts_by_its_yaml_files)
{
	make_folder("d");

	struct watch *watch = watching("d");

	write_file("d/.a.yaml.swp", "");
	cr_assert_str_eq(looks(watch), "nnn");
	write_file("d/a.yml", "");
	cr_assert_str_eq(looks(watch), "nyn");
	move("d/a.yml", "d/b.yml");
	cr_assert_str_eq(looks(watch), "nyn");
}

Test(watch, a_change_during_a_load_is_not_missed)
{
	struct watch_list early = { 0 };
	struct watch_list late = { 0 };
	struct watch_list still = { 0 };

	write_file("old", "1");
	watch_list_add(&early, write_file("a", "1"));
	write_file("a", "2");
	watch_list_add(&early, test_path("a"));
	cr_assert_str_eq(looks(following(&early)), "nyn");

	watch_list_add(&late, test_path("a"));
	watch_list_add_read(&late, write_file("b", "1"));
	cr_assert_str_eq(looks(following(&late)), "nyn");

	watch_list_add(&still, test_path("a"));
	watch_list_add_read(&still, test_path("old"));
	cr_assert_str_eq(looks(following(&still)), "nnn");
}
