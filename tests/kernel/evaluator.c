#include "support/evaluator_property.h"
#include "support/lane.h"

#include <bpf/bpf.h>
#include <criterion/criterion.h>
#include <evaluator.skel.h>
#include <sys/mman.h>

enum {
	ARENA_BYTES = IMAGE_BYTES_MOST,
};

static struct evaluator_bpf *bpf;
static char *kernel_arena;

static void put(const struct bpf_map *map, const void *key, const void *value)
{
	cr_assert_eq(bpf_map_update_elem(bpf_map__fd(map), key, value, BPF_ANY), 0, "%s", bpf_map__name(map));
}

static void evaluate_in_kernel(struct stage *stage)
{
	const uint32_t only = 0;
	const uint32_t pid = STAGED_PID;
	LIBBPF_OPTS(bpf_test_run_opts, options);

	cr_assert_lt(stage->arena_mask, ARENA_BYTES);
	memcpy(kernel_arena, stage->arena.data, stage->arena_mask + (size_t)1);
	put(bpf->maps.scratch_pool, &only, &stage->scratch);
	put(bpf->maps.processes, &pid, &stage->process);
	for (uint64_t id = 1; id <= stage->process.count; id++) {
		put(bpf->maps.programs, &id, &stage->programs[id - 1]);
		put(bpf->maps.environments, &id, &stage->environments[id - 1]);
	}
	cr_assert_eq(bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.evaluate_staged), &options), 0);
	cr_assert_eq(bpf_map_lookup_elem(bpf_map__fd(bpf->maps.scratch_pool), &only, &stage->scratch), 0);
}

Test(evaluator, the_bpf_build_agrees_with_the_interpreter)
{
	bpf = evaluator_bpf__open();
	cr_assert_not_null(bpf);
	bpf->rodata->arena_mask = ARENA_BYTES - 1;
	bpf_map__set_value_size(bpf->maps.arena, ARENA_BYTES + ARENA_SLACK);
	bpf_map__set_max_entries(bpf->maps.scratch_pool, 1);
	cr_assert_eq(evaluator_bpf__load(bpf), 0);
	kernel_arena =
		mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(bpf->maps.arena), 0);
	cr_assert_neq(kernel_arena, MAP_FAILED);

	const size_t pairs = in_guest() ? MAX(counted(1000), (size_t)200) : counted(20000);

	check_random_pairs(evaluate_in_kernel, 3, pairs, TEXTS_WHOLE);
	check_random_pairs(evaluate_in_kernel, 4, pairs, TEXTS_CUT);
	evaluator_bpf__destroy(bpf);
}
