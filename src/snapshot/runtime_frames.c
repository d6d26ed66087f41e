// SPDX-License-Identifier: MIT
#include "snapshot/runtime_frames.h"

/* A function's address is a quick key, since no reader forgets one while a snapshot is taken. */
static __u32 intern_function(struct snapshot_builder *builder,
			     const struct perfpin_function *function)
{
	struct snapshot_runtime_function stored;
	__u32 *known;

	if (!function)
		return 0;
	known = dict_get(&builder->functions, &function, sizeof(void *), sizeof(*known), NULL);
	if (!known) {
		builder->err = -ENOMEM;
		return 0;
	}
	if (*known)
		return *known;
	stored = (struct snapshot_runtime_function){
		.name = builder_intern_string(builder, function->name),
		.file = builder_intern_string(builder, function->file),
		.first_line = function->first_line,
		.language = function->language,
	};
	*known = 1 + builder_intern(builder, SECTION_RUNTIME_FUNCTIONS, &stored, sizeof(stored));
	return *known;
}

struct snapshot_runtime_stack builder_intern_runtime(struct snapshot_builder *builder,
						     const struct perfpin_runtime_stack *runtime)
{
	struct snapshot_runtime_frame frames[PERFPIN_MAX_USER_DEPTH];

	if (runtime->end == PERFPIN_RUNTIME_ABSENT)
		return (struct snapshot_runtime_stack){};
	for (__u32 i = 0; i < runtime->depth; i++)
		frames[i] = (struct snapshot_runtime_frame){
			.function = intern_function(builder, runtime->frames[i].function),
			.line = runtime->frames[i].line,
			.place = runtime->frames[i].place,
			.flags = runtime->frames[i].flags,
		};
	return (struct snapshot_runtime_stack){
		.name = builder_intern_string(builder, runtime->name),
		.first = runtime->depth ? builder_intern(builder, SECTION_RUNTIME_FRAMES, frames,
							 runtime->depth * sizeof(*frames)) :
					  0,
		.depth = runtime->depth,
		.language = runtime->language,
		.end = runtime->end,
	};
}

void builder_attach_runtime(struct snapshot_builder *builder, __u32 stack,
			    struct snapshot_runtime_stack runtime)
{
	runtime.stack = stack;
	if (runtime.end != PERFPIN_RUNTIME_ABSENT)
		builder_append(builder, SECTION_RUNTIME_STACKS, &runtime, sizeof(runtime));
}

struct snapshot_runtime_stack builder_runtime_of(const struct snapshot_builder *builder,
						 __u32 stack)
{
	const struct column *column = &builder->draft->sections[SECTION_RUNTIME_STACKS];
	struct snapshot_runtime_stack runtime = {};
	const struct snapshot_runtime_stack *found =
		snapshot_find_runtime_stack((const void *)column->data,
					    column->size / sizeof(runtime), stack);

	if (found)
		runtime = *found;
	runtime.stack = 0;
	return runtime;
}
