// SPDX-License-Identifier: MIT
#include "symbols/symbolizer.h"

#include <libiberty/demangle.h>

#include "base/dict.h"
#include "base/text.h"
#include "symbols/names.h"

struct symbolizer {
	struct names names;
	struct dict frames;    /* struct frame_key -> struct function * */
	struct dict functions; /* kind, name and file -> struct stored_function */
	bool by_name;
};

struct frame_key {
	const struct perfpin_file *file;
	const char *symbol;
	__u64 offset;
	__u32 kind;
	__u32 side; /* enum function_kind */
};

struct stored_function {
	struct function function;
	char text[];
};

int symbolizer_new(bool by_name, struct symbolizer **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return -ENOMEM;
	(*ret)->by_name = by_name;
	return 0;
}

void symbolizer_use(struct symbolizer *symbolizer, struct perfpin_reader *reader)
{
	names_clear(&symbolizer->names);
	dict_clear(&symbolizer->frames, NULL);
	symbolizer->names.reader = reader;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	symbolizer_use(symbolizer, NULL);
	dict_clear(&symbolizer->functions, NULL);
	free(symbolizer);
}

static const struct function *intern_function(struct symbolizer *symbolizer,
					      enum function_kind kind, const char *name,
					      const char *file)
{
	AUTO(free_ptr) char *key = malloc(2 + ESCAPED_SIZE(strlen(name) + 1 + strlen(file)));
	struct stored_function *stored;
	size_t file_at, size;
	bool created;

	if (!key)
		return NULL;
	key[0] = (char)kind;
	/* A thread's name can be empty; no other name reads like this. */
	if (!*text_escape(key + 1, name))
		memcpy(key + 1, "\\x00", sizeof("\\x00"));
	file_at = 1 + strlen(key + 1) + 1;
	size = file_at + strlen(text_escape(key + file_at, file)) + 1;

	stored = dict_get(&symbolizer->functions, key, symbolizer->by_name ? file_at : size,
			  sizeof(*stored) + size, &created);
	if (stored && created) {
		memcpy(stored->text, key, size);
		stored->function = (struct function){ stored->text + 1, stored->text + file_at,
						      kind, symbolizer->functions.count - 1 };
	}
	return stored ? &stored->function : NULL;
}

static const struct function *resolve(struct symbolizer *symbolizer,
				      const struct perfpin_frame *frame, enum function_kind side)
{
	AUTO(free_ptr) char *demangled = NULL;
	const char *symbol = names_find(&symbolizer->names, frame), *file;
	char place[PERFPIN_RECORD_SIZE + 32];

	switch (frame->kind) {
	case PERFPIN_FRAME_FILE:
		file = strrchr(frame->file->path, '/');
		file = file ? file + 1 : frame->file->path;
		break;
	case PERFPIN_FRAME_KERNEL:
		file = "[kernel]";
		break;
	case PERFPIN_FRAME_ANON:
		file = "[anon]";
		break;
	case PERFPIN_FRAME_VDSO:
		file = "[vdso]";
		break;
	default:
		return intern_function(symbolizer, side, "[unresolved]",
				       side == FUNCTION_KERNEL ? "[kernel]" : "");
	}

	/* With parameters, so that overloads stay apart; a return type would hide the name. */
	if (symbol) {
		demangled =
			cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
		return intern_function(symbolizer, side, demangled ? demangled : symbol, file);
	}
	snprintf(place, sizeof(place), "%s+0x%llx", file, frame->offset);
	return intern_function(symbolizer, side, place, file);
}

static const struct function *name_frame(struct symbolizer *symbolizer,
					 const struct perfpin_frame *frame, enum function_kind side)
{
	const struct frame_key key = { frame->file, frame->symbol, frame->offset, frame->kind,
				       side };
	const struct function **known =
		dict_get(&symbolizer->frames, &key, sizeof(key), sizeof(struct function *), NULL);

	if (known && !*known)
		*known = resolve(symbolizer, frame, side);
	return known ? *known : NULL;
}

static int name_stack(struct symbolizer *symbolizer, const struct perfpin_stack *stack,
		      enum function_kind side, struct named_stack *named)
{
	const struct function *function = NULL;

	for (__u32 i = 0; i < stack->depth; i++) {
		struct perfpin_frame frame = stack->frames[i];

		names_adjust(&symbolizer->names, function ? function->name : NULL, &frame);
		function = name_frame(symbolizer, &frame, side);
		if (!function)
			return -ENOMEM;
		named->functions[named->depth++] = function;
	}
	if (stack->end != PERFPIN_END_TOO_DEEP && stack->end != PERFPIN_END_BROKEN)
		return 0;
	function = intern_function(symbolizer, FUNCTION_CUT, "[truncated]", "");
	if (!function)
		return -ENOMEM;
	named->functions[named->depth++] = function;
	named->cut = true;
	return 0;
}

int symbolizer_name_entry(struct symbolizer *symbolizer, const struct perfpin_entry *entry,
			  struct named_stack *ret)
{
	int err;

	ret->depth = 0;
	ret->cut = false;
	err = name_stack(symbolizer, &entry->kernel, FUNCTION_KERNEL, ret);
	return err ?: name_stack(symbolizer, &entry->user, FUNCTION_USER, ret);
}

const struct function *symbolizer_name_group(struct symbolizer *symbolizer, const char *name)
{
	return intern_function(symbolizer, FUNCTION_GROUP, name, "");
}

unsigned int symbolizer_function_count(const struct symbolizer *symbolizer)
{
	return symbolizer->functions.count;
}

void symbolizer_warn(const struct symbolizer *symbolizer)
{
	names_warn(&symbolizer->names);
}
