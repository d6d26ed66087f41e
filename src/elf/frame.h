/* SPDX-License-Identifier: MIT */
/* What is known of a function's stack frame at one instruction, and the unwind rule that follows. */
#pragma once

#include "bpf/shared/unwind_table.h"
#include "elf/decode.h"

/* The DWARF numbers of the registers that rules restore. On arm64, bx stands for x19. */
struct abi {
	int sp, fp, bx;
	int link_register; /* -1 if a call pushes the return address */
	void (*decode)(const __u8 *code, size_t size, __u64 address, struct decoded *ret);
};

const struct abi *abi_of(int machine);

enum value_kind {
	VALUE_CALLER_FP, /* these three are the values that a rule has to recover */
	VALUE_CALLER_BX,
	VALUE_RETURN_ADDRESS,
	VALUE_STACK,	/* the CFA plus number */
	VALUE_ALIGNED,	/* what the stack pointer was after it was realigned, plus number */
	VALUE_CONSTANT, /* number */
	VALUE_UNKNOWN,
};

struct value {
	enum value_kind kind;
	__s32 number;
};

struct frame {
	const struct abi *abi;
	struct value registers[REGISTER_COUNT];
	__s32 slots[VALUE_STACK]; /* where each of the three is saved, from the CFA; or 0 */

	/* A realigned frame is at no fixed distance from the CFA, so it holds a pointer back. */
	bool is_realigned;
	struct aligned_slot {
		__s32 offset;	    /* as a VALUE_ALIGNED */
		struct value value; /* VALUE_UNKNOWN while the slot is unused */
	} back_pointer, aligned_fp;
};

/* Returns the frame at a function's first instruction. */
struct frame frame_at_entry(const struct abi *abi);

void frame_apply(struct frame *frame, const struct decoded *instruction);

/* The kind is RULE_UNKNOWN if the CFA or the return address has been lost. */
struct rule frame_rule(const struct frame *frame);

/* Returns whether a rule finds the right CFA in this frame. */
bool frame_fits(const struct frame *frame, const struct rule *rule);

/* Returns whether the stack pointer and the return address are where they were at the entry. */
bool frame_is_empty(const struct frame *frame);

/* Returns whether the code has popped more than it pushed, or has taken over its caller's frame. */
bool frame_is_overrun(const struct frame *frame);

/* Returns whether the code has zeroed the frame pointer without saving it: the outermost frame. */
bool frame_ends_chain(const struct frame *frame);

/* Returns whether the frame is set up as the ABI requires for a call. */
bool frame_can_call(const struct frame *frame);
