// SPDX-License-Identifier: MIT
/* The input is the .gopclntab of a file that has nothing else. */
#include <elf.h>

#include "fuzz.h"

#define NAMES "\0.gopclntab"

struct file {
	Elf64_Ehdr header;
	Elf64_Phdr code;
	Elf64_Shdr sections[3];
	char names[16];
	uint8_t table[];
};

FUZZ(data, size)
{
	AUTO(free_ptr) struct file *file = malloc(sizeof(*file) + size);

	require(file);
	*file = (struct file){
		.header = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
					 EV_CURRENT },
			    .e_type = ET_EXEC,
			    .e_machine = size % 2 ? EM_AARCH64 : EM_X86_64,
			    .e_version = EV_CURRENT,
			    .e_phoff = offsetof(struct file, code),
			    .e_shoff = offsetof(struct file, sections),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 1,
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 3,
			    .e_shstrndx = 1 },
		.code = { .p_type = PT_LOAD, .p_flags = PF_X, .p_filesz = 16 * MIB },
		.sections = { [1] = { .sh_type = SHT_STRTAB,
				      .sh_offset = offsetof(struct file, names),
				      .sh_size = sizeof(NAMES) },
			      { .sh_name = 1,
				.sh_type = SHT_PROGBITS,
				.sh_offset = sizeof(*file),
				.sh_size = size } },
		.names = NAMES,
	};
	memcpy(file->table, data, size);
	read_elf(file, sizeof(*file) + size);
	return 0;
}
