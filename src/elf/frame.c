// SPDX-License-Identifier: MIT
#include "elf/frame.h"

#include <elf.h>

#define STACK_ALIGNMENT 16

static const struct value unknown = { .kind = VALUE_UNKNOWN };

const struct abi *abi_of(int machine)
{
	static const struct abi x86_64 = {
		.sp = 7, .fp = 6, .bx = 3, .link_register = -1, .decode = decode_x86
	};
	static const struct abi arm64 = {
		.sp = 31, .fp = 29, .bx = 19, .link_register = 30, .decode = decode_arm64
	};

	return machine == EM_X86_64 ? &x86_64 : &arm64;
}

static __s32 pushed_by_call(const struct abi *abi)
{
	return abi->link_register < 0 ? 8 : 0;
}

struct frame frame_at_entry(const struct abi *abi)
{
	struct frame frame = { .abi = abi, .slots[VALUE_RETURN_ADDRESS] = -pushed_by_call(abi) };

	for_each_row(value, frame.registers)
		*value = unknown;
	frame.registers[abi->sp] =
		(struct value){ .kind = VALUE_STACK, .number = -pushed_by_call(abi) };
	frame.back_pointer.value = frame.aligned_fp.value = unknown;
	frame.registers[abi->fp].kind = VALUE_CALLER_FP;
	frame.registers[abi->bx].kind = VALUE_CALLER_BX;
	if (abi->link_register >= 0)
		frame.registers[abi->link_register].kind = VALUE_RETURN_ADDRESS;
	return frame;
}

static struct value sum(struct value value, __s64 number)
{
	if (!number)
		return value;
	number += value.number;
	if (value.kind < VALUE_STACK || value.kind == VALUE_UNKNOWN || llabs(number) > INT32_MAX)
		return unknown;
	return (struct value){ .kind = value.kind, .number = (__s32)number };
}

static bool is_stack(struct value value, __s32 offset)
{
	return value.kind == VALUE_STACK && value.number == offset;
}

static struct value load(const struct frame *frame, struct value address)
{
	for (enum value_kind kind = 0; kind < VALUE_STACK; kind++)
		if (frame->slots[kind] && is_stack(address, frame->slots[kind]))
			return (struct value){ .kind = kind };
	if (address.kind == VALUE_ALIGNED && address.number == frame->back_pointer.offset &&
	    frame->back_pointer.value.kind != VALUE_UNKNOWN)
		return frame->back_pointer.value;
	if (address.kind == VALUE_ALIGNED && address.number == frame->aligned_fp.offset)
		return frame->aligned_fp.value;
	return unknown;
}

static void store(struct frame *frame, struct value address, struct value value)
{
	if (address.kind == VALUE_STACK && address.number < 0 && address.number % 8 == 0 &&
	    value.kind < VALUE_STACK && !frame->slots[value.kind])
		frame->slots[value.kind] = address.number;
	if (address.kind != VALUE_ALIGNED)
		return;
	if (value.kind == VALUE_CALLER_FP && !frame->slots[VALUE_CALLER_FP])
		frame->aligned_fp =
			(struct aligned_slot){ .offset = address.number, .value = value };
	else if (value.kind == VALUE_STACK && frame->back_pointer.value.kind == VALUE_UNKNOWN)
		frame->back_pointer =
			(struct aligned_slot){ .offset = address.number, .value = value };
	else if (address.number == frame->back_pointer.offset)
		frame->back_pointer.value = unknown;
}

/* A slot that the stack pointer has moved past can be overwritten. */
static void release_slots(struct frame *frame, struct value old_sp, struct value sp)
{
	for_each_row(slot, frame->slots)
		if (sp.kind == VALUE_STACK && *slot < sp.number &&
		    (old_sp.kind != VALUE_STACK || *slot >= old_sp.number))
			*slot = 0;
}

static void operate(struct frame *frame, const struct operation *operation)
{
	const struct value base = frame->registers[operation->base];
	struct value *reg = &frame->registers[operation->reg];

	switch (operation->kind) {
	case OP_SET:
		*reg = sum((struct value){ .kind = VALUE_CONSTANT }, operation->number);
		break;
	case OP_ADD:
		*reg = sum(base, operation->number);
		break;
	case OP_ADD_REGISTER:
		*reg = base.kind == VALUE_CONSTANT ? sum(*reg, base.number) : unknown;
		break;
	case OP_SUB_REGISTER:
		*reg = base.kind == VALUE_CONSTANT ? sum(*reg, -base.number) : unknown;
		break;
	case OP_LOAD:
		*reg = load(frame, sum(base, operation->number));
		break;
	case OP_STORE:
		store(frame, sum(base, operation->number), *reg);
		break;
	}
}

void frame_apply(struct frame *frame, const struct decoded *instruction)
{
	struct value *sp = &frame->registers[frame->abi->sp];
	const struct value old_sp = *sp;

	/* An overrun must still show after the rest of the instruction, as in leave. */
	for (__u32 i = 0; i < instruction->count && !frame_is_overrun(frame); i++)
		operate(frame, &instruction->operations[i]);
	for (__u32 rest = instruction->clobbered; rest; rest &= rest - 1)
		frame->registers[__builtin_ctz(rest)] = unknown;
	release_slots(frame, old_sp, *sp);
	if (sp->kind == VALUE_UNKNOWN && !frame->is_realigned) {
		frame->is_realigned = true;
		*sp = (struct value){ .kind = VALUE_ALIGNED };
	}
}

