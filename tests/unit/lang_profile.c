#include "lang/limits.h"
#include "lang/profile.h"
#include "tests/unit/lang_support.h"

#define BIT(name) BASELINE_BIT(BASELINE_##name)

struct read {
	struct profile profile;
	struct loaded *loaded;
};

static void forget(void *profile)
{
	profile_free(profile);
}

static const struct read *named(const char *name)
{
	struct read *read = NEW(test_arena(), struct read);

	at_test_end(forget, &read->profile);
	read->loaded = new_loaded();
	read->loaded->err = profile_load(&read->profile, &(struct profile_request){ .names = { &name, 1 } },
					 &read->loaded->diagnostics);
	return read;
}

static const struct read *written(const char *text)
{
	return named(write_file("p.yaml", text));
}

static uint32_t refused(const struct read *read)
{
	assert_quiet(read->loaded);
	return read->profile.refused;
}

Test(profile, the_builtin_ones_refuse_all_or_nothing)
{
	cr_assert_eq(refused(named("baseline")), BASELINE_ALL);
	cr_assert_eq(refused(named("none")), 0);
	cr_assert_eq(named("baseline")->profile.files.count, 0);
}

Test(profile, a_file_extends_the_baseline_unless_it_says_otherwise)
{
	cr_assert_eq(refused(written("")), BASELINE_ALL);
	cr_assert_eq(refused(written("---\npermit:\n---\n")), BASELINE_ALL);
	cr_assert_eq(refused(written("extends: none\n")), 0);
	assert_warning(written("extends: none\npermit: [bpf]\n")->loaded, "'permit' has no effect");
}

Test(profile, each_item_is_permitted_by_its_name_alone)
{
	for (enum baseline_item item = 0; item < BASELINE_ITEMS; item++) {
		const struct read *read = written(textf("permit: [%s]\n", baseline_words(item)->name));

		cr_assert_eq(refused(read), BASELINE_ALL & ~BASELINE_BIT(item));
		cr_assert_eq(read->profile.permitted, BASELINE_BIT(item));
	}
	cr_assert_eq(refused(written("permit: bpf\nextends: baseline\n")), BASELINE_ALL & ~BIT(BPF));
}

Test(profile, permits_add_up_through_files_that_are_found_beside_each_other)
{
	const char *base = write_file("shared/base.yaml", "permit: [mounts]\n");
	const char *team = write_file("shared/team.yaml", "extends: base.yaml\npermit: [bpf, mounts]\n");
	const struct read *read = written("permit:\n  - devices\nextends: shared/team.yaml\n");

	cr_assert_eq(refused(read), BASELINE_ALL & ~(BIT(MOUNTS) | BIT(BPF) | BIT(DEVICES)));
	cr_assert_eq(read->profile.files.count, 3);
	cr_assert_str_eq(read->profile.files.items[1], team);
	cr_assert_str_eq(read->profile.files.items[2], base);
	cr_assert_eq(refused(written(textf("extends: %s\n", base))), BASELINE_ALL & ~BIT(MOUNTS));
}

Test(profile, a_loop_or_an_endless_chain_is_an_error)
{
	write_file("q.yaml", "\nextends: ./link.yaml\n");
	make_symlink("link.yaml", "p.yaml");
	assert_error(written("extends: q.yaml\n")->loaded,
		     "q.yaml:2:10 ERR_VALIDATE the profiles extend each");
	for (int i = 0; i <= LIMIT_PROFILE_FILES; i++)
		write_file(textf("%d.yaml", i), i ? textf("extends: %d.yaml\n", i - 1) : "");
	cr_assert_eq(refused(named(test_path(textf("%d.yaml", LIMIT_PROFILE_FILES - 1)))), BASELINE_ALL);
	assert_error(named(test_path(textf("%d.yaml", LIMIT_PROFILE_FILES)))->loaded, "ERR_LIMIT");
}

Test(profile, nothing_that_is_not_understood_is_ignored)
{
	static const char *const cases[][2] = {
		{ "permit: [mount]",
		  ":1:10 ERR_VALIDATE the baseline has no item 'mount'; did you mean 'mounts'?" },
		{ "permit: [network]", "the items are mounts, user_namespaces, " },
		{ "permit: bpf, mounts", "write several as [one, another]" },
		{ "permit: {bpf: false}", "'permit' has to be a sequence" },
		{ "permit: [[bpf]]", "an item of 'permit' has to be a text" },
		{ "permit: [\"bpf\\0\"]", "NUL" },
		{ "permits: [bpf]", ":1:1 ERR_YAML_VALIDATE unknown key 'permits'; did you mean 'permit'?" },
		{ "<<: {permit: [bpf]}", "unknown key '<<'" },
		{ "permit: []\npermit: [bpf]",
		  ":2:1 ERR_YAML_VALIDATE the key 'permit' is already on line 1" },
		{ "permit: []\nfiles: {deny: [/a]}",
		  ":2:1 ERR_ENFORCE this version of picket does not have the key 'files'" },
		{ "network:", "does not have the key 'network'" },
		{ "extends: agent",
		  ":1:10 ERR_ENFORCE this version of picket does not have the profile 'agent'" },
		{ "extends: basline", "did you mean 'baseline'?" },
		{ "extends: absent.yaml", "absent.yaml: No such file" },
		{ "extends: [baseline]", "'extends' has to be a text" },
		{ "extends:", "'extends' has to be a text" },
		{ "permit: []\n---\npermit: [bpf]", ":3:1 ERR_YAML_VALIDATE a profile is one YAML document" },
		{ "- rule: R", "a rule file goes after -r" },
		{ "permit: [bpf", "not YAML" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(written(cases[i][0])->loaded, cases[i][1]);
	assert_error(named("offline")->loaded, "does not have the profile 'offline'");
	assert_error(named("strict")->loaded, "the built-in ones are 'baseline' and 'none'");
	assert_error(named(test_folder())->loaded, "Is a directory");
	assert_error(named("/dev/zero")->loaded, "larger than 4 MiB");
}
