// SPDX-License-Identifier: MIT
#include "elf/frame.h"

#include <elf.h>

#define STACK_ALIGNMENT 16

static const struct value unknown = { .kind = VALUE_UNKNOWN };

const struct abi *abi_of(int machine)
{
	static const struct abi x86_64 = { .sp = 7, .fp = 6, .bx = 3, .link_register = -1 };
	static const struct abi arm64 = { .sp = 31, .fp = 29, .bx = 19, .link_register = 30 };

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
	if ((value.kind != VALUE_STACK && value.kind != VALUE_CONSTANT) ||
	    llabs(number) > INT32_MAX)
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
	return unknown;
}

static void store(struct frame *frame, struct value address, struct value value)
{
	if (address.kind == VALUE_STACK && address.number < 0 && address.number % 8 == 0 &&
	    value.kind < VALUE_STACK && !frame->slots[value.kind])
		frame->slots[value.kind] = address.number;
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
	const struct value old_sp = frame->registers[frame->abi->sp];

	/* An overrun must still show after the rest of the instruction, as in leave. */
	for (__u32 i = 0; i < instruction->count && !frame_is_overrun(frame); i++)
		operate(frame, &instruction->operations[i]);
	for (__u32 rest = instruction->clobbered; rest; rest &= rest - 1)
		frame->registers[__builtin_ctz(rest)] = unknown;
	release_slots(frame, old_sp, frame->registers[frame->abi->sp]);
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

struct rule frame_rule(const struct frame *frame)
{
	const struct abi *abi = frame->abi;
	/* The frame pointer stays right where paths that called alloca() join those that did not. */
	const int base = has_frame_record(frame) ? abi->fp : register_with(frame, VALUE_STACK);
	const __s32 fp = frame->slots[VALUE_CALLER_FP], bx = frame->slots[VALUE_CALLER_BX],
		    ra = frame->slots[VALUE_RETURN_ADDRESS];
	const int ra_register = ra ? 0 : register_with(frame, VALUE_RETURN_ADDRESS);

	if (base < 0 || ra_register < 0)
		return (struct rule){ .kind = RULE_UNKNOWN };
	return (struct rule){
		.cfa_offset = -frame->registers[base].number,
		.ra_offset = ra,
		.fp_offset = fp ?: ra,
		.bx_offset = (__s16)(bx >= INT16_MIN ? bx : 0),
		.kind = ra && (base == abi->sp || base == abi->fp) ? RULE_PLAIN : RULE_GENERAL,
		.flags = ra ? 0 : RULE_RA_IN_REGISTER,
		.cfa_register = base,
		.ra_register = ra_register,
		.from_fp = base == abi->fp,
		.saves_fp = fp != 0,
		.saves_bx = bx && bx >= INT16_MIN,
	};
}

bool frame_fits(const struct frame *frame, const struct rule *rule)
{
	return is_stack(frame->registers[rule->cfa_register], -rule->cfa_offset);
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
