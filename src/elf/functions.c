// SPDX-License-Identifier: MIT
#include "elf/functions.h"

#include <lzma.h>
#include <sys/mman.h>

#include "elf/fdes.h"
#include "elf/go.h"
#include "elf/plt.h"
#include "elf/unsized.h"

#define MAX_MINI_DEBUG_SIZE (128 * MIB)

/* An image holds only the first few code segments. binary, if not NULL, knows the others. */
static int add_symbol(const char *name, const GElf_Sym *symbol, const struct elf_file *binary,
		      struct symtab *symtab, struct symtab *unsized)
{
	const bool is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
	const int type = GELF_ST_TYPE(symbol->st_info);
	__u64 offset;

	if (!image_offset(&symtab->image, symbol->st_value, symbol->st_size, &offset) &&
	    !(binary && elf_code_offset(binary, symbol->st_value, symbol->st_size, &offset)))
		return 0;
	if (!symbol->st_size)
		return unsized_collect(unsized, name, symbol);
	if (type != STT_FUNC && type != STT_GNU_IFUNC)
		return 0;
	symtab->image.has_symtab |= is_local;
	return symtab_add(symtab, name, offset, symbol->st_size, !is_local);
}

static int add_section(struct elf_file *file, Elf_Scn *section, const struct elf_file *binary,
		       struct symtab *symtab, struct symtab *unsized)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *data;
	int err = 0;

	if (!gelf_getshdr(section, &header) ||
	    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
		return 0;
	data = elf_section_data(file, section);
	elf_section_data(file, elf_getscn(file->elf, header.sh_link));
	for (int i = 0; !err && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		AUTO(free_ptr) char *plain = NULL;

		if (!name || !*name || symbol.st_shndx == SHN_UNDEF)
			continue;
		/* .symtab appends the symbol's version to its name, and .dynsym does not. */
		if (strstr(name, "@GLIBC") || strstr(name, "@@"))
			name = (plain = strndup(name, strcspn(name, "@"))) ?: name;
		err = add_symbol(name, &symbol, binary, symtab, unsized);
	}
	return err;
}

int elf_add_symbols(struct elf_file *file, struct elf_file *binary, struct symtab *symtab)
{
	AUTO(symtab_clear) struct symtab unsized = {};

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		int err = add_section(file, section, binary, symtab, &unsized);

		if (err)
			return err;
	}
	return unsized_add_functions(&unsized, file, binary, symtab);
}

/* Returns a descriptor. */
static int unpack_xz(const Elf_Data *data)
{
	AUTO(lzma_end) lzma_stream stream = { .next_in = data->d_buf, .avail_in = data->d_size };
	AUTO(close_fd) int fd = memfd_create("debugdata", MFD_CLOEXEC);
	lzma_ret result = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_SIZE, 0);
	uint8_t buffer[16 * KIB];

	while (result == LZMA_OK && stream.total_out < MAX_MINI_DEBUG_SIZE) {
		stream.next_out = buffer;
		stream.avail_out = sizeof(buffer);
		result = lzma_code(&stream, LZMA_FINISH);
		if (write(fd, buffer, stream.next_out - buffer) != stream.next_out - buffer)
			return -EIO;
	}
	return result == LZMA_STREAM_END ? TAKE_FD(fd) : -EBADMSG;
}

static int add_mini_debug_info(struct elf_file *file, struct symtab *symtab)
{
	AUTO(elf_file_close) struct elf_file inner = NO_ELF_FILE;
	GElf_Shdr header;
	Elf_Data *data = elf_section_data(file, elf_section(file, ".gnu_debugdata", &header));

	if (!data || elf_file_open(unpack_xz(data), &inner))
		return 0;
	return elf_add_symbols(&inner, file, symtab);
}

/* Stripping removes a function's name, but its FDE still says where it begins and ends. */
static int add_unnamed_functions(struct elf_file *file, struct symtab *symtab)
{
	AUTO(free_ptr) struct fde *fdes = NULL;
	struct rows rows = { .file = file };
	const size_t count = fdes_list(&rows, &fdes);
	int err = rows.err;

	symtab_sort(symtab);
	for (size_t i = 0; !err && i < count; i++) {
		const __u64 size = fdes[i].end - fdes[i].start;
		__u64 offset;

		if (image_offset(&symtab->image, fdes[i].start, size, &offset) &&
		    !symtab_find(symtab, offset))
			err = symtab_add_unnamed(symtab, offset, size);
	}
	return err;
}

int elf_add_functions(struct elf_file *file, struct symtab *symtab)
{
	int err;

	symtab->image = file->image;
	err = elf_add_symbols(file, file, symtab);
	if (err)
		return err;
	if (!symtab->image.has_symtab) {
		err = add_mini_debug_info(file, symtab);
		if (err)
			return err;
		err = go_add_functions(file, symtab);
		if (err)
			return err;
	}
	err = plt_add_functions(file, symtab);
	if (err)
		return err;
	return add_unnamed_functions(file, symtab);
}
