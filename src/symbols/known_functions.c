// SPDX-License-Identifier: MIT
#include "symbols/known_functions.h"

struct file_functions {
	struct dict by_symbol;
};

const char *frame_file_name(const struct perfpin_frame *frame, enum function_kind side)
{
	if (frame->file)
		return basename(frame->file->path);
	if (frame->kind == PERFPIN_FRAME_VDSO)
		return "[vdso]";
	return side == FUNCTION_KERNEL ? "[kernel]" : "";
}

static void release_file(void *file)
{
	dict_clear(&((struct file_functions *)file)->by_symbol, NULL);
}

void known_functions_forget_files(struct known_functions *known)
{
	pair_map_clear(&known->by_file);
}

void known_functions_clear(struct known_functions *known)
{
	known_functions_forget_files(known);
	pair_map_clear(&known->unnamed);
	dict_clear(&known->files, release_file);
	dict_clear(&known->sources, NULL);
}

static struct file_functions *find_by_name(struct known_functions *known,
					   const struct perfpin_frame *frame,
					   enum function_kind side)
{
	const char *name = frame_file_name(frame, side);
	AUTO(free_ptr) char *key = malloc(2 + strlen(name) + 1);
	const char *end;

	if (!key)
		return NULL;
	key[0] = (char)side;
	key[1] = (char)frame->kind;
	end = stpcpy(key + 2, name);
	return dict_get(&known->files, key, end - key, sizeof(struct file_functions), NULL);
}

static struct file_functions *find_file(struct known_functions *known,
					const struct perfpin_frame *frame, enum function_kind side)
{
	/* A key's first pointer must not be NULL. */
	void **file = pair_map_get(&known->by_file, frame->file ?: (const void *)known,
				   (void *)((uintptr_t)frame->kind << 8 | side));

	if (file && !*file)
		*file = find_by_name(known, frame, side);
	return file ? *file : NULL;
}

const struct function **recall_symbol(struct known_functions *known,
				      const struct perfpin_frame *frame, enum function_kind side,
				      const char *symbol)
{
	struct file_functions *file = find_file(known, frame, side);

	return file ? dict_get(&file->by_symbol, symbol, strlen(symbol), sizeof(void *), NULL) :
		      NULL;
}

const struct function **recall_unnamed(struct known_functions *known,
				       const struct perfpin_frame *frame, enum function_kind side,
				       __u64 offset)
{
	const struct file_functions *file = find_file(known, frame, side);

	return file ? (void *)pair_map_get(&known->unnamed, file, (void *)(uintptr_t)offset) : NULL;
}

const struct function **recall_source(struct known_functions *known,
				      const struct perfpin_function *source, __u32 line)
{
	const __u32 numbers[] = { source->language, source->first_line, line };
	const size_t name_size = strlen(source->name) + 1, file_length = strlen(source->file);
	AUTO(free_ptr) char *key = malloc(sizeof(numbers) + name_size + file_length);
	char *end;

	if (!key)
		return NULL;
	end = mempcpy(key, numbers, sizeof(numbers));
	end = mempcpy(mempcpy(end, source->name, name_size), source->file, file_length);
	return dict_get(&known->sources, key, end - key, sizeof(void *), NULL);
}
