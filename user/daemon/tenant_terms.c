/* From what is known of a container to its terms. */
#include "daemon/tenants.h"
#include "kernel/containers.h"
#include "kernel/network.h"
#include "kernel/sandboxes.h"
#include "policy/placing.h"

static int place(const struct tenant *tenant, const struct selected *selected,
		 const struct profile_pack *pack, const struct charter *charter, struct guard *guard,
		 struct terms *terms)
{
	AUTO(identity_free) struct identity identity = { 0 };
	struct sandbox box = { .id = tenant->id, .kind = SANDBOX_SELECTED };
	uint64_t network = 0;

	sandboxes_read(guard, tenant->id, &box);
	charter_identify(charter, selected, guard, &box, tenant->container, &identity);
	*terms = (struct terms){ .selector = selected->terms.selector, .mode = selected->terms.mode };

	int err = place_stored_rules(guard, &selected->rules->policy,
				     selected->terms.images[IMAGE_RULES].image, &identity, terms);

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

	tenant->version++;
	if (container_is_like(container, tenants->own)) {
		*lease = (struct lease){ .verdict = CONTAINER_WATCHED, .is_own = true };
		return terms;
	}
	*lease = (struct lease){ .verdict = choice.verdict };
	if (choice.verdict == CONTAINER_SELECTED) {
		lease->selected = &charter->selected.items[choice.selector];
		lease->profile_name = choice.profile.name;
		err = container_pack_find(lease, container, choice.profile.source,
					  finder_host_root(tenants->finder), charter, guard);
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
