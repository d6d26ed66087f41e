// SPDX-License-Identifier: MIT
/* The structures are those of Go's runtime: _func, inlinedCall and moduledata. */
#include "elf/go_lines.h"

/* Offsets in _func, counted from its name. */
#define FUNC_PCFILE	16
#define FUNC_PCLN	20
#define FUNC_NPCDATA	24
#define FUNC_CU_OFFSET	28
#define FUNC_START_LINE 32 /* from Go 1.20 */

#define PCDATA_INLINE_INDEX  2
#define FUNCDATA_INLINE_TREE 3

/* moduledata.gofunc is word 38 in Go 1.18, and moves back as releases add fields before it. */
#define FIRST_GOFUNC_WORD 38
#define LAST_GOFUNC_WORD  47
#define TREES_CHECKED	  64

struct inlined_call {
	const char *name;
	__u64 parent_pc; /* an instruction that has the position of the call */
	int start_line;
};

static __u32 field_of(const struct pclntab *table, const struct go_function *function, __u64 offset)
{
	return pclntab_number(table, function->details + offset, 4);
}

/* The size of _func from its name on. Its last byte is nfuncdata, and two arrays follow it. */
static __u64 func_size(const struct pclntab *table)
{
	return table->has_start_lines ? 40 : 36;
}

/* Decodes pairs of a zigzag change and a number of instructions. Returns -1 for no value. */
static __s64 value_at(const struct pclntab *table, const struct go_function *function, __u32 values,
		      __u64 address)
{
	__u64 pc = function->start, at = table->values + values;
	__s64 value = -1;

	while (values && address < function->end) {
		const __u64 change = (__u32)pclntab_varint(table, &at);
		const __u64 size = pclntab_varint(table, &at) * pclntab_number(table, 6, 1);

		if (!size || (!change && pc != function->start))
			break;
		value += change & 1 ? -(__s64)(change / 2) - 1 : (__s64)(change / 2);
		pc += size;
		if (address < pc)
			return value;
	}
	return -1;
}

/* Returns the index in the function's inline tree, or -1 if the address is in no inlined call. */
static __s64 inline_index(const struct pclntab *table, const struct go_function *function,
			  __u64 address)
{
	if (field_of(table, function, FUNC_NPCDATA) <= PCDATA_INLINE_INDEX)
		return -1;
	return value_at(table, function,
			field_of(table, function, func_size(table) + 4ULL * PCDATA_INLINE_INDEX),
			address);
}

/* Returns the address of the function's inline tree, or 0. */
static __u64 inline_tree(const struct go_lines *lines, const struct go_function *function)
{
	const struct pclntab *table = &lines->table;
	const __u64 pcdata = function->details + func_size(table);
	const __u64 funcdata = pcdata + 4ULL * field_of(table, function, FUNC_NPCDATA);
	__u64 tree;

	if (pclntab_number(table, pcdata - 1, 1) <= FUNCDATA_INLINE_TREE)
		return 0;
	/* Before Go 1.18, funcdata are aligned pointers. */
	tree = pclntab_number(table,
			      roundup(funcdata, table->field) + table->field * FUNCDATA_INLINE_TREE,
			      table->field);
	return tree == UINT32_MAX ? 0 : lines->funcdata_base + tree;
}

static bool read_data(const struct elf_file *file, __u64 address, void *data, size_t size)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		const __u64 within = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && within < segment.p_filesz)
			return pread(file->fd, data, size, (off_t)(segment.p_offset + within)) ==
			       (ssize_t)size;
	}
	return false;
}

/* Returns false unless the entry makes sense, so that a wrong base gives no wrong name. */
static bool read_call(const struct go_lines *lines, const struct go_function *function, __s64 index,
		      struct inlined_call *ret)
{
	const struct pclntab *table = &lines->table;
	const size_t size = table->has_start_lines ? 16 : 20;
	const size_t name_word = table->has_start_lines ? 1 : 3;
	const __u64 tree = inline_tree(lines, function);
	__u32 words[5] = {};
	__u64 name;

	if (!tree || !read_data(lines->file, tree + index * size, words, size))
		return false;
	name = table->names + words[name_word];
	*ret = (struct inlined_call){
		.name = pclntab_string(table, name),
		.parent_pc = function->start + words[name_word + 1],
		.start_line = table->has_start_lines ? (int)words[3] : 0,
	};
	return ret->name && *ret->name && name < table->units &&
	       (name == table->names || !table->bytes[name - 1]) &&
	       ret->parent_pc < function->end &&
	       inline_index(table, function, ret->parent_pc) < index;
}

