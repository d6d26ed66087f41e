// SPDX-License-Identifier: MIT
/* From .eh_frame to rules. libdw runs the CFI; this picks out what the sampler can follow. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "elf/rows.h"

#define PLT_ENTRY_SIZE 16

/* libdw keeps each FDE in a tree that it searches for every row. With an index it can start afresh.
 */
#define FDES_KEPT 64

struct span {
	__u64 start;
	__u64 end;
};

struct abi {
	int sp, fp, bx;
};

static const struct abi x86_64 = { 7, 6, 3 }, arm64 = { 31, 29, 19 };

/* Where a register of the caller is. */
struct location {
	enum {
		UNDEFINED,
		SAME,
		AT_CFA,
		AT_REGISTER,
		IN_REGISTER,
		ELSEWHERE
	} kind;
	int base;
	__s64 offset;
};

DEFINE_RELEASE(end_cfi, Dwarf_CFI *, dwarf_cfi_end)

static bool read_based(const Dwarf_Op *op, int *base, __s64 *offset)
{
	*base = op->atom == DW_OP_bregx ? (int)MIN(op->number, UINT8_MAX) : op->atom - DW_OP_breg0;
	*offset = (__s64)(op->atom == DW_OP_bregx ? op->number2 : op->number);
	return *base >= 0 && *base < 32;
}

static struct location locate(Dwarf_Frame *frame, int number)
{
	struct location location = { ELSEWHERE };
	Dwarf_Op memory[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, memory, &ops, &count))
		return location;
	if (!count)
		return (struct location){ ops ? UNDEFINED : SAME };
	if (count == 1 && ops->atom == DW_OP_regx && ops->number < 32)
		return (struct location){ IN_REGISTER, (int)ops->number };
	if (ops->atom != DW_OP_call_frame_cfa || count > 2)
		return location;
	if (count == 1 || ops[1].atom == DW_OP_plus_uconst)
		return (struct location){ AT_CFA, .offset = count == 1 ? 0 : (__s64)ops[1].number };
	if (read_based(&ops[1], &location.base, &location.offset))
		location.kind = AT_REGISTER;
	return location;
}

/* register + offset, or for a realigned frame *(register + offset) + addend. */
static bool take_cfa(const Dwarf_Op *ops, size_t count, struct rule *rule)
{
	__s64 offset;
	int base;

	if (!count || count > 3 || !read_based(ops, &base, &offset) || offset != (__s32)offset ||
	    (count > 1 && ops[1].atom != DW_OP_deref) ||
	    (count > 2 && (ops[2].atom != DW_OP_plus_uconst || ops[2].number > INT16_MAX)))
		return false;
	rule->cfa_register = base;
	rule->cfa_offset = (__s32)offset;
	rule->flags |= count > 1 ? RULE_DEREFERENCE : 0;
	rule->cfa_addend = (__s16)(count > 2 ? ops[2].number : 0);
	return true;
}

static bool is_slot(const struct location *location)
{
	return location->offset == (__s32)location->offset && location->offset % 8 == 0;
}

static struct rule rule_of(Dwarf_Frame *frame, int ra_number, const struct abi *abi,
			   const Dwarf_Op *cfa, size_t count)
{
	const struct location ra = locate(frame, ra_number), fp = locate(frame, abi->fp),
			      bx = locate(frame, abi->bx);
	struct rule rule = {};

	if (ra.kind == UNDEFINED)
		return (struct rule){ .kind = RULE_OUTERMOST };
	if (!take_cfa(cfa, count, &rule) || ra.kind == AT_REGISTER || ra.kind == ELSEWHERE ||
	    !is_slot(&ra) || !is_slot(&fp))
		return (struct rule){ .kind = RULE_UNSUPPORTED };
	rule.ra_offset = rule.fp_offset = (__s32)ra.offset;
	if (ra.kind != AT_CFA) {
		rule.flags |= RULE_RA_IN_REGISTER;
		rule.ra_register = ra.kind == SAME ? ra_number : ra.base;
	}
	rule.saves_fp = fp.kind == AT_CFA || (fp.kind == AT_REGISTER && fp.base == abi->fp);
	if (rule.saves_fp) {
		rule.fp_offset = (__s32)fp.offset;
		rule.flags |= fp.kind == AT_REGISTER ? RULE_FP_BY_FP : 0;
	}
	rule.saves_bx = bx.kind == AT_CFA && bx.offset == (__s16)bx.offset;
	rule.bx_offset = (__s16)(rule.saves_bx ? bx.offset : 0);
	rule.from_fp = rule.cfa_register == abi->fp;
	rule.kind = !rule.flags && (rule.from_fp || rule.cfa_register == abi->sp) ? RULE_PLAIN :
										    RULE_GENERAL;
	return rule;
}

