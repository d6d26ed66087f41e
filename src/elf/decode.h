/* SPDX-License-Identifier: MIT */
/* Decodes a machine instruction into what it does to the flow of control and to the stack frame. */
#pragma once

#include "base/base.h"

#define REGISTER_COUNT 32 /* registers have their DWARF numbers */
#define MAX_OPERATIONS 3

enum flow {
	FLOW_NEXT,
	FLOW_NOP,
	FLOW_SYSCALL,
	FLOW_CALL,
	FLOW_BRANCH,   /* a conditional jump */
	FLOW_JUMP,     /* execution never goes on to the next instruction after these */
	FLOW_INDIRECT, /* a jump through a register or a table: a switch, or a tail call */
	FLOW_RETURN,   /* or a tail call through the GOT, which also needs an empty frame */
	FLOW_TRAP,
	FLOW_INVALID,
};

struct operation {
	enum {
		OP_SET,		 /* reg = number */
		OP_ADD,		 /* reg = base + number */
		OP_SUB_REGISTER, /* reg -= base */
		OP_ADD_REGISTER, /* reg += base */
		OP_LOAD,	 /* reg = *(base + number) */
		OP_STORE,	 /* *(base + number) = reg */
	} kind;
	__u8 reg;
	__u8 base;
	__s64 number;
};

struct decoded {
	enum flow flow;
	__u32 size;
	__u64 target;	 /* of a direct call or jump, or 0 */
	__u64 reference; /* an address that it computes, which may be a function's; or 0 */
	__u32 clobbered; /* a bit for each register that is unknown after the operations */
	bool is_adrp;	 /* it sets the clobbered register to constant */
	__u64 stores_at; /* the pc-relative address at which it stores constant, or 0 */
	__u64 constant;
	__u32 count;
	struct operation operations[MAX_OPERATIONS];
};

static inline void decoded_add(struct decoded *decoded, int kind, int reg, int base, __s64 number)
{
	decoded->operations[decoded->count++] =
		(struct operation){ .kind = kind, .reg = reg, .base = base, .number = number };
}

/* Both decode the first instruction in size bytes of code. An invalid one has a size too. */
void decode_x86(const __u8 *code, size_t size, __u64 address, struct decoded *ret);
void decode_arm64(const __u8 *code, size_t size, __u64 address, struct decoded *ret);