static bool inline_trees_make_sense(const struct go_lines *lines)
{
	struct go_function function;
	struct inlined_call call;
	int checked = 0;

	for (__u64 i = 0; i < lines->table.count && checked < TREES_CHECKED; i++) {
		if (!pclntab_function(&lines->table, i, &function) ||
		    !inline_tree(lines, &function))
			continue;
		if (!read_call(lines, &function, 0, &call))
			return false;
		checked++;
	}
	return true;
}

/* Returns whether a moduledata at that offset in the section gives the base of the inline trees. */
static bool try_module(struct go_lines *lines, const GElf_Shdr *section, __u64 offset)
{
	const struct pclntab *table = &lines->table;

	/* It begins with pointers to the table's header and to its names. */
	if (elf_read_pointer(lines->file, section, offset + 8) != table->address + table->names)
		return false;
	for (__u64 word = FIRST_GOFUNC_WORD; word <= LAST_GOFUNC_WORD; word++) {
		lines->funcdata_base = elf_read_pointer(lines->file, section, offset + 8 * word);
		if (lines->funcdata_base && inline_trees_make_sense(lines))
			return true;
	}
	return false;
}

/* moduledata has no symbol in a stripped file, so it is found by its pointer to the table. */
static bool find_module(struct go_lines *lines)
{
	struct elf_file *file = lines->file;
	GElf_Shdr home, header;
	const Elf_Data *data = elf_section_data(file, elf_section(file, ".go.module", &home));
	Elf_Data *relocations;
	GElf_Rela entry;

	if (!data)
		data = elf_section_data(file, elf_section(file, ".noptrdata", &home));
	if (!data)
		return false;
	for (size_t at = 0; at + 8 <= data->d_size; at += 8)
		if (memcmp((char *)data->d_buf + at, &lines->table.address, 8) == 0 &&
		    try_module(lines, &home, at))
			return true;
	/* lld leaves the pointers of a PIE to their relocations. */
	relocations = elf_section_data(file, elf_section(file, ".rela.dyn", &header));
	for (int i = 0; gelf_getrela(relocations, i, &entry); i++)
		if ((__u64)entry.r_addend == lines->table.address &&
		    try_module(lines, &home, entry.r_offset - home.sh_addr))
			return true;
	return false;
}

bool go_lines_open(struct elf_file *file, struct go_lines *ret)
{
	struct go_lines lines = { .file = file };

	if (!pclntab_find(file, &lines.table))
		return false;
	/* The trees need no base before Go 1.18, or if nothing was inlined. */
	if (!find_module(&lines)) {
		lines.funcdata_base = 0;
		if (!inline_trees_make_sense(&lines))
			return false;
	}
	*ret = lines;
	return true;
}

static bool find_function(const struct pclntab *table, __u64 address, struct go_function *ret)
{
	for (__u64 low = 0, high = table->count; low < high;) {
		const __u64 middle = low + (high - low) / 2;

		if (!pclntab_function(table, middle, ret))
			return false;
		if (address < ret->start)
			high = middle;
		else if (address >= ret->end)
			low = middle + 1;
		else
			return true;
	}
	return false;
}

static bool find_position(const struct pclntab *table, const struct go_function *function,
			  __u64 address, struct source_place *ret)
{
	const __s64 file =
		value_at(table, function, field_of(table, function, FUNC_PCFILE), address);
	const __s64 line = value_at(table, function, field_of(table, function, FUNC_PCLN), address);
	const __u64 entry = table->units + 4 * (field_of(table, function, FUNC_CU_OFFSET) + file);

	*ret = (struct source_place){
		.path = pclntab_string(table, table->paths + pclntab_number(table, entry, 4)),
		.line = (int)line,
	};
	return file >= 0 && line >= 0;
}

size_t go_lines_find(const struct go_lines *lines, __u64 address,
		     struct source_place places[static MAX_INLINE_DEPTH])
{
	const struct pclntab *table = &lines->table;
	struct go_function function;
	struct inlined_call call;
	size_t count = 0;

	if (!find_function(table, address, &function))
		return 0;
	/* This ends, because read_call() accepts only a parent with a lower index. */
	for (__s64 index; (index = inline_index(table, &function, address)) >= 0;
	     address = call.parent_pc) {
		if (!read_call(lines, &function, index, &call) ||
		    !find_position(table, &function, address, &places[count]))
			return 0;
		places[count].function = call.name;
		places[count].start_line = call.start_line;
		count += count < MAX_INLINE_DEPTH - 1;
	}
	if (!find_position(table, &function, address, &places[count]))
		return 0;
	if (table->has_start_lines)
		places[count].start_line = (int)field_of(table, &function, FUNC_START_LINE);
	return count + 1;
}
