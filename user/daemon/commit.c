#include "daemon/commit.h"

#include "base/mountinfo.h"
#include "compile/automaton.h"
#include "compile/path_entries.h"
#include "daemon/selected_limits.h"
#include "kernel/baseline.h"
#include "kernel/containers.h"
#include "kernel/fence_watch.h"
#include "kernel/network.h"
#include "kernel/sandboxes.h"
#include "kernel/store.h"
#include "kernel/tallies.h"
#include "policy/named_files.h"
#include "policy/placing.h"
#include "sandbox/clock.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>

enum {
	EFFORT = 200000000,
	RUNTIME_PATIENCE_MS = 3000,
};

_Static_assert((int)CONFIG_SELECTORS_MOST <= (int)AUTOMATON_TESTS, "one automaton holds all selectors");

#define NO_SELECTOR UINT32_MAX

struct staging {
	struct arena arena;
	struct charter *charter;
	struct guard *guard;
	const struct grounds *grounds;
	struct tenants *tenants;
	uint32_t spare;
	const struct pattern **patterns; /* by selector */
	struct table holders;		 /* the paths of the sandboxes under the new policy */
	int err;
};

static void staging_free(struct staging *staging)
{
	arena_free(&staging->arena);
}

const struct selected *selected_of(const struct charter *charter, const struct sandbox *box,
				   const struct terms *terms)
{
	const bool is_selected = box->kind == SANDBOX_SELECTED || box->kind == SANDBOX_TURNED_AWAY;

	if (is_selected && terms->selector >= SELECTOR_WATCHED && terms->selector <= SELECTOR_PENDING)
		return terms->selector == SELECTOR_PENDING ? &charter->pending : &charter->watched;
	return is_selected && terms->selector < charter->selected.count
		       ? &charter->selected.items[terms->selector]
		       : NULL;
}

int bind_terms(const struct charter *charter, struct guard *guard, const struct sandbox *box,
	       const struct tenant *tenant, struct terms *terms)
{
	const struct rules *base = charter->rule_sets.items[0];
	const struct selected *selected = selected_of(charter, box, terms);
	const struct rules *rules = selected ? selected->rules : base;
	AUTO(identity_free) struct identity identity = { 0 };
	uint32_t binding;

	/* Those of a container come with their binding. */
	if (selected ? selected->selector->kind == SELECTOR_CONTAINER : box->kind != SANDBOX_JOINED)
		return 0;
	charter_identify(charter, selected, guard, box, tenant ? tenant->container : NULL, &identity);

	const int err = place_binding(guard, &rules->policy, &identity, &binding);

	if (!err)
		terms->images[selected ? IMAGE_RULES : IMAGE_DAEMON].binding = binding;
	return err;
}

static int place_selected(const struct charter *charter, struct guard *guard, struct selected *selected,
			  uint32_t place)
{
	const struct profile_pack *pack = selected->pack;
	const enum mode mode = selected->selector->mode;
	const bool is_container = selected->selector->kind == SELECTOR_CONTAINER;
	AUTO(identity_free) struct identity identity = { 0 };

	charter_identify(charter, selected, guard, NULL, NULL, &identity);
	selected->terms = (struct terms){ .selector = place,
					  .mode = mode,
					  .limits = mode == MODE_ENFORCE && !is_container
							    ? applied_limits(&pack->profile)
							    : 0 };
	selected->terms.owners[1] = is_container ? OWNER_WITHOUT_HOMES : 0;
	return place_rules(guard, &selected->rules->policy, &identity, &selected->terms)
		       ?: place_profile(guard, &pack->profile, &pack->rules, buf_str(&pack->sockets),
					&selected->terms);
}

static int place_all(struct charter *charter, struct guard *guard)
{
	AUTO(identity_free) struct identity any = { 0 };

	charter_identify(charter, NULL, guard, NULL, NULL, &any);
	charter->base_terms = (struct terms){ .selector = NO_SELECTOR };
	charter->host_terms = (struct terms){ .selector = NO_SELECTOR, .mode = MODE_AUDIT };

	int err = place_rules(guard, &charter->rule_sets.items[0]->policy, &any, &charter->base_terms);

	err = err
		      ?: place_rules(guard, &charter->host->policy, &charter->host_identity,
				     &charter->host_terms);
	VEC_EACH(selected, &charter->selected)
		err = err
			      ?: place_selected(charter, guard, selected,
						(uint32_t)(selected - charter->selected.items));
	err = err ?: place_selected(charter, guard, &charter->watched, SELECTOR_WATCHED);
	return err ?: place_selected(charter, guard, &charter->pending, SELECTOR_PENDING);
}

