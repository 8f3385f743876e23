/* The containers of a pod share a level. The kernel raises those that it knows of; the rest is here. */
#include "base/log.h"
#include "daemon/daemon.h"
#include "kernel/containers.h"
#include "kernel/sandboxes.h"
#include "kernel/tallies.h"

/* Longer than kubelet waits before it starts a container again. */
#define LEGACY_NANOSECONDS (UINT64_C(15) * 60 * 1000000000)

/* 0 unless it is in a pod. */
static uint64_t key_of(const struct container *container)
{
	struct fingerprint print = { 0 };
	uint64_t key;

	if (!container->pod_uid)
		return 0;
	fingerprint_add_text(&print, container->pod_uid);
	memcpy(&key, print.bytes, sizeof(key));
	return key | 1;
}

/* A member that has ended leaves its level to the pod. */
static enum level level_of(const struct guard *guard, uint64_t pod)
{
	const struct pod_members members = pods_members(guard, pod);
	enum level level = pods_legacy(guard, pod);

	for (size_t i = 0; i < POD_CONTAINERS; i++) {
		struct sandbox box;

		if (!members.ids[i] || sandboxes_read(guard, members.ids[i], &box) < 0)
			continue;
		level = MAX(level, (enum level)box.level);
		if (!box.ended)
			continue;
		pods_set_legacy(guard, pod, MAX(pods_legacy(guard, pod), (enum level)box.level));
		pods_leave(guard, box.id);
	}
	return level;
}

/* It lowers them only if `may_lower`. */
static void set_level(struct daemon *daemon, uint64_t pod, enum level level, bool may_lower)
{
	const struct pod_members members = pods_members(&daemon->guard, pod);

	for (size_t i = 0; i < POD_CONTAINERS; i++) {
		struct sandbox box;

		if (!members.ids[i] || sandboxes_read(&daemon->guard, members.ids[i], &box) < 0 ||
		    box.level == level)
			continue;
		if (box.level < level)
			sandboxes_raise(&daemon->guard, box.id, level);
		else if (may_lower)
			sandboxes_lower(&daemon->guard, box.id, box.level, level);
		members_look_at(daemon, box.id);
	}
}

void pods_admit(struct daemon *daemon, struct tenant *tenant, const struct sandbox *box)
{
	struct guard *guard = &daemon->guard;
	const uint64_t pod = key_of(tenant->container);

	if (!pod || tenant->container->is_pause || tenant->has_joined || pods_of(guard, box->id))
		return;
	tenant->has_joined = true;
	/* Frozen halfway, its runtime would hang, and the pod could not be deleted. */
	if (level_of(guard, pod) >= LEVEL_FROZEN) {
		sandboxes_raise(guard, box->id, LEVEL_KILLED);
		return;
	}
	if (pods_join(guard, pod, box->id) < 0) {
		const bool is_killed = containers_are_enforced(&daemon->charter->config);

		log_line("container %.12s %s: its pod has %d already, and cannot share its level with it",
			 tenant->container->id, is_killed ? "is killed" : "stands alone", POD_CONTAINERS);
		if (is_killed)
			sandboxes_raise(guard, box->id, LEVEL_KILLED);
	}
	set_level(daemon, pod, level_of(guard, pod), false);
}

void pods_share_levels(struct daemon *daemon)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct guard *guard = &daemon->guard;
	struct table seen = { 0 };

	for (size_t i = 0; i < daemon->tenants.count; i++) {
		const struct tenant *tenant = &daemon->tenants.all[i];
		const struct ward *ward = warden_find(&daemon->warden, tenant->id);
		const uint64_t pod = pods_of(guard, tenant->id) ?: key_of(tenant->container);
		void **slot = table_slot(&arena, &seen, KEY_OF(pod));

		if (!pod || *slot || (ward && ward->has_ended && !pods_of(guard, tenant->id)))
			continue;
		*slot = daemon;
		set_level(daemon, pod, level_of(guard, pod), false);
		pods_set_legacy(guard, pod, pods_legacy(guard, pod));
	}
	if (daemon->has_litter)
		pods_sweep(guard, LEGACY_NANOSECONDS);
}

void pods_after_order(void *context, const struct ward *ward, enum level_order order)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct daemon *daemon = context;
	const struct guard *guard = &daemon->guard;
	const uint64_t pod = pods_of(guard, ward->id);
	enum level level = pod ? level_of(guard, pod) : LEVEL_NORMAL;

	if (!pod || order == ORDER_RAISE) {
		set_level(daemon, pod, level, false);
		return;
	}

	const struct pod_members members = pods_members(guard, pod);

	if (order == ORDER_RELEASE)
		pods_set_legacy(guard, pod, LEVEL_NORMAL);
	level = pods_legacy(guard, pod);
	for (size_t i = 0; i < POD_CONTAINERS; i++) {
		if (!members.ids[i])
			continue;

		const tally_list tallies = tallies_list(guard, members.ids[i], &arena);

		if (order == ORDER_RELEASE) {
			tallies_release(guard, members.ids[i], NULL, &tallies);
			members_look_at(daemon, members.ids[i]);
		}

		const tally_list causes = tallies_causes(guard, members.ids[i], &tallies, &arena);

		VEC_EACH(cause, &causes)
			level = MAX(level, (enum level)cause->tally.level);
	}
	set_level(daemon, pod, level, true);
}
