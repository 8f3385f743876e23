#include "lang/limits.h"
#include "lang/profile_builtin.h"
#include "tests/unit/lang_profile_support.h"

#define BIT(name) BASELINE_BIT(BASELINE_##name)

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

Test(profile, may_give_the_version_of_its_format)
{
	cr_assert_eq(refused(written("version: 1\n")), BASELINE_ALL);
	cr_assert(!written("version: 1\npermit: [bpf]\n")->profile.paths[PATHS_READ].confines);
	assert_error(written("version: 2\n")->loaded, "has version '2', and this picket reads version 1");
}

Test(profile, a_file_extends_the_baseline_unless_it_says_otherwise)
{
	cr_assert_eq(written("")->profile.refused, BASELINE_ALL);
	assert_warning(written("# extends: agent\n")->loaded, "the profile is empty");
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
		{ "files:\n  raed: [/a]",
		  ":2:3 ERR_YAML_VALIDATE unknown key 'raed' in 'files'; did you mean 'read'?" },
		{ "limits: {ram: 1G}", "its keys are memory, cpus, pids, " },
		{ "files:\n  network: {}", "it belongs at the top" },
		{ "files:\nwrite: [/a]", ":2:1 ERR_YAML_VALIDATE unknown key 'write'; indent it" },
		{ "files.read: [/a]", "write 'files: {read: ...}'" },
		{ "files: {deny: [/a], deny: [/b]}", "the key 'deny' is already on line 1" },
		{ "network: [a.org:443]", "such as 'network: {allow: ...}'" },
		{ "files: {read: [[/a]]}", "an item of 'files.read' has to be a text" },
		{ "files:\n  deny:\n    -\n", "an item of 'files.deny' has to be a text" },
		{ "limits: {memory: }", "'limits.memory' has to be a text" },
		{ "files: {protected_names: ~/a}", "a path goes under files.protected" },
		{ "permit: [secret]", "did you mean 'secrets'?" },
		{ "syscalls: {deny: [keyclt]}",
		  ":1:19 ERR_VALIDATE 'keyclt' is no system call that libseccomp knows; did you mean 'keyctl'?" },
		{ "syscalls: {profile: absent.json}", "absent.json: No such file" },
		{ "env: {keep: [A=b]}", "a value goes under env.set" },
		{ "env: {keep: [\"*_TOKEN\"]}", "a * may only come last" },
		{ "env: {keep: [$PATH]}", "leave out the $" },
		{ "env: {set: [A=b]}", "has to be a mapping" },
		{ "env: {set: {A: }}", "the value of A is YAML's null" },
		{ "env: {set: {A B: c}}", "'A B' is no variable's name" },
		{ "env: {set: {A: $TOKEN}}", "unknown variable $TOKEN" },
		{ "extends: agent, web", "write several as [one, another]" },
		{ "extends: basline", "did you mean 'baseline'?" },
		{ "extends: absent.yaml", "absent.yaml: No such file" },
		{ "extends: []", "'extends' is empty" },
		{ "extends:", "'extends' has to be a text" },
		{ "permit: []\n---\npermit: [bpf]", ":3:1 ERR_YAML_VALIDATE a profile is one YAML document" },
		{ "- rule: R", "a rule file goes after -r" },
		{ "permit: [bpf", "not YAML" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(written(cases[i][0])->loaded, cases[i][1]);
	assert_error(named("strict")->loaded, "the built-in ones are agent, offline, web, ");
	assert_error(named(test_folder())->loaded, "Is a directory");
	assert_error(named("/dev/zero")->loaded, "larger than 4 MiB");
}

Test(profile, a_file_without_extends_starts_from_nothing)
{
	const struct profile *profile = quiet("limits: {pids: 9}");

	cr_assert_eq(profile->refused, BASELINE_ALL);
	cr_assert(profile->paths[PATHS_READ].confines && profile->paths[PATHS_WRITE].confines);
	cr_assert(profile->network.confines && profile->has_private_tmp);
	cr_assert(profile->privileges.are_dropped && profile->privileges.filters_env);
	cr_assert(!profile->paths[PATHS_EXEC_ALLOW].confines);
	cr_assert_str_eq(paths_of(profile, PATHS_READ), "");
	cr_assert(covers(profile, PATHS_WRITE, "/dev/null") &&
		  covers(profile, PATHS_WRITE, PRIVATE_FOLDER "/a"));
	cr_assert(!covers(profile, PATHS_WRITE, test_path("work/a")));
	cr_assert(covers(profile, PATHS_PROTECTED, "/srv/a/.git/hooks/pre-commit"));
}

Test(profile, beside_the_baseline_only_what_is_given_confines)
{
	const struct profile *denying = quiet("extends: baseline\nfiles: {deny: [/a]}\nenv: {set: {A: b}}");
	const struct profile *writing = quiet("extends: none\nfiles: {write: []}\nnetwork:\nenv: {keep: }");

	cr_assert(!denying->paths[PATHS_READ].confines && !denying->paths[PATHS_WRITE].confines);
	cr_assert(!denying->network.confines && !denying->has_private_tmp);
	cr_assert(!denying->privileges.are_dropped && !denying->privileges.filters_env);
	cr_assert(!writing->paths[PATHS_READ].confines && writing->paths[PATHS_WRITE].confines);
	cr_assert(writing->network.confines && writing->privileges.filters_env);
	cr_assert(covers(writing, PATHS_WRITE, "/dev/null"));
	cr_assert(quiet("extends: none\nlimits: {tmp: 1M}")->has_private_tmp);
}

Test(profile, lists_add_up_and_the_last_limit_wins)
{
	struct profile_request *request = new_request();

	write_file("base.yaml", "extends: agent\nlimits: {memory: 1G, pids: 7}\nnetwork: {allow: a.org:1}");
	write_file("left.yaml", "extends: base.yaml\nlimits: {memory: 2G}");
	write_file("right.yaml", "extends: base.yaml\nlimits: {pids: none}\nnetwork: {allow: b.org:1}");
	VEC_PUSH(test_arena(), &request->names, "web");
	add_flag(request, "--allow-net", "network.allow", "c.org:1");

	const struct read *read = written_for(request, "extends: [left.yaml, right.yaml]");

	assert_quiet(read->loaded);
	cr_assert_eq(read->profile.network.allow.count, 4);
	cr_assert_eq(read->profile.limits[LIMIT_MEMORY].amount, UINT64_C(2) << 30);
	cr_assert_eq(read->profile.limits[LIMIT_PIDS].amount, 0);

	const struct entry_origin *listed = &read->profile.network.allow.items[2].origin;
	const struct entry_origin *flagged = &read->profile.network.allow.items[3].origin;

	cr_assert(read->profile.network.allow.items[0].origin.is_builtin && !listed->is_builtin);
	cr_assert_str_eq(textf("%s:%u", listed->where.file, listed->where.line), test_path("right.yaml:3"));
	cr_assert_str_eq(textf("%s:%u", flagged->where.file, flagged->where.line), "--allow-net:0");
}

Test(profile, a_flag_is_named_when_it_is_wrong_or_needless)
{
	struct profile_request *wrong = new_request();
	struct profile_request *needless = new_request();

	add_flag(wrong, "--allow-read", "files.read", "");
	assert_error(written_for(wrong, "extends: agent")->loaded, "--allow-read '' is empty");
	add_flag(needless, "--allow-write", "files.write", "/a");

	const struct read *read = written_for(needless, "extends: baseline");

	assert_warning(read->loaded, "--allow-write '/a' has no effect");
	cr_assert(!read->profile.paths[PATHS_WRITE].confines);
}

static const char *value_set(const struct profile *profile, const char *name)
{
	VEC_EACH(entry, &profile->privileges.set)
		if (strcmp(entry->name, name) == 0)
			return entry->value;
	return "(unset)";
}

Test(profile, variables_are_set_once_and_a_flags_value_is_literal)
{
	struct profile_request *request = new_request();

	add_flag(request, "--env", "env.set", "B=$HOME=x");
	add_flag(request, "--env", "env.keep", "NETRC");

	const struct read *read =
		written_for(request, "extends: agent\nenv:\n  set: {A: '${TMPDIR}/a\\$b\\c', B: old, C: ''}");

	assert_quiet(read->loaded);
	cr_assert_str_eq(value_set(&read->profile, "A"), PRIVATE_FOLDER "/a$b\\c");
	cr_assert_str_eq(value_set(&read->profile, "B"), "$HOME=x");
	cr_assert_str_eq(value_set(&read->profile, "C"), "");
	cr_assert_str_eq(value_set(&read->profile, "TMPDIR"), PRIVATE_FOLDER);
	cr_assert_str_eq(value_set(&read->profile, "NETRC"), "(unset)");
	cr_assert_str_eq(value_set(quiet("extends: agent"), "NETRC"), "/dev/null");
}

Test(profile, the_home_is_that_of_whoever_runs_the_command)
{
	struct profile_request *request = new_request();

	request->context.user =
		(struct run_user){ .uid = 7, .name = "ada", .home = "/made-up/ada", .differs = true };

	const struct read *dropped = written_for(request, "extends: agent");
	const struct read *kept = written_for(request, "extends: baseline\nfiles: {deny: ~/a}");

	cr_assert(covers(&dropped->profile, PATHS_DENY, "/made-up/ada/.ssh/id"));
	cr_assert_eq(dropped->profile.privileges.user.uid, 7);
	cr_assert_str_eq(value_set(&dropped->profile, "HOME"), "/made-up/ada");
	cr_assert_str_eq(paths_of(&kept->profile, PATHS_DENY), "home/a");
	cr_assert(!kept->profile.privileges.user.differs);
	assert_warning(kept->loaded, "keeps the caller's privileges");

	request->context.user_is_named = true;
	cr_assert(written_for(request, "extends: none")->profile.privileges.are_dropped);
	request->context.user.home = NULL;
	assert_quiet(written_for(request, "extends: agent")->loaded);
	assert_error(written_for(request, "files: {read: ~/a}")->loaded, "the user 7 has none");
}

Test(profile, a_seccomp_file_is_found_beside_its_profile_and_protected)
{
	const char *json = write_file("team/calls.json", "{}");

	write_file("team/p.yaml", "syscalls: {profile: calls.json, deny: [keyctl, keyctl]}");

	const struct profile *profile = quiet("extends: team/p.yaml");

	cr_assert_str_eq(profile->privileges.seccomp_files.items[0].name, json);
	cr_assert_str_eq(profile->files.items[2], json);
	cr_assert_eq(profile->privileges.denied_calls.count, 1);
}

Test(profile, a_builtin_one_means_the_same_as_its_printed_text)
{
	for (size_t i = 0; i < BUILTIN_PROFILES; i++) {
		const struct str text = builtin_profiles[i].text;
		struct profile_request *request = new_request();

		request->context.lasting = LASTING_IN_HOME;
		request->context.ssh_agent = "/made-up/agent";

		const struct read *builtin =
			written_for(request, textf("extends: %s\n", builtin_profiles[i].name));
		const struct read *printed = written_for(request, textf("%.*s", (int)text.len, text.data));
		const struct profile *copy = &printed->profile;

		cr_assert_eq(refused(builtin), refused(printed));
		for (enum path_list_kind kind = 0; kind < PATH_LISTS; kind++)
			cr_assert_str_eq(paths_of(&builtin->profile, kind), paths_of(copy, kind));
	}
}

Test(profile, a_file_is_told_from_rules_by_its_keys)
{
	cr_assert(is_profile_file(write_file("a.yaml", "\xef\xbb\xbfnetwork:\r\n\tallow: []\r\n")));
	cr_assert(!is_profile_file(write_file("b.yaml", EXEC_RULE)));
	cr_assert(!is_profile_file(write_file("c.yaml", "env: {}\ncustomRules: {}\n")));
	cr_assert(!is_profile_file(test_folder()));
}
