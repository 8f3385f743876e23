#include "kernel/network.h"

#include "kernel/network_tables.h"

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
	if (guard->needs.names)
		keep_at_least(guard->bpf->maps.address_names, NAMES_KEPT);
}

void network_close(struct guard *guard)
{
	network_bpf__destroy(guard->network);
	guard->network = NULL;
}

static int share_maps(const struct guard *guard)
{
	const struct picket_bpf *first = guard->bpf;
	const struct network_bpf *bpf = guard->network;
	int err = bpf_map__reuse_fd(bpf->maps.sandboxes, bpf_map__fd(first->maps.sandboxes));

	if (!err)
		err = bpf_map__reuse_fd(bpf->maps.data_state, bpf_map__fd(first->maps.data_state));
	if (!err)
		err = bpf_map__reuse_fd(bpf->maps.processes, bpf_map__fd(first->maps.processes));
	if (!err)
		err = bpf_map__reuse_fd(bpf->maps.programs, bpf_map__fd(first->maps.programs));
	if (!err)
		err = bpf_map__reuse_fd(bpf->maps.reports, bpf_map__fd(first->maps.reports));
	if (!err && guard->needs.names)
		err = bpf_map__reuse_fd(bpf->maps.address_names, bpf_map__fd(first->maps.address_names));
	return err;
}

static int load(struct guard *guard)
{
	struct network_bpf *bpf = network_bpf__open();

	if (!bpf)
		return guard_fail(guard, -errno, "cannot open the programs for the network");
	guard->network = bpf;
	keep_at_least(bpf->maps.address_names, NAMES_KEPT);
	keep_at_least(bpf->maps.net_questions, QUESTIONS_KEPT);
	keep_at_least(bpf->maps.net_grants, GRANTS_KEPT);
	keep_at_least(bpf->maps.net_flows, FLOWS_KEPT);
	bpf_map__set_max_entries(bpf->maps.net_works,
				 (cpu_count() - 1) * NET_WORKS_A_CPU + NET_WORKS_IN_REACH);

	int err = share_maps(guard);

	if (!err)
		err = network_bpf__load(bpf);
	if (err < 0) {
		network_close(guard);
		return guard_fail(guard, err, "the kernel refuses the programs for the network");
	}
	return 0;
}

static int attach(struct guard *guard, const struct cgroup *cgroup)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, guard->network->obj)
	{
		const int link = bpf_link_create(bpf_program__fd(program), cgroup->fd,
						 bpf_program__expected_attach_type(program), NULL);

		if (link < 0)
			return guard_fail(guard, link, "cannot attach to %s",
					  bpf_program__section_name(program));
		VEC_PUSH(&guard->arena, &guard->links, link);
	}
	return 0;
}

/* The sandbox's own entry exists once a program is attached. It goes last, and switches them all on. */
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
		err = bpf_map_update_elem(bpf_map__fd(bpf->maps.net_sandboxes), &tables->sandbox.id,
					  &tables->sandbox, BPF_EXIST);
	return err < 0 ? guard_fail(guard, err, "cannot give the kernel the network's entries") : 0;
}

int network_guard(struct guard *guard, const struct cgroup *cgroup, const struct network_policy *policy,
		  enum mode mode)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct network_setting setting = { 0 };
	struct network_tables tables = { .sandbox = {
						 .id = cgroup->id,
						 .enforces = policy->confines && mode == MODE_ENFORCE,
					 } };
	const char *unread = NULL;

	if (!policy->confines && !guard->needs.names)
		return 0;

	int err = guard_find_level(guard, cgroup, &tables.sandbox.level);

	if (err < 0)
		return err;
	err = network_setting_read(&setting, &arena, &unread);
	if (err < 0)
		return guard_fail(guard, err, "cannot read %s", unread);
	if (network_tables_build(&tables, policy, &setting, &arena) < 0)
		return guard_fail(guard, 0,
				  "the network's entries have more than %d different ranges of ports",
				  NET_SERVICES);
	if (!guard->network)
		err = load(guard);
	if (!err)
		err = attach(guard, cgroup);
	return err < 0 ? err : upload(guard, &tables);
}
