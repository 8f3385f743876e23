#include "kernel/outline.h"

#include "base/arena.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <elf.h>

enum {
	INSTRUCTION_BYTES = 8,
	ALIGNMENT = 8,
};

struct outline {
	struct arena arena;
	struct str object;
	Elf64_Ehdr head;
	Elf64_Shdr *sections;
	size_t names;	   /* where those of the sections start in the object */
	uint16_t *numbers; /* of each section in the outline; 0 if it is left out */
	VEC(Elf64_Sym) symbols;
};

/* The object may lie at any address, so its tables are read from copies. */
static void *copy_at(struct outline *outline, size_t offset, size_t size)
{
	return arena_copy(&outline->arena, outline->object.data + offset, size);
}

static bool is_named(const struct outline *outline, const Elf64_Shdr *section, const char *name)
{
	return strcmp(outline->object.data + outline->names + section->sh_name, name) == 0;
}

static bool is_kept(const struct outline *outline, const Elf64_Shdr *section)
{
	return section->sh_type != SHT_REL && !is_named(outline, section, ".text") &&
	       !is_named(outline, section, ".BTF.ext");
}

/* Each program is left with one instruction, and externs are left out. */
static void choose_symbols(struct outline *outline, const Elf64_Shdr *table)
{
	const Elf64_Sym *symbols = copy_at(outline, table->sh_offset, table->sh_size);

	VEC_PUSH(&outline->arena, &outline->symbols, symbols[0]);
	for (size_t i = 1; i < table->sh_size / sizeof(*symbols); i++) {
		Elf64_Sym symbol = symbols[i];
		const unsigned type = ELF64_ST_TYPE(symbol.st_info);

		if ((type != STT_FUNC && type != STT_OBJECT) || symbol.st_shndx >= outline->head.e_shnum ||
		    !outline->numbers[symbol.st_shndx])
			continue;
		if (type == STT_FUNC) {
			symbol.st_value = outline->sections[symbol.st_shndx].sh_size;
			symbol.st_size = INSTRUCTION_BYTES;
			outline->sections[symbol.st_shndx].sh_size += INSTRUCTION_BYTES;
		}
		symbol.st_shndx = outline->numbers[symbol.st_shndx];
		VEC_PUSH(&outline->arena, &outline->symbols, symbol);
	}
}

static size_t append(struct buf *out, const void *data, size_t size)
{
	static const char padding[ALIGNMENT];
	const size_t offset = out->len;

	buf_add(out, data, size);
	buf_add(out, padding, -size % ALIGNMENT);
	return offset;
}

/* For a function of the kernel's among the externs, libbpf would index every string of the types. */
static void write_types(const char *contents, Elf64_Shdr *section, struct buf *out)
{
	uint32_t size = (uint32_t)section->sh_size;
	struct btf *types = btf__new(contents, size);
	const int id = types ? btf__find_by_name_kind(types, ".ksyms", BTF_KIND_DATASEC) : 0;

	if (id > 0) {
		const struct btf_type *externs = btf__type_by_id(types, (uint32_t)id);

		for (uint16_t i = 0; i < btf_vlen(externs); i++)
			btf_var_secinfos(externs)[i].type = 0;
		contents = btf__raw_data(types, &size) ?: contents;
	}
	section->sh_offset = append(out, contents, section->sh_size);
	btf__free(types);
}

static void write_contents(struct outline *outline, Elf64_Shdr *section, struct buf *out)
{
	const void *contents = outline->object.data + section->sh_offset;

	if (is_named(outline, section, ".BTF")) {
		write_types(contents, section, out);
		return;
	}
	if (section->sh_type == SHT_SYMTAB) {
		choose_symbols(outline, section);
		contents = outline->symbols.items;
		section->sh_size = outline->symbols.count * sizeof(Elf64_Sym);
		section->sh_link = outline->numbers[section->sh_link];
	} else if (section->sh_flags & SHF_EXECINSTR) {
		contents = arena_alloc(&outline->arena, 1, section->sh_size);
	}
	section->sh_offset = append(out, contents, section->sh_type == SHT_NOBITS ? 0 : section->sh_size);
}

void outline_write(struct str object, struct buf *out)
{
	struct outline outline = { .object = object };
	Elf64_Ehdr *head = memcpy(&outline.head, object.data, sizeof(*head));
	uint16_t count = 1;

	outline.sections = copy_at(&outline, head->e_shoff, head->e_shnum * sizeof(Elf64_Shdr));
	outline.names = outline.sections[head->e_shstrndx].sh_offset;
	outline.numbers = NEW_ARRAY(&outline.arena, uint16_t, head->e_shnum);
	for (size_t i = 1; i < head->e_shnum; i++) {
		outline.numbers[i] = is_kept(&outline, &outline.sections[i]) ? count++ : 0;
		if (outline.sections[i].sh_flags & SHF_EXECINSTR)
			outline.sections[i].sh_size = 0;
	}
	append(out, head, sizeof(*head));
	/* The symbols go first, since they give the programs' sections their sizes. */
	for (size_t i = 1; i < head->e_shnum; i++)
		if (outline.sections[i].sh_type == SHT_SYMTAB)
			write_contents(&outline, &outline.sections[i], out);
	for (size_t i = 1; i < head->e_shnum; i++)
		if (outline.numbers[i] && outline.sections[i].sh_type != SHT_SYMTAB)
			write_contents(&outline, &outline.sections[i], out);
	head->e_shoff = out->len;
	for (size_t i = 0; i < head->e_shnum; i++)
		if (!i || outline.numbers[i])
			append(out, &outline.sections[i], sizeof(Elf64_Shdr));
	head->e_shstrndx = outline.numbers[head->e_shstrndx];
	head->e_shnum = count;
	memcpy(out->data, head, sizeof(*head));
	arena_free(&outline.arena);
}

int outline_open(struct bpf_object_skeleton *skeleton)
{
	AUTO(buf_free) struct buf outline = { 0 };

	outline_write((struct str){ skeleton->data, skeleton->data_sz }, &outline);
	skeleton->data = outline.data;
	skeleton->data_sz = outline.len;
	return bpf_object__open_skeleton(skeleton, NULL);
}
