/* SPDX-License-Identifier: MIT */
/* The parts of the ELF-64 format that the programs read from a process's memory. */
#pragma once

#include "types.h"

#define ELF_MAGIC	0x464c457f /* "\177ELF" */
#define ELFCLASS64	2
#define PT_LOAD		1
#define PT_NOTE		4
#define PF_X		1
#define NT_GNU_BUILD_ID 3
#define ELF_NOTE_GNU	0x00554e47 /* "GNU" */

struct elf64_header {
	__u32 magic;
	__u8 class;
	__u8 ident[11];
	__u16 e_type;
	__u16 e_machine;
	__u32 e_version;
	__u64 e_entry;
	__u64 e_phoff;
	__u64 e_shoff;
	__u32 e_flags;
	__u16 e_ehsize;
	__u16 e_phentsize;
	__u16 e_phnum;
};

struct elf64_segment {
	__u32 p_type;
	__u32 p_flags;
	__u64 p_offset;
	__u64 p_vaddr;
	__u64 p_paddr;
	__u64 p_filesz;
	__u64 p_memsz;
	__u64 p_align;
};

struct elf64_note {
	__u32 n_namesz;
	__u32 n_descsz;
	__u32 n_type;
	__u32 name; /* its first four bytes */
};
