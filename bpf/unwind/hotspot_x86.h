/* SPDX-License-Identifier: MIT */
/*
 * What HotSpot generates on x86-64. The functions that take a struct hotspot look at the code that
 * code_load() has copied.
 */
#pragma once

#include "unwind/hotspot_code.h"

/* An interpreted frame, in words below its frame pointer. */
#define INTERPRETER_POOL_CACHE	6
#define INTERPRETER_BYTECODE	8
#define INTERPRETER_FIXED_WORDS 9

#define DWARF_AX  0
#define DWARF_CX  2
#define DWARF_SI  4
#define DWARF_R13 13

/* The first bytes of instructions, as little-endian numbers. */
#define PUSH_BP	     0x55
#define POP_BP	     0x5d
#define RET	     0xc3
#define CALL	     0xe8
#define JMP	     0xe9
#define JA	     0x870f
#define JNE	     0x850f
#define CALL_REG     0xd0ff   /* with the register in the last three bits */
#define MOV_SP_BP    0xec8b48 /* mov %rsp,%rbp */
#define SUB_SP	     0xec8148 /* bit 9 is set if the operand is one byte */
#define SAVE_BP	     0x2c8948 /* mov %rbp,N(%rsp); bits 22 and 23 give the size of N */
#define STACK_BANG   0x248489 /* mov %eax,-N(%rsp) */
#define POLL	     0xa73b49 /* cmp N(%r15),%rsp */
#define SHORT_POLL   0x673b49
#define TEST_PENDING 0x7f8149 /* cmpq $0,N(%r15), with bit 9 as in SUB_SP */
#define POP_R13	     0x5d41
#define MOV_BX_SP    0xe38b48
#define JMP_R13	     0xe5ff41

#define SHORT_OPERAND 0x200

/* An nmethod's entry barrier lies between its frame's allocation and the end of its prologue. */
#define ENTRY_BARRIER_SIZE 18

/* The length of an on-stack replacement's prologue, which has no frame_complete of its own. */
#define OSR_PROLOGUE_SIZE 12

/* Two strings of 16 bytes, and four registers. */
#define MAX_INTRINSIC_STACK 64
#define SEARCH_STACK	    32

static __always_inline __u32 code_at(const struct hotspot *h, __s64 offset, __u32 size)
{
	return *(const __u32 *)&h->code.bytes[CODE_BEFORE_PC + offset] & ~0U >> (32 - 8 * size);
}

static __always_inline __u32 code_ahead(const struct hotspot *h, __u64 offset, __u32 size)
{
	return code_at(h, (__s64)bounded(offset, 16), size);
}

static __always_inline bool follows_direct_call(const struct hotspot *h)
{
	return code_at(h, -5, 1) == CALL;
}

static __always_inline bool follows_call(const struct hotspot *h)
{
	return follows_direct_call(h) || (code_at(h, -2, 2) & ~0x700) == CALL_REG;
}

/* Returns how much a call to C has pushed beside the blob's frame. */
static __always_inline __u64 pushed_for_call(struct scratch *s)
{
	return 0;
}

static __always_inline bool set_shape(struct hotspot *h, __u64 size, bool has_record)
{
	h->shape = (struct frame_shape){ .size = size, .has_record = has_record };
	return true;
}

/* Sets the shape if the next instruction is one that builds a frame. */
static __always_inline bool shape_by_next_instruction(struct hotspot *h)
{
	const __u32 next = code_at(h, 0, 3);

	if (code_at(h, 0, 1) == PUSH_BP || next == STACK_BANG)
		return set_shape(h, BARE_FRAME_SIZE, false);
	if (next == MOV_SP_BP && code_at(h, -1, 1) == PUSH_BP)
		return set_shape(h, FRAME_RECORD_SIZE, true);
	return false;
}

/* For a pc between an entry point and the end of its prologue. */
static __always_inline void shape_in_prologue(struct hotspot *h, __u64 entry, __u64 pc)
{
	const __u32 next = code_at(h, 0, 3);
	const bool has_pushed = code_at(h, -1, 1) == PUSH_BP || code_at(h, -3, 3) == MOV_SP_BP;

	if (shape_by_next_instruction(h))
		return;
	if (pc != entry && (next & ~SHORT_OPERAND) == SUB_SP && has_pushed)
		set_shape(h, FRAME_RECORD_SIZE, true);
	else if (pc != entry && (next & 0x3fffff) == SAVE_BP)
		set_shape(h, h->blob.frame_size, false);
	else if (pc == entry || (next & ~SHORT_OPERAND) == SUB_SP ||
		 h->blob.frame_complete > pc + ENTRY_BARRIER_SIZE)
		set_shape(h, BARE_FRAME_SIZE, false);
}

