#include "kernel/network.h"

#include "kernel/hooks.h"
#include "kernel/linker.h"
#include "kernel/network_cluster.h"
#include "kernel/network_tables.h"
#include "kernel/outline.h"
#include "kernel/programs.h"
#include "kernel/type_subset.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

/* The analyser assumes that nothing declared only in a system header frees memory. */
void bpf_object__destroy_skeleton(struct bpf_object_skeleton *s);

#include <network.skel.h>
#include <picket.skel.h>

enum {
	QUESTIONS_KEPT = 1024,
	NAMES_KEPT = 4096,
	GRANTS_KEPT = 16384,
	FLOWS_KEPT = 8192,
	PROBES_KEPT = 4096,
	LRU_SPARES_A_CPU = 128, /* which each CPU takes for itself, evicting others if it must */
};

static uint32_t cpu_count(void)
{
	const int cpus = libbpf_num_possible_cpus();

	return cpus > 0 ? (uint32_t)cpus : 1;
}

static void keep_at_least(struct bpf_map *map, uint32_t entries)
{
	bpf_map__set_max_entries(map, entries + cpu_count() * LRU_SPARES_A_CPU);
}

void network_choose(struct guard *guard)
{
	if (guard->needs.names || guard->needs.pinned)
		keep_at_least(guard->bpf->maps.address_names, NAMES_KEPT);
}

void network_close(struct guard *guard)
{
	network_bpf__destroy(guard->network);
	guard->network = NULL;
}

struct str network_programs(void)
{
	struct str bytes;

	bytes.data = network_bpf__elf_bytes(&bytes.len);
	return bytes;
}

/* The first object has no room for names unless its rules ask for them. */
static int share_maps(struct guard *guard)
{
	struct bpf_map *map;

	if (guard->needs.pinned)
		return pinned_take_maps(guard, guard->network->obj);
	bpf_object__for_each_map(map, guard->network->obj)
	{
		const struct bpf_map *first =
			bpf_object__find_map_by_name(guard->bpf->obj, bpf_map__name(map));
		const bool is_shared = first && !strstr(bpf_map__name(map), ".rodata") &&
				       (map != guard->network->maps.address_names || guard->needs.names);
		const int err = is_shared ? bpf_map__reuse_fd(map, bpf_map__fd(first)) : 0;

		if (err < 0)
			return guard_fail(guard, err, "cannot share the map %s", bpf_map__name(map));
	}
	return 0;
}

/* Turns off the programs that the backend does not need, and those that are pinned. */
static void choose_programs(struct guard *guard)
{
	const struct network_bpf *bpf = guard->network;

	bpf_program__set_autoload(
		guard->backend == BACKEND_LSM ? bpf->progs.net_create : bpf->progs.net_listen, false);
	pinned_skip_programs(guard, bpf->obj);
}

/* False if the daemon lacks a program. */
static bool join_in_outline(struct guard *guard)
{
	struct network_bpf *bpf = memset(must_realloc(NULL, 1, sizeof(*bpf)), 0, sizeof(*bpf));

	guard->network = bpf;
	if (network_bpf__create_skeleton(bpf) == 0 && outline_open(bpf->skeleton) == 0) {
		choose_programs(guard);
		if (pinned_is_whole(bpf->obj) && share_maps(guard) == 0)
			return true;
	}
	network_bpf__destroy(bpf);
	guard->network = NULL;
	return false;
}

static int load(struct guard *guard)
{
	if (guard->network || (guard->needs.joins && join_in_outline(guard)))
		return 0;

	LIBBPF_OPTS(bpf_object_open_opts, options);
	AUTO(close_fd) int type_file = type_subset_open(&options.btf_custom_path, &guard->arena);
	struct network_bpf *bpf = network_bpf__open_opts(&options);

	if (!bpf)
		return guard_fail(guard, -errno, "cannot open the programs for the network");
	guard->network = bpf;
	keep_at_least(bpf->maps.address_names, NAMES_KEPT);
	keep_at_least(bpf->maps.net_questions, QUESTIONS_KEPT * (guard->needs.pinned ? 4 : 1));
	keep_at_least(bpf->maps.net_grants, GRANTS_KEPT * (guard->needs.pinned ? 2 : 1));
	keep_at_least(bpf->maps.net_flows, FLOWS_KEPT * (guard->needs.pinned ? 2 : 1));
	if (guard->needs.pinned)
		keep_at_least(bpf->maps.net_probes, PROBES_KEPT);
	bpf_map__set_max_entries(bpf->maps.net_works,
				 (cpu_count() - 1) * NET_WORKS_A_CPU + NET_WORKS_IN_REACH);

	memcpy(&bpf->rodata->direct_types, &guard->bpf->rodata->direct_types,
	       sizeof(bpf->rodata->direct_types));

	int err = share_maps(guard);

	choose_programs(guard);
	if (bpf_program__autoload(bpf->progs.net_listen))
		hooks_set_target(guard, bpf->progs.net_listen, hooks_find(guard, "bpf_lsm_socket_listen"));
	if (!err && !pinned_is_whole(bpf->obj))
		err = hooks_write_types(guard, type_file, bpf->obj);
	hooks_forget_types(guard);
	if (!err && !pinned_is_whole(bpf->obj)) {
		err = linker_load(guard, bpf->skeleton);
		if (err < 0)
			guard_fail(guard, err, "the kernel refuses the programs for the network");
	}
	if (!err)
		err = pinned_keep_maps(guard, bpf->obj);
	if (err < 0)
		network_close(guard);
	return err;
}

