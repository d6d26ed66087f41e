// SPDX-License-Identifier: MIT
/* Recognises CPython in an executable or in libpython, and finds the offsets of its version. */
#include <ctype.h>

#include "elf/decode.h"
#include "elf/rows.h"
#include "runtimes/cpython_offsets.h"
#include "runtimes/runtimes.h"

#define LOOP_SYMBOL   "_PyEval_EvalFrameDefault"
#define MAX_LOOP_SIZE MIB

/* From 3.13 _PyRuntime begins with _Py_DebugOffsets: a cookie, and then only 64-bit numbers. */
#define FIRST_PUBLISHING_MINOR 13
#define DEBUG_COOKIE	       "xdebugpy"
#define DEBUG_WORDS	       96

enum debug_word {
	DEBUG_VERSION = 1,
	DEBUG_FREE_THREADED,
	DEBUG_INTERPRETERS_HEAD = 5,
	DEBUG_INTERPRETER_NEXT = 8,
	DEBUG_THREADS_HEAD,
};

/* The other members move from one version to the next. These are the words at which they start. */
static const struct debug_members {
	__u8 thread, thread_id, frame, code, object, bytes, string;
} debug_members[] = {
	{ .thread = 19,
	  .thread_id = 24,
	  .frame = 28,
	  .code = 34,
	  .object = 44,
	  .bytes = 64,
	  .string = 67 },
	{ .thread = 22,
	  .thread_id = 27,
	  .frame = 31,
	  .code = 39,
	  .object = 50,
	  .bytes = 74,
	  .string = 77 },
	{ .thread = 22,
	  .thread_id = 30,
	  .frame = 39,
	  .code = 47,
	  .object = 58,
	  .bytes = 86,
	  .string = 89 },
};

/* PY_VERSION_HEX. Layouts are fixed from the first release candidate. */
#define VERSION_MINOR(hex)    ((hex) >> 16 & 0xff)
#define VERSION_IS_FIXED(hex) (((hex) >> 4 & 0xf) >= 0xc)

/* Returns the address of _PyRuntime, or 0. A program that embeds Python need not export it. */
static __u64 find_runtime(struct elf_file *file)
{
	GElf_Shdr section;
	GElf_Sym symbol;

	if (elf_section(file, ".PyRuntime", &section))
		return section.sh_addr;
	return elf_find_symbol(file, "_PyRuntime", &symbol) ? symbol.st_value : 0;
}

/* Returns the minor version in the tag of .pyc files, such as "cpython-39", or 0. */
static unsigned int minor_from_tag(struct elf_file *file)
{
	static const char prefix[] = "cpython-3";
	GElf_Shdr header;
	Elf_Data *data = elf_section_data(file, elf_section(file, ".rodata", &header));
	const char *at = data ? data->d_buf : NULL, *end = data ? at + data->d_size : NULL;

	while (at && (at = memmem(at, end - at, prefix, strlen(prefix)))) {
		unsigned int minor = 0;

		for (at += strlen(prefix); at < end && isdigit((__u8)*at) && minor < 100; at++)
			minor = minor * 10 + (*at - '0');
		if (minor)
			return minor;
	}
	return 0;
}

/* Each line follows a member of _Py_DebugOffsets, whose first word is the size of the struct. */
static struct cpython_offsets published_offsets(const __u64 *words, unsigned int minor)
{
	const struct debug_members *at = &debug_members[minor - FIRST_PUBLISHING_MINOR];
	const __u64 *thread = &words[at->thread], *frame = &words[at->frame];
	const __u64 *code = &words[at->code], *object = &words[at->object];
	const __u64 *bytes = &words[at->bytes], *string = &words[at->string];
	const bool has_thread_copies = words[DEBUG_FREE_THREADED] && minor >= 14;

	return (struct cpython_offsets){
		.runtime = { .interpreters_head = words[DEBUG_INTERPRETERS_HEAD] },
		.interpreter = { .next = words[DEBUG_INTERPRETER_NEXT],
				 .threads_head = words[DEBUG_THREADS_HEAD] },
		.thread = { .next = thread[2],
			    .interp = thread[3],
			    .frame = thread[4],
			    .thread_id = words[at->thread_id] },
		.frame = { .previous = frame[1],
			   .code = frame[2],
			   .instruction = frame[3],
			   .owner = frame[5],
			   .tlbc_index = has_thread_copies ? frame[7] : 0 },
		.code = { .filename = code[1],
			  .name = code[3],
			  .linetable = code[4],
			  .firstlineno = code[5],
			  .version = code[7] - sizeof(__u32), /* just before co_localsplusnames */
			  .bytecode = code[9],
			  .tlbc = has_thread_copies ? code[10] : 0 },
		.object = { .type = object[1],
			    .tp_name = object[3],
			    .size = bytes[1],
			    .bytes = bytes[2] },
		.string = { .state = string[1],
			    .kind_shift = has_thread_copies ? 8 : 2,
			    .ascii_text = string[3],
			    .compact_text = string[3] + 2 * sizeof(__u64) },
	};
}

