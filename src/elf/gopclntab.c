// SPDX-License-Identifier: MIT
#include "elf/gopclntab.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* The address of runtime.text is in the table's header, or from Go 1.26 in runtime.moduledata. */
#define HEADER_TEXT_OFFSET 24
#define MODULE_TEXT_OFFSET 176

__u64 pclntab_number(const struct pclntab *table, __u64 at, size_t size)
{
	__u64 number = 0;

	if (at < table->size && size <= table->size - at)
		memcpy(&number, table->bytes + at, size);
	return number;
}

const char *pclntab_string(const struct pclntab *table, __u64 at)
{
	if (at >= table->size || !memchr(table->bytes + at, '\0', table->size - at))
		return NULL;
	return (const char *)table->bytes + at;
}

/* The words follow 8 bytes: the magic, two zeros, and the sizes of an instruction and a pointer. */
static __u64 header_word(const struct pclntab *table, int index)
{
	return pclntab_number(table, 8 + 8 * index, 8);
}

static bool read_header(struct pclntab *table)
{
	__u64 magic = pclntab_number(table, 0, 6);
	int is_new = magic == MAGIC_1_18 || magic == MAGIC_1_20;

	if ((!is_new && magic != MAGIC_1_16) || pclntab_number(table, 7, 1) != 8)
		return false;
	table->field = is_new ? 4 : 8;
	table->flags_at = magic == MAGIC_1_20 ? 37 : is_new ? 33 : 0;
	table->has_start_lines = magic == MAGIC_1_20;
	table->count = header_word(table, 0);
	table->names = header_word(table, 2 + is_new);
	table->units = header_word(table, 3 + is_new);
	table->paths = header_word(table, 4 + is_new);
	table->values = header_word(table, 5 + is_new);
	table->functions = header_word(table, 6 + is_new);
	return table->count && table->count < table->size / 8 && table->names < table->values &&
	       table->values < table->functions && table->functions < table->size;
}

/* runtime.text is not always the start of .text: with cgo, C's start-up code comes first. */
static bool find_text(struct elf_file *file, const GElf_Shdr *home, size_t at,
		      struct pclntab *table)
{
	GElf_Shdr module;

	/* Before Go 1.18, the table holds absolute addresses. */
	if (table->field == 8)
		return true;
	table->text = elf_read_pointer(file, home, at + HEADER_TEXT_OFFSET);
	if (!table->text && elf_section(file, ".go.module", &module))
		table->text = elf_read_pointer(file, &module, MODULE_TEXT_OFFSET);
	return table->text != 0;
}

/* In an externally linked PIE the table has no section of its own, so .data.rel.ro is searched. */
bool pclntab_find(struct elf_file *file, struct pclntab *table)
{
	static const char *const homes[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	GElf_Shdr header;

	if (!elf_section(file, ".go.buildinfo", &header) && !elf_section(file, homes[0], &header))
		return false;
	for_each_row(home, homes) {
		const Elf_Data *data = elf_section_data(file, elf_section(file, *home, &header));

		for (size_t at = 0; data && at < data->d_size; at += 8) {
			*table = (struct pclntab){ .bytes = (unsigned char *)data->d_buf + at,
						   .size = data->d_size - at,
						   .address = header.sh_addr + at };
			if (read_header(table))
				return find_text(file, &header, at, table);
		}
	}
	return false;
}

bool pclntab_function(const struct pclntab *table, __u64 index, struct go_function *ret)
{
	__u64 entry = table->functions + 2 * table->field * index;
	__u64 details = table->functions +
			pclntab_number(table, entry + table->field, table->field) + table->field;
	const char *name = pclntab_string(table, table->names + pclntab_number(table, details, 4));
	__u64 sp_values = pclntab_number(table, details + 12, 4);

	if (!name)
		return false;
	*ret = (struct go_function){
		.start = table->text + pclntab_number(table, entry, table->field),
		.end = table->text + pclntab_number(table, entry + 2 * table->field, table->field),
		.name = name,
		.details = details,
		.sp_values = sp_values ? table->values + sp_values : 0,
		.flags = table->flags_at ? pclntab_number(table, details + table->flags_at, 1) : 0,
	};
	return ret->start < ret->end && *ret->name;
}

__u64 pclntab_varint(const struct pclntab *table, __u64 *at)
{
	__u64 value = 0, byte = 0x80;

	for (int shift = 0; shift < 35 && byte & 0x80; shift += 7) {
		byte = pclntab_number(table, (*at)++, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}