/* Without hooks nothing fences a selected sandbox in, but the kernel can tell what a fence would have
 * refused. */
static int protect_files(struct charter *charter, struct guard *guard)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(fence_free) struct fence fence = { 0 };
	VEC(const char *) paths = { 0 };
	VEC(const struct policy *) policies = { 0 };

	VEC_EACH(path, &charter->own_paths)
		if (access(*path, F_OK) == 0)
			VEC_PUSH(&arena, &paths, *path);
	VEC_EACH(rules, &charter->rule_sets)
		VEC_PUSH(&arena, &policies, &(*rules)->policy);
	VEC_EACH(pack, &charter->packs)
		VEC_PUSH(&arena, &policies, &(*pack)->rules.policy);
	follow_named_files(&charter->homes, guard, policies.items, policies.count);
	if (backend_uses_hooks(guard->backend))
		return baseline_protect(guard, paths.items, paths.count);

	const int err = fence_prepare(&fence, BASELINE_ALL, paths.items, paths.count);

	return err < 0 ? guard_fail(guard, err, "cannot list what the baseline protects")
		       : fence_watch(guard, &fence);
}

/* The kernel's paths start at the true top of the tree, which a cgroup namespace may hide. */
static int place_selection(struct staging *staging, uint32_t *offset)
{
	const struct charter *charter = staging->charter;
	const size_t count = charter->selected.count;
	const size_t header_size = sizeof(struct selection) + (count * sizeof(struct terms));
	AUTO(blob_free) struct blob blob = blob_new(&staging->arena, header_size);
	struct selection *selection = arena_alloc(&staging->arena, 1, header_size);
	const struct pattern **patterns = NEW_ARRAY(&staging->arena, const struct pattern *, count);
	struct byte_map unchanged;
	int64_t effort = EFFORT;
	uint32_t hidden = 0;
	const int err = guard_find_depth(staging->guard, &staging->grounds->top, &hidden);

	*offset = 0;
	if (err < 0 || !count)
		return err;
	staging->patterns = NEW_ARRAY(&staging->arena, const struct pattern *, count);
	for (size_t byte = 0; byte < sizeof(unchanged.to); byte++)
		unchanged.to[byte] = (uint8_t)byte;
	for (size_t i = 0; i < count; i++) {
		struct path_entry entry = charter->selected.items[i].pattern;

		staging->patterns[i] = path_entry_pattern(&entry, &staging->arena);
		for (uint32_t depth = 0; depth < hidden; depth++)
			entry.path = arena_printf(&staging->arena, "/*%s", entry.path);
		patterns[i] = path_entry_pattern(&entry, &staging->arena);
		selection->terms[i] = charter->selected.items[i].terms;
	}
	selection->count = (uint32_t)count;
	selection->automaton = automaton_build(&blob, patterns, count, &unchanged, &effort);
	if (!selection->automaton)
		return guard_fail(staging->guard, 0,
				  "the selectors' wildcards are too intricate; use fewer `*` within names");
	memcpy(blob.bytes.data, selection, header_size);
	return store_put(staging->guard, buf_str(&blob.bytes), offset);
}

/* A selected sandbox holds no longer, unless the walk picks it again. One that has ended keeps only its
 * level. */
static int stage_known(struct staging *staging, const struct sandbox *box)
{
	struct charter *charter = staging->charter;
	struct terms terms = { .selector = NO_SELECTOR, .holds = box->ended != 0 };
	int err = 0;

	if (box->id >= HOST_ID) {
		terms = charter->host_terms;
	} else if (box->kind == SANDBOX_JOINED && !box->ended) {
		terms = box->terms[terms_slot(staging->guard)];
		terms_add_daemons(&terms, &charter->base_terms);
		err = bind_terms(charter, staging->guard, box, NULL, &terms);

		/* The new rules may be the first that need its DNS answers watched. */
		uint64_t network = terms.network;

		if (!err && !network)
			err = network_store(staging->guard, &(struct network_policy){ 0 }, &network);
		terms.network = network;
	}
	if (!err)
		sandboxes_set_terms(staging->guard, box->id, staging->spare, &terms);
	return err;
}

