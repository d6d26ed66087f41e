/* SPDX-License-Identifier: MIT */
/*
 * Decides whether a null frame pointer marks the outermost frame. Code that is built without frame
 * pointers can have a zero in that register anywhere, so the zero alone is not enough.
 */
#pragma once

#include "core/state.h"

/* The outermost frame of the main thread lies within this many bytes of the stack's start. */
#define ENTRY_FRAME_SIZE 256
#define ENTRY_PUSHES	 32 /* the same, if that frame is also the innermost */
#define MAIN_STACK_SIZE	 (64 << 20)

/* The code around a return address that is_thread_start() looks at. */
#define CODE_BEFORE 12
#define CODE_AFTER  4

static __always_inline __u64 below_stack_start(const struct walk *walk)
{
	return main_stack_start() - walk->sp;
}

static __always_inline bool is_at_main_stack_start(const struct scratch *s)
{
	return below_stack_start(&s->unwinder.walk) <=
	       (s->sample.user.depth ? ENTRY_FRAME_SIZE : ENTRY_PUSHES);
}

static __always_inline bool is_on_main_stack(const struct walk *walk)
{
	return below_stack_start(walk) < MAIN_STACK_SIZE;
}

/*
 * Returns whether a caller's pc is in code that starts a thread or a goroutine. clone() zeroes the
 * frame pointer just before its call. A goroutine returns to runtime.goexit, after a nop.
 */
__global int is_thread_start(__u64 pc)
{
	union {
		__u8 bytes[CODE_BEFORE + CODE_AFTER];
		__u32 words[(CODE_BEFORE + CODE_AFTER) / 4];
	} code;

	if (read_user(&code, sizeof(code), pc + 1 - CODE_BEFORE))
		return false;
#if defined(__TARGET_ARCH_x86)
	for (__u32 i = 0; i < CODE_BEFORE - 2; i++)
		if (code.bytes[i] == 0x31 && code.bytes[i + 1] == 0xed) /* xor %ebp,%ebp */
			return true;
	return code.bytes[CODE_BEFORE - 1] == 0x90 && code.bytes[CODE_BEFORE] == 0xe8;
#else
	/* mov x29, #0; and Go's nop, mov x0, x0 */
	return code.words[0] == 0xd280001d || code.words[1] == 0xd280001d ||
	       code.words[2] == 0xaa0003e0;
#endif
}
