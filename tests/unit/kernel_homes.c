#include "kernel/homes.h"
#include "unit/lang_support.h"

static mount_list parsed(const char *text)
{
	return mountinfo_parse(test_arena(), str_of(text));
}

Test(mountinfo, escapes_and_tags_are_read)
{
	const mount_list mounts = parsed(
		"32 2 254:0 / / rw - ext4 /dev/vda rw\n"
		"41 32 0:5 /a\\040b /m\\011\\012\\134040\\9 ro shared:1 master:2 - fuse.x\\040y - rw\n");

	cr_assert_eq(mounts.count, 2);
	cr_assert_str_eq(mounts.items[0].type, "ext4");
	cr_assert_eq(mounts.items[1].id, 41);
	cr_assert_str_eq(mounts.items[1].root, "/a b");
	cr_assert_str_eq(mounts.items[1].point, "/m\t\n\\040\\9");
	cr_assert_str_eq(mounts.items[1].type, "fuse.x y");
}

Test(mountinfo, a_malformed_line_is_left_out)
{
	const mount_list mounts =
		parsed("\n1 2\n1 2 0:1 / /a rw\n1 2 0:1 / /a rw -\n7 2 0:1 / /b\\ rw - tmpfs");

	cr_assert_eq(mounts.count, 1);
	cr_assert_str_eq(mounts.items[0].point, "/b\\");
}

Test(homes, a_mount_is_plain_unless_another_shows_its_files)
{
	static const struct {
		struct seen_mount mounts[2];
		bool plain;
	} cases[] = {
		{ { { 1, "/", 0, false }, { 2, "/", 0, false } }, true },
		{ { { 1, "/a", 0, false }, { 1, "/b", 0, false } }, true },
		{ { { 1, "/a", 0, false }, { 1, "/ab", 0, false } }, true },
		{ { { 1, NULL, 0, false }, { 2, "/", 0, false } }, true },
		{ { { 1, "/", 0, false }, { 1, "/", 0, false } }, false },
		{ { { 1, "/", 0, false }, { 1, "/a", 0, false } }, false },
		{ { { 1, "/a", 0, false }, { 1, "/a/b", 0, false } }, false },
		{ { { 1, NULL, 0, false }, { 1, "/a", 0, false } }, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		for (size_t index = 0; index < 2; index++)
			cr_expect_eq(mount_is_plain(cases[i].mounts, 2, index), cases[i].plain, "case %zu",
				     i);
}

Test(homes, the_mount_of_a_file_leaves_its_folder_plain)
{
	const struct seen_mount mounts[] = { { 1, "/", 0, false }, { 1, "/a/key", 0, true } };

	cr_expect(mount_is_plain(mounts, 2, 0));
	cr_expect(!mount_is_plain(mounts, 2, 1));
}

Test(homes, only_a_mount_below_a_remote_one_is_behind_a_server)
{
	const mount_list mounts = parsed("1 0 0:1 / / rw - nfs4 server:/ rw\n"
					 "2 1 0:2 / /net rw - nfs4 server:/net rw\n"
					 "3 2 0:3 / /net/cache rw - tmpfs none rw\n"
					 "4 1 0:4 / /network rw - tmpfs none rw\n");

	VEC_EACH(mount, &mounts)
		cr_expect_eq(mount_is_behind_server(&mounts, mount), mount->id == 3, "%s", mount->point);
}