/* Returns the size of a copy that holds all of these fields. */
static __u32 size_with(const void *offsets, size_t size)
{
	__u32 last = 0;

	for (size_t i = 0; i < size / sizeof(__u16); i++)
		last = MAX(last, ((const __u16 *)offsets)[i]);
	return rounddown(last, 8) + 8;
}

static bool set_sizes(struct cpython_layout *layout)
{
	const struct cpython_offsets *offsets = &layout->offsets;
	const __u32 thread = size_with(&offsets->thread, sizeof(offsets->thread));
	const __u32 frame = size_with(&offsets->frame, sizeof(offsets->frame));
	const __u32 code = size_with(&offsets->code, sizeof(offsets->code));

	layout->thread_size = thread;
	layout->frame_size = frame;
	layout->code_size = code;
	return thread < CPYTHON_THREAD_SIZE && frame < CPYTHON_FRAME_SIZE &&
	       code < CPYTHON_CODE_SIZE && offsets->string.compact_text < CPYTHON_STRING_SIZE &&
	       offsets->string.state < offsets->string.ascii_text &&
	       MAX(offsets->object.type, offsets->object.size) < offsets->string.ascii_text;
}

static struct cpython_range code_range(struct elf_file *file, __u64 start, __u64 end)
{
	__u64 offset;

	if (end - start > MAX_LOOP_SIZE || !elf_code_offset(file, start, end - start, &offset))
		return (struct cpython_range){};
	return (struct cpython_range){ .offset = offset, .size = end - start };
}

/*
 * GCC moves a function's unlikely blocks to another place, which has no symbol in a stripped file.
 * The function's conditional jumps lead there and nowhere else outside it.
 */
static struct cpython_range find_cold_part(struct elf_file *file, const GElf_Sym *loop)
{
	AUTO(free_ptr) __u8 *code = malloc(loop->st_size);
	__u64 first = UINT64_MAX, last = 0;
	struct decoded decoded;

	if (!code || !elf_read_code(file, loop->st_value, code, loop->st_size))
		return (struct cpython_range){};
	for (__u64 at = 0; at < loop->st_size; at += decoded.size) {
		(file->machine == EM_X86_64 ? decode_x86 :
					      decode_arm64)(code + at, loop->st_size - at,
							    loop->st_value + at, &decoded);
		if (decoded.flow == FLOW_BRANCH &&
		    decoded.target - loop->st_value >= loop->st_size) {
			first = MIN(first, decoded.target);
			last = MAX(last, decoded.target);
		}
	}
	if (!last || last - first > 2 * loop->st_size)
		return (struct cpython_range){};
	return code_range(file, first, cfi_end_of_row(file, last));
}

static void find_loop(struct elf_file *file, struct cpython_layout *layout)
{
	GElf_Sym loop;

	if (!elf_find_symbol(file, LOOP_SYMBOL, &loop))
		return;
	layout->loop[0] = code_range(file, loop.st_value, loop.st_value + loop.st_size);
	if (layout->loop[0].size)
		layout->loop[1] = find_cold_part(file, &loop);
}

/* Returns false if the version is not supported. */
static bool find_offsets(const __u64 *debug, struct cpython_layout *layout)
{
	const size_t old = layout->minor - CPYTHON_FIRST_MINOR;
	const size_t publishing = layout->minor - FIRST_PUBLISHING_MINOR;

	if (old < ARRAY_SIZE(cpython_old_offsets))
		layout->offsets = cpython_old_offsets[old];
	else if (debug && publishing < ARRAY_SIZE(debug_members) &&
		 VERSION_IS_FIXED(debug[DEBUG_VERSION]))
		layout->offsets = published_offsets(debug, layout->minor);
	else
		return false;
	return set_sizes(layout);
}

int cpython_describe(struct elf_file *file, struct runtime_descriptor *descriptor)
{
	struct cpython_layout layout = { .runtime = find_runtime(file) };
	__u64 debug[DEBUG_WORDS];
	GElf_Sym symbol;
	bool publishes;

	if (!layout.runtime && !elf_find_symbol(file, "PyEval_EvalFrameEx", &symbol))
		return -ENOENT;
	publishes = layout.runtime && elf_read_data(file, layout.runtime, debug, sizeof(debug)) &&
		    memcmp(debug, DEBUG_COOKIE, sizeof(*debug)) == 0;
	layout.minor = publishes ? VERSION_MINOR(debug[DEBUG_VERSION]) : minor_from_tag(file);
	if (!layout.minor) {
		/* With no tag, this is Python 2, or a program with a copy of libpython's variable. */
		if (!elf_find_symbol(file, "PyString_FromString", &symbol))
			return -ENOENT;
		strcpy(descriptor->name, "CPython 2");
		return -ENOTSUP;
	}
	snprintf(descriptor->name, sizeof(descriptor->name), "CPython 3.%u%s%s", layout.minor,
		 publishes && debug[DEBUG_FREE_THREADED] ? "t" : "",
		 publishes && !VERSION_IS_FIXED(debug[DEBUG_VERSION]) ? " preview" : "");
	if (!layout.runtime || !find_offsets(publishes ? debug : NULL, &layout))
		return -ENOTSUP;
	if (layout.minor <= 10)
		find_loop(file, &layout);
	memcpy(descriptor->data, &layout, sizeof(layout));
	return 0;
}