static int stage_special(struct staging *staging, uint64_t id, enum sandbox_kind kind, enum level level)
{
	struct sandbox box = { .id = id, .kind = kind, .level = level, .name = "overflow" };
	const int err = sandboxes_add(staging->guard, &box);

	return err == -EEXIST ? 0 : err;
}

static bool has_holder_above(const struct staging *staging, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		if (table_get(&staging->holders, (struct str){ path, (size_t)(slash - path) }))
			return true;
	return false;
}

static int stage_selected(struct staging *staging, const struct cgroup *cgroup, struct terms terms,
			  enum sandbox_kind kind)
{
	struct guard *guard = staging->guard;
	struct sandbox box = { .id = cgroup->id,
			       .kind = kind,
			       .level = kind == SANDBOX_SELECTED ? LEVEL_NORMAL : LEVEL_KILLED,
			       .started = boot_nanoseconds() };
	const bool is_new = sandboxes_read(guard, cgroup->id, &box) < 0;
	int err = 0;

	if (is_new) {
		(void)snprintf(box.name, sizeof(box.name), "%s", strrchr(cgroup->path, '/') + 1);
		err = guard_find_depth(guard, cgroup, &box.depth) ?: sandboxes_add(guard, &box);
	}
	/* As the kernel does with one that is too deep. */
	if (err == -ELOOP) {
		AUTO(cgroup_close) struct cgroup parent = CGROUP_NONE;

		err = cgroup_open(dirname(arena_printf(&staging->arena, "%s", cgroup->path)), &parent);
		return err < 0 ? 0 : stage_selected(staging, &parent, terms, SANDBOX_TURNED_AWAY);
	}
	err = err
		      ?: bind_terms(staging->charter, guard, &box, tenants_find(staging->tenants, box.id),
				    &terms);
	if (!err)
		sandboxes_set_terms(guard, box.id, staging->spare, &terms);
	/* Had it gone before its entry was made, nothing would ever end that. An older entry has ended, and
	 * is needed for its reports. */
	if (!err && is_new && faccessat(cgroup->fd, "cgroup.procs", F_OK, 0) < 0)
		sandboxes_remove(guard, box.id);
	return err;
}

/* NULL unless it is a container's, and not the daemon's own. */
static struct tenant *tenant_at(const struct staging *staging, const struct cgroup *cgroup)
{
	if (!staging->charter->config.containers.enabled || cgroup->id == staging->grounds->scope.id ||
	    path_within(staging->grounds->own, cgroup->path))
		return NULL;
	return tenants_meet(staging->tenants, cgroup->id, strrchr(cgroup->path, '/') + 1);
}

static void meet_cgroup(const char *path, void *context)
{
	AUTO(cgroup_close) struct cgroup cgroup = CGROUP_NONE;

	if (cgroup_open(path, &cgroup) == 0)
		tenant_at(context, &cgroup);
}

static int stage_container(struct staging *staging, const struct cgroup *cgroup, const struct sandbox *box)
{
	struct tenant *tenant = tenant_at(staging, cgroup);

	if (!tenant)
		return 0;

	/* One that the kernel has just found is pending only in the slot of a policy that recognises
	 * containers. */
	const struct terms *now = &box->terms[terms_slot(staging->guard)];
	const struct terms *before = now->holds ? now : &box->terms[staging->spare];
	const struct terms terms = tenant_terms(tenant, staging->spare, staging->tenants, staging->charter,
						staging->guard, before->holds ? before : NULL);

	if (!terms.holds) {
		sandboxes_set_terms(staging->guard, cgroup->id, staging->spare, &terms);
		return 0;
	}
	*table_slot(&staging->arena, &staging->holders, str_of(cgroup->path)) = staging;

	const int err = stage_selected(staging, cgroup, terms, SANDBOX_SELECTED);

	return err == -EDQUOT && terms.selector == SELECTOR_WATCHED ? 0 : err;
}

