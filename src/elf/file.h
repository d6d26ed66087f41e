/* SPDX-License-Identifier: MIT */
/* An open ELF file. Nothing in this folder logs, or trusts what it reads. */
#pragma once

#include <gelf.h>

#include "base/image.h"

/* The largest section that is read, after decompression. */
#define MAX_SECTION_SIZE (1024 * MIB)

struct elf_file {
	Elf *elf;
	int fd;
	int machine; /* EM_NONE unless the file is 64-bit and little-endian */
	struct image image;
	struct segment *code; /* every executable segment; the image has only the first few */
	size_t code_count;
	void **buffers; /* decompressed sections, and the copy that sections_rebuild() made */
	size_t buffer_count;
};

#define NO_ELF_FILE ((struct elf_file){ .fd = -1 })

/* Takes ownership of fd, or returns it if it is a negative errno. -ENOEXEC if it is not ELF. */
int elf_file_open(int fd, struct elf_file *ret);

/* Opens this process's vDSO. Every 64-bit process has the same one. */
int elf_file_open_vdso(struct elf_file *ret);
void elf_file_close(struct elf_file *file);

/* Returns "" if the section has no name. */
const char *elf_section_name(const struct elf_file *file, const GElf_Shdr *header);
Elf_Scn *elf_section(const struct elf_file *file, const char *name, GElf_Shdr *ret_header);

/* Returns the decompressed contents, or NULL if the section is missing or empty. */
Elf_Data *elf_section_data(struct elf_file *file, Elf_Scn *section);

/* Converts an address to a file offset. Returns false unless the whole range is code. */
bool elf_code_offset(const struct elf_file *file, __u64 address, __u64 size, __u64 *ret);

/* Finds the loaded segment that has this address, and returns its part from there on. */
bool elf_segment_from(const struct elf_file *file, __u64 address, struct segment *ret);

/* Copies the code at an address. Returns false unless all of it could be read. */
bool elf_read_code(const struct elf_file *file, __u64 address, void *code, size_t size);

/* Returns the link-time address that is stored at that offset in a section, or 0. */
__u64 elf_read_pointer(struct elf_file *file, const GElf_Shdr *home, __u64 offset);

/* Writes "RUNPATH:NAME" on a line for the interpreter and for each library that the file needs. */
void elf_write_needs(struct elf_file *file, FILE *out);
