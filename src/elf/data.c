// SPDX-License-Identifier: MIT
#include "elf/data.h"

static bool find_in_table(struct elf_file *file, const char *table, const char *name, GElf_Sym *ret)
{
	GElf_Shdr header = {};
	Elf_Data *symbols = elf_section_data(file, elf_section(file, table, &header));
	Elf_Data *names = elf_section_data(file, elf_getscn(file->elf, header.sh_link));
	const size_t size = strlen(name) + 1;
	GElf_Sym symbol;

	for (int i = 0; names && gelf_getsym(symbols, i, &symbol); i++) {
		if (symbol.st_shndx != SHN_UNDEF && symbol.st_name + size <= names->d_size &&
		    memcmp((char *)names->d_buf + symbol.st_name, name, size) == 0) {
			*ret = symbol;
			return true;
		}
	}
	return false;
}

bool elf_find_symbol(struct elf_file *file, const char *name, GElf_Sym *ret)
{
	return find_in_table(file, ".dynsym", name, ret) ||
	       find_in_table(file, ".symtab", name, ret);
}

bool elf_read_data(const struct elf_file *file, __u64 address, void *data, size_t size)
{
	struct segment rest;

	return elf_segment_from(file, address, &rest) && size <= rest.size &&
	       pread(file->fd, data, size, (off_t)rest.offset) == (ssize_t)size;
}

__u64 elf_pointer_at(struct elf_file *file, __u64 address)
{
	struct segment rest;

	if (!elf_segment_from(file, address, &rest))
		return 0;
	return elf_read_pointer(file,
				&(GElf_Shdr){ .sh_addr = address,
					      .sh_offset = rest.offset,
					      .sh_size = rest.size },
				0);
}

bool elf_string_at(const struct elf_file *file, __u64 address, char *text, size_t size)
{
	struct segment rest;

	if (!address || !elf_segment_from(file, address, &rest))
		return false;
	size = MIN(size, rest.size);
	return elf_read_data(file, address, text, size) && memchr(text, '\0', size);
}
