// SPDX-License-Identifier: MIT
/*
 * Finds the offsets that lead to a goroutine's labels. They are read from the runtime's machine
 * code, which a stripped program has too, so there is no table of versions to keep up.
 */
#include "elf/frame.h"
#include "elf/go_switches.h"
#include "runtimes/label_source.h"

/* The linker drops this from a program that never sets a label. */
#define SETTER "runtime/pprof.runtime_setProfLabel"

#define FIRST_SLICE_MINOR 24

/* The size of .go.buildinfo's header, and its flag that says that the version follows it. */
#define BUILD_INFO_HEADER 32
#define BUILD_INFO_FLAGS  15
#define VERSION_FOLLOWS	  2

/* g.labels lies beyond this. The setter's other stores, to the write barrier's buffer, do not. */
#define LEAST_LABELS_OFFSET 128

struct code {
	__u8 bytes[256];
	size_t size;
};

static struct code read_start(const struct elf_file *file, const struct go_function *function)
{
	struct code code = {};
	const size_t size = MIN(function->end - function->start, sizeof(code.bytes));

	code.size = elf_read_code(file, function->start, code.bytes, size) ? size : 0;
	return code;
}

/* Returns the offset of g.labels, or 0. */
static __u16 find_labels_offset(const struct elf_file *file, const struct go_function *setter)
{
	const struct abi *abi = abi_of(file->machine);
	const struct code code = read_start(file, setter);
	struct decoded instruction;

	for (size_t at = 0; at < code.size; at += instruction.size) {
		abi->decode(code.bytes + at, code.size - at, setter->start + at, &instruction);
		for (__u32 i = 0; i < instruction.count; i++) {
			const struct operation *store = &instruction.operations[i];

			if (store->kind == OP_STORE && store->base != abi->sp &&
			    store->number >= LEAST_LABELS_OFFSET && store->number <= UINT16_MAX)
				return store->number;
		}
	}
	return 0;
}

/*
 * Returns the offset from which x86-64 code first loads through %fs, or 0. That is either
 * "mov %fs:OFFSET, %reg", or "mov $OFFSET, %reg; mov %fs:(%reg), %reg" if it is
 * position-independent.
 */
static __s32 find_g_offset(const struct elf_file *file, const struct go_function *function)
{
	const struct code code = read_start(file, function);
	struct decoded instruction;
	__s32 offset = 0;

	for (size_t at = 0; at < code.size; at += instruction.size) {
		const __u8 *bytes = code.bytes + at;
		bool is_absolute, is_constant;

		decode_x86(bytes, code.size - at, function->start + at, &instruction);
		is_absolute = instruction.size == 9 && bytes[0] == 0x64 && bytes[4] == 0x25;
		is_constant = instruction.size == 7 && bytes[1] == 0xc7;
		if (is_absolute || is_constant)
			memcpy(&offset, bytes + instruction.size - sizeof(offset), sizeof(offset));
		if (bytes[0] == 0x64)
			return offset;
		if (!is_constant)
			offset = 0;
	}
	return 0;
}

/* From Go 1.18 the version follows the header. Before, it is elsewhere, and labels are in a map. */
static enum go_labels find_layout(struct elf_file *file)
{
	GElf_Shdr header;
	const Elf_Data *info = elf_section_data(file, elf_section(file, ".go.buildinfo", &header));
	char version[32] = "";
	const char *minor;

	if (!info || info->d_size < BUILD_INFO_HEADER)
		return GO_LABELS_NONE;
	if (!(((const __u8 *)info->d_buf)[BUILD_INFO_FLAGS] & VERSION_FOLLOWS))
		return GO_LABELS_MAP;
	memcpy(version, (const char *)info->d_buf + BUILD_INFO_HEADER,
	       MIN(info->d_size - BUILD_INFO_HEADER, sizeof(version) - 1));
	minor = strstr(version, "go1.");
	/* A wrong guess would copy other parts of the heap. */
	if (!minor)
		return GO_LABELS_NONE;
	if (strtoul(minor + strlen("go1."), NULL, 10) >= FIRST_SLICE_MINOR)
		return GO_LABELS_SLICE;
	return GO_LABELS_MAP;
}

void go_labels_describe(struct elf_file *file, struct label_source *source)
{
	const bool needs_g_offset = file->machine == EM_X86_64;
	struct go_function function;
	struct go_switch change;
	struct pclntab table;

	if (!pclntab_find(file, &table))
		return;
	for (__u64 i = 0; i < table.count; i++) {
		if (!pclntab_function(&table, i, &function))
			continue;
		if (streq(function.name, SETTER) && !source->go_labels)
			source->go_labels = find_labels_offset(file, &function);
		if (go_switch_find(file, &function, &change) && change.kind == GO_SYSTEMSTACK) {
			source->go_curg = change.curg_offset;
			source->go_g = needs_g_offset ? find_g_offset(file, &function) : 0;
		}
	}
	if (source->go_labels && source->go_curg && (source->go_g || !needs_g_offset))
		source->go_layout = find_layout(file);
}
