#include "kernel/hooks.h"

#include "kernel/programs.h"
#include "kernel/type_subset.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <picket.skel.h>

#define HOOK_SECTION "lsm/"

static const struct oddity {
	const char *hook;
	const char *function; /* where it is not security_HOOK */
	bool is_void;
	bool is_optional; /* a kernel without it has another hook for the same act */
} oddities[] = {
	{ .hook = "bprm_check_security", .function = "security_bprm_check" },
	{ .hook = "file_free_security", .function = "security_file_free", .is_void = true },
	{ .hook = "file_ioctl_compat", .is_optional = true },
	{ .hook = "file_truncate", .is_optional = true },
	{ .hook = "inode_set_acl", .is_optional = true },
	{ .hook = "userns_create", .function = "security_create_user_ns" },
};

static struct oddity oddity_of(const char *hook)
{
	for (size_t i = 0; i < ARRAY_SIZE(oddities); i++)
		if (strcmp(oddities[i].hook, hook) == 0)
			return oddities[i];
	return (struct oddity){ .hook = hook };
}

const struct btf *hooks_types(struct guard *guard)
{
	if (!guard->types)
		guard->types = btf__load_vmlinux_btf();
	return guard->types;
}

static bool is_indexed(const char *name)
{
	if (name[0] == 's')
		return name[1] == 'e' && str_starts(str_of(name), str_of("security_"));
	return name[0] == 'b' &&
	       (str_starts(str_of(name), str_of("bpf_")) || str_starts(str_of(name), str_of("btf_trace_")));
}

/* libbpf would search all types for each name. Linux 6.1 lists some functions twice, and the first counts. */
static void index_types(struct guard *guard, const struct btf *types)
{
	const uint32_t count = btf__type_cnt(types);

	for (uint32_t id = 1; id < count; id++) {
		const struct btf_type *type = btf__type_by_id(types, id);
		const char *name = btf_is_func(type) || btf_is_typedef(type)
					   ? btf__name_by_offset(types, type->name_off)
					   : "";

		if (!is_indexed(name))
			continue;

		void **slot = table_slot(&guard->type_index, &guard->type_ids, str_of(name));

		if (!*slot)
			*slot = arena_copy(&guard->type_index, &id, sizeof(id));
	}
}

uint32_t hooks_find(struct guard *guard, const char *name)
{
	const struct btf *types = hooks_types(guard);

	if (!types)
		return 0;
	if (!is_indexed(name)) {
		const int id = btf__find_by_name_kind(types, name, BTF_KIND_FUNC);

		return id < 0 ? 0 : (uint32_t)id;
	}
	if (!guard->type_ids.count)
		index_types(guard, types);

	const uint32_t *id = table_get(&guard->type_ids, str_of(name));

	return id ? *id : 0;
}

uint32_t hooks_target(const struct guard *guard, const struct bpf_program *program)
{
	const uint32_t *id = table_get(&guard->targets, str_of(bpf_program__name(program)));

	return id ? *id : 0;
}

void hooks_set_target(struct guard *guard, const struct bpf_program *program, uint32_t id)
{
	*table_slot(&guard->arena, &guard->targets, str_of(bpf_program__name(program))) =
		arena_copy(&guard->arena, &id, sizeof(id));
}

int hooks_write_types(struct guard *guard, int file, const struct bpf_object *object)
{
	const int err = file < 0 ? 0 : type_subset_write(file, object, hooks_types(guard));

	return err < 0 ? guard_fail(guard, err, "cannot read the kernel's BTF") : 0;
}

void hooks_forget_types(struct guard *guard)
{
	btf__free(guard->types);
	guard->types = NULL;
}

static const char *function_of(struct guard *guard, const char *hook)
{
	if (guard->backend == BACKEND_LSM)
		return arena_printf(&guard->arena, "bpf_lsm_%s", hook);
	return oddity_of(hook).function ?: arena_printf(&guard->arena, "security_%s", hook);
}

int hooks_argument(struct guard *guard, const char *hook, const char *parameter)
{
	const struct btf *types = hooks_types(guard);
	const char *function = function_of(guard, hook);
	const uint32_t id = hooks_find(guard, function);

	if (!id)
		return guard_fail(guard, -ENOENT, "the kernel has no %s", function);

	const struct btf_type *prototype = btf__type_by_id(types, btf__type_by_id(types, id)->type);

	for (int place = 0; place < btf_vlen(prototype); place++)
		if (strcmp(btf__name_by_offset(types, btf_params(prototype)[place].name_off), parameter) == 0)
			return place;
	return guard_fail(guard, 0, "the kernel's %s has no parameter '%s'", function, parameter);
}

