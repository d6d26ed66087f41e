// SPDX-License-Identifier: MIT
/* The masks are those of the Arm Architecture Reference Manual's A64 encoding index. */
#include "elf/decode.h"

#define SP_OR_ZERO 31 /* which of the two depends on the instruction */

#define CALL_CLOBBERS 0x4007ffff /* x0 to x18, and the link register */

/* How many instructions after an adrp its add is looked for. */
#define ADRP_REACH 6

#define POST_INDEX 1
#define PRE_INDEX  3

static __u32 field(__u32 word, int low, int width)
{
	return word >> low & ((1U << width) - 1);
}

static __s64 signed_field(__u32 word, int low, int width)
{
	const __s64 sign = 1 << (width - 1);

	return (field(word, low, width) ^ sign) - sign;
}

static void clobber_unless_zero(struct decoded *out, __u32 reg)
{
	if (reg != SP_OR_ZERO)
		out->clobbered |= 1U << reg;
}

static void decode_branch(__u32 word, __u64 address, struct decoded *out)
{
	static const enum flow by_register[] = { FLOW_INDIRECT, FLOW_CALL, FLOW_RETURN, FLOW_TRAP };

	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		out->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		out->target = address + 4 * signed_field(word, 0, 26);
	} else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) { /* b.cond, cbz */
		out->flow = FLOW_BRANCH;
		out->target = address + 4 * signed_field(word, 5, 19);
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz */
		out->flow = FLOW_BRANCH;
		out->target = address + 4 * signed_field(word, 5, 14);
	} else if (word == 0xd61f0220) { /* br x17, which ends a PLT stub */
		out->flow = FLOW_RETURN;
	} else if ((word & 0xfe000000) == 0xd6000000) { /* br, blr, ret */
		out->flow = by_register[field(word, 21, 2)];
	} else if (word >> 24 == 0xd4) { /* svc, brk */
		out->flow = (word & 0xffe0001f) == 0xd4000001 ? FLOW_SYSCALL : FLOW_TRAP;
	} else if (word == 0xd503201f) {
		out->flow = FLOW_NOP;
	}
	if (out->flow == FLOW_CALL)
		out->clobbered = CALL_CLOBBERS;
}

static void add_transfer(__u32 word, __u32 reg, __s64 offset, struct decoded *out)
{
	const bool is_vector = field(word, 26, 1), is_load = field(word, 22, 1);

	if (!is_vector && reg != SP_OR_ZERO)
		decoded_add(out, is_load ? OP_LOAD : OP_STORE, (int)reg, (int)field(word, 5, 5),
			    offset);
}

static void decode_memory(__u32 word, struct decoded *out)
{
	const __u32 reg = field(word, 0, 5), base = field(word, 5, 5);
	const bool is_vector = field(word, 26, 1), is_64_bit = (word & 0xc0800000) == 0xc0000000;
	__s64 offset = 0;
	__u32 mode = 0;

	if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
		mode = field(word, 23, 2);
		offset = signed_field(word, 15, 7) * (4 << (is_vector ? word >> 30 : word >> 31));
		if (word >> 31) {
			add_transfer(word, reg, mode == POST_INDEX ? 0 : offset, out);
			add_transfer(word, field(word, 10, 5),
				     (mode == POST_INDEX ? 0 : offset) + 8, out);
		} else if (!is_vector && field(word, 22, 1)) {
			clobber_unless_zero(out, field(word, 10, 5));
		}
	} else if ((word & 0x3b200000) == 0x38000000) { /* ldr, str with a signed offset */
		mode = field(word, 10, 2);
		offset = signed_field(word, 12, 9);
		if (is_64_bit)
			add_transfer(word, reg, mode == POST_INDEX ? 0 : offset, out);
	} else if ((word & 0x3b000000) == 0x39000000 && is_64_bit) { /* with a scaled offset */
		add_transfer(word, reg, 8LL * field(word, 10, 12), out);
	}
	if (!out->count && !is_vector && field(word, 22, 1))
		clobber_unless_zero(out, reg);
	if (mode == POST_INDEX || mode == PRE_INDEX)
		decoded_add(out, OP_ADD, (int)base, (int)base, offset);
}

static void decode_arithmetic(__u32 word, struct decoded *out)
{
	const int reg = (int)field(word, 0, 5), first = (int)field(word, 5, 5),
		  second = (int)field(word, 16, 5);
	const bool subtracts = field(word, 30, 1);

	if ((word & 0xbf800000) == 0x91000000) { /* add, sub with a number */
		const __s64 number = field(word, 10, 12) << 12 * field(word, 22, 1);

		decoded_add(out, OP_ADD, reg, first, subtracts ? -number : number);
	} else if ((word & 0xbfe0fc00) == 0x8b206000 && reg == first) { /* add, sub sp, sp, xN */
		decoded_add(out, subtracts ? OP_SUB_REGISTER : OP_ADD_REGISTER, reg, second, 0);
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0 && reg != SP_OR_ZERO) { /* mov */
		decoded_add(out, second == SP_OR_ZERO ? OP_SET : OP_ADD, reg, second, 0);
	} else if ((word & 0x7fe00000) == 0x52800000 && reg != SP_OR_ZERO) { /* movz */
		decoded_add(out, OP_SET, reg, 0, field(word, 5, 16));
	} else if ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000) {
		out->clobbered = 1U << reg; /* other forms of add and sub, and and, can write sp */
	} else {
		clobber_unless_zero(out, reg);
	}
}

static __s64 adr_distance(__u32 word)
{
	return 4 * signed_field(word, 5, 19) + field(word, 29, 2);
}

static __u64 adrp_page(__u32 word, __u64 address)
{
	return rounddown(address, 4096) + 4096 * adr_distance(word);
}

/* Returns the address that an adr computes, or an adrp with the add that follows it; or 0. */
static __u64 reference_of(__u32 word, const __u8 *code, size_t size, __u64 address)
{
	if (!(word >> 31))
		return address + adr_distance(word);
	for (size_t at = 4; at + 4 <= size && at / 4 <= ADRP_REACH; at += 4) {
		__u32 next;

		memcpy(&next, code + at, sizeof(next));
		if ((next & 0xffc00000) == 0x91000000 && field(next, 5, 5) == field(word, 0, 5))
			return adrp_page(word, address) + field(next, 10, 12);
	}
	return 0;
}

void decode_arm64(const __u8 *code, size_t size, __u64 address, struct decoded *ret)
{
	__u32 word = 0;

	*ret = (struct decoded){ .size = MIN(size, sizeof(word)) };
	if (size >= sizeof(word))
		memcpy(&word, code, sizeof(word));
	if (!field(word, 25, 4))
		ret->flow = FLOW_INVALID;
	else if ((word & 0x1c000000) == 0x14000000)
		decode_branch(word, address, ret);
	else if ((word & 0x0a000000) == 0x08000000)
		decode_memory(word, ret);
	else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
		decode_arithmetic(word, ret);
	else if ((word & 0xffa0f800) == 0x04205000) /* addvl, addpl: by the SVE vector length */
		ret->clobbered = 1U << field(word, 0, 5);
	if ((word & 0x1f000000) == 0x10000000)
		ret->reference = reference_of(word, code, size, address);
	ret->is_adrp = (word & 0x9f000000) == 0x90000000;
	if (ret->is_adrp)
		ret->constant = adrp_page(word, address);
}
