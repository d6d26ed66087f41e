// SPDX-License-Identifier: MIT
#include "elf/go_switches.h"

#include "elf/frame.h"

#define LONGEST_FUNCTION 1024
#define G_M		 48 /* the offset of g.m, which bpf/unwind/go.h also relies on */

static const char *const names[] = {
	[GO_SYSTEMSTACK] = "runtime.systemstack",
	[GO_ASMCGOCALL] = "runtime.asmcgocall",
	[GO_MORESTACK] = "runtime.morestack",
	[GO_MCALL] = "runtime.mcall",
};

struct scan {
	struct go_switch found;
	const struct abi *abi;
	size_t slot_count;
	bool has_loaded_m;
};

static void scan_operation(struct scan *scan, const struct operation *operation, __u64 end)
{
	const struct abi *abi = scan->abi;
	struct go_switch *found = &scan->found;
	const bool is_store = operation->kind == OP_STORE;

	if (!found->start) {
		if (is_store && operation->reg == abi->fp)
			found->sched_bp_offset = (__s32)operation->number;
		if (!is_store && operation->reg == abi->sp && operation->base != abi->sp)
			found->start = end;
	} else if (!found->call) {
		if (is_store && operation->base == abi->sp &&
		    scan->slot_count < ARRAY_SIZE(found->slots))
			found->slots[scan->slot_count++] = (__s32)operation->number;
	} else if (operation->kind == OP_LOAD && !found->curg_offset) {
		/* To switch back, it loads g.m and then m.curg. */
		if (scan->has_loaded_m)
			found->curg_offset = (__s32)operation->number;
		scan->has_loaded_m = operation->number == G_M;
	}
}

static bool scan_function(const struct elf_file *file, const struct go_function *function,
			  struct scan *scan)
{
	const size_t size = function->end - function->start;
	struct go_switch *found = &scan->found;
	__u8 code[LONGEST_FUNCTION];
	struct decoded instruction;

	if (size > sizeof(code) || !elf_read_code(file, function->start, code, size))
		return false;
	for (size_t at = 0; at < size; at += instruction.size) {
		const __u64 address = function->start + at;

		scan->abi->decode(code + at, size - at, address, &instruction);
		for (__u32 i = 0; i < instruction.count; i++)
			scan_operation(scan, &instruction.operations[i],
				       address + instruction.size);
		if (instruction.flow == FLOW_CALL && found->start && !found->call) {
			found->call = address;
			found->call_end = address + instruction.size;
		}
	}
	/* Otherwise this is an ABI wrapper, which has the same name. */
	return found->call != 0;
}

bool go_switch_find(const struct elf_file *file, const struct go_function *function,
		    struct go_switch *ret)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(names); kind++) {
		struct scan scan;

		if (!streq(function->name, names[kind]))
			continue;
		scan = (struct scan){ .found = { .kind = kind, .end = function->end },
				      .abi = abi_of(file->machine) };
		if (!scan_function(file, function, &scan))
			return false;
		*ret = scan.found;
		return true;
	}
	return false;
}

static struct rule rule_of_call(int machine, const struct go_switch *change, __s64 pushed,
				__s32 curg_offset)
{
	/* On x86-64 a frame record is at the top of its frame, and on arm64 just below the frame. */
	struct rule rule = { .kind = RULE_FRAME_POINTER,
			     .cfa_offset = curg_offset,
			     .cfa_addend = (__s16)(machine == EM_X86_64 ? pushed - 8 : -8),
			     .saves_fp = pushed > 0 };

	switch (change->kind) {
	case GO_SYSTEMSTACK:
		/* From Go 1.21 on it has a frame on x86-64, and frame pointers lead through it. */
		if (curg_offset && (machine != EM_X86_64 || !pushed))
			rule.extension = RULE_GO_SYSTEMSTACK;
		return rule;
	case GO_ASMCGOCALL:
		rule.extension = RULE_GO_ASMCGOCALL;
		rule.ra_offset = change->slots[0];
		rule.bx_offset = (__s16)change->slots[1];
		return rule;
	case GO_MORESTACK:
		if (!curg_offset || !change->sched_bp_offset)
			return (struct rule){ .kind = RULE_UNSUPPORTED };
		rule.kind = RULE_OUTERMOST;
		rule.extension = RULE_GO_MORESTACK;
		rule.fp_offset = change->sched_bp_offset;
		return rule;
	default:
		/* mcall gives the goroutine up, and another thread may be running it by now. */
		return (struct rule){ .kind = RULE_OUTERMOST };
	}
}

void go_switch_add_rows(struct rows *rows, const struct go_switch *change, __s64 pushed,
			__s32 curg_offset)
{
	const struct rule at_call = rule_of_call(rows->file->machine, change, pushed, curg_offset);
	const bool comes_back = at_call.kind == RULE_FRAME_POINTER;
	const struct rule around =
		comes_back ? (struct rule){ .kind = RULE_FRAME_POINTER } : at_call;

	rows_add(rows, change->start, change->call, around);
	rows_add(rows, change->call, change->call_end, at_call);
	rows_add(rows, change->call_end, change->end, around);
}
