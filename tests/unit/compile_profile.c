/* The image of a profile refuses what its lists say, and nothing else. */
#include "unit/compile_support.h"

#include "compile/path_entries.h"
#include "compile/profile_rules.h"

struct listed {
	struct profile profile;
	struct profile_rules rules;
	struct compiled compiled;
};

static void release(void *argument)
{
	struct listed *listed = argument;

	stage_free(&listed->compiled.stage);
	profile_rules_free(&listed->rules);
}

static struct listed *listed_new(void)
{
	struct listed *listed = NEW(test_arena(), struct listed);

	at_test_end(release, listed);
	return listed;
}

static void add(struct listed *listed, enum path_list_kind kind, const char *path)
{
	listed->profile.paths[kind].confines = true;
	VEC_PUSH(test_arena(), &listed->profile.paths[kind].entries,
		 (struct path_entry){ .path = path, .is_glob = strpbrk(path, "*?") != NULL });
}

static void compile(struct listed *listed)
{
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };

	cr_assert_eq(profile_rules_compile(&listed->rules, &listed->profile, PROFILE_BY_HOOKS, &diagnostics),
		     0, "%s", diagnostics.list.count ? diagnostics.list.items[0].message : "");
	listed->compiled.stage = stage_new();
	stage_policy(listed->compiled.stage, &listed->rules.policy, &listed->compiled.identity);
}

/* The key of the list that refuses, or "". */
static const char *refuser(const struct listed *listed, const struct event *event)
{
	const struct scratch *s = &listed->compiled.stage->scratch;

	stage_event(listed->compiled.stage, event, NULL);
	evaluate_on_host(listed->compiled.stage);
	return s->match_count ? path_list_key(listed->rules.lists[s->matches[0].rule]) : "";
}

static const char *refuser_of_open(const struct listed *listed, const char *path, bool writes)
{
	struct event *event = open_event(&listed->compiled, path);

	set_number(event, FACT_OPEN_READ, !writes);
	set_number(event, FACT_OPEN_WRITE, writes);
	return refuser(listed, event);
}

Test(path_entries, cover_what_they_name_and_all_below)
{
	static const struct {
		const char *entry, *path;
		bool covers;
	} cases[] = {
		{ "/a", "/a", true },
		{ "/a", "/a/b\nc", true },
		{ "/a", "/ab", false },
		{ "/", "/a", true },
		{ "/a/*.pem", "/a/k.pem", true },
		{ "/a/*.pem", "/a/b/k.pem", false },
		{ "/a/*", "/a/.x/y", true },
		{ "/a/**/k", "/a/k", true },
		{ "/a/**/k", "/a/b/\xff/k/l", true },
		{ "/a/**/k", "/ab/k", false },
		{ "/**/.git", "/.git/x", true },
		{ "/**/.git", "/a/b.git", false },
		{ "/a/\\*?", "/a/*b", true },
		{ "/a/\\*?", "/a/bb", false },
		{ "/a/[b-c]?", "/a/cd", true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct path_entry entry = { .path = cases[i].entry,
						  .is_glob = strpbrk(cases[i].entry, "*?") != NULL };

		cr_expect_eq(path_entry_covers(&entry, cases[i].path), cases[i].covers, "%zu", i);
		cr_expect_eq(pattern_matches(path_entry_pattern(&entry, test_arena()), str_of(cases[i].path)),
			     cases[i].covers, "%zu", i);
	}
}

Test(profile_image, gives_each_list_its_say)
{
	static const struct {
		const char *path, *read, *write;
	} cases[] = {
		{ "/work/a", "", "" },
		{ "/workshop", "files.read", "files.write" },
		{ "/usr/lib/a", "", "files.write" },
		{ "/work/vendor/a", "", "files.read_only" },
		{ "/work/.env", "files.deny", "files.deny" },
		{ "/usr/k.pem", "files.deny", "files.deny" },
		{ "/work/a/.git/hooks/b", "", "files.protected" },
		{ "/work/node_modules/a/.git/hooks/b", "", "files.protected" },
		{ "/work/node_modules/a/.envrc", "", "" },
		{ "/work/.envrc", "", "files.protected" },
		{ "/work/mine/node_modules/.git/hooks/b", "", "" },
		{ "/home/.git/hooks", "files.read", "files.protected" },
	};
	struct listed *listed = listed_new();

	add(listed, PATHS_WRITE, "/work");
	add(listed, PATHS_READ, "/usr");
	add(listed, PATHS_READ_ONLY, "/work/vendor");
	add(listed, PATHS_DENY, "/work/.env");
	add(listed, PATHS_DENY, "/**/*.pem");
	add(listed, PATHS_PROTECTED, "/**/.git/hooks");
	add(listed, PATHS_PROTECTED, "/**/.envrc");
	add(listed, PATHS_UNPROTECTED, "/**/node_modules");
	listed->profile.paths[PATHS_UNPROTECTED].entries.items[0].origin.is_builtin = true;
	add(listed, PATHS_UNPROTECTED, "/**/mine");
	compile(listed);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cr_expect_str_eq(refuser_of_open(listed, cases[i].path, false), cases[i].read, "%s",
				 cases[i].path);
		cr_expect_str_eq(refuser_of_open(listed, cases[i].path, true), cases[i].write, "%s",
				 cases[i].path);
	}

	struct event *pipe = open_event(&listed->compiled, "/a");

	set_text(&pipe->texts[TEXT_FD_NAME], "pipefs");
	cr_assert_str_eq(refuser(listed, pipe), "");
	pipe->texts[TEXT_FD_NAME].presence = VALUE_UNKNOWN;
	cr_assert_str_neq(refuser(listed, pipe), "");
}

Test(profile_image, lets_only_listed_programs_run)
{
	static const struct {
		const char *path, *refuser;
	} cases[] = {
		{ "/usr/bin/cc", "" },
		{ "/usr/bin/ssh", "exec.deny" },
		{ "/tmp/cc", "exec.allow" },
		{ "memfd:cc", "exec.allow" },
	};
	struct listed *listed = listed_new();

	add(listed, PATHS_EXEC_ALLOW, "/usr/bin");
	add(listed, PATHS_EXEC_DENY, "/usr/bin/ssh");
	compile(listed);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct event *event = exec_event(&listed->compiled, str_of(""));

		set_text(&event->lineage[0].texts[TEXT_EXEPATH], cases[i].path);
		cr_expect_str_eq(refuser(listed, event), cases[i].refuser, "%s", cases[i].path);
	}
}

Test(profile_image, holds_a_thousand_paths)
{
	enum {
		PATHS = 1000
	};
	struct listed *listed = listed_new();

	for (uint32_t i = 0; i < PATHS; i++)
		add(listed, i % 2 ? PATHS_READ : PATHS_WRITE,
		    textf("/srv/%08x/data", i * UINT32_C(2654435761)));
	add(listed, PATHS_PROTECTED, "/**/.git/hooks");
	compile(listed);
	for (uint32_t i = 0; i < PATHS; i++) {
		const char *folder = textf("/srv/%08x", i * UINT32_C(2654435761));

		cr_assert_str_eq(refuser_of_open(listed, textf("%s/data/a", folder), false), "");
		cr_assert_str_eq(refuser_of_open(listed, textf("%s/data/a", folder), true),
				 i % 2 ? "files.write" : "");
		cr_assert_str_eq(refuser_of_open(listed, textf("%s/dat", folder), false), "files.read");
	}
}
