#include "cli/check_profile.h"
#include "unit/lang_profile_support.h"

static const struct profile nesting = {
	.refused = BASELINE_ALL & ~BASELINE_BIT(BASELINE_MOUNTS),
	.permitted = BASELINE_BIT(BASELINE_MOUNTS),
};

static const char *text_of(const struct profile *profile, enum backend backend)
{
	AUTO(buf_free) struct buf out = { 0 };

	print_profile(profile, backend, &out);
	return textf("%s", out.data);
}

static const char *json_text_of(const struct profile *profile, enum backend backend)
{
	AUTO(buf_free) struct buf out = { 0 };

	buf_add_json_line(&out, json_of_profile("p.yaml", profile, backend));
	return textf("%s", out.data);
}

Test(check_profile, every_item_is_listed_and_a_permit_has_its_cost)
{
	for (enum backend backend = 0; backend < BACKEND_COUNT; backend++) {
		const char *text = text_of(&nesting, backend);

		for (enum baseline_item item = 0; item < BASELINE_ITEMS; item++)
			assert_has(text, textf("\n%-16s  ", baseline_words(item)->name));
		assert_has(text, "mounts            permitted  ");
		assert_has(text, baseline_words(BASELINE_MOUNTS)->cost);
	}
	cr_assert_eq(count_in(text_of(&nesting, BACKEND_LSM), "  refused  "), BASELINE_ITEMS - 1);
}

Test(check_profile, json_says_the_same)
{
	const char *json = json_text_of(&nesting, BACKEND_FMOD_RET);

	assert_has(json, textf("\"reasons\":[\"%s\"],\"strength\":\"permitted\"",
			       baseline_words(BASELINE_MOUNTS)->cost));
	cr_assert_eq(count_in(json, "\"reasons\":[],\"strength\":\"refused\""), BASELINE_ITEMS - 1, "%s",
		     json);
}

Test(check_profile, the_profile_none_has_no_items)
{
	assert_has(text_of(&(struct profile){ 0 }, BACKEND_LSM), "no baseline");
	assert_has(json_text_of(&(struct profile){ 0 }, BACKEND_LSM), "\"baseline\":[]");
}

Test(check_profile, each_entry_is_shown_with_its_origin_and_no_value_of_a_variable)
{
	const struct profile *profile =
		quiet("extends: none\nfiles: {deny: \"/made-up/\\e/\"}\n"
		      "network: {restricted: [a.org:1, b.org:1]}\nlimits: {memory: 2048 MB}\n"
		      "env: {set: {TOKEN: decoy}}");
	const char *text = text_of(profile, BACKEND_LSM);

	assert_has(text, textf("\nfiles.deny          %-28s  /made-up/\\u001b  (%s:2)\n", "refused",
			       test_path("p.yaml")));
	assert_has(text, "\nnetwork.allow       others refused  ");
	assert_has(text, "  2G  (");
	cr_assert_eq(count_in(text, "not in force [1]"), 2);
	cr_assert_eq(count_in(text, "stays at the level"), 1);
	assert_has(text, "  TOKEN  (");
	assert_lacks(text, "decoy");
	assert_has(json_text_of(profile, BACKEND_LSM), "\"value\":\"2G\",\"written\":\"2048 MB\"");
	assert_lacks(json_text_of(profile, BACKEND_LSM), "decoy");
}
