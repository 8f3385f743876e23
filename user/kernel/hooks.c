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
	const int id = types ? btf__find_by_name_kind(types, function, BTF_KIND_FUNC) : -ENOENT;

	if (id < 0)
		return guard_fail(guard, id, "the kernel has no %s", function);

	const struct btf_type *prototype = btf__type_by_id(types, btf__type_by_id(types, (uint32_t)id)->type);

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

static int aim(struct guard *guard, struct bpf_program *program, const char *hook)
{
	const struct oddity oddity = oddity_of(hook);
	const char *function = function_of(guard, hook);

	if (guard->backend == BACKEND_FMOD_RET) {
		bpf_program__set_type(program, BPF_PROG_TYPE_TRACING);
		bpf_program__set_expected_attach_type(program,
						      oddity.is_void ? BPF_TRACE_FENTRY : BPF_MODIFY_RETURN);
	}

	const int err =
		bpf_program__set_attach_target(program, 0, guard->backend == BACKEND_LSM ? hook : function);

	if (err < 0 && oddity.is_optional)
		return bpf_program__set_autoload(program, false);
	return err < 0 ? guard_fail(guard, 0, "the kernel has no %s", function) : 0;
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

	if (!types || btf__find_by_name_kind(types, "bpf_rdonly_cast", BTF_KIND_FUNC) < 0)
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
		const int err = hook_of(program) ? aim(guard, program, hook_of(program)) : 0;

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
