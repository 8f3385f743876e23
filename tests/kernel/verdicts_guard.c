/* One set of programs and maps under several sandboxes, through the guard's own interface. */
#include "kernel/guard.h"
#include "kernel/sandboxes.h"
#include "policy/placing.h"
#include "support/shell.h"

#include <bpf/bpf.h>
#include <picket.skel.h>
#include <signal.h>

enum {
	BINDINGS_ROOM = 1 << 16,
	GENERATIONS = 2000,
};

struct box {
	struct cgroup cgroup;
	struct identity identity;
};

static struct {
	struct diagnostics diagnostics;
	struct ruleset set;
	struct policy policy;
	struct guard guard;
} shared;

static void release_shared(void *unused)
{
	(void)unused;
	guard_close(&shared.guard);
	policy_free(&shared.policy);
	ruleset_free(&shared.set);
	diagnostics_free(&shared.diagnostics);
}

static enum backend lane_backend(void)
{
	enum backend backend = 0;

	while (!backend_is(backend_name(backend)))
		cr_assert_lt(++backend, BACKEND_COUNT, "no backend is called %s", test_backend());
	return backend;
}

static void open_guard(const char *rules)
{
	const struct policy *policy = &shared.policy;

	at_test_end(release_shared, NULL);
	cr_assert_eq(ruleset_add_text(&shared.set, "test", str_of(rules), &shared.diagnostics), 0);
	cr_assert_eq(ruleset_finish(&shared.set, &shared.diagnostics), 0);
	cr_assert_eq(policy_compile(&shared.policy, &shared.set, &shared.diagnostics), 0);

	const struct guard_needs needs = {
		.watched = policy->watched,
		.enforced = policy->enforced,
		.environments = policy->needs_environment,
		.arena_bytes = policy->image.len + BINDINGS_ROOM,
	};

	cr_assert_eq(guard_open(&shared.guard, lane_backend(), &needs), 0, "%s", shared.guard.failure);
}

static void release_box(void *argument)
{
	struct box *box = argument;

	cgroup_destroy(&box->cgroup);
	identity_free(&box->identity);
}

static const struct box *add_box(const char *name)
{
	struct box *box = NEW(test_arena(), struct box);
	struct sandbox model = { .kind = SANDBOX_LONE };

	box->cgroup = CGROUP_NONE;
	at_test_end(release_box, box);
	cr_assert_eq(identity_init(&box->identity, name), 0);
	cr_assert_eq(cgroup_create(textf("test-%s", box->identity.id), &box->cgroup), 0);
	cr_assert_eq(place_rules(&shared.guard, &shared.policy, &box->identity, &model.terms[0]), 0);
	cr_assert_eq(guard_add_sandbox(&shared.guard, &box->cgroup, model), 0, "%s", shared.guard.failure);
	return box;
}

static struct counters counters_of(const struct box *box)
{
	struct sandbox known;

	cr_assert_eq(sandboxes_read(&shared.guard, box->cgroup.id, &known), 0);
	return known.counters;
}

/* A process that is moved in, as a container runtime does it. */
static const struct child *run_in(const struct box *box, const char *acts)
{
	return RUN(.argv = SHELL(textf("exec %s join %s %s", helper_path("act"), box->cgroup.path, acts)),
		   .folder = test_folder());
}

static void assert_reads(const struct box *box, const char *name, bool allowed)
{
	const uint64_t reports = counters_of(box).reports;
	const struct child *child = run_in(box, textf("open %s", name));

	assert_status(child, allowed ? 0 : backend_has_hooks() ? 1 : 128 + SIGKILL);
	cr_assert_eq(strstr(child->out, SECRET) != NULL, allowed);
	cr_assert_eq(counters_of(box).reports, reports + !allowed);
}

Test(verdicts_guard, two_sandboxes_share_an_image_and_differ_by_their_bindings)
{
	const char *rules = "";

	for (const char *const *name = ARGS("left", "right"); *name; name++)
		rules = JOIN(rules, rule_text(*name,
					      textf(ON_OPEN "fd.name = \"%s\" and container.name = %s",
						    write_file(*name, SECRET), *name),
					      "deny"));
	open_guard(rules);

	const struct box *left = add_box("left");
	const struct box *right = add_box("right");

	assert_reads(left, "left", false);
	assert_reads(left, "right", true);
	assert_reads(right, "left", true);
	assert_reads(right, "right", false);

	sandboxes_remove(&shared.guard, left->cgroup.id);
	assert_has(run_in(left, "open left")->out, SECRET);
	assert_reads(right, "right", false);
}

static size_t entries_of(const struct bpf_map *map)
{
	uint64_t key = 0;
	size_t count = 0;

	while (bpf_map_get_next_key(bpf_map__fd(map), count ? &key : NULL, &key) == 0)
		count++;
	return count;
}

static const char *census(void)
{
	const struct picket_bpf *bpf = shared.guard.bpf;

	return textf("%zu processes, %zu programs, %zu environments, %zu scratches",
		     entries_of(bpf->maps.processes), entries_of(bpf->maps.programs),
		     entries_of(bpf->maps.environments), entries_of(bpf->maps.scratch_overflow));
}

Test(verdicts_guard, processes_that_come_and_go_leave_no_entry)
{
	const char *act = helper_path("act");

	open_guard(JOIN(deny_open_rule("Key", write_file("key", SECRET)),
			rule_text("Variable", ON_EXEC "proc.env contains DECOY_MODE", "deny")));

	const struct box *box = add_box("busy");
	const char *before = census();
	const char *script = write_script(
		"churn", textf("#!/bin/sh\n"
			       "for i in $(seq %zu); do\n"
			       "  $1 fork fork exec $1 orphan thread-exec $1 fork say done | cat &\n"
			       "  $1 open key; DECOY_MODE=1 $1; $1 exec ./absent; wait\n"
			       "done\n"
			       /* More generations than a lineage holds. */
			       "$1 $(yes \"fork exec $1\" | head -n %d) say deep\n",
			       counted_here(GENERATIONS), LINEAGE_ROOM + 8));
	const struct child *churn =
		RUN(.argv = ARGS(act, "join", box->cgroup.path, "exec", script, act), .folder = test_folder(),
		    .seconds = (int)(120 + 5 * counted_here(GENERATIONS)));

	assert_status(churn, 0);
	cr_assert_eq(count_in(churn->out, "done\n"), counted_here(GENERATIONS), "%s", child_report(churn));
	assert_has(churn->out, "deep\n");

	const struct counters counters = counters_of(box);

	/* Nothing reads the ring, so it may fill. */
	cr_assert_eq(counters.reports + counters.lost, 2 * counted_here(GENERATIONS));
	EVENTUALLY(strcmp(census(), before) == 0, "%s, not %s", before, census());
	cr_assert_eq(counters.untracked, 0);
}
