/* From what is known of a container to its terms. */
#include "base/log.h"
#include "container/paths.h"
#include "daemon/selected_limits.h"
#include "daemon/tenants.h"
#include "kernel/containers.h"
#include "kernel/listed_sockets.h"
#include "kernel/network.h"
#include "kernel/sandboxes.h"
#include "policy/placing.h"

#include <errno.h>

enum {
	CONTAINER_PACKS_MOST = 1024,
};

static int fail_by(struct guard *guard, const struct diagnostics *diagnostics)
{
	VEC_EACH(one, &diagnostics->list)
		if (one->severity == SEVERITY_ERROR)
			return guard_fail(guard, 0, "%s:%u: %s", one->where.file ?: "its profile",
					  one->where.line, one->message);
	return guard_fail(guard, 0, "its profile does not load");
}

/* Containers whose links lead the same way share one. */
static int find_pack(struct lease *lease, const struct container *container, const char *source,
		     int host_root, struct charter *charter, struct guard *guard)
{
	const struct selector *selector = lease->selected->selector;
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(profile_pack_free) struct profile_pack pack = { .first = selector, .rules.holds_levels = true };

	if (container_profile_load(&pack.profile, source, &charter->profile_texts, container, host_root,
				   selector->workspace, selector->home, &diagnostics) < 0)
		return fail_by(guard, &diagnostics);

	const struct fingerprint shape = profile_shape(&pack.profile);

	lease->pack = table_get(&charter->container_packs, KEY_OF(shape));
	if (lease->pack)
		return 0;
	if (charter->container_packs.count == CONTAINER_PACKS_MOST)
		return guard_fail(guard, 0,
				  "containers have come to %d different profiles since the last reload",
				  CONTAINER_PACKS_MOST);

	struct profile_pack *kept = arena_copy(&charter->arena, &pack, sizeof(pack));

	pack = (struct profile_pack){ 0 };
	if (listed_sockets_compile_below(&kept->profile.paths[PATHS_SOCKETS], host_root, &kept->sockets,
					 &diagnostics) < 0 ||
	    profile_rules_compile(&kept->rules, &kept->profile, charter_means(guard->backend), &diagnostics) <
		    0) {
		profile_pack_free(kept);
		return fail_by(guard, &diagnostics);
	}
	VEC_EACH(one, &diagnostics.list)
		log_line("container %.12s, profile %s: %s", container->id, source, one->message);
	VEC_PUSH(&charter->arena, &charter->more_packs, kept);
	lease->pack = *table_slot(&charter->arena, &charter->container_packs, KEY_OF(shape)) = kept;
	return 0;
}

static int place(const struct tenant *tenant, const struct selected *selected,
		 const struct profile_pack *pack, const struct charter *charter, struct guard *guard,
		 struct terms *terms)
{
	AUTO(identity_free) struct identity identity = { 0 };
	struct sandbox box = { .id = tenant->id, .kind = SANDBOX_SELECTED };
	uint64_t network = 0;

	sandboxes_read(guard, tenant->id, &box);
	charter_identify(charter, selected, guard, &box, tenant->container, &identity);
	*terms = (struct terms){ .selector = selected->terms.selector,
				 .mode = selected->terms.mode,
				 .limits = selected->terms.mode == MODE_ENFORCE
						   ? applied_limits(&pack->profile)
						   : 0 };

	int err = place_rules(guard, &selected->rules->policy, &identity, terms);

	err = err ?: place_profile(guard, &pack->profile, &pack->rules, buf_str(&pack->sockets), terms);
	err = err ?: network_store_for(guard, &pack->profile.network, tenant->container, &network);
	terms->network = network;
	terms->owners[0] = selected->terms.owners[0];
	terms->owners[1] = OWNER_WITHOUT_HOMES;
	return err;
}

static void complain(struct tenant *tenant, const char *complaint)
{
	if (strcmp(tenant->complaint ?: "", complaint ?: "") == 0)
		return;
	free_text(&tenant->complaint);
	tenant->complaint = complaint ? strdup(complaint) : NULL;
	tenant->has_complained = false;
}

/* One that runs is never let off for want of an answer, and never stopped for it either. */
static struct terms undecided_terms(const struct tenant *tenant, const struct charter *charter,
				    struct guard *guard, const struct terms *before)
{
	const bool is_pending = before && before->selector == SELECTOR_PENDING;
	struct terms terms = charter->pending.terms;

	/* What audit has let start must not meet the terms that hold a start. */
	if (is_pending && (before->mode == MODE_ENFORCE || terms.mode == MODE_AUDIT))
		return terms;
	if (before && !is_pending)
		terms = *before;
	else if (place(tenant, &charter->watched, charter->watched.pack, charter, guard, &terms) < 0)
		terms = (struct terms){ .holds = true, .mode = MODE_AUDIT };
	terms.selector = SELECTOR_UNSETTLED;
	if (charter->config.mode == MODE_AUDIT)
		terms.mode = MODE_AUDIT;
	return terms;
}

struct terms tenant_terms(struct tenant *tenant, uint32_t slot, const struct tenants *tenants,
			  struct charter *charter, struct guard *guard, const struct terms *before)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct container *container = tenant->container;
	const struct container_choice choice = container_choose(&charter->config, container, &arena);
	struct lease *lease = &tenant->leases[slot];
	struct terms terms = { 0 };
	int err = 0;

	*lease = (struct lease){ .verdict = choice.verdict,
				 .is_own = container_is_like(container, tenants->own) };
	tenant->version++;
	if (lease->is_own)
		return terms;
	if (choice.verdict == CONTAINER_SELECTED) {
		lease->selected = &charter->selected.items[choice.selector];
		lease->profile_name = choice.profile.name;
		err = find_pack(lease, container, choice.profile.source, finder_host_root(tenants->finder),
				charter, guard);
		err = err ?: place(tenant, lease->selected, lease->pack, charter, guard, &terms);
	} else if (choice.verdict != CONTAINER_UNDECIDED) {
		err = place(tenant, &charter->watched, charter->watched.pack, charter, guard, &terms);
	}
	if (choice.verdict == CONTAINER_OPAQUE)
		lease->selected = &charter->selected.items[choice.selector];
	complain(tenant,
		 err < 0 ? arena_printf(&arena, "It cannot get its policy: %s", guard->failure)
		 : choice.verdict == CONTAINER_OPAQUE
			 ? arena_printf(&arena, "picket cannot see inside %s", container->opaque_runtime)
			 : choice.complaint);
	if (!err && choice.verdict != CONTAINER_UNDECIDED)
		return terms;
	*lease = (struct lease){ .verdict = CONTAINER_UNDECIDED };
	return undecided_terms(tenant, charter, guard, before);
}
