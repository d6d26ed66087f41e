// SPDX-License-Identifier: MIT
#include "elf/functions.h"

#include <gelf.h>

#define MAX_CODE_SEGMENTS 64

DEFINE_RELEASE(end_elf, Elf *, elf_end)

struct code {
	GElf_Phdr segments[MAX_CODE_SEGMENTS];
	size_t count;
};

static void find_code(Elf *elf, struct code *code)
{
	GElf_Phdr segment;

	code->count = 0;
	for (int i = 0; code->count < MAX_CODE_SEGMENTS && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			code->segments[code->count++] = segment;
}

/* A symbol without a size could only be matched by guessing where it ends. */
static bool locate_function(const struct code *code, const GElf_Sym *symbol, __u64 *ret_offset)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || !symbol->st_size ||
	    symbol->st_shndx == SHN_UNDEF)
		return false;
	for (size_t i = 0; i < code->count; i++) {
		const GElf_Phdr *segment = &code->segments[i];
		__u64 within = symbol->st_value - segment->p_vaddr;

		if (within < segment->p_filesz && symbol->st_size <= segment->p_filesz - within) {
			*ret_offset = segment->p_offset + within;
			return true;
		}
	}
	return false;
}

static int add_section(Elf *elf, Elf_Scn *section, const struct code *code, struct symtab *symtab)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *data;
	int err = 0;

	if (!gelf_getshdr(section, &header) ||
	    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
		return 0;
	data = elf_getdata(section, NULL);
	for (int i = 0; !err && data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		__u64 offset;

		if (name && *name && locate_function(code, &symbol, &offset))
			err = symtab_add(symtab, name, offset, symbol.st_size,
					 GELF_ST_BIND(symbol.st_info) != STB_LOCAL);
	}
	return err;
}

int elf_read_functions(int fd, struct symtab *ret)
{
	AUTO(symtab_clear) struct symtab symtab = {};
	AUTO(end_elf) Elf *elf = NULL;
	Elf_Scn *section = NULL;
	struct code code;

	elf_version(EV_CURRENT);
	/* Read, not mapped: a file that is truncated meanwhile must not raise SIGBUS. */
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!elf || elf_kind(elf) != ELF_K_ELF)
		return -ENOEXEC;
	find_code(elf, &code);
	while ((section = elf_nextscn(elf, section))) {
		int err = add_section(elf, section, &code, &symtab);

		if (err)
			return err;
	}
	symtab_sort(&symtab);
	*ret = TAKE(symtab, (struct symtab){});
	return 0;
}
