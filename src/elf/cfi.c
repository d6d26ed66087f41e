// SPDX-License-Identifier: MIT
/* Turns DWARF CFI into unwind rules. libdw runs the CFI, and this keeps what the sampler can use. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "elf/fdes.h"
#include "elf/frame.h"

#define PLT_ENTRY_SIZE 16

/* Where the CFI says that the caller's value of a register is. */
struct saved_register {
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

DEFINE_RELEASE(end_elf, Elf *, elf_end)
DEFINE_RELEASE(end_cfi, Dwarf_CFI *, dwarf_cfi_end)
DEFINE_RELEASE(end_dwarf, Dwarf *, dwarf_end)

static bool read_based(const Dwarf_Op *op, int *base, __s64 *offset)
{
	*base = op->atom == DW_OP_bregx ? (int)MIN(op->number, UINT8_MAX) : op->atom - DW_OP_breg0;
	*offset = (__s64)(op->atom == DW_OP_bregx ? op->number2 : op->number);
	return *base >= 0 && *base < 32;
}

static struct saved_register locate(Dwarf_Frame *frame, int number)
{
	struct saved_register saved = { .kind = ELSEWHERE };
	Dwarf_Op memory[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, memory, &ops, &count))
		return saved;
	if (!count)
		return (struct saved_register){ .kind = ops ? UNDEFINED : SAME };
	if (count == 1 && ops->atom == DW_OP_regx && ops->number < 32)
		return (struct saved_register){ .kind = IN_REGISTER, .base = (int)ops->number };
	if (ops->atom != DW_OP_call_frame_cfa || count > 2)
		return saved;
	if (count == 1 || ops[1].atom == DW_OP_plus_uconst)
		return (struct saved_register){ .kind = AT_CFA,
						.offset = count == 1 ? 0 : (__s64)ops[1].number };
	if (read_based(&ops[1], &saved.base, &saved.offset))
		saved.kind = AT_REGISTER;
	return saved;
}

/* Accepts a CFA of register + offset, or for a realigned frame *(register + offset) + addend. */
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

/* OpenSSL's Montgomery multiplication has a CFA of *(register + offset + 8 * index) + addend. */
static bool take_indexed_cfa(const Dwarf_Op *ops, size_t count, struct rule *rule)
{
	__s64 offset;
	int index;

	if (count != 7 || !read_based(&ops[1], &index, &offset) || offset ||
	    ops[2].atom != DW_OP_lit8 || ops[3].atom != DW_OP_mul || ops[4].atom != DW_OP_plus ||
	    !take_cfa((const Dwarf_Op[]){ ops[0], ops[5], ops[6] }, 3, rule))
		return false;
	rule->extension = RULE_INDEXED_CFA;
	rule->ra_register = index;
	return true;
}

static bool is_slot(const struct saved_register *saved)
{
	return saved->offset == (__s32)saved->offset && saved->offset % 8 == 0;
}

static struct rule rule_of(Dwarf_Frame *frame, int ra_number, const struct abi *abi,
			   const Dwarf_Op *cfa, size_t count)
{
	const struct saved_register ra = locate(frame, ra_number), fp = locate(frame, abi->fp),
				    bx = locate(frame, abi->bx);
	struct rule rule = {};

	if (ra.kind == UNDEFINED)
		return (struct rule){ .kind = RULE_OUTERMOST };
	if (!(take_cfa(cfa, count, &rule) ||
	      (ra.kind == AT_CFA && take_indexed_cfa(cfa, count, &rule))) ||
	    ra.kind == AT_REGISTER || ra.kind == ELSEWHERE || !is_slot(&ra) || !is_slot(&fp))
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
	if (rule.extension)
		rule.kind = RULE_UNSUPPORTED;
	else if (!rule.flags && (rule.from_fp || rule.cfa_register == abi->sp))
		rule.kind = RULE_PLAIN;
	else
		rule.kind = RULE_GENERAL;
	return rule;
}

/*
 * GNU ld describes a whole PLT with one expression: the CFA is 8 bytes higher once an entry has run
 * its push. Returns the offset in an entry at which the push ends, or 0 for any other expression.
 */
static unsigned int plt_push_end(const Dwarf_Op *ops, size_t count)
{
	static const __u8 atoms[] = { DW_OP_breg7, DW_OP_breg16, DW_OP_lit15, DW_OP_and, 0,
				      DW_OP_ge,	   DW_OP_lit3,	 DW_OP_shl,   DW_OP_plus };

	for (size_t i = 0; i < ARRAY_SIZE(atoms); i++)
		if (count != ARRAY_SIZE(atoms) || (atoms[i] && ops[i].atom != atoms[i]))
			return 0;
	return (unsigned int)(ops[4].atom - DW_OP_lit0) % PLT_ENTRY_SIZE;
}

/*
 * Adds the row at this address and returns its end, or 0 on failure. Stores its rule in *state,
 * unless the rule depends on the address.
 */
