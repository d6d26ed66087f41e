// SPDX-License-Identifier: MIT
/* Merges a runtime's frames with the native ones, and folds away the interpreter's own. */
#include "base/text.h"
#include "symbols/languages.h"
#include "symbols/private.h"

struct merge {
	struct symbolizer *symbolizer;
	const struct perfpin_entry *entry;
	const __u32 *indices; /* of its native frames in a snapshot, or NULL */
	const struct language *language;
	const struct perfpin_file *interpreter; /* or NULL */
	bool folds;
	__u32 next; /* the index of the next runtime frame */
	struct named_stack *stack;
};

static struct function *intern_runtime_function(struct symbolizer *symbolizer,
						const struct perfpin_function *source, __u32 line)
{
	const struct symbol_options *options = &symbolizer->names.symbol_options;
	AUTO(free_ptr) char *name = language_format_function(source, options->lines ? line : 0);
	const struct location *location;
	struct function *named, *located;

	named = name ? intern_function(symbolizer, FUNCTION_USER, name,
				       language_file_name(source)) :
		       NULL;
	if (!named || !options->by_address)
		return named;
	location = locations_find_source(&symbolizer->locations, source, line);
	located = intern_location(symbolizer, FUNCTION_USER, location);
	/* --focus and --ignore match the same text in every format. */
	if (located)
		located->name = named->name;
	return located;
}

static const struct function *recall_runtime_function(struct symbolizer *symbolizer,
						      const struct perfpin_function *source,
						      __u32 line)
{
	const struct function **known = recall_source(&symbolizer->known, source, line);
	struct function *function;

	if (!known || *known)
		return known ? *known : NULL;
	function = intern_runtime_function(symbolizer, source, line);
	if (function)
		function->language = source->language;
	return *known = function;
}

/* Returns NULL when out of memory. */
static const struct function *find_runtime_function(struct symbolizer *symbolizer,
						    const struct perfpin_runtime_frame *frame)
{
	const struct symbol_options *options = &symbolizer->names.symbol_options;
	const __u32 line = options->lines || options->by_address ? frame->line : 0;
	const uintptr_t key[] = { (uintptr_t)frame->function, line };
	const struct function **known;

	if (!frame->function)
		return intern_function(symbolizer, FUNCTION_USER, "[unresolved]", "");
	known = dict_get(&symbolizer->runtime_frames, key, sizeof(key), sizeof(struct function *),
			 NULL);
	if (known && !*known)
		*known = recall_runtime_function(symbolizer, frame->function, line);
	return known ? *known : NULL;
}

/* The native stack and the runtime's can be cut at the same place. */
static int append_one_cut(const struct merge *merge)
{
	const struct named_stack *stack = merge->stack;

	if (stack->depth && stack->functions[stack->depth - 1]->kind == FUNCTION_CUT)
		return 0;
	return append_cut(merge->symbolizer, merge->stack);
}

static bool marks_omission(const struct perfpin_runtime_stack *runtime)
{
	for (__u32 i = 0; i < runtime->depth; i++)
		if (runtime->frames[i].flags & PERFPIN_RUNTIME_OMITTED)
			return true;
	return false;
}

/* With a JIT runtime, the native stack is broken too, and has the mark. */
static bool lacks_outer_frames(const struct perfpin_entry *entry)
{
	const struct perfpin_runtime_stack *runtime = &entry->runtime;

	if (stack_is_cut_off(&entry->user))
		return false;
	return runtime->end == PERFPIN_RUNTIME_BROKEN ||
	       (runtime->end == PERFPIN_RUNTIME_TOO_DEEP && !marks_omission(runtime));
}

static int append_runtime_frame(struct merge *merge, const struct perfpin_runtime_frame *frame)
{
	const struct function *function;

	if (frame->flags & PERFPIN_RUNTIME_OMITTED)
		return append_one_cut(merge);
	function = find_runtime_function(merge->symbolizer, frame);
	if (!function)
		return -ENOMEM;
	merge->stack->functions[merge->stack->depth++] = function;
	return 0;
}

/*
 * Whoever makes a JIT write a perf map gets the names from it, which also tell the code's tier.
 * A name such as "Interpreter" does not stand for the function, but any is better than "[wasm]".
 */
static bool has_name_from_jit(const struct merge *merge, const struct perfpin_runtime_frame *frame)
{
	const struct perfpin_frame *native = &merge->entry->user.frames[frame->place];
	const char *name;

	if (native->kind != PERFPIN_FRAME_ANON)
		return false;
	name = native->symbol ?: names_find_jit(&merge->symbolizer->names, merge->entry, native);
	return name && (!frame->function || *frame->function->name == '[' ||
			strstr(name, frame->function->name));
}