/* GNU ld's expression for a PLT: 8 more from some byte of each entry on. Returns that byte, or 0. */
static unsigned int plt_push_end(const Dwarf_Op *ops, size_t count)
{
	static const __u8 atoms[] = { DW_OP_breg7, DW_OP_breg16, DW_OP_lit15, DW_OP_and, 0,
				      DW_OP_ge,	   DW_OP_lit3,	 DW_OP_shl,   DW_OP_plus };

	for (size_t i = 0; i < ARRAY_SIZE(atoms); i++)
		if (count != ARRAY_SIZE(atoms) || (atoms[i] && ops[i].atom != atoms[i]))
			return 0;
	return (unsigned int)(ops[4].atom - DW_OP_lit0) % PLT_ENTRY_SIZE;
}

/* Returns where the row at this address ends, or 0. */
static __u64 add_row(struct rows *rows, Dwarf_CFI *cfi, __u64 address)
{
	AUTO(free_ptr) Dwarf_Frame *frame = NULL;
	unsigned int push_end;
	Dwarf_Addr end;
	Dwarf_Op *cfa;
	size_t count;
	bool is_signal;
	int ra_number;

	if (dwarf_cfi_addrframe(cfi, address, &frame))
		return 0;
	ra_number = dwarf_frame_info(frame, NULL, &end, &is_signal);
	if (dwarf_frame_cfa(frame, &cfa, &count))
		count = 0;
	push_end = plt_push_end(cfa, count);
	if (push_end) {
		bool has_pushed = address % PLT_ENTRY_SIZE >= push_end;

		end = MIN(end, rounddown(address, PLT_ENTRY_SIZE) +
				       (has_pushed ? PLT_ENTRY_SIZE : push_end));
		rows_add(rows, address, end, rule_of_leaf(rows, has_pushed ? 8 : 0));
	} else if (is_signal) {
		rows_add(rows, address, end, (struct rule){ .kind = RULE_SIGNAL });
	} else {
		rows_add(rows, address, end,
			 rule_of(frame, ra_number,
				 rows->file->machine == EM_X86_64 ? &x86_64 : &arm64, cfa, count));
	}
	return end;
}

static size_t encoded_size(__u8 encoding)
{
	return (encoding & 7) == DW_EH_PE_udata2 ? 2 : (encoding & 7) == DW_EH_PE_udata4 ? 4 : 8;
}

/* How a CIE's FDEs give their addresses. */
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

static int compare_spans(const void *left, const void *right)
{
	return COMPARE(((const struct span *)left)->start, ((const struct span *)right)->start);
}

/* libdw finds the FDE for an address, but does not list their addresses. Returns how many, in
 * order. */
static size_t list_functions(struct rows *rows, struct span **spans)
{
	const unsigned char *ident = (unsigned char *)elf_getident(rows->file->elf, NULL);
	Dwarf_Off at = 0, next, known_cie = ~0ULL;
	GElf_Shdr header;
	Elf_Data *data =
		elf_section_data(rows->file, elf_section(rows->file, ".eh_frame", &header));
	Dwarf_CFI_Entry entry, cie;
	__u8 encoding = 0;
	size_t count = 0;

	for (; data && !rows->err && dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0;
	     at = next) {
		__u64 address, size, offset;

		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != known_cie) {
			if (dwarf_next_cfi(ident, data, true, entry.fde.CIE_pointer,
					   &(Dwarf_Off){ 0 }, &cie) ||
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
			address += header.sh_addr + (entry.fde.start - (uint8_t *)data->d_buf);
		rows->err = grow_array(spans, count, sizeof(**spans));
		if (!rows->err && image_offset(&rows->file->image, address, size, &offset))
			(*spans)[count++] = (struct span){ address, address + size };
	}
	if (count)
		qsort(*spans, count, sizeof(**spans), compare_spans);
	return count;
}

void cfi_add_rows(struct rows *rows)
{
	AUTO(free_ptr) struct span *spans = NULL;
	AUTO(end_cfi) Dwarf_CFI *cfi = NULL;
	size_t count = list_functions(rows, &spans);
	GElf_Shdr header;
	const bool has_index = elf_section(rows->file, ".eh_frame_hdr", &header);

	for (size_t i = 0; i < count && !rows->err; i++) {
		if (!cfi || (has_index && i % FDES_KEPT == 0)) {
			end_cfi(&cfi);
			cfi = dwarf_getcfi_elf(rows->file->elf);
		}
		for (__u64 address = spans[i].start, end; cfi && address < spans[i].end;
		     address = end)
			if ((end = add_row(rows, cfi, address)) <= address)
				break;
	}
}
