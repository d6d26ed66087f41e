// SPDX-License-Identifier: MIT
#include "elf/functions.h"

#include <lzma.h>
#include <sys/mman.h>

#include "elf/go.h"
#include "elf/plt.h"

#define MAX_MINI_DEBUG_SIZE (128 * MIB)

/* A symbol without a size could only be matched by guessing where it ends. */
static bool locate_function(const struct image *image, const GElf_Sym *symbol, __u64 *ret_offset)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_size &&
	       symbol->st_shndx != SHN_UNDEF &&
	       image_offset(image, symbol->st_value, symbol->st_size, ret_offset);
}

static int add_section(struct elf_file *file, Elf_Scn *section, struct symtab *symtab)
{
	struct image *image = &symtab->image;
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
		__u64 offset;

		if (!name || !*name || !locate_function(image, &symbol, &offset))
			continue;
		/* .symtab appends the symbol's version to its name, and .dynsym does not. */
		if (strstr(name, "@GLIBC") || strstr(name, "@@"))
			name = (plain = strndup(name, strcspn(name, "@"))) ?: name;
		err = symtab_add(symtab, name, offset, symbol.st_size,
				 GELF_ST_BIND(symbol.st_info) != STB_LOCAL);
		image->has_symtab |= GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
	}
	return err;
}

int elf_add_symbols(struct elf_file *file, struct symtab *symtab)
{
	int err = 0;

	for (Elf_Scn *section = NULL; !err && (section = elf_nextscn(file->elf, section));)
		err = add_section(file, section, symtab);
	return err;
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

	return data && !elf_file_open(unpack_xz(data), &inner) ? elf_add_symbols(&inner, symtab) :
								 0;
}

int elf_add_functions(struct elf_file *file, struct symtab *symtab)
{
	int err;

	symtab->image = file->image;
	err = elf_add_symbols(file, symtab);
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
	return plt_add_functions(file, symtab);
}
