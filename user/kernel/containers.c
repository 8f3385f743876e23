#include "kernel/containers.h"

#include "kernel/rows.h"
#include "kernel/sandboxes.h"
#include "sandbox/clock.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <picket.skel.h>
#include <poll.h>
#include <signal.h>

enum {
	STOP_PATIENCE_MS = 500,
};

#define MAP(guard, name) bpf_map__fd((guard)->bpf->maps.name)

void containers_set_pending(const struct guard *guard, uint32_t slot, const struct terms *terms)
{
	struct terms staged = *terms;

	/* An update is no single write, and the kernel takes them once they hold. */
	staged.holds = false;
	bpf_map_update_elem(MAP(guard, pending_terms), &slot, &staged, BPF_ANY);
	bpf_map_update_elem(MAP(guard, pending_terms), &slot, terms, BPF_ANY);
}

struct terms containers_pending(const struct guard *guard, uint32_t slot)
{
	struct terms terms = { 0 };

	bpf_map_lookup_elem(MAP(guard, pending_terms), &slot, &terms);
	return terms;
}

/* One that has gone counts too. */
static bool has_stopped(uint32_t pid)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *status = cgroup_read(&arena, arena_printf(&arena, "/proc/%u", pid), "stat");
	const char *state = status ? strrchr(status, ')') : NULL;

	return !state || strchr("TtZX", state[2]);
}

/* A SIGCONT that came before the kernel's SIGSTOP would be lost. */
bool containers_release(const struct guard *guard)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct keys_of_map pids = map_keys(guard->bpf->maps.held_starts, &arena);
	bool is_awaited = false;

	for (size_t i = 0; i < pids.count; i++) {
		const uint32_t pid = ((const uint32_t *)pids.items)[i];
		struct sandbox box = { 0 };
		uint64_t id;

		if (bpf_map_lookup_elem(MAP(guard, held_starts), &pid, &id) < 0)
			continue;
		sandboxes_read(guard, id, &box);

		const struct terms *terms = &box.terms[terms_slot(guard)];

		if (terms->holds && terms->selector == SELECTOR_PENDING && terms->mode == MODE_ENFORCE)
			continue;
		if (!has_stopped(pid)) {
			is_awaited = true;
			continue;
		}
		/* Were the daemon to die between the two, its successor would send another. */
		kill((pid_t)pid, SIGCONT);
		bpf_map_delete_elem(MAP(guard, held_starts), &pid);
	}
	return is_awaited;
}

/* The entries stay, since most are held again at once. */
void containers_abandon(const struct guard *guard)
{
	AUTO(arena_free) struct arena arena = { 0 };

	__atomic_store_n(&guard->state->daemon_pid, 0, __ATOMIC_SEQ_CST);

	const struct keys_of_map pids = map_keys(guard->bpf->maps.held_starts, &arena);
	const int64_t deadline = monotonic_ms() + STOP_PATIENCE_MS;

	for (size_t i = 0; i < pids.count; i++) {
		const uint32_t pid = ((const uint32_t *)pids.items)[i];

		while (!has_stopped(pid) && ms_until(deadline))
			poll(NULL, 0, 1);
		kill((pid_t)pid, SIGCONT);
	}
}

size_t containers_release_all(int held_starts)
{
	size_t count = 0;

	for (uint32_t pid; held_starts >= 0 && bpf_map_get_next_key(held_starts, NULL, &pid) == 0 &&
			   bpf_map_delete_elem(held_starts, &pid) == 0;)
		count += kill((pid_t)pid, SIGCONT) == 0;
	return count;
}

uint64_t pods_of(const struct guard *guard, uint64_t sandbox)
{
	uint64_t pod = 0;

	bpf_map_lookup_elem(MAP(guard, pod_of), &sandbox, &pod);
	return pod;
}

struct pod_members pods_members(const struct guard *guard, uint64_t pod)
{
	struct pod_members members = { 0 };

	bpf_map_lookup_elem(MAP(guard, pod_members), &pod, &members);
	return members;
}

/* POD_CONTAINERS if it has no such id. */
static size_t place_in(const struct pod_members *members, uint64_t id)
{
	size_t place = 0;

	while (place < POD_CONTAINERS && members->ids[place] != id)
		place++;
	return place;
}

int pods_join(const struct guard *guard, uint64_t pod, uint64_t sandbox)
{
	struct pod_members members = pods_members(guard, pod);
	const size_t known = place_in(&members, sandbox);
	const size_t place = known < POD_CONTAINERS ? known : place_in(&members, 0);

	if (place == POD_CONTAINERS)
		return -ENOSPC;
	members.ids[place] = sandbox;
	return bpf_map_update_elem(MAP(guard, pod_of), &sandbox, &pod, BPF_ANY)
		       ?: bpf_map_update_elem(MAP(guard, pod_members), &pod, &members, BPF_ANY);
}

void pods_leave(const struct guard *guard, uint64_t sandbox)
{
	const uint64_t pod = pods_of(guard, sandbox);
	struct pod_members members = pods_members(guard, pod);
	const size_t place = place_in(&members, sandbox);

	if (place < POD_CONTAINERS)
		members.ids[place] = 0;
	if (memcmp(&members, &(struct pod_members){ 0 }, sizeof(members)) == 0)
		bpf_map_delete_elem(MAP(guard, pod_members), &pod);
	else
		bpf_map_update_elem(MAP(guard, pod_members), &pod, &members, BPF_EXIST);
	bpf_map_delete_elem(MAP(guard, pod_of), &sandbox);
}

void pods_set_legacy(const struct guard *guard, uint64_t pod, enum level level)
{
	const struct pod_legacy legacy = { level, boot_nanoseconds() };

	if (level)
		bpf_map_update_elem(MAP(guard, pod_legacies), &pod, &legacy, BPF_ANY);
	else
		bpf_map_delete_elem(MAP(guard, pod_legacies), &pod);
}

enum level pods_legacy(const struct guard *guard, uint64_t pod)
{
	struct pod_legacy legacy = { 0 };

	bpf_map_lookup_elem(MAP(guard, pod_legacies), &pod, &legacy);
	return (enum level)MIN(legacy.level, (uint64_t)LEVEL_KILLED);
}

void pods_sweep(const struct guard *guard, uint64_t nanoseconds)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct keys_of_map members = map_keys(guard->bpf->maps.pod_of, &arena);
	const struct keys_of_map pods = map_keys(guard->bpf->maps.pod_legacies, &arena);

	for (size_t i = 0; i < members.count; i++) {
		const uint64_t id = ((const uint64_t *)members.items)[i];
		struct sandbox box;

		if (sandboxes_read(guard, id, &box) == -ENOENT)
			pods_leave(guard, id);
	}
	for (size_t i = 0; i < pods.count; i++) {
		const uint64_t pod = ((const uint64_t *)pods.items)[i];
		struct pod_legacy legacy;

		if (bpf_map_lookup_elem(MAP(guard, pod_legacies), &pod, &legacy) == 0 &&
		    legacy.seen + nanoseconds < boot_nanoseconds())
			pods_set_legacy(guard, pod, LEVEL_NORMAL);
	}
}