/* NULL unless the program is for a hook, and is to be loaded. */
static const char *hook_of(const struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program);

	if (!bpf_program__autoload(program) || !str_starts(str_of(section), str_of(HOOK_SECTION)))
		return NULL;
	return section + strlen(HOOK_SECTION);
}

static int aim(struct guard *guard, struct bpf_program *program, const char *name, bool is_optional)
{
	const uint32_t id = hooks_find(guard, name);

	hooks_set_target(guard, program, id);
	if (!id && is_optional)
		return bpf_program__set_autoload(program, false);
	return id ? 0 : guard_fail(guard, 0, "the kernel has no %s", name);
}

static int aim_at_hook(struct guard *guard, struct bpf_program *program, const char *hook)
{
	const struct oddity oddity = oddity_of(hook);

	if (guard->backend == BACKEND_FMOD_RET) {
		bpf_program__set_type(program, BPF_PROG_TYPE_TRACING);
		bpf_program__set_expected_attach_type(program,
						      oddity.is_void ? BPF_TRACE_FENTRY : BPF_MODIFY_RETURN);
	}
	return aim(guard, program, function_of(guard, hook), oddity.is_optional);
}

/* The section names the target of one that has none yet. */
static int aim_by_section(struct guard *guard, struct bpf_program *program)
{
	if (!bpf_program__autoload(program) || bpf_program__type(program) != BPF_PROG_TYPE_TRACING ||
	    hooks_target(guard, program))
		return 0;

	const char *name = strchr(bpf_program__section_name(program), '/') + 1;
	const bool is_tracepoint = bpf_program__expected_attach_type(program) == BPF_TRACE_RAW_TP;

	return aim(guard, program, is_tracepoint ? arena_printf(&guard->arena, "btf_trace_%s", name) : name,
		   false);
}

static int configure(struct guard *guard)
{
	const uint64_t hooked = guard->needs.hooked;

	guard->bpf->rodata->has_hooks = backend_uses_hooks(guard->backend);
	guard->state->judges_sends |= !!(hooked & HOOK_BIT(HOOK_SEND));
	guard->state->judges_mappings |= !!(hooked & (HOOK_BIT(HOOK_MMAP) | HOOK_BIT(HOOK_MPROTECT)));
	if (!bpf_program__autoload(guard->bpf->progs.lsm_map))
		return 0;

	const int protection = hooks_argument(guard, "mmap_file", "prot");
	const int flags = hooks_argument(guard, "mmap_file", "flags");

	guard->bpf->rodata->mmap_places.protection = (uint32_t)protection;
	guard->bpf->rodata->mmap_places.flags = (uint32_t)flags;
	return MIN(MIN(protection, flags), 0);
}

/* See bpf/direct.h. */
static void choose_reads(struct guard *guard)
{
	const struct btf *types = pinned_is_whole(guard->bpf->obj) ? NULL : hooks_types(guard);

	if (!types || !hooks_find(guard, "bpf_rdonly_cast"))
		return;

	const int words = btf__find_by_name_kind(types, "timespec64", BTF_KIND_STRUCT);
	const int dentry = btf__find_by_name_kind(types, "dentry", BTF_KIND_STRUCT);
	const int mount = btf__find_by_name_kind(types, "mount", BTF_KIND_STRUCT);
	const int task = btf__find_by_name_kind(types, "task_struct", BTF_KIND_STRUCT);

	if (words < 0 || dentry < 0 || mount < 0 || task < 0)
		return;
	guard->bpf->rodata->direct_types.words = (uint32_t)words;
	guard->bpf->rodata->direct_types.dentry = (uint32_t)dentry;
	guard->bpf->rodata->direct_types.mount = (uint32_t)mount;
	guard->bpf->rodata->direct_types.task = (uint32_t)task;
}

int hooks_aim(struct guard *guard)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, guard->bpf->obj)
	{
		const int err = hook_of(program) ? aim_at_hook(guard, program, hook_of(program))
						 : aim_by_section(guard, program);

		if (err < 0)
			return err;
	}
	choose_reads(guard);
	return configure(guard);
}

int hooks_attach(struct guard *guard)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, guard->bpf->obj)
	{
		const int err = hook_of(program) ? program_attach(guard, program, 0) : 0;

		if (err < 0)
			return err;
	}
	return 0;
}
