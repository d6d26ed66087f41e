// SPDX-License-Identifier: MIT
#include "runtimes/runtimes.h"

#include "base/text.h"

static const struct runtime {
	const char *word; /* for --runtimes */
	int (*describe)(struct elf_file *file, struct runtime_descriptor *descriptor);
	bool has_jit;
} runtimes[RUNTIME_KINDS] = {
	[RUNTIME_CPYTHON] = { .word = "python", .describe = cpython_describe, .has_jit = true },

	[RUNTIME_HOTSPOT] = { .word = "java", .describe = hotspot_describe, .has_jit = true },

	[RUNTIME_V8] = { .word = "node", .describe = v8_describe, .has_jit = true },
};

static void copy_segments(const struct elf_file *file, struct runtime_descriptor *descriptor)
{
	for (size_t i = 0; i < MIN(file->code_count, RUNTIME_SEGMENTS); i++) {
		const struct segment *code = &file->code[i];

		if ((code->address | (code->offset + code->size)) <= UINT32_MAX)
			descriptor->code[i] = (struct code_segment){ .address = code->address,
								     .offset = code->offset,
								     .size = code->size };
	}
}

bool runtime_describe(struct elf_file *file, struct runtime_descriptor *ret)
{
	if (file->machine != EM_X86_64 && file->machine != EM_AARCH64)
		return false;
	for_each_row(runtime, runtimes) {
		struct runtime_descriptor descriptor = { .magic = RUNTIME_MAGIC,
							 .kind = runtime - runtimes,
							 .has_jit = runtime->has_jit };
		int err = runtime->describe ? runtime->describe(file, &descriptor) : -ENOENT;

		if (err == -ENOENT)
			continue;
		descriptor.is_supported = !err;
		copy_segments(file, &descriptor);
		*ret = descriptor;
		return true;
	}
	return false;
}

void runtime_write_needs(struct elf_file *file, FILE *out)
{
	GElf_Sym symbol;

	/* Java's launcher is in libjli. */
	if (elf_find_symbol(file, "JLI_Launch", &symbol))
		fputs("$ORIGIN/server:libjvm.so\n", out);
}

enum runtime_kind runtime_from_word(const char *text, size_t length)
{
	for_each_row(runtime, runtimes)
		if (runtime->word && word_is(text, length, runtime->word))
			return runtime - runtimes;
	return RUNTIME_NONE;
}