/* Returns the length of an instruction that checks the thread just before a return, or 0. */
static __always_inline __u64 check_length(__u32 bytes)
{
	switch (bytes) {
	case POLL:
		return 7;
	case SHORT_POLL:
		return 4;
	case TEST_PENDING:
		return 8;
	case TEST_PENDING | SHORT_OPERAND:
		return 5;
	default:
		return 0;
	}
}

/* Sets the shape if all that is left is a part of: pop %rbp; cmp; jcc; ret. */
__global int shape_in_epilogue(struct hotspot *h)
{
	bool pops;
	__u64 at;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !h)
		return false;
	pops = code_at(h, 0, 1) == POP_BP;
	at = pops;
	at += check_length(code_ahead(h, at, 3));
	if (code_ahead(h, at, 2) == JA || code_ahead(h, at, 2) == JNE)
		at += 6;
	if (code_ahead(h, at, 1) == RET || (pops && code_at(h, 1, 1) == JMP))
		return set_shape(h, pops ? FRAME_RECORD_SIZE : BARE_FRAME_SIZE, pops);
	return false;
}

/* Returns the return address of a frame that has no record, or 0. */
static __always_inline __u64 bare_return_address(struct walk *walk, __u64 size)
{
	return stack_read(walk, walk->sp + size - 8) ? walk->word : 0;
}

/*
 * While String.indexOf()'s intrinsic searches, it has pushed the substring's length, the substring,
 * which is also in si, the string, and the frame's stack pointer.
 */
static __always_inline bool is_searching_string(struct walk *walk)
{
	return stack_read(walk, walk->sp) && walk->word == walk->sp + SEARCH_STACK &&
	       stack_read(walk, walk->sp + 16) && walk->word == walk->registers[DWARF_SI] &&
	       stack_read(walk, walk->sp + 24) && walk->word >> 32 == 0;
}

/*
 * Returns how much an interrupted method has put below its frame. String.indexOf()'s intrinsic
 * keeps the frame's stack pointer in cx, and then pushes that last. compareTo()'s pushes one word,
 * which shows because frames are aligned to two.
 */
static __always_inline __u64 pushed_by_intrinsic(struct scratch *s)
{
	struct walk *walk = &s->unwinder.walk;
	__u64 pushed = walk->registers[DWARF_CX] - walk->sp;

	/* This comes first, because an unused slot of the frame can hold an old return address. */
	if (is_searching_string(walk))
		return SEARCH_STACK;
	if (is_in_code_cache(s, bare_return_address(walk, s->hotspot.blob.frame_size)))
		return 0;
	if (pushed > MAX_INTRINSIC_STACK && stack_read(walk, walk->sp))
		pushed = walk->word - walk->sp;
	return pushed <= MAX_INTRINSIC_STACK ? pushed : walk->sp % 16;
}

/* A stub has either a frame pointer or no frame at all. Sets the shape unless it is the former. */
static __always_inline bool shape_in_stub(struct scratch *s)
{
	struct hotspot *h = &s->hotspot;

	if (shape_by_next_instruction(h) || shape_in_epilogue(h))
		return true;
	return is_in_code_cache(s, bare_return_address(&s->unwinder.walk, BARE_FRAME_SIZE)) &&
	       set_shape(h, BARE_FRAME_SIZE, false);
}

/* The frame pointer is set first, and the method and the rest are then pushed one by one. */
static __always_inline bool is_building_interpreted_frame(const struct walk *walk)
{
	return walk->fp - walk->sp < INTERPRETER_FIXED_WORDS * 8;
}

/* An interpreted frame has the address of its bytecode only during a call. */
static __always_inline __u64 bytecode_register(const struct walk *walk)
{
	return walk->registers[DWARF_R13];
}

/* Where a method's caller has its stack pointer, until the method's frame holds that. */
static __always_inline __u64 sender_sp_register(const struct scratch *s)
{
	return s->unwinder.walk.registers[DWARF_R13];
}

/*
 * For the interpreter at the very start or end of a method, when the frame pointer is the caller's.
 * Returns the return address, or 0, and sets the caller's stack pointer.
 */
static __always_inline __u64 interpreter_return_address(struct scratch *s, __u64 *sp)
{
	const struct hotspot *h = &s->hotspot;
	struct walk *walk = &s->unwinder.walk;
	const __u64 top = bare_return_address(walk, BARE_FRAME_SIZE);

	*sp = walk->registers[DWARF_BX];
	if (code_at(h, 0, 2) == POP_R13 && code_at(h, 2, 3) == MOV_BX_SP)
		return top;
	if (code_at(h, 0, 3) == MOV_BX_SP || code_at(h, 0, 3) == JMP_R13)
		return walk->registers[DWARF_R13];
	/* At the start, the return address is in ax while the locals are pushed. */
	*sp = sender_sp_register(s);
	return is_in_code_cache(s, top) ? top : walk->registers[DWARF_AX];
}
