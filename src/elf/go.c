// SPDX-License-Identifier: MIT
#include "elf/go.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Where runtime.text is told: in the table's header, or from Go 1.26 in runtime.moduledata. */
#define HEADER_TEXT_OFFSET 24
#define MODULE_TEXT_OFFSET 176

#define FUNCTION_WRITES_SP   2
#define FUNCTION_IS_ASSEMBLY 4

struct pclntab {
	const unsigned char *bytes;
	size_t size;
	size_t field;	 /* the size of an address in the list of functions */
	size_t flags_at; /* in a function's details, or 0 if it has none */
	__u64 text;	 /* what those are relative to */
	__u64 count;
	__u64 names, values, functions; /* offsets of its parts */
};

struct go_function {
	__u64 start;
	__u64 end;
	const char *name;
	__u64 sp_values; /* offset of the changes to its stack pointer, or 0 */
	__u8 flags;
};

/* 0 beyond the end. */
static __u64 number_at(const struct pclntab *table, __u64 at, size_t size)
{
	__u64 number = 0;

	if (at < table->size && size <= table->size - at)
		memcpy(&number, table->bytes + at, size);
	return number;
}

/* The header's words follow the magic, two zeros, the size of an instruction, and that of a
 * pointer. */
static __u64 header_word(const struct pclntab *table, int index)
{
	return number_at(table, 8 + 8 * index, 8);
}

static bool read_header(struct pclntab *table)
{
	__u64 magic = number_at(table, 0, 6);
	int is_new = magic == MAGIC_1_18 || magic == MAGIC_1_20;

	if ((!is_new && magic != MAGIC_1_16) || number_at(table, 7, 1) != 8)
		return false;
	table->field = is_new ? 4 : 8;
	table->flags_at = magic == MAGIC_1_20 ? 37 : is_new ? 33 : 0;
	table->count = header_word(table, 0);
	table->names = header_word(table, 2 + is_new);
	table->values = header_word(table, 5 + is_new);
	table->functions = header_word(table, 6 + is_new);
	return table->count && table->count < table->size / 8 && table->names < table->values &&
	       table->values < table->functions && table->functions < table->size;
}

/* Not the start of .text: with cgo, C's start-up code comes first. */
static bool find_text(struct elf_file *file, const GElf_Shdr *home, size_t at,
		      struct pclntab *table)
{
	GElf_Shdr module;

	/* Before Go 1.18, addresses are whole. */
	if (table->field == 8)
		return true;
	table->text = elf_read_pointer(file, home, at + HEADER_TEXT_OFFSET);
	if (!table->text && elf_section(file, ".go.module", &module))
		table->text = elf_read_pointer(file, &module, MODULE_TEXT_OFFSET);
	return table->text != 0;
}

