/* SPDX-License-Identifier: MIT */
/* What HotSpot generates on arm64. hotspot_x86.h describes these functions. */
#pragma once

#include "unwind/hotspot_lines.h"

#define INTERPRETER_POOL_CACHE 7
#define INTERPRETER_BYTECODE   9

#define RET		0xd65f03c0
#define AUTIASP		0xd50323bf
#define AUTIAZ		0xd503239f
#define PUSH_RECORD	0xa9bf7bfd /* stp x29, x30, [sp, #-16]! */
#define POP_RECORD	0xa8c17bfd /* ldp x29, x30, [sp], #16 */
#define MOV_SP_FP	0x910003fd /* mov x29, sp */
#define ADD_SP_16	0x910043ff
#define POP_METHOD	0xa8c133e8 /* ldp x8, x12, [sp], #16 */
#define SUB_SP_REGISTER 0xcb2863ff /* sub sp, sp, x8 */
#define CMP_SP		0xeb2863ff /* cmp sp, x8 */

#define is_bl(word)	      (((word)&0xfc000000) == 0x94000000)
#define is_blr(word)	      (((word)&0xfffffc1f) == 0xd63f0000)
#define is_b_hi(word)	      (((word)&0xff00001f) == 0x54000008)
#define is_cbnz_x8(word)      (((word)&0xff00001f) == 0xb5000008)
#define is_add_sp(word)	      (((word)&0xffc003ff) == 0x910003ff)
#define is_sub_sp(word)	      (((word)&0xff8003ff) == 0xd10003ff)
#define is_store_record(word) (((word)&0xffc07fff) == 0xa9007bfd) /* stp x29, x30, [sp, #N] */
#define is_load_thread(word)  (((word)&0xffc003ff) == 0xf9400388) /* ldr x8, [x28, #N] */

#define OSR_PROLOGUE_SIZE 20

static __always_inline __u32 code_at(const struct hotspot *h, __s64 index)
{
	return h->code.words[CODE_BEFORE_PC / 4 + index];
}

static __always_inline bool follows_direct_call(const struct hotspot *h)
{
	return is_bl(code_at(h, -1));
}

static __always_inline bool follows_call(const struct hotspot *h)
{
	return follows_direct_call(h) || is_blr(code_at(h, -1));
}

static __always_inline __u64 pushed_for_call(struct scratch *s)
{
	const __u32 next = jvm_read(s, s->unwinder.walk.pc + 1, 4);

	return next == ADD_SP_16 || next == POP_METHOD ? 16 : 0;
}

static __always_inline bool set_shape(struct hotspot *h, __u64 size, bool has_record)
{
	h->shape = (struct frame_shape){ .size = size, .has_record = has_record };
	return true;
}

/* A small frame is allocated and then gets its record. A large one starts with the record. */
static __always_inline void shape_in_prologue(struct hotspot *h, __u64 entry, __u64 pc)
{
	/* A longer prologue is in its entry barrier, which follows the frame's allocation. */
	if (pc - entry > CODE_BEFORE_PC)
		return;
	set_shape(h, 0, false);
	for (__s64 i = -CODE_BEFORE_PC / 4; i < 0; i++) {
		const __u32 word = code_at(h, i);

		if (pc + 4 * i < entry)
			continue;
		if (word == PUSH_RECORD)
			set_shape(h, FRAME_RECORD_SIZE, true);
		else if (is_sub_sp(word) || word == SUB_SP_REGISTER)
			h->shape.size = h->blob.frame_size;
		else if (is_store_record(word))
			h->shape.has_record = true;
	}
}

static __always_inline bool is_check_before_return(__u32 word)
{
	return is_load_thread(word) || word == CMP_SP || is_b_hi(word) || is_cbnz_x8(word) ||
	       word == AUTIASP || word == AUTIAZ;
}

__global int shape_in_epilogue(struct hotspot *h)
{
	__u32 first;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !h)
		return false;
	first = code_at(h, 0);
	if (first == RET)
		return set_shape(h, 0, false);
	if (first != POP_RECORD && !is_add_sp(first) && !is_check_before_return(first))
		return false;
	for (int i = 1; i < CODE_FROM_PC / 4 && code_at(h, i) != RET; i++)
		if (!is_check_before_return(code_at(h, i)))
			return false;
	if (first == POP_RECORD)
		return set_shape(h, FRAME_RECORD_SIZE, true);
	return set_shape(h, is_add_sp(first) ? first >> 10 & 0xfff : 0, false);
}

static __always_inline __u64 bare_return_address(struct walk *walk, __u64 size)
{
	return walk->registers[DWARF_LR] & settings.code_mask;
}

static __always_inline __u64 pushed_by_intrinsic(struct scratch *s)
{
	return 0;
}

/* A stub that has made a frame has the link register in its record. */
static __always_inline bool shape_in_stub(struct scratch *s)
{
	struct walk *walk = &s->unwinder.walk;
	const __u64 link = bare_return_address(walk, 0);
	struct hotspot *h = &s->hotspot;

	if (code_at(h, 0) == MOV_SP_FP && code_at(h, -1) == PUSH_RECORD)
		return set_shape(h, FRAME_RECORD_SIZE, true);
	if (code_at(h, 0) == RET)
		return set_shape(h, 0, false);
	if (!is_in_code_cache(s, link) || link - h->blob.address < h->blob.size ||
	    (stack_read(walk, walk->fp + 8) && (walk->word & settings.code_mask) == link))
		return false;
	return set_shape(h, 0, false);
}

/* The frame is filled in before the frame pointer is set. */
static __always_inline bool is_building_interpreted_frame(const struct walk *walk)
{
	return false;
}

/* It is x22, which the unwinder does not keep. */
static __always_inline __u64 bytecode_register(const struct walk *walk)
{
	return NO_BYTECODE;
}

static __always_inline __u64 sender_sp_register(const struct scratch *s)
{
	const __u64 *registers = s->unwinder.walk.registers;

	return jvm_layout(s)->version >= 21 ? registers[19] : registers[13];
}

static __always_inline __u64 interpreter_return_address(struct scratch *s, __u64 *sp)
{
	struct walk *walk = &s->unwinder.walk;

	if (code_at(&s->hotspot, 0) == RET)
		*sp = walk->sp;
	else if (code_at(&s->hotspot, 1) == RET)
		*sp = 0; /* it is in a register that the unwinder does not keep */
	else
		*sp = sender_sp_register(s);
	return bare_return_address(walk, 0);
}