/* Returns the first register that holds a value of this kind, or -1. */
static int register_with(const struct frame *frame, enum value_kind kind)
{
	const struct abi *abi = frame->abi;
	const int preferred[] = { abi->sp, abi->fp, abi->bx, abi->link_register };

	for_each_row(reg, preferred)
		if (*reg >= 0 && frame->registers[*reg].kind == kind)
			return *reg;
	/* On arm64 the sampler does not copy every register. */
	for (int reg = 0; abi->link_register < 0 && reg < REGISTER_COUNT; reg++)
		if (frame->registers[reg].kind == kind)
			return reg;
	return -1;
}

static bool has_frame_record(const struct frame *frame)
{
	const __s32 slot = frame->slots[VALUE_CALLER_FP];

	return slot && is_stack(frame->registers[frame->abi->fp], slot) &&
	       frame->slots[VALUE_RETURN_ADDRESS] == slot + 8;
}

/* Fills in how to find the CFA. Returns false if there is no way. */
static bool describe_cfa(const struct frame *frame, struct rule *rule)
{
	const struct abi *abi = frame->abi;
	const struct aligned_slot *back = &frame->back_pointer;
	/* The frame pointer stays right where paths that called alloca() join those that did not. */
	const int direct = has_frame_record(frame) ? abi->fp : register_with(frame, VALUE_STACK);
	const int aligned = frame->registers[abi->fp].kind == VALUE_ALIGNED ? abi->fp : abi->sp;

	/* The pointer back comes before a scratch register, which a callee may overwrite. */
	if (direct != abi->sp && direct != abi->fp && back->value.kind == VALUE_STACK &&
	    frame->registers[aligned].kind == VALUE_ALIGNED && -back->value.number <= INT16_MAX &&
	    back->value.number <= 0) {
		rule->cfa_register = aligned;
		rule->cfa_offset = (__s32)((__s64)back->offset - frame->registers[aligned].number);
		rule->cfa_addend = (__s16)-back->value.number;
		rule->flags |= RULE_DEREFERENCE;
		return true;
	}
	if (direct < 0)
		return false;
	rule->cfa_register = direct;
	rule->cfa_offset = -frame->registers[direct].number;
	return true;
}

struct rule frame_rule(const struct frame *frame)
{
	const struct abi *abi = frame->abi;
	const __s32 fp = frame->slots[VALUE_CALLER_FP], bx = frame->slots[VALUE_CALLER_BX],
		    ra = frame->slots[VALUE_RETURN_ADDRESS];
	const int ra_register = ra ? 0 : register_with(frame, VALUE_RETURN_ADDRESS);
	struct rule rule = {
		.ra_offset = ra,
		.fp_offset = fp ?: ra,
		.bx_offset = (__s16)(bx >= INT16_MIN ? bx : 0),
		.flags = ra ? 0 : RULE_RA_IN_REGISTER,
		.ra_register = ra_register,
		.saves_fp = fp != 0,
		.saves_bx = bx && bx >= INT16_MIN,
	};

	if (ra_register < 0 || !describe_cfa(frame, &rule))
		return (struct rule){ .kind = RULE_UNKNOWN };
	if (!fp && frame->aligned_fp.value.kind == VALUE_CALLER_FP &&
	    frame->registers[abi->fp].kind == VALUE_ALIGNED) {
		rule.saves_fp = true;
		rule.fp_offset =
			(__s32)((__s64)frame->aligned_fp.offset - frame->registers[abi->fp].number);
		rule.flags |= RULE_FP_BY_FP;
	}
	rule.from_fp = rule.cfa_register == abi->fp;
	rule.kind = !rule.flags && (rule.from_fp || rule.cfa_register == abi->sp) ? RULE_PLAIN :
										    RULE_GENERAL;
	return rule;
}

bool frame_fits(const struct frame *frame, const struct rule *rule)
{
	struct value cfa = sum(frame->registers[rule->cfa_register], rule->cfa_offset);

	if (rule->flags & RULE_DEREFERENCE)
		cfa = sum(load(frame, cfa), rule->cfa_addend);
	return is_stack(cfa, 0);
}

bool frame_is_empty(const struct frame *frame)
{
	const struct abi *abi = frame->abi;

	return is_stack(frame->registers[abi->sp], -pushed_by_call(abi)) &&
	       (abi->link_register < 0 ||
		frame->registers[abi->link_register].kind == VALUE_RETURN_ADDRESS);
}

bool frame_is_overrun(const struct frame *frame)
{
	const struct value sp = frame->registers[frame->abi->sp];

	return sp.kind == VALUE_CALLER_FP || (sp.kind == VALUE_STACK && sp.number > 0);
}

bool frame_ends_chain(const struct frame *frame)
{
	const struct value fp = frame->registers[frame->abi->fp];

	return fp.kind == VALUE_CONSTANT && !fp.number && !frame->slots[VALUE_CALLER_FP];
}

bool frame_can_call(const struct frame *frame)
{
	const struct value sp = frame->registers[frame->abi->sp];

	return sp.kind == VALUE_STACK && sp.number % STACK_ALIGNMENT == 0 &&
	       frame->slots[VALUE_RETURN_ADDRESS];
}
