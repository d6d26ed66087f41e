// SPDX-License-Identifier: MIT
#include "reader/private.h"

static int compare_with_stack(const void *key, const void *element)
{
	return COMPARE(*(const __u32 *)key,
		       ((const struct snapshot_runtime_stack *)element)->stack);
}

const struct snapshot_runtime_stack *
snapshot_find_runtime_stack(const struct snapshot_runtime_stack *all, size_t count, __u32 stack)
{
	return count ? bsearch(&stack, all, count, sizeof(*all), compare_with_stack) : NULL;
}

static bool stacks_are_valid(const struct snapshot *snapshot)
{
	const struct snapshot_runtime_stack *stack =
		SECTION(snapshot, RUNTIME_STACKS, struct snapshot_runtime_stack);

	for (__u32 i = 0; i < COUNT_OF(snapshot, RUNTIME_STACKS); i++, stack++)
		if (stack->name >= COUNT_OF(snapshot, STRINGS) ||
		    stack->depth > PERFPIN_MAX_USER_DEPTH || stack->end == PERFPIN_RUNTIME_ABSENT ||
		    (__u64)stack->first + stack->depth > COUNT_OF(snapshot, RUNTIME_FRAMES) ||
		    (i && stack->stack <= stack[-1].stack))
			return false;
	return true;
}

int snapshot_load_runtimes(struct snapshot *snapshot)
{
	const struct snapshot_runtime_function *stored =
		SECTION(snapshot, RUNTIME_FUNCTIONS, struct snapshot_runtime_function);
	const __u32 count = COUNT_OF(snapshot, RUNTIME_FUNCTIONS);
	const char *strings = SECTION(snapshot, STRINGS, char);

	if (!stacks_are_valid(snapshot))
		return -EBADMSG;
	snapshot->functions = calloc((size_t)count + 1, sizeof(*snapshot->functions));
	if (!snapshot->functions)
		return -ENOMEM;
	for (__u32 i = 0; i < count; i++, stored++) {
		if (MAX(stored->name, stored->file) >= COUNT_OF(snapshot, STRINGS))
			return -EBADMSG;
		snapshot->functions[i] = (struct perfpin_function){
			.name = strings + stored->name,
			.file = strings + stored->file,
			.first_line = stored->first_line,
			.language = stored->language,
		};
	}
	return 0;
}

void snapshot_decode_runtime_stack(struct perfpin_reader *reader, __u32 stack)
{
	const struct snapshot *snapshot = reader->snapshot;
	const struct snapshot_runtime_stack *found =
		snapshot_find_runtime_stack(SECTION(snapshot, RUNTIME_STACKS, void),
					    COUNT_OF(snapshot, RUNTIME_STACKS), stack);
	const __u32 native_depth = reader->entry.user.depth;
	__u32 place = 0;

	if (!found)
		return;
	for (__u32 i = 0; i < found->depth; i++) {
		const struct snapshot_runtime_frame *stored =
			&SECTION(snapshot, RUNTIME_FRAMES,
				 struct snapshot_runtime_frame)[found->first + i];
		struct perfpin_runtime_frame *frame = &reader->runtime_frames[i];

		/* Without PERFPIN_READ_DEEP_STACKS, the native stack can end before a place. */
		place = MIN(MAX(place, stored->place), native_depth);
		*frame = (struct perfpin_runtime_frame){ .line = stored->line,
							 .place = place,
							 .flags = stored->flags };
		if (place == native_depth)
			frame->flags &= ~PERFPIN_RUNTIME_REPLACES;
		if (stored->function && stored->function <= COUNT_OF(snapshot, RUNTIME_FUNCTIONS))
			frame->function = &snapshot->functions[stored->function - 1];
	}
	reader->entry.runtime = (struct perfpin_runtime_stack){
		.name = SECTION(snapshot, STRINGS, char) + found->name,
		.frames = reader->runtime_frames,
		.depth = found->depth,
		.language = found->language,
		.end = found->end,
	};
}
