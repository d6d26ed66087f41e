// SPDX-License-Identifier: MIT
#include "symbols/symbolizer.h"

#include <libiberty/demangle.h>

#include "base/dict.h"
#include "base/log.h"
#include "base/text.h"
#include "symbols/binary.h"
#include "symbols/cache.h"
#include "symbols/kernel.h"

struct symbolizer {
	struct dict binaries;  /* struct perfpin_file * -> struct symtab */
	struct dict frames;    /* struct frame_key -> struct function * */
	struct dict functions; /* kind, name and file -> struct stored_function */

	char cache[PATH_MAX];
	char boot_id[sizeof(((struct perfpin_meta *)0)->boot_id)];
	struct symtab kernel;
	bool kernel_tried;
	int kernel_error;

	unsigned int unreadable;
	const struct perfpin_file *first_unreadable;
	int first_error;
};

struct frame_key {
	const struct perfpin_file *file;
	__u64 offset;
	__u32 kind;
	__u32 side; /* enum function_kind */
};

struct stored_function {
	struct function function;
	char text[];
};

int symbolizer_new(const struct perfpin_meta *meta, const char *cache, struct symbolizer **ret)
{
	AUTO(free_ptr) struct symbolizer *symbolizer = calloc(1, sizeof(*symbolizer));
	int err;

	if (!symbolizer)
		return -ENOMEM;
	memcpy(symbolizer->boot_id, meta->boot_id, sizeof(meta->boot_id));
	err = cache_directory(cache_choose(cache, meta->cache), meta->config.readers,
			      symbolizer->cache);
	if (!err)
		*ret = TAKE_PTR(symbolizer);
	return err;
}

static void release_symtab(void *symtab)
{
	symtab_clear(symtab);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	dict_clear(&symbolizer->binaries, release_symtab);
	dict_clear(&symbolizer->frames, NULL);
	dict_clear(&symbolizer->functions, NULL);
	symtab_clear(&symbolizer->kernel);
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

	stored = dict_get(&symbolizer->functions, key, size, sizeof(*stored) + size, &created);
	if (stored && created) {
		memcpy(stored->text, key, size);
		stored->function = (struct function){ stored->text + 1, stored->text + file_at,
						      kind, symbolizer->functions.count - 1 };
	}
	return stored ? &stored->function : NULL;
}

static const char *find_in_kernel(struct symbolizer *symbolizer, __u64 offset)
{
	if (!symbolizer->kernel_tried) {
		int err = kernel_load_functions(symbolizer->cache, symbolizer->boot_id,
						&symbolizer->kernel);

		if (err && kernel_read_functions(&symbolizer->kernel))
			symbolizer->kernel_error = err;
		symbolizer->kernel_tried = true;
	}
	return symtab_find(&symbolizer->kernel, offset);
}

static const char *find_in_binary(struct symbolizer *symbolizer, const struct perfpin_frame *frame)
{
	bool created;
	struct symtab *symtab =
		dict_get(&symbolizer->binaries, &frame->file, sizeof(const struct perfpin_file *),
			 sizeof(*symtab), &created);
	int err = symtab && created ? binary_read_functions(frame->file, symtab) : 0;

	if (err && !symbolizer->unreadable++) {
		symbolizer->first_unreadable = frame->file;
		symbolizer->first_error = err;
	}
	return symtab ? symtab_find(symtab, frame->offset) : NULL;
}

static const struct function *resolve(struct symbolizer *symbolizer,
				      const struct perfpin_frame *frame, enum function_kind side)
{
	AUTO(free_ptr) char *demangled = NULL;
	const char *symbol = NULL, *file;
	char place[PERFPIN_RECORD_SIZE + 32];

	switch (frame->kind) {
	case PERFPIN_FRAME_FILE:
		file = strrchr(frame->file->path, '/');
		file = file ? file + 1 : frame->file->path;
		symbol = find_in_binary(symbolizer, frame);
		break;
	case PERFPIN_FRAME_KERNEL:
		file = "[kernel]";
		symbol = find_in_kernel(symbolizer, frame->offset);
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
	const struct frame_key key = { frame->file, frame->offset, frame->kind, side };
	const struct function **known =
		dict_get(&symbolizer->frames, &key, sizeof(key), sizeof(struct function *), NULL);

	if (known && !*known)
		*known = resolve(symbolizer, frame, side);
	return known ? *known : NULL;
}

/* What comes after one of these was interrupted, not making a call. */
static bool is_exception_entry(const struct function *function)
{
	const char *name = function->name;

	return function->kind == FUNCTION_KERNEL &&
	       (after_prefix(name, "asm_") ||
		(after_prefix(name, "el1h_64_") && !strstr(name, "_handler")));
}

static int name_stack(struct symbolizer *symbolizer, const struct perfpin_stack *stack,
		      enum function_kind side, struct named_stack *named)
{
	const struct function *function = NULL;

	for (__u32 i = 0; i < stack->depth; i++) {
		struct perfpin_frame frame = stack->frames[i];

		/* Stored less one, a function's first instruction would fall into its neighbour. */
		if (function && is_exception_entry(function))
			frame.offset++;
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
	int err = symbolizer->first_error;

	if (symbolizer->kernel_error)
		log_warning("kernel frames have no names: cannot read %s/kernel (%s); ask the owner to run 'perfpin sync'",
			    symbolizer->cache, strerror(-symbolizer->kernel_error));
	if (symbolizer->unreadable)
		log_warning("frames in %u file%s stay file+0xoffset: cannot read %s (%s)",
			    symbolizer->unreadable, symbolizer->unreadable == 1 ? "" : "s",
			    symbolizer->first_unreadable->path,
			    err == -ESTALE ? "it has changed since it was sampled" :
					     strerror(-err));
}