static bool is_on_hook(const struct bpf_program *program)
{
	return bpf_program__type(program) == BPF_PROG_TYPE_LSM;
}

int network_attach(struct guard *guard, const struct cgroup *cgroup)
{
	struct bpf_program *program;
	int err = load(guard);

	if (err < 0)
		return err;
	guard->network->bss->counts_contacts = guard->needs.counts;
	bpf_object__for_each_program(program, guard->network->obj)
	{
		if (!err)
			err = program_attach(guard, program, is_on_hook(program) ? 0 : cgroup->fd);
	}
	return err;
}

static int attach_for_good(struct guard *guard, const struct bpf_program *program,
			   const struct cgroup *cgroup)
{
	if (is_on_hook(program) || !bpf_program__autoload(program))
		return program_attach(guard, program, 0);

	const int err = bpf_prog_attach(bpf_program__fd(program), cgroup->fd,
					bpf_program__expected_attach_type(program), BPF_F_ALLOW_MULTI);

	return err < 0 ? guard_fail(guard, err, "cannot attach to %s", bpf_program__section_name(program))
		       : 0;
}

/* Without a link, a program stays until the cgroup's last socket has gone. */
int network_hold_levels(struct guard *guard, const struct cgroup *cgroup)
{
	struct bpf_program *program;
	const bool is_attached = guard->network;

	if (guard->needs.pinned || guard->holds_levels)
		return 0;

	int err = load(guard);

	if (err < 0)
		return err;
	bpf_object__for_each_program(program, guard->network->obj)
	{
		if (!err && (!is_attached || program == guard->network->progs.net_egress))
			err = attach_for_good(guard, program, cgroup);
	}
	guard->holds_levels = !err;
	return err;
}

/* The policy's own entry goes last, and so tells that the others are there. */
static int upload(struct guard *guard, const struct network_tables *tables)
{
	const struct network_bpf *bpf = guard->network;
	int err = 0;

	VEC_EACH(row, &tables->ranges)
		if (!err)
			err = bpf_map_update_elem(bpf_map__fd(bpf->maps.net_ranges), &row->key,
						  &row->services, BPF_ANY);
	VEC_EACH(row, &tables->names)
		if (!err)
			err = bpf_map_update_elem(bpf_map__fd(bpf->maps.net_names), &row->key, &row->value,
						  BPF_ANY);
	if (!err)
		err = bpf_map_update_elem(bpf_map__fd(bpf->maps.net_policies), &tables->key, &tables->policy,
					  BPF_NOEXIST);
	return err < 0 ? guard_fail(guard, err, "cannot give the kernel the network's entries") : 0;
}

static bool needs_tables(const struct guard *guard, const struct network_policy *policy)
{
	return policy->confines || policy->restricted.count || guard->state->knows_names;
}

/* `*key` is that of the narrower policy which this one continues, or 0. */
static int store(struct guard *guard, const struct network_policy *policy,
		 const struct network_setting *setting, uint64_t *key)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct network_tables tables = { 0 };
	struct net_policy stored;

	if (*key) {
		if (bpf_map_lookup_elem(bpf_map__fd(guard->network->maps.net_policies), key, &stored) < 0)
			return guard_fail(guard, -errno, "cannot find the network's entries in the kernel");
		network_tables_continue(&tables, &stored);
	}
	if (network_tables_build(&tables, policy, setting, &arena) < 0)
		return guard_fail(guard, 0,
				  "the network's entries have more than %d different ranges of ports",
				  NET_SERVICES);

	int err = load(guard);

	if (!err &&
	    bpf_map_lookup_elem(bpf_map__fd(guard->network->maps.net_policies), &tables.key, &stored) < 0)
		err = upload(guard, &tables);
	*key = err < 0 ? 0 : tables.key;
	return err;
}

int network_store(struct guard *guard, const struct network_policy *policy, uint64_t *key)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct network_setting setting = { 0 };
	const char *unread = NULL;

	*key = 0;
	if (!needs_tables(guard, policy))
		return 0;

	const int err = network_setting_read(&setting, &arena, &unread);

	return err < 0 ? guard_fail(guard, err, "cannot read %s", unread)
		       : store(guard, policy, &setting, key);
}

int network_store_wider(struct guard *guard, const struct network_policy *policy,
			const struct network_setting *setting, uint64_t *key)
{
	return store(guard, policy, setting, key);
}

int network_store_for(struct guard *guard, const struct network_policy *policy,
		      const struct container *container, uint64_t *key)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct network_setting setting = { .hostname = "" };
	struct network_policy own = *policy;

	*key = 0;
	if (!needs_tables(guard, policy))
		return 0;
	network_setting_add_resolvers(&setting, container->resolv_conf, &arena);
	network_setting_add_hosts(&setting, container->hosts, &arena);
	if (container->pod) {
		own.allow = network_with_services(&policy->allow, &setting, &arena);
		own.restricted = network_with_services(&policy->restricted, &setting, &arena);
	}
	return store(guard, &own, &setting, key);
}
