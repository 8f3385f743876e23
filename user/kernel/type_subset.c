#include "kernel/type_subset.h"

#include "base/buf.h"
#include "base/table.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

/* Some kernels keep types of vmlinux/ in these. With a file of types, libbpf looks in no module. */
static const char *const modules[] = { "/sys/kernel/btf/unix", "/sys/kernel/btf/ipv6" };

struct subset {
	struct arena arena;
	const struct btf *kernel;
	struct btf *types;
	uint32_t *ids; /* by the kernel's; 0 until it is copied */
	int err;
};

int type_subset_open(const char **path, struct arena *arena)
{
	*path = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		if (access(modules[i], F_OK) == 0)
			return -1;

	int file = memfd_create("types", MFD_CLOEXEC);
	const char *name = arena_printf(arena, "/proc/self/fd/%d", file);

	if (file >= 0 && access(name, R_OK) == 0)
		*path = name;
	else
		close_fd(&file);
	return file;
}

/* With all that it holds. No relocation looks through a pointer, so those lead to void. */
static uint32_t copy_type(struct subset *subset, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(subset->kernel, id);

	if (!id || subset->ids[id] || btf_is_func_proto(type))
		return subset->ids[id];
	for (uint16_t i = 0; btf_is_composite(type) && i < btf_vlen(type); i++)
		copy_type(subset, btf_members(type)[i].type);
	if (btf_is_array(type)) {
		copy_type(subset, btf_array(type)->type);
		copy_type(subset, btf_array(type)->index_type);
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		copy_type(subset, type->type);
	}

	const int added = btf__add_type(subset->types, subset->kernel, type);

	if (added < 0) {
		subset->err = added;
		return 0;
	}

	struct btf_type *copy = (struct btf_type *)btf__type_by_id(subset->types, (uint32_t)added);

	for (uint16_t i = 0; btf_is_composite(type) && i < btf_vlen(type); i++)
		btf_members(copy)[i].type = subset->ids[btf_members(type)[i].type];
	if (btf_is_array(type)) {
		btf_array(copy)->type = subset->ids[btf_array(type)->type];
		btf_array(copy)->index_type = subset->ids[btf_array(type)->index_type];
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		copy->type = subset->ids[type->type];
	} else if (btf_is_ptr(type)) {
		copy->type = 0;
	}
	subset->ids[id] = (uint32_t)added;
	return subset->ids[id];
}

/* Without the suffix that tells one of a type's variants. Empty if no relocation can start at the type. */
static struct str name_of(const struct btf *types, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(types, id);

	if (!type->name_off || !(btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type)))
		return (struct str){ "", 0 };

	const char *name = btf__name_by_offset(types, type->name_off);
	const char *suffix = strstr(name, "___");

	return suffix ? (struct str){ name, (size_t)(suffix - name) } : str_of(name);
}

int type_subset_write(int file, const struct bpf_object *object, const struct btf *kernel)
{
	const struct btf *own = bpf_object__btf(object);
	struct table names = { 0 };
	uint32_t size = 0;

	struct subset subset = { .kernel = kernel, .types = kernel ? btf__new_empty() : NULL };

	if (!subset.types)
		return -ENOENT;

	const uint32_t count = btf__type_cnt(kernel);

	subset.ids = NEW_ARRAY(&subset.arena, uint32_t, count);
	for (uint32_t id = 1; id < btf__type_cnt(own); id++)
		*table_slot(&subset.arena, &names, name_of(own, id)) = &names;
	for (uint32_t id = 1; id < count; id++) {
		const struct str name = name_of(kernel, id);

		if (name.len && table_get(&names, name))
			copy_type(&subset, id);
	}

	const char *bytes = btf__raw_data(subset.types, &size);
	const int err = subset.err ?: bytes ? write_all(file, (struct str){ bytes, size }) : -ENOMEM;

	btf__free(subset.types);
	arena_free(&subset.arena);
	return err;
}