static __u64 add_row(struct rows *rows, Dwarf_CFI *cfi, __u64 address, struct fde_state *state)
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
		return end;
	}
	state->rule = is_signal ?
			      (struct rule){ .kind = RULE_SIGNAL } :
			      rule_of(frame, ra_number, abi_of(rows->file->machine), cfa, count);
	state->has_rule = true;
	rows_add(rows, address, end, state->rule);
	return end;
}

/* The slow way: asks libdw for each row from address to end. */
static void add_rows_until(struct rows *rows, Dwarf_CFI *cfi, __u64 address, __u64 end)
{
	for (__u64 next; address < end; address = next)
		if ((next = add_row(rows, cfi, address, &(struct fde_state){})) <= address)
			break;
}

static void add_function(struct rows *rows, Dwarf_CFI *cfi, struct fde_states *states,
			 const struct fde *fde)
{
	struct fde_walk walk = { .rest = *fde };

	for (__u64 address = fde->start; address < fde->end; address = walk.rest.start) {
		struct fde_state *state = fde_next_row(&walk, states), found = {};

		if (!state) {
			add_rows_until(rows, cfi, address, fde->end);
			return;
		}
		if (state->has_rule) {
			rows_add(rows, address, walk.rest.start, state->rule);
		} else if (address < walk.rest.start) {
			__u64 end = add_row(rows, cfi, address, &found);

			/* If the ends differ, this is a PLT or libdw used an overlapping FDE. */
			if (end == walk.rest.start) {
				state->rule = found.rule;
				state->has_rule = found.has_rule;
			} else if (end > address) {
				add_rows_until(rows, cfi, end, walk.rest.start);
			}
		}
	}
}

static void add_functions(struct rows *rows, Dwarf_CFI *cfi, const struct fde *fdes, size_t count)
{
	struct fde_states states = {};

	for (size_t i = 0; cfi && i < count && !rows->err; i++)
		add_function(rows, cfi, &states, &fdes[i]);
	dict_clear(&states.by_instruction, NULL);
}

/*
 * If no section is named .eh_frame, libdw reads the whole file, and libelf then never frees what it
 * had read before. So such a file gets a second handle, which reads the whole file first.
 */
static Elf *reopen_without_eh_frame(struct elf_file *file)
{
	GElf_Shdr header;
	Elf *elf = elf_section(file, ".eh_frame", &header) ? NULL :
							     elf_begin(file->fd, ELF_C_READ, NULL);

	elf_rawfile(elf, NULL);
	return elf;
}

void cfi_add_eh_frame_rows(struct rows *rows)
{
	AUTO(free_ptr) struct fde *fdes = NULL;
	const size_t count = fdes_list(rows, &fdes);
	AUTO(end_elf) Elf *whole = count ? reopen_without_eh_frame(rows->file) : NULL;
	AUTO(end_cfi) Dwarf_CFI *cfi = count ? dwarf_getcfi_elf(whole ?: rows->file->elf) : NULL;

	add_functions(rows, cfi, fdes, count);
}

__u64 cfi_end_of_row(struct elf_file *file, __u64 address)
{
	AUTO(end_elf) Elf *whole = reopen_without_eh_frame(file);
	AUTO(end_cfi) Dwarf_CFI *cfi = dwarf_getcfi_elf(whole ?: file->elf);
	AUTO(free_ptr) Dwarf_Frame *frame = NULL;
	Dwarf_Addr end = address;

	if (cfi && dwarf_cfi_addrframe(cfi, address, &frame) == 0)
		dwarf_frame_info(frame, NULL, &end, NULL);
	return end;
}

/* libdw reads and decompresses every debug section that it sees, which can be gigabytes. */
static Dwarf *open_one_section(const struct elf_file *file, const Elf_Scn *kept)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (section == kept || !gelf_getshdr(section, &header) ||
		    header.sh_type == SHT_STRTAB)
			continue;
		header.sh_type = SHT_NOBITS;
		gelf_update_shdr(section, &header);
	}
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

void cfi_add_debug_frame_rows(struct rows *rows)
{
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;
	AUTO(end_dwarf) Dwarf *dwarf = NULL;
	AUTO(free_ptr) struct fde *fdes = NULL;
	size_t count, needed = 0;
	GElf_Shdr header;
	Elf_Scn *section;

	/* This opens the file again, because open_one_section() changes its headers. */
	if (!elf_section(rows->file, ".debug_frame", &header) ||
	    elf_file_open(dup(rows->file->fd), &file))
		return;
	section = elf_section(&file, ".debug_frame", &header);
	count = fdes_list_debug_frame(rows, elf_section_data(&file, section), &fdes);
	for (size_t i = 0; i < count; i++)
		if (!rows_cover(rows, fdes[i].start))
			fdes[needed++] = fdes[i];
	dwarf = needed ? open_one_section(&file, section) : NULL;
	if (dwarf)
		add_functions(rows, dwarf_getcfi(dwarf), fdes, needed);
}
