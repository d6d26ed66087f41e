// SPDX-License-Identifier: MIT
#include "elf/fdes.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define HIGH_BITS	    0xc0 /* the opcode, if the low bits hold the first operand */
#define LONGEST_INSTRUCTION 56

/* In .eh_frame_hdr, the address of .eh_frame follows a version and three encodings. */
#define EH_FRAME_POINTER_AT 4

struct cfi_section {
	Elf_Data *data;
	__u64 address;
	bool is_eh_frame;
	bool has_exact_size; /* otherwise it ends at its first terminator */
};

/* The operands of each instruction that changes a rule: 'n' is a LEB128, 'b' a size and a block. */
static const char *const operands[] = {
	[DW_CFA_offset_extended] = "nn",
	[DW_CFA_restore_extended] = "n",
	[DW_CFA_undefined] = "n",
	[DW_CFA_same_value] = "n",
	[DW_CFA_register] = "nn",
	[DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "nb",
	[DW_CFA_offset_extended_sf] = "nn",
	[DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_AARCH64_negate_ra_state] = "",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_offset] = "n",
	[DW_CFA_restore] = "",
};

static bool skip_operands(struct fde *fde, const char *kinds)
{
	for (; *kinds; kinds++) {
		__u64 number = 0, byte = 0x80;

		for (int shift = 0; byte & 0x80; shift += 7) {
			if (fde->instruction == fde->instructions_end || shift >= 64)
				return false;
			byte = *fde->instruction++;
			number |= (byte & 0x7f) << shift;
		}
		if (*kinds == 'b' && number > (size_t)(fde->instructions_end - fde->instruction))
			return false;
		fde->instruction += *kinds == 'b' ? number : 0;
	}
	return true;
}

static size_t encoded_size(__u8 encoding)
{
	return (encoding & 7) == DW_EH_PE_udata2 ? 2 : (encoding & 7) == DW_EH_PE_udata4 ? 4 : 8;
}

/* Returns the encoding of the addresses in this CIE's FDEs. */
static __u8 address_encoding(const Dwarf_CIE *cie)
{
	size_t at = 0;

	for (const char *letter = cie->augmentation; *letter && at < cie->augmentation_data_size;
	     letter++) {
		if (*letter == 'R')
			return cie->augmentation_data[at];
		if (*letter == 'P')
			at += encoded_size(cie->augmentation_data[at]);
		at += *letter == 'P' || *letter == 'L';
	}
	return DW_EH_PE_absptr;
}

static __u64 read_encoded(const uint8_t *bytes, __u8 encoding)
{
	size_t size = encoded_size(encoding);
	__u64 value = 0, sign = encoding & DW_EH_PE_signed ? 1ULL << (8 * size - 1) : 0;

	memcpy(&value, bytes, size);
	return (value ^ sign) - sign;
}

static int compare_fdes(const void *left, const void *right)
{
	return COMPARE(((const struct fde *)left)->start, ((const struct fde *)right)->start);
}

/* Reads the entry at *at or after any terminators there, and moves *at past it. */
static bool next_entry(const struct elf_file *file, const struct cfi_section *section,
		       Dwarf_Off *at, Dwarf_CFI_Entry *entry)
{
	const unsigned char *ident = (unsigned char *)elf_getident(file->elf, NULL);

	/* Linkers can leave the terminator of an input file, a zero length, among the entries. */
	for (; *at < section->data->d_size; *at += 4) {
		Dwarf_Off next;
		int result = dwarf_next_cfi(ident, section->data, section->is_eh_frame, *at, &next,
					    entry);

		if (!result) {
			*at = next;
			return true;
		}
		if (result < 0 || !section->has_exact_size)
			break;
	}
	return false;
}

static size_t list_section(struct rows *rows, const struct cfi_section *section, struct fde **fdes)
{
	const Elf_Data *data = section->data;
	Dwarf_Off known_cie = ~0ULL;
	Dwarf_CFI_Entry entry, cie = { .cie.augmentation = "" };
	__u8 encoding = 0;
	size_t count = 0;

	for (Dwarf_Off at = 0;
	     data && !rows->err && next_entry(rows->file, section, &at, &entry);) {
		__u64 address, size, offset;
		struct fde *fde;

		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != known_cie) {
			known_cie = ~0ULL;
			if (!next_entry(rows->file, section, &(Dwarf_Off){ entry.fde.CIE_pointer },
					&cie) ||
			    !dwarf_cfi_cie_p(&cie))
				continue;
			known_cie = entry.fde.CIE_pointer;
			encoding = address_encoding(&cie.cie);
		}
		if ((size_t)(entry.fde.end - entry.fde.start) < 2 * encoded_size(encoding))
			continue;
		address = read_encoded(entry.fde.start, encoding);
		size = read_encoded(entry.fde.start + encoded_size(encoding), encoding);
		if ((encoding & 0x70) == DW_EH_PE_pcrel)
			address += section->address + (entry.fde.start - (uint8_t *)data->d_buf);
		rows->err = grow_array(fdes, count, sizeof(**fdes));
		/* In .debug_frame, a function that the linker has discarded has address 0. */
		if (rows->err || !address || !elf_code_offset(rows->file, address, size, &offset))
			continue;
		fde = &(*fdes)[count++];
		*fde = (struct fde){
			.start = address,
			.end = address + size,
			.instruction = entry.fde.start + 2 * encoded_size(encoding),
			.instructions_end = entry.fde.end,
			.cie = known_cie,
			.code_alignment = cie.cie.code_alignment_factor,
		};
		if (*cie.cie.augmentation == 'z' && !skip_operands(fde, "b"))
			fde->instruction = NULL;
	}
	if (count)
		qsort(*fdes, count, sizeof(**fdes), compare_fdes);
	return count;
}

