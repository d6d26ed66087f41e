// SPDX-License-Identifier: MIT
#include "snapshot/jit_frames.h"

#include "snapshot/runtime_frames.h"

/* Each dict maps an element's content to 1 + its index in its section. */
struct jit_namer {
	struct snapshot_builder *builder;
	struct dict frames, stacks;
};

#define ELEMENT(builder, name, type, index) \
	(((type *)(builder)->draft->sections[SECTION_##name].data)[index])

/* A user stack as indexes of frames. Those beyond PERFPIN_MAX_DEPTH are stored apart. */
struct whole_stack {
	struct snapshot_runtime_stack runtime;
	__u32 end; /* of a deep stack */
	__u32 depth;
	__u32 frames[PERFPIN_MAX_USER_DEPTH];
};

/* Returns the dict's value for the key, or NULL after noting the error. */
static __u32 *look_up(struct jit_namer *namer, struct dict *dict, const void *key, size_t size)
{
	__u32 *known = dict_get(dict, key, size, sizeof(*known), NULL);

	if (!known)
		namer->builder->err = -ENOMEM;
	return known;
}

static int compare_with_deep_stack(const void *key, const void *element)
{
	return COMPARE(*(const __u32 *)key, ((const struct snapshot_deep_stack *)element)->stack);
}

static void load_stack(const struct snapshot_builder *builder, __u32 at, struct whole_stack *ret)
{
	const struct column *column = &builder->draft->sections[SECTION_DEEP_STACKS];
	const __u32 *words = &ELEMENT(builder, STACKS, __u32, at);
	const struct snapshot_deep_stack *deep = NULL;

	ret->runtime = builder_runtime_of(builder, at);
	ret->end = 0;
	ret->depth = words[0];
	memcpy(ret->frames, words + 1, words[0] * sizeof(*words));
	if (column->size)
		deep = bsearch(&at, column->data, column->size / sizeof(*deep), sizeof(*deep),
			       compare_with_deep_stack);
	if (!deep)
		return;
	memcpy(ret->frames + ret->depth, &ELEMENT(builder, OUTER_FRAMES, __u32, deep->first),
	       deep->count * sizeof(*words));
	ret->depth += deep->count;
	ret->end = deep->end;
}

/* Returns where the stack begins in SECTION_STACKS. */
static __u32 append_stack(struct snapshot_builder *builder, const struct whole_stack *stack)
{
	const __u32 inner = MIN(stack->depth, PERFPIN_MAX_DEPTH);
	struct snapshot_deep_stack deep = { .count = stack->depth - inner, .end = stack->end };

	deep.stack = builder_append(builder, SECTION_STACKS, &inner, sizeof(inner));
	builder_append(builder, SECTION_STACKS, stack->frames, inner * sizeof(__u32));
	if (deep.count) {
		deep.first = builder_append(builder, SECTION_OUTER_FRAMES, stack->frames + inner,
					    deep.count * sizeof(__u32));
		builder_append(builder, SECTION_DEEP_STACKS, &deep, sizeof(deep));
	}
	builder_attach_runtime(builder, deep.stack, stack->runtime);
	return deep.stack;
}

/* Returns the index of the frame with its JIT name, or the same index if it has none. */
static __u32 name_frame(struct jit_namer *namer, const struct perfpin_entry *entry, __u32 index)
{
	struct snapshot_builder *builder = namer->builder;
	struct snapshot_frame stored = ELEMENT(builder, FRAMES, struct snapshot_frame, index);
	struct perfpin_frame frame = { .offset = stored.offset, .kind = stored.kind };
	const char *name;
	__u32 *known;

	if (stored.symbol || stored.kind > PERFPIN_FRAME_ANON)
		return index;
	frame.file = ((const struct perfpin_file **)builder->files.data)[stored.file];
	name = names_find_jit(builder->options->names, entry, &frame);
	if (!name)
		return index;
	stored.symbol = builder_intern_string(builder, name);
	known = look_up(namer, &namer->frames, &stored, sizeof(stored));
	if (known && !*known)
		*known = 1 + builder_append(builder, SECTION_FRAMES, &stored, sizeof(stored));
	return known ? *known - 1 : index;
}

static void name_row(struct jit_namer *namer, struct snapshot_row *row)
{
	struct snapshot_builder *builder = namer->builder;
	const struct snapshot_process process =
		ELEMENT(builder, PROCESSES, struct snapshot_process, row->process);
	const struct perfpin_entry entry = {
		.time_ns = row->time_ns,
		.process_start_ns = process.start_ns,
		.pid = process.pid,
		.tid = row->tid,
	};
	struct whole_stack stack;
	bool has_changed = false;
	__u32 *known;

	load_stack(builder, row->user_stack, &stack);
	for (__u32 i = 0; i < stack.depth && !builder->err; i++) {
		const __u32 old = stack.frames[i];

		if (old != SNAPSHOT_OMITTED_FRAMES)
			stack.frames[i] = name_frame(namer, &entry, old);
		has_changed |= stack.frames[i] != old;
	}
	if (!has_changed)
		return;
	known = look_up(namer, &namer->stacks, &stack,
			offsetof(struct whole_stack, frames) + stack.depth * sizeof(__u32));
	if (!known)
		return;
	if (!*known)
		*known = 1 + append_stack(builder, &stack);
	row->user_stack = *known - 1;
}

static void name_rows(struct jit_namer *namer, enum section section)
{
	const struct column *column = &namer->builder->draft->sections[section];
	struct snapshot_row *rows = (struct snapshot_row *)column->data;

	for (size_t i = 0; !namer->builder->err && i < column->size / sizeof(*rows); i++)
		if (rows[i].count)
			name_row(namer, &rows[i]);
}

void builder_name_jit_frames(struct snapshot_builder *builder)
{
	struct jit_namer namer = { .builder = builder };

	name_rows(&namer, SECTION_COUNTS);
	name_rows(&namer, SECTION_SAMPLES);
	name_rows(&namer, SECTION_THREADS);
	dict_clear(&namer.frames, NULL);
	dict_clear(&namer.stacks, NULL);
}