/* In a PIE that another linker has put together, it is somewhere in a section of data. */
static bool find_table(struct elf_file *file, struct pclntab *table)
{
	static const char *const homes[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	GElf_Shdr header;

	if (!elf_section(file, ".go.buildinfo", &header) && !elf_section(file, homes[0], &header))
		return false;
	for_each_row(home, homes) {
		const Elf_Data *data = elf_section_data(file, elf_section(file, *home, &header));

		for (size_t at = 0; data && at < data->d_size; at += 8) {
			*table = (struct pclntab){ (unsigned char *)data->d_buf + at,
						   data->d_size - at };
			if (read_header(table))
				return find_text(file, &header, at, table);
		}
	}
	return false;
}

static bool function_at(const struct pclntab *table, __u64 index, struct go_function *ret)
{
	__u64 entry = table->functions + 2 * table->field * index;
	__u64 details = table->functions + number_at(table, entry + table->field, table->field) +
			table->field;
	__u64 name = table->names + number_at(table, details, 4),
	      sp_values = number_at(table, details + 12, 4);

	if (name >= table->size || !memchr(table->bytes + name, '\0', table->size - name))
		return false;
	*ret = (struct go_function){
		table->text + number_at(table, entry, table->field),
		table->text + number_at(table, entry + 2 * table->field, table->field),
		(const char *)table->bytes + name,
		sp_values ? table->values + sp_values : 0,
		table->flags_at ? number_at(table, details + table->flags_at, 1) : 0,
	};
	return ret->start < ret->end && *ret->name;
}

int go_add_functions(struct elf_file *file, struct symtab *symtab)
{
	struct go_function function;
	struct pclntab table;
	__u64 offset;
	int err = 0;

	if (!find_table(file, &table))
		return 0;
	for (__u64 i = 0; !err && i < table.count; i++)
		if (function_at(&table, i, &function) &&
		    image_offset(&file->image, function.start, function.end - function.start,
				 &offset))
			err = symtab_add(symtab, function.name, offset,
					 function.end - function.start, 0);
	return err;
}

static __u64 read_varint(const struct pclntab *table, __u64 *at)
{
	__u64 value = 0, byte = 0x80;

	for (int shift = 0; shift < 35 && byte & 0x80; shift += 7) {
		byte = number_at(table, (*at)++, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

/* These begin a goroutine or a thread, or leave a goroutine whose stack may then be in other use. */
static bool is_outermost(const char *name)
{
	static const char *const names[] = { "goexit", "mstart", "rt0_go",
					     "clone",  "mcall",	 "morestack" };

	if (after_prefix(name, "_rt0_") && !strstr(name, "_lib"))
		return true;
	name = after_prefix(name, "runtime.") ?: "";
	for_each_row(known, names)
		if (streq(name, *known))
			return true;
	return false;
}

/* Assembly may use the frame pointer for other things, once it has saved it at its frame's top. */
static struct rule rule_of_frame(const struct rows *rows, const struct go_function *function,
				 __s64 pushed)
{
	struct rule rule = { .kind = RULE_FRAME_POINTER };

	if (rows->file->machine != EM_X86_64 || pushed < 8 || pushed > INT32_MAX - 8 ||
	    (function->flags & (FUNCTION_IS_ASSEMBLY | FUNCTION_WRITES_SP)) != FUNCTION_IS_ASSEMBLY)
		return rule;
	rule = rule_of_leaf(rows, (int)pushed);
	rule.saves_fp = true;
	rule.fp_offset = -16;
	return rule;
}

/* Go keeps frame pointers, but not where a function has no frame: in a leaf, a prologue or an
 * epilogue. */
static void add_function_rows(struct rows *rows, const struct pclntab *table,
			      const struct go_function *function)
{
	const struct rule framed = { .kind = RULE_FRAME_POINTER };
	struct rule frameless = rule_of_leaf(rows, 0);
	__u64 pc = function->start, at = function->sp_values;
	__s64 pushed = -1;

	frameless.kind = RULE_GENERAL;
	frameless.flags |= RULE_INNERMOST_ONLY;
	/* Pairs of a change, zigzag encoded, and the number of instructions that it holds for. */
	while (function->sp_values && pc < function->end) {
		__u64 change = read_varint(table, &at),
		      size = read_varint(table, &at) * number_at(table, 6, 1);

		if (!size || (!change && pc != function->start))
			break;
		pushed += change & 1 ? -(__s64)(change / 2) - 1 : (__s64)(change / 2);
		size = MIN(size, function->end - pc);
		rows_add(rows, pc, pc + size,
			 pushed ? rule_of_frame(rows, function, pushed) : frameless);
		pc += size;
	}
	rows_add(rows, pc, function->end, framed);
}

void go_add_rows(struct rows *rows)
{
	struct go_function function;
	struct pclntab table;

	if (!find_table(rows->file, &table))
		return;
	for (__u64 i = 0; i < table.count; i++) {
		if (!function_at(&table, i, &function))
			continue;
		if (is_outermost(function.name))
			rows_add(rows, function.start, function.end,
				 (struct rule){ .kind = RULE_OUTERMOST });
		else if (after_prefix(function.name, "runtime.sigreturn"))
			rows_add(rows, function.start - 1, function.end,
				 (struct rule){ .kind = RULE_SIGNAL });
		else
			add_function_rows(rows, &table, &function);
	}
}
