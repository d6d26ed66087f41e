// SPDX-License-Identifier: MIT
#include "elf/decode.h"

#ifdef __x86_64__

#include <Zydis/Zydis.h>

#define BP   6
#define SP   7
#define NONE (-1)

#define CALL_CLOBBERS 0x0f37 /* ax, dx, cx, si, di and r8 to r11 */

/* Returns the DWARF number of the general register that this one is a part of, or NONE. */
static int number_of(ZydisRegister reg)
{
	static const __u8 numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	const size_t index = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) -
			     ZYDIS_REGISTER_RAX;

	return index < ARRAY_SIZE(numbers) ? numbers[index] : NONE;
}

static int register_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value) : NONE;
}

/* Returns the register of an operand of the form offset(register), or NONE. */
static int base_of(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
		return NONE;
	return number_of(operand->mem.base);
}

static bool is_pc_relative(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       operand->mem.base == ZYDIS_REGISTER_RIP;
}

static enum flow flow_of(const ZydisDecodedInstruction *instruction,
			 const ZydisDecodedOperand *first)
{
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return FLOW_NOP;
	case ZYDIS_MNEMONIC_SYSCALL:
		return FLOW_SYSCALL;
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_JMP:
		if (first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return FLOW_JUMP;
		return is_pc_relative(first) ? FLOW_RETURN : FLOW_INDIRECT;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_TRAP;
	default:
		return instruction->meta.category == ZYDIS_CATEGORY_COND_BR ? FLOW_BRANCH :
									      FLOW_NEXT;
	}
}

static void decode_move(const ZydisDecodedOperand *to, const ZydisDecodedOperand *from,
			struct decoded *out)
{
	if (register_of(to) != NONE && register_of(from) != NONE)
		decoded_add(out, OP_ADD, register_of(to), register_of(from), 0);
	else if (register_of(to) != NONE && base_of(from) != NONE)
		decoded_add(out, OP_LOAD, register_of(to), base_of(from), from->mem.disp.value);
	else if (base_of(to) != NONE && register_of(from) != NONE)
		decoded_add(out, OP_STORE, register_of(from), base_of(to), to->mem.disp.value);
}

/* The instructions by which 64-bit values get into and out of a frame. */
static void decode_operations(ZydisMnemonic mnemonic, const ZydisDecodedOperand operands[static 2],
			      struct decoded *out)
{
	const ZydisDecodedOperand *source = &operands[1];
	const int reg = register_of(&operands[0]);

	switch (mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		if (reg != NONE)
			decoded_add(out, OP_STORE, reg, SP, -8);
		decoded_add(out, OP_ADD, SP, SP, -8);
		break;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		if (reg != NONE)
			decoded_add(out, OP_LOAD, reg, SP, 0);
		decoded_add(out, OP_ADD, SP, SP, 8);
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		decoded_add(out, OP_ADD, SP, BP, 0);
		decoded_add(out, OP_LOAD, BP, SP, 0);
		decoded_add(out, OP_ADD, SP, SP, 8);
		break;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (reg != NONE && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			decoded_add(out, OP_ADD, reg, reg,
				    mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s :
								     -source->imm.value.s);
		break;
	case ZYDIS_MNEMONIC_LEA:
		if (base_of(source) != NONE)
			decoded_add(out, OP_ADD, reg, base_of(source), source->mem.disp.value);
		break;
	case ZYDIS_MNEMONIC_MOV:
		decode_move(&operands[0], source, out);
		break;
	default:
		break;
	}
}

void decode_x86(const __u8 *code, size_t size, __u64 address, struct decoded *ret)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	*ret = (struct decoded){ .flow = FLOW_INVALID, .size = 1 };
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	/* Zeros decode as an add, but they are padding. */
	if ((size >= 2 && !code[0] && !code[1]) ||
	    ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, size, &instruction, operands)))
		return;
	ret->size = instruction.length;
	ret->flow = flow_of(&instruction, &operands[0]);
	if (instruction.raw.imm[0].is_relative)
		ret->target = address + ret->size + instruction.raw.imm[0].value.s;
	else if (instruction.mnemonic == ZYDIS_MNEMONIC_MOV && instruction.raw.imm[0].size)
		ret->reference = instruction.raw.imm[0].value.u;
	else if (instruction.mnemonic == ZYDIS_MNEMONIC_LEA && is_pc_relative(&operands[1]))
		ret->reference = address + ret->size + operands[1].mem.disp.value;

	if (instruction.mnemonic == ZYDIS_MNEMONIC_MOV && instruction.operand_width == 64 &&
	    is_pc_relative(&operands[0]) && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		ret->stores_at = address + ret->size + operands[0].mem.disp.value;
		ret->constant = operands[1].imm.value.u;
	}
	if (ret->flow == FLOW_CALL) {
		ret->clobbered = CALL_CLOBBERS;
		return;
	}
	if (instruction.mnemonic == ZYDIS_MNEMONIC_XOR && register_of(&operands[0]) != NONE &&
	    register_of(&operands[0]) == register_of(&operands[1]))
		decoded_add(ret, OP_SET, register_of(&operands[0]), 0, 0);
	else if (instruction.operand_width == 64)
		decode_operations(instruction.mnemonic, operands, ret);
	for (size_t i = 0; !ret->count && i < instruction.operand_count; i++) {
		const int reg = register_of(&operands[i]);

		if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE && reg != NONE)
			ret->clobbered |= 1U << reg;
	}
}

#else

/* Only an x86-64 host runs this code, so no other needs Zydis. */
void decode_x86(const __u8 *code, size_t size, __u64 address, struct decoded *ret)
{
	*ret = (struct decoded){ .flow = FLOW_INVALID, .size = size };
}

#endif