static void stage_cgroup(const char *path, void *context)
{
	struct staging *staging = context;
	const struct charter *charter = staging->charter;
	const struct str below_top = str_of(path + strlen(staging->grounds->top.path));
	AUTO(cgroup_close) struct cgroup cgroup = CGROUP_NONE;
	struct sandbox box = { .kind = SANDBOX_SELECTED };
	size_t first = 0;

	if (staging->err || cgroup_open(path, &cgroup) < 0)
		return;
	sandboxes_read(staging->guard, cgroup.id, &box);
	if (has_holder_above(staging, path)) {
		if (box.kind == SANDBOX_JOINED)
			staging->err =
				guard_fail(staging->guard, 0,
					   "a selector picks a cgroup above the running sandbox %s", path);
		return;
	}
	while (first < charter->selected.count && !pattern_matches(staging->patterns[first], below_top))
		first++;
	if (box.kind == SANDBOX_PROOF)
		return;
	if (box.kind != SANDBOX_JOINED && first == charter->selected.count) {
		staging->err = stage_container(staging, &cgroup, &box);
		return;
	}
	*table_slot(&staging->arena, &staging->holders, str_of(path)) = staging;
	if (box.kind != SANDBOX_JOINED)
		staging->err = stage_selected(staging, &cgroup, charter->selected.items[first].terms,
					      SANDBOX_SELECTED);
}

/* The walk has missed those that ended before it came, and their levels have to go on holding. */
static void stage_ended(struct staging *staging)
{
	const sandbox_list boxes = sandboxes_list(staging->guard, &staging->arena);

	VEC_EACH(box, &boxes)
		if (box->ended && !box->terms[staging->spare].holds)
			staging->err = staging->err ?: stage_known(staging, box);
}

static int stage(struct staging *staging)
{
	struct guard *guard = staging->guard;
	const bool has_containers = staging->charter->config.containers.enabled;
	uint32_t selection;
	int err = place_all(staging->charter, guard);

	for (size_t i = 0; i < staging->tenants->count; i++)
		staging->tenants->all[i].leases[staging->spare] = (struct lease){ 0 };
	if (has_containers) {
		cgroup_each(staging->grounds->scope.path, meet_cgroup, staging);
		tenants_await(staging->tenants, 0, RUNTIME_PATIENCE_MS);
	}
	err = err ?: protect_files(staging->charter, guard);
	err = err ?: place_selection(staging, &selection);
	err = err ?: stage_special(staging, HOST_ID, SANDBOX_HOST, LEVEL_NORMAL);
	err = err ?: stage_special(staging, OVERFLOW_ID, SANDBOX_TURNED_AWAY, LEVEL_KILLED);
	if (err < 0)
		return err;
	guard->state->selections[staging->spare] = 0;
	containers_set_pending(guard, staging->spare, &(struct terms){ 0 });
	guard_await_runs(guard);

	const sandbox_list known = sandboxes_list(guard, &staging->arena);

	VEC_EACH(box, &known)
		err = err ?: stage_known(staging, box);
	if (err < 0)
		return err;
	guard->state->daemon_terms[staging->spare] = staging->charter->base_terms;
	/* From here on the kernel stages each new cgroup itself. The walk finds the others: it waits at a
	 * folder in which one is being made. */
	__atomic_store_n(&guard->state->selections[staging->spare], selection, __ATOMIC_SEQ_CST);
	if (has_containers)
		containers_set_pending(guard, staging->spare, &staging->charter->pending.terms);
	cgroup_each(staging->grounds->scope.path, stage_cgroup, staging);
	stage_ended(staging);
	return staging->err;
}

int charter_commit(struct charter *charter, struct guard *guard, const struct grounds *grounds,
		   struct tenants *tenants)
{
	struct guard_state *state = guard->state;
	AUTO(staging_free)
	struct staging staging = { .charter = charter,
				   .guard = guard,
				   .grounds = grounds,
				   .tenants = tenants,
				   .spare = !terms_slot(guard) };
	const uint64_t most_before = state->sandboxes_most;
	const uint64_t overflow_from = state->overflow_from;

	state->sandboxes_most = charter->config.max_sandboxes;
	tallies_set_zone(guard);

	const int err = guard_renew_owner(guard) ?: stage(&staging);

	if (err < 0) {
		state->selections[staging.spare] = 0;
		containers_set_pending(guard, staging.spare, &(struct terms){ 0 });
		state->sandboxes_most = most_before;
		return err;
	}
	__atomic_fetch_add(&state->generation, 1, __ATOMIC_SEQ_CST);
	state->selections[!staging.spare] = 0;
	containers_set_pending(guard, !staging.spare, &(struct terms){ 0 });
	for (size_t i = 0; i < tenants->count; i++)
		tenants->all[i].is_settled = false;
	tenants->has_unsettled = true;
	if (overflow_from) /* The walk has found room for them all. */
		state->overflow_from = 0;
	return 0;
}
