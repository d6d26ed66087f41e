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

#elif defined(__TARGET_ARCH_arm64)

struct user_regs {
	__u64 x[29], fp, lr;
	__u64 sp, pc, pstate;
};

#define PSR_MODE_MASK  0x0f
#define PSR_MODE32_BIT 0x10

#define regs_in_user_mode(regs) (((regs)->pstate & PSR_MODE_MASK) == 0)
#define regs_are_32_bit(regs)	(((regs)->pstate & PSR_MODE32_BIT) != 0)

#else
#error "perfpin supports x86-64 and arm64"
#endif

struct bpf_perf_event_data {
	struct user_regs regs;
	__u64 sample_period;
	__u64 addr;
};