/* Appends the runtime frames that one native frame runs. Sets *is_replaced if they stand for it. */
static int append_runtime_frames(struct merge *merge, __u32 place, bool *is_replaced)
{
	const struct perfpin_runtime_stack *runtime = &merge->entry->runtime;
	int err = 0;

	*is_replaced = false;
	while (!err && merge->next < runtime->depth &&
	       runtime->frames[merge->next].place <= place) {
		const struct perfpin_runtime_frame *frame = &runtime->frames[merge->next++];
		const bool is_last = merge->next == runtime->depth;

		if (merge->folds && frame->flags & PERFPIN_RUNTIME_REPLACES) {
			*is_replaced = true;
			if ((is_last || frame[1].place > place) &&
			    has_name_from_jit(merge, frame)) {
				*is_replaced = false;
				break;
			}
		}
		err = append_runtime_frame(merge, frame);
	}
	return err;
}

static enum native_role role_of(const struct merge *merge, const struct function *function)
{
	const void *key[] = { function, merge->language };
	bool created;
	enum native_role *role =
		dict_get(&merge->symbolizer->roles, key, sizeof(key), sizeof(*role), &created);

	if (role && created)
		*role = language_role_of(merge->language, function->name);
	return role ? *role : ROLE_WORK;
}

/* The native code that the innermost function calls is its work, and stays. */
static bool is_folded(const struct merge *merge, const struct perfpin_frame *frame,
		      const struct named_frame *named)
{
	const bool in_interpreter = frame->file && frame->file == merge->interpreter;
	const bool is_caller = merge->next > 0;
	enum native_role role;

	if (!merge->folds || (merge->language->needs_same_file && !in_interpreter))
		return false;
	if (!named->has_symbol)
		return is_caller && in_interpreter && merge->language->folds_unnamed;
	role = role_of(merge, named->function);
	return role == ROLE_DISPATCH || (role == ROLE_CALL && is_caller);
}

static int append_native_frame(struct merge *merge, __u32 place)
{
	const struct perfpin_frame *frame = &merge->entry->user.frames[place];
	const struct named_frame *named;

	if (frame->kind == PERFPIN_FRAME_OMITTED)
		return append_one_cut(merge);
	named = find_indexed_frame(merge->symbolizer, merge->entry, frame, FUNCTION_USER,
				   merge->indices ? merge->indices[place] : NO_FRAME_INDEX);
	if (!named)
		return -ENOMEM;
	if (!is_folded(merge, frame, named))
		append_frame(named, merge->stack);
	return 0;
}

/* Returns the file of an interpreted frame, or if all are JIT code, that of their caller. */
static const struct perfpin_file *find_interpreter(const struct perfpin_entry *entry)
{
	__u32 caller = entry->user.depth;

	for (__u32 i = 0; i < entry->runtime.depth; i++) {
		const struct perfpin_runtime_frame *frame = &entry->runtime.frames[i];

		if (!(frame->flags & PERFPIN_RUNTIME_REPLACES))
			continue;
		if (entry->user.frames[frame->place].kind != PERFPIN_FRAME_ANON)
			return entry->user.frames[frame->place].file;
		caller = frame->place + 1;
	}
	return caller < entry->user.depth ? entry->user.frames[caller].file : NULL;
}

int name_runtime_stack(struct symbolizer *symbolizer, const struct perfpin_entry *entry,
		       const __u32 *indices, struct named_stack *ret)
{
	struct merge merge = {
		.symbolizer = symbolizer,
		.entry = entry,
		.indices = indices,
		.language = language_of(entry->runtime.language),
		.interpreter = find_interpreter(entry),
		.folds = entry->runtime.depth &&
			 !symbolizer->names.symbol_options.interpreter_frames,
		.stack = ret,
	};
	bool needs_mark = lacks_outer_frames(entry);
	int err = 0;

	for (__u32 place = 0; !err && place <= entry->user.depth; place++) {
		bool is_replaced;

		err = append_runtime_frames(&merge, place, &is_replaced);
		if (!err && !is_replaced && place < entry->user.depth)
			err = append_native_frame(&merge, place);
		if (!err && merge.next && merge.next == entry->runtime.depth &&
		    TAKE(needs_mark, false))
			err = append_one_cut(&merge);
	}
	if (!err && (needs_mark || stack_is_cut_off(&entry->user)))
		return append_one_cut(&merge);
	return err;
}