/* Finds .eh_frame as the C++ runtime does, for a file that has no section of that name. */
static struct cfi_section eh_frame_by_segment(const struct elf_file *file)
{
	__u8 header[EH_FRAME_POINTER_AT + sizeof(__u64)];
	struct segment rest;
	GElf_Phdr segment;
	__u64 address;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_GNU_EH_FRAME ||
		    pread(file->fd, header, sizeof(header), (off_t)segment.p_offset) !=
			    sizeof(header))
			continue;
		address = read_encoded(header + EH_FRAME_POINTER_AT, header[1]);
		if ((header[1] & 0x70) == DW_EH_PE_pcrel)
			address += segment.p_vaddr + EH_FRAME_POINTER_AT;
		if (elf_segment_from(file, address, &rest) && rest.size <= MAX_SECTION_SIZE)
			return (struct cfi_section){
				.data = elf_getdata_rawchunk(file->elf, (off_t)rest.offset,
							     rest.size, ELF_T_BYTE),
				.address = address,
				.is_eh_frame = true,
			};
	}
	return (struct cfi_section){};
}

size_t fdes_list(struct rows *rows, struct fde **fdes)
{
	struct cfi_section section = { .is_eh_frame = true, .has_exact_size = true };
	GElf_Shdr header;

	section.data = elf_section_data(rows->file, elf_section(rows->file, ".eh_frame", &header));
	if (section.data)
		section.address = header.sh_addr;
	else
		section = eh_frame_by_segment(rows->file);
	return list_section(rows, &section, fdes);
}

size_t fdes_list_debug_frame(struct rows *rows, Elf_Data *data, struct fde **fdes)
{
	return list_section(rows, &(struct cfi_section){ .data = data, .has_exact_size = true },
			    fdes);
}

/* If the next instruction is an advance, consumes it and returns its distance. Otherwise -1. */
static __s64 take_advance(struct fde *fde)
{
	const __u8 code = *fde->instruction;
	const size_t size = code >= DW_CFA_advance_loc1 && code <= DW_CFA_advance_loc4 ?
				    1 << (code - DW_CFA_advance_loc1) :
				    0;
	__u32 distance = size ? 0 : code & ~HIGH_BITS;

	if (size ? size >= (size_t)(fde->instructions_end - fde->instruction) :
		   (code & HIGH_BITS) != DW_CFA_advance_loc)
		return -1;
	memcpy(&distance, fde->instruction + 1, size);
	fde->instruction += 1 + size;
	return distance;
}

static struct fde_state *state_after(struct fde_states *states, const struct fde_state *state,
				     const void *instruction, size_t size)
{
	struct {
		const struct fde_state *state;
		__u8 instruction[LONGEST_INSTRUCTION];
	} key = { .state = state };

	if (size > LONGEST_INSTRUCTION)
		return NULL;
	memcpy(key.instruction, instruction, size);
	return dict_get(&states->by_instruction, &key, sizeof(void *) + size, sizeof(*state), NULL);
}

static struct fde_state *take_change(struct fde_walk *walk, struct fde_states *states)
{
	const __u8 *instruction = walk->rest.instruction++;
	const __u8 code = *instruction & HIGH_BITS ?: *instruction;
	const struct fde_state *before = walk->state;
	struct fde_state *after;

	switch (code) {
	case DW_CFA_nop:
		return walk->state;
	case DW_CFA_remember_state:
		return walk->depth < MAX_REMEMBERED ?
			       walk->remembered[walk->depth++] = walk->state :
			       NULL;
	case DW_CFA_restore_state:
		return walk->depth ? walk->remembered[--walk->depth] : NULL;
	default:
		break;
	}
	if (!operands[code] || !skip_operands(&walk->rest, operands[code]))
		return NULL;
	if (code == DW_CFA_GNU_args_size)
		return walk->state;
	/* One offset replaces another, or each push of an argument would lead to a new state. */
	if (code == DW_CFA_def_cfa_offset)
		before = before->before_offset ?: before;
	after = state_after(states, before, instruction, walk->rest.instruction - instruction);
	if (after && code == DW_CFA_def_cfa_offset)
		after->before_offset = before;
	return after;
}

struct fde_state *fde_next_row(struct fde_walk *walk, struct fde_states *states)
{
	struct fde *rest = &walk->rest;

	if (!walk->state && rest->instruction)
		walk->state = state_after(states, NULL, &rest->cie, sizeof(rest->cie));
	while (walk->state && rest->instruction < rest->instructions_end) {
		const __s64 distance = take_advance(rest);

		if (distance >= 0) {
			rest->start +=
				MIN(distance * rest->code_alignment, rest->end - rest->start);
			return walk->state;
		}
		walk->state = take_change(walk, states);
	}
	rest->start = rest->end;
	return walk->state;
}
