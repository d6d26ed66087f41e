/* SPDX-License-Identifier: MIT */
/* Registers as a perf_event program sees them. These layouts are user API: no CO-RE needed. */
#pragma once

#include "types.h"

#if defined(__TARGET_ARCH_x86)

struct user_regs {
	__u64 r15, r14, r13, r12, fp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax;
	__u64 pc, cs, flags, sp, ss;
};

#define USER32_CS 0x23

#define regs_in_user_mode(regs) (((regs)->cs & 3) != 0)
#define regs_are_32_bit(regs)	(((regs)->cs & 0xffff) == USER32_CS)

/* DWARF's register numbers. */
#define DWARF_BX   3
#define DWARF_FP   6
#define DWARF_SP   7
#define DWARF_LR   16 /* the column of the return address; no register */
#define DWARF_GO_G 14 /* Go keeps the running goroutine here */

#define for_each_dwarf_register(take)                                                         \
	take(0, ax) take(1, dx) take(2, cx) take(3, bx) take(4, si) take(5, di) take(6, fp)   \
		take(7, sp) take(8, r8) take(9, r9) take(10, r10) take(11, r11) take(12, r12) \
			take(13, r13) take(14, r14) take(15, r15)

/* A signal frame has the interrupted registers this far above the trampoline's stack pointer. */
#define SIGNAL_REGS_OFFSET 40

struct signal_regs {
	__u64 r8, r9, r10, r11, r12, r13, r14, r15, di, si, fp, bx, dx, ax, cx, sp, pc;
};

/* A frame record is at the top of its frame, so the caller's stack pointer follows from it. */
#define FRAME_RECORD_GIVES_SP true

/* The frame size of a function that has pushed nothing. */
#define BARE_FRAME_SIZE 8

#elif defined(__TARGET_ARCH_arm64)

struct user_regs {
	__u64 x[29], fp, lr;
	__u64 sp, pc, pstate;
};

#define PSR_MODE_MASK  0x0f
#define PSR_MODE32_BIT 0x10

#define regs_in_user_mode(regs) (((regs)->pstate & PSR_MODE_MASK) == 0)
#define regs_are_32_bit(regs)	(((regs)->pstate & PSR_MODE32_BIT) != 0)

#define DWARF_BX   19
#define DWARF_FP   29
#define DWARF_SP   31
#define DWARF_LR   30
#define DWARF_GO_G 28

/* Only the registers in which compilers and glibc keep a CFA or a return address, and Go's g. */
#define for_each_dwarf_register(take)                                                     \
	take(0, x[0]) take(1, x[1]) take(11, x[11]) take(12, x[12]) take(13, x[13])       \
		take(15, x[15]) take(19, x[19]) take(28, x[28]) take(29, fp) take(30, lr) \
			take(31, sp)

#define SIGNAL_REGS_OFFSET 312

struct signal_regs {
	__u64 x[29], fp, lr;
	__u64 sp, pc;
};

#define FRAME_RECORD_GIVES_SP false
#define BARE_FRAME_SIZE	      0

#else
#error "perfpin supports x86-64 and arm64"
#endif

struct bpf_perf_event_data {
	struct user_regs regs;
	__u64 sample_period;
	__u64 addr;
};
