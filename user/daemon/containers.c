/* Gives each new container its terms, lets it start, and says what keeps one from being guarded. */
#include "kernel/containers.h"
#include "base/log.h"
#include "container/blind_spot.h"
#include "daemon/commit.h"
#include "daemon/daemon.h"
#include "kernel/sandboxes.h"
#include "kernel/tallies.h"
#include "sandbox/clock.h"

enum {
	LATE_MS = 10000,
};

static void announce(struct daemon *daemon, const struct tenant *tenant, const struct news *news)
{
	const struct ward *ward = members_look_at(daemon, tenant->id);

	log_line("container %.12s: %s", tenant->container->id, news->text);
	if (ward)
		warden_announce(&daemon->warden, ward, news);
}

static bool is_refused(const struct daemon *daemon, const struct lease *lease)
{
	return lease->verdict == CONTAINER_OPAQUE && daemon->charter->config.containers.refuses_opaque &&
	       lease->selected->selector->mode == MODE_ENFORCE;
}

static void tell_complaint(struct daemon *daemon, struct tenant *tenant)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct lease *lease = &tenant->leases[terms_slot(&daemon->guard)];
	const bool is_guarded = lease->verdict == CONTAINER_SELECTED;

	if (!tenant->complaint || tenant->has_complained)
		return;
	tenant->has_complained = true;
	announce(daemon, tenant,
		 &(struct news){ .rule = is_guarded ? "Profile not granted" : "Container not guarded",
				 .text = arena_printf(&arena, "%s%s", tenant->complaint,
						      is_refused(daemon, lease) ? ", so it is killed" : ""),
				 .priority = is_guarded ? PRIORITY_WARNING : PRIORITY_CRITICAL });
}

/* The word that lets the runtime go on is written last. */
static void put_in_force(struct daemon *daemon, const struct sandbox *box, const struct terms *terms)
{
	struct guard *guard = &daemon->guard;
	const uint32_t slot = terms_slot(guard);
	struct terms staged = *terms;

	staged.selector = box->terms[slot].selector;
	staged.mode = box->terms[slot].mode;
	sandboxes_set_terms(guard, box->id, slot, &staged);
	staged.mode = terms->mode;
	sandboxes_set_terms(guard, box->id, slot, &staged);
	sandboxes_set_terms(guard, box->id, slot, terms);
}

static void settle(struct daemon *daemon, struct tenant *tenant)
{
	struct guard *guard = &daemon->guard;
	const uint32_t slot = terms_slot(guard);
	const struct lease *lease = &tenant->leases[slot];
	struct sandbox box;

	tenant->is_settled = true;
	if (sandboxes_read(guard, tenant->id, &box) < 0 || box.ended || box.kind != SANDBOX_SELECTED ||
	    !box.terms[slot].holds)
		return;

	/* A selector of cgroups has given it its terms already. */
	const struct selected *picked = selected_of(daemon->charter, &box, &box.terms[slot]);
	const bool is_picked = picked && picked->selector->kind != SELECTOR_CONTAINER;
	const bool is_new = box.terms[slot].selector >= SELECTOR_WATCHED;
	const struct terms terms = is_picked || !is_new
					   ? box.terms[slot]
					   : tenant_terms(tenant, slot, &daemon->tenants, daemon->charter,
							  guard, &box.terms[slot]);

	if (lease->is_own) {
		sandboxes_remove(guard, box.id);
		return;
	}
	if (is_refused(daemon, lease))
		tallies_raise(guard, box.id, BY_HAND, LEVEL_KILLED);
	else
		pods_admit(daemon, tenant, &box);
	if (!is_picked && is_new)
		put_in_force(daemon, &box, &terms);
	/* Its ward may have been described meanwhile, by the terms before these. */
	tenant->version++;
}

void containers_settle(struct daemon *daemon)
{
	struct tenants *tenants = &daemon->tenants;

	if (tenants->has_unsettled && pinned_lock(&daemon->pinned, 0) == 0) {
		tenants->has_unsettled = false;
		for (size_t i = 0; i < tenants->count; i++) {
			struct tenant *tenant = &tenants->all[i];

			if (tenant->is_settled)
				continue;
			settle(daemon, tenant);
			members_look_at(daemon, tenant->id);
			tell_complaint(daemon, tenant);
			daemon->awaits_starts = true;
		}
		pinned_unlock(&daemon->pinned);
	}
	if (daemon->awaits_starts)
		daemon->awaits_starts = containers_release(&daemon->guard);
}

/* A runtime may leave a cgroup empty. */
static bool is_late(const struct daemon *daemon, const struct tenant *tenant)
{
	AUTO(cgroup_close) struct cgroup cgroup = CGROUP_NONE;
	struct sandbox box;

	if (monotonic_ms() - tenant->seen_ms < LATE_MS ||
	    sandboxes_read(&daemon->guard, tenant->id, &box) < 0)
		return false;

	const uint32_t selector = box.terms[terms_slot(&daemon->guard)].selector;

	return (selector == SELECTOR_PENDING || selector == SELECTOR_UNSETTLED) && !box.ended &&
	       cgroup_open_id(&daemon->grounds.top, box.id, &cgroup) == 0 &&
	       cgroup_count(cgroup.path, "cgroup.events", "populated");
}

void containers_each_second(struct daemon *daemon)
{
	struct tenants *tenants = &daemon->tenants;

	daemon->awaits_starts = true;
	for (size_t i = 0; i < tenants->count; i++) {
		struct tenant *tenant = &tenants->all[i];
		const bool was_late = tenant->is_late;

		tenant->is_late = is_late(daemon, tenant);
		/* What kept it from its policy, such as a full policy_memory, may have passed. */
		if (tenant->is_late && tenant->complaint) {
			tenant->is_settled = false;
			tenants->has_unsettled = true;
		}
		if (tenant->is_late && !was_late && !tenant->complaint)
			announce(
				daemon, tenant,
				&(struct news){
					.rule = "Container not guarded",
					.text = "Its runtime has not said what it is. If it is held, it stays so",
					.priority = PRIORITY_CRITICAL });
	}
	pods_share_levels(daemon);
}

const char *containers_ailment(struct daemon *daemon, struct arena *arena)
{
	const struct tenants *tenants = &daemon->tenants;
	const bool is_on = daemon->charter->config.containers.enabled;
	const char *blind = is_on ? container_blind_spot(daemon->grounds.scope.path, arena) : NULL;
	const char *silent = is_on && !blind ? finder_ailment(tenants->finder, arena) : NULL;

	for (size_t i = 0; !blind && !silent && i < tenants->count; i++)
		if (tenants->all[i].is_late)
			return arena_printf(arena, "the container %.12s has no policy: %s",
					    tenants->all[i].container->id,
					    tenants->all[i].complaint
						    ?: "no runtime knows it; see containers.bundle_folders");
	return blind ?: silent;
}
