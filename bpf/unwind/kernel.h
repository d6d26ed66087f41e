/* SPDX-License-Identifier: MIT */
/* The kernel's stack, as frames that hold no kernel address. */
#pragma once

#include "store/files.h"

static __always_inline bool unwinding(void)
{
	return settings.unwind != PERFPIN_UNWIND_NONE;
}

/* Returns the index of the last text that starts at or before the address, or 0. */
__global __u32 module_search(__u64 address)
{
	const struct module_text *first = array_at(&modules, 0), *text;
	__u64 index = 0;

	/*
	 * This counts bits for the same reason as table_search(). It multiplies, because Linux 6.12
	 * follows a mask that is 0 or -1 both ways.
	 */
#pragma nounroll
	for (int bit = __builtin_ctz(MAX_MODULES) - 1; first && bit >= 0; bit--) {
		const __u64 next = index + (1U << bit);
		__u64 is_in = ~(first->size - next) >> 63;

		barrier_var(is_in);
		text = array_at(&modules, next * is_in);
		if (!text)
			break;
		is_in &= ~(address - text->start) >> 63;
		barrier_var(is_in);
		index += is_in << bit;
	}
	return index;
}

/* Turns the address in *frame into a module and an offset. A module is stored as a file record. */
__global int resolve_module_frame(struct scratch *s, __u64 *frame)
{
	const struct module_text *text;
	struct writer *writer;
	__u64 address, position;
	__u32 index;

	if (!s || !frame)
		return 0;
	address = *frame;
	index = module_search(address);
	text = array_at(&modules, index);
	*frame = FRAME(PERFPIN_FRAME_UNRESOLVED);
	writer = array_at(&writers, s->sample.bank);
	if (!writer || !index || !text || address - text->start >= text->size)
		return 0;
	s->builder.draft.words[0] =
		record_header(PERFPIN_RECORD_FILE, FILE_KEY_WORDS * 8 + sizeof(text->path), 0);
	s->builder.draft.file.id = (struct perfpin_file_id){ .inode = text->hash };
	__builtin_memcpy(s->builder.draft.file.path, text->path, sizeof(text->path));
	position = ring_intern(&s->sample, writer, &s->builder.draft, FILE_KEY_WORDS);
	if (position)
		*frame = file_frame(position, address - text->start);
	return 0;
}

struct kernel_loop {
	struct scratch *scratch;
};

static long resolve_outside_text(__u32 index, struct kernel_loop *loop)
{
	__u64 *frame = &loop->scratch->sample.kernel.frames[bounded(index, RECORD_WORDS)];

	if (*frame >> PERFPIN_FRAME_KIND_SHIFT == PERFPIN_FRAME_KERNEL)
		return 0;
	if (settings.has_modules)
		resolve_module_frame(loop->scratch, frame);
	else
		*frame = FRAME(PERFPIN_FRAME_UNRESOLVED);
	return 0;
}

/* Turns the addresses in the kernel's own text into frames. Returns whether there are others. */
__global int resolve_in_text(struct stack *stack)
{
	__u64 others = 0;

	if (!stack)
		return 0;
	for (__u32 i = 0; i < PERFPIN_MAX_DEPTH && i < stack->depth; i++) {
		__u64 address = stack->frames[i] - (i > 0), offset = address - settings.kernel_text;
		/*
		 * This is branchless, for the verifier. An address below the text makes offset
		 * negative.
		 */
		__u64 is_out = (offset | (settings.kernel_text_size - 1 - offset)) >> 63;

		barrier_var(is_out);
		stack->frames[i] = ((address | 1ULL << 63) & -is_out) |
				   ((FRAME(PERFPIN_FRAME_KERNEL) | offset) & (is_out - 1));
		others |= is_out;
	}
	return (int)others;
}

static __always_inline void unwind_kernel(void *ctx, const struct user_regs *regs,
					  struct scratch *s)
{
	struct stack *stack = &s->sample.kernel;
	long size = 0;

	stack->depth = 0;
	stack->end = PERFPIN_END_ABSENT;
	if (likely(regs_in_user_mode(regs)))
		return;

	if (unwinding())
		size = bpf_get_stack(ctx, stack->frames, PERFPIN_MAX_DEPTH * 8, 0);
	if (size > 0) {
		stack->depth = (__u64)size / 8;
		stack->end = stack->depth < settings.kernel_max_depth ? PERFPIN_END_COMPLETE :
									PERFPIN_END_TOO_DEEP;
	} else {
		stack->frames[0] = regs->pc;
		stack->depth = 1;
		stack->end = unwinding() ? PERFPIN_END_BROKEN : PERFPIN_END_DISABLED;
	}
	if (resolve_in_text(stack))
		bpf_loop(stack->depth, resolve_outside_text, &(struct kernel_loop){ .scratch = s },
			 0);
}
