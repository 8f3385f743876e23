/* libbpf finds in the outline of picket's object all that a run takes from the whole. */
#include "kernel/guard.h"
#include "kernel/outline.h"

#include <bpf/libbpf.h>
#include <criterion/criterion.h>
#include <picket.skel.h>

static void expect_same_map(struct bpf_map *whole, struct bpf_map *outlined)
{
	const char *name = bpf_map__name(whole);
	size_t size = 0;
	size_t outlined_size = 0;

	cr_assert(outlined, "%s is missing", name);
	cr_expect_eq(bpf_map__type(outlined), bpf_map__type(whole), "%s", name);
	cr_expect_eq(bpf_map__map_flags(outlined), bpf_map__map_flags(whole), "%s", name);
	cr_expect_eq(bpf_map__key_size(outlined), bpf_map__key_size(whole), "%s", name);
	cr_expect_eq(bpf_map__value_size(outlined), bpf_map__value_size(whole), "%s", name);
	cr_expect_eq(bpf_map__max_entries(outlined), bpf_map__max_entries(whole), "%s", name);

	const void *variables = bpf_map__initial_value(whole, &size);
	const void *outlined_variables = bpf_map__initial_value(outlined, &outlined_size);

	cr_assert_eq(outlined_size, size, "%s", name);
	cr_expect(!variables || memcmp(outlined_variables, variables, size) == 0, "%s", name);
}

static void expect_same_program(const struct bpf_program *whole, const struct bpf_program *outlined)
{
	const char *name = bpf_program__name(whole);

	cr_assert(outlined, "%s is missing", name);
	cr_expect_str_eq(bpf_program__section_name(outlined), bpf_program__section_name(whole));
	cr_expect_eq(bpf_program__autoload(outlined), bpf_program__autoload(whole), "%s", name);
	cr_expect_eq(bpf_program__insn_cnt(outlined), 1, "%s", name);
}

Test(outline, has_every_map_and_program_but_no_code)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "picket_bpf");
	AUTO(buf_free) struct buf bytes = { 0 };
	struct bpf_program *program;
	struct bpf_map *map;
	struct str object;

	object.data = picket_bpf__elf_bytes(&object.len);
	outline_write(object, &bytes);

	struct bpf_object *whole = bpf_object__open_mem(object.data, object.len, &options);
	struct bpf_object *outline = bpf_object__open_mem(bytes.data, bytes.len, &options);

	cr_assert(whole && outline);
	bpf_object__for_each_map(map, whole)
	{
		expect_same_map(map, bpf_object__find_map_by_name(outline, bpf_map__name(map)));
	}
	bpf_object__for_each_program(program, whole)
	{
		expect_same_program(program,
				    bpf_object__find_program_by_name(outline, bpf_program__name(program)));
	}
	bpf_object__close(outline);
	bpf_object__close(whole);
}
