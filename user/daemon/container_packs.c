/* The profiles of containers, each compiled once for all whose links lead the same way. */
#include "base/log.h"
#include "container/paths.h"
#include "daemon/selected_limits.h"
#include "daemon/tenants.h"
#include "kernel/listed_sockets.h"
#include "kernel/sandboxes.h"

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

static void drop(struct container_pack **pack)
{
	if (*pack)
		profile_pack_free(&(*pack)->pack);
	free(*pack);
}

int container_pack_find(struct lease *lease, const struct container *container, const char *source,
			int host_root, struct charter *charter, struct guard *guard)
{
	const struct selector *selector = lease->selected->selector;
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(drop) struct container_pack *made = must_realloc(NULL, 1, sizeof(*made));
	struct profile_pack *pack = &made->pack;

	*made = (struct container_pack){ .pack = { .first = selector, .rules.holds_levels = true } };
	if (container_profile_load(&pack->profile, source, &charter->profile_texts, container, host_root,
				   selector->workspace, selector->home, &diagnostics) < 0)
		return fail_by(guard, &diagnostics);
	made->shape = profile_shape(&pack->profile);
	VEC_EACH(known, &charter->container_packs) {
		if (str_equal(KEY_OF((*known)->shape), KEY_OF(made->shape))) {
			lease->pack = &(*known)->pack;
			return 0;
		}
	}
	if (charter->container_packs.count == CONTAINER_PACKS_MOST)
		return guard_fail(guard, 0, "the running containers have %d different profiles already",
				  CONTAINER_PACKS_MOST);
	if (listed_sockets_compile_below(&pack->profile.paths[PATHS_SOCKETS], host_root, &pack->sockets,
					 &diagnostics) < 0 ||
	    profile_rules_compile(&pack->rules, &pack->profile, charter_means(guard->backend), &diagnostics) <
		    0)
		return fail_by(guard, &diagnostics);
	VEC_EACH(one, &diagnostics.list)
		log_line("container %.12s, profile %s: %s", container->id, source, one->message);
	if (applied_limits(&pack->profile))
		log_line("container %.12s, profile %s: " LIMITS_OF_CONTAINERS, container->id, source);
	lease->pack = pack;
	VEC_PUSH(&charter->arena, &charter->container_packs, made);
	made = NULL;
	return 0;
}

void container_packs_sweep(struct charter *charter, const struct tenants *tenants, uint32_t slot)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct table leased = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < tenants->count; i++) {
		const uintptr_t address = (uintptr_t)tenants->all[i].leases[slot].pack;

		*table_slot(&arena, &leased, KEY_OF(address)) = charter;
	}
	VEC_EACH(one, &charter->container_packs) {
		const uintptr_t address = (uintptr_t)&(*one)->pack;

		if (table_get(&leased, KEY_OF(address)))
			charter->container_packs.items[kept++] = *one;
		else
			drop(one);
	}
	charter->container_packs.count = kept;
}
