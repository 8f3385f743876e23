/* A decoy for the routes that load modules. Debian's kernels take a module that has no version, and say so.
 */
#include "kernel/routes_place.h"

#include <bpf/btf.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/syscall.h>

#define NAMES "\0.gnu.linkonce.this_module\0.modinfo\0.symtab\0.strtab"

enum {
	SECTION_MODULE = 1,
	SECTION_INFO,
	SECTION_SYMBOLS,
	SECTION_NAMES,
	SECTION_COUNT,
};

struct module_file {
	Elf64_Ehdr header;
	Elf64_Shdr sections[SECTION_COUNT];
	Elf64_Sym symbols[1];
	char names[sizeof(NAMES)];
	char info[sizeof("license=GPL")];
	char module[4096]; /* the kernel's struct module */
};

struct module_layout {
	size_t size, name_at;
};

static struct module_layout module_layout(void)
{
	static struct module_layout layout;

	if (layout.size)
		return layout;

	struct btf *btf = btf__load_vmlinux_btf();

	cr_assert(btf);

	const struct btf_type *type =
		btf__type_by_id(btf, (__u32)btf__find_by_name_kind(btf, "module", BTF_KIND_STRUCT));

	cr_assert(type);
	layout.size = type->size;
	for (__u32 i = 0; i < btf_vlen(type); i++)
		if (strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), "name") == 0)
			layout.name_at = btf_member_bit_offset(type, i) / 8;
	btf__free(btf);
	return layout;
}

static Elf64_Shdr section(const char *name, Elf64_Word type, Elf64_Xword flags, size_t at, size_t size)
{
	static const char names[] = NAMES;
	const char *found = memmem(names, sizeof(names), name, strlen(name));

	return (Elf64_Shdr){ .sh_name = (Elf64_Word)(found - names),
			     .sh_type = type,
			     .sh_flags = flags,
			     .sh_offset = at,
			     .sh_size = size,
			     .sh_link = type == SHT_SYMTAB ? SECTION_NAMES : 0,
			     .sh_addralign = 64 };
}

static void unload(void *name)
{
	syscall(SYS_delete_module, name, O_NONBLOCK);
}

void write_empty_module(const char *path, const char *name)
{
	const struct module_layout layout = module_layout();
	struct module_file file = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
					 EV_CURRENT },
			    .e_type = ET_REL,
			    .e_machine = EM_X86_64,
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct module_file, sections),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = SECTION_COUNT,
			    .e_shstrndx = SECTION_NAMES },
		.names = NAMES,
		.info = "license=GPL",
	};

	cr_assert_leq(layout.size, sizeof(file.module));
	memcpy(file.module + layout.name_at, name, strlen(name) + 1);
	file.sections[SECTION_MODULE] =
		section(".gnu.linkonce.this_module", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE,
			offsetof(struct module_file, module), layout.size);
	file.sections[SECTION_INFO] = section(".modinfo", SHT_PROGBITS, SHF_ALLOC,
					      offsetof(struct module_file, info), sizeof(file.info));
	file.sections[SECTION_SYMBOLS] = section(".symtab", SHT_SYMTAB, 0,
						 offsetof(struct module_file, symbols), sizeof(file.symbols));
	file.sections[SECTION_NAMES] =
		section(".strtab", SHT_STRTAB, 0, offsetof(struct module_file, names), sizeof(file.names));

	AUTO(close_fd) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

	cr_assert_eq(write(fd, &file, sizeof(file)), (ssize_t)sizeof(file), "cannot write %s", path);
	at_test_end(unload, (void *)name);
}
