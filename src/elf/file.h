/* SPDX-License-Identifier: MIT */
/* An open ELF file. Nothing in this folder logs, or trusts what it reads. */
#pragma once

#include <gelf.h>

#include "base/image.h"

/* Of one section, once unpacked. */
#define MAX_SECTION_SIZE (1024 * MIB)

struct elf_file {
	Elf *elf;
	int fd;
	int machine; /* EM_NONE unless it is of 64 bits and little-endian */
	struct image image;
	void **buffers; /* that sections have been unpacked into */
	size_t buffer_count;
};

#define NO_ELF_FILE ((struct elf_file){ .fd = -1 })

/* Takes the descriptor, which may be an error instead. -ENOEXEC unless it is of ELF. */
int elf_file_open(int fd, struct elf_file *ret);

/* This process's own, which is that of every other. */
int elf_file_open_vdso(struct elf_file *ret);
void elf_file_close(struct elf_file *file);

/* "" if it has none. */
const char *elf_section_name(const struct elf_file *file, const GElf_Shdr *header);
Elf_Scn *elf_section(const struct elf_file *file, const char *name, GElf_Shdr *ret_header);

/* Unpacked if need be. NULL if there is no such section, or nothing in it. */
Elf_Data *elf_section_data(struct elf_file *file, Elf_Scn *section);

/* Copies code. False unless all of it could be read. */
bool elf_read_code(const struct elf_file *file, __u64 address, void *code, size_t size);

/* The pointer at that offset in a section, as an address of the file; or 0. */
__u64 elf_read_pointer(struct elf_file *file, const GElf_Shdr *home, __u64 offset);

/* A line for each file that this one needs: its own search path, a colon, and a name or a path. */
void elf_write_needs(struct elf_file *file, FILE *out);
