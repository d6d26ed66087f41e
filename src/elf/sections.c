// SPDX-License-Identifier: MIT
#include "elf/sections.h"

#include <sys/stat.h>

#define MAX_SECTIONS 64

#define GO_BUILD_INFO "\xff Go buildinf:"

/* These are appended to the file. */
struct section_table {
	Elf64_Shdr headers[MAX_SECTIONS];
	char names[MAX_SECTIONS * sizeof(".go.buildinfo")];
};

struct copy {
	const struct elf_file *file;
	char *bytes;
	size_t size; /* of the file alone */
	struct section_table table;
	size_t count;
	size_t names_size;
};

/* Returns the new section's index, or 0 if there is no room or it is not within the file. */
static __u32 add_section(struct copy *copy, const char *name, Elf64_Shdr header)
{
	if (copy->count == MAX_SECTIONS || !header.sh_size || header.sh_offset > copy->size ||
	    header.sh_size > copy->size - header.sh_offset)
		return 0;
	header.sh_name = copy->names_size;
	header.sh_flags |= SHF_ALLOC;
	memcpy(copy->table.names + copy->names_size, name, strlen(name));
	copy->names_size += strlen(name) + 1;
	copy->table.headers[copy->count] = header;
	return copy->count++;
}

static __u32 add_at_address(struct copy *copy, const char *name, Elf64_Shdr header)
{
	struct segment rest;

	if (!header.sh_addr || !elf_segment_from(copy->file, header.sh_addr, &rest))
		return 0;
	header.sh_offset = rest.offset;
	return add_section(copy, name, header);
}

static Elf64_Shdr section_of(const GElf_Phdr *segment, __u32 type)
{
	return (Elf64_Shdr){ .sh_type = type,
			     .sh_flags = segment->p_flags & PF_X ? SHF_EXECINSTR : 0,
			     .sh_addr = segment->p_vaddr,
			     .sh_offset = segment->p_offset,
			     .sh_size = segment->p_filesz,
			     .sh_addralign = type == SHT_NOTE ? segment->p_align : 1 };
}

/* Returns 0 outside the file. */
static __u64 number_at(const struct copy *copy, __u64 offset, size_t size)
{
	__u64 number = 0;

	if (offset < copy->size && size <= copy->size - offset)
		memcpy(&number, copy->bytes + offset, size);
	return number;
}

/* Returns 0 if the tag is absent. */
static __u64 dynamic_value(const struct copy *copy, const GElf_Phdr *dynamic, __u64 tag)
{
	for (__u64 at = 0; at < dynamic->p_filesz; at += sizeof(Elf64_Dyn)) {
		const __u64 found = number_at(copy, dynamic->p_offset + at, 8);

		if (found == tag)
			return number_at(copy, dynamic->p_offset + at + 8, 8);
		if (found == DT_NULL)
			break;
	}
	return 0;
}

/* DT_GNU_HASH has no count. The last symbol is at the end of the chain that starts last. */
static __u64 count_by_gnu_hash(const struct copy *copy, __u64 table)
{
	const __u64 bucket_count = number_at(copy, table, 4), first = number_at(copy, table + 4, 4);
	const __u64 buckets = table + 16 + 8 * number_at(copy, table + 8, 4);
	const __u64 chains = buckets + 4 * bucket_count;
	__u64 last = 0;

	for (__u64 at = buckets; at < MIN(chains, copy->size); at += 4)
		last = MAX(last, number_at(copy, at, 4));
	if (last < first)
		return first;
	for (__u64 at = chains + 4 * (last - first); at < copy->size; at += 4, last++)
		if (number_at(copy, at, 4) & 1)
			return last + 1;
	return 0;
}

/* Only the hash tables tell how many dynamic symbols there are. */
static __u64 count_symbols(const struct copy *copy, const GElf_Phdr *dynamic)
{
	const __u64 hash = dynamic_value(copy, dynamic, DT_HASH);
	const __u64 gnu_hash = dynamic_value(copy, dynamic, DT_GNU_HASH);
	struct segment table;

	if (hash && elf_segment_from(copy->file, hash, &table))
		return number_at(copy, table.offset + 4, 4);
	if (gnu_hash && elf_segment_from(copy->file, gnu_hash, &table))
		return count_by_gnu_hash(copy, table.offset);
	return 0;
}

static void add_dynamic_sections(struct copy *copy, const GElf_Phdr *dynamic)
{
	Elf64_Shdr header = section_of(dynamic, SHT_DYNAMIC);

	header.sh_link =
		add_at_address(copy, ".dynstr",
			       (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					     .sh_addr = dynamic_value(copy, dynamic, DT_STRTAB),
					     .sh_size = dynamic_value(copy, dynamic, DT_STRSZ) });
	add_section(copy, ".dynamic", header);
	add_at_address(copy, ".dynsym",
		       (Elf64_Shdr){ .sh_type = SHT_DYNSYM,
				     .sh_addr = dynamic_value(copy, dynamic, DT_SYMTAB),
				     .sh_size = count_symbols(copy, dynamic) * sizeof(Elf64_Sym),
				     .sh_link = header.sh_link,
				     .sh_entsize = sizeof(Elf64_Sym) });
	add_at_address(copy, ".rela.dyn",
		       (Elf64_Shdr){ .sh_type = SHT_RELA,
				     .sh_addr = dynamic_value(copy, dynamic, DT_RELA),
				     .sh_size = dynamic_value(copy, dynamic, DT_RELASZ) });
}

/* Adds the part of a segment that begins with these bytes. Returns its address, or 0. */
static __u64 add_from_bytes(struct copy *copy, const GElf_Phdr *segment, const char *name,
			    const void *bytes, size_t size)
{
	Elf64_Shdr header = section_of(segment, SHT_PROGBITS);

	header.sh_flags = 0;
	while (header.sh_size >= size && header.sh_offset <= copy->size - size) {
		if (!memcmp(copy->bytes + header.sh_offset, bytes, size))
			return add_section(copy, name, header) ? header.sh_addr : 0;
		header.sh_addr += 8;
		header.sh_offset += 8;
		header.sh_size -= 8;
	}
	return 0;
}

static __u64 add_from_any_segment(struct copy *copy, const char *name, const void *bytes,
				  size_t size)
{
	GElf_Phdr segment;
	__u64 address = 0;

	for (int i = 0; !address && gelf_getphdr(copy->file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			address = add_from_bytes(copy, &segment, name, bytes, size);
	return address;
}

/* Go's tables are known by their first bytes. runtime.moduledata begins with .gopclntab's address. */
static void add_go_sections(struct copy *copy)
{
	static const __u8 versions[] = { 0xf1, 0xf0, 0xfa };
	const __u8 instruction_size = copy->file->machine == EM_AARCH64 ? 4 : 1;

	if (!add_from_any_segment(copy, ".go.buildinfo", GO_BUILD_INFO, strlen(GO_BUILD_INFO)))
		return;
	for_each_row(version, versions) {
		const __u8 magic[] = { *version, 0xff, 0xff, 0xff, 0, 0, instruction_size, 8 };
		const __u64 table = add_from_any_segment(copy, ".gopclntab", magic, sizeof(magic));

		if (table) {
			add_from_any_segment(copy, ".go.module", &table, sizeof(table));
			return;
		}
	}
}

static void add_sections(struct copy *copy)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(copy->file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			add_section(copy, ".text", section_of(&segment, SHT_PROGBITS));
		else if (segment.p_type == PT_INTERP)
			add_section(copy, ".interp", section_of(&segment, SHT_PROGBITS));
		else if (segment.p_type == PT_NOTE)
			add_section(copy, ".note", section_of(&segment, SHT_NOTE));
		else if (segment.p_type == PT_DYNAMIC)
			add_dynamic_sections(copy, &segment);
	}
	add_go_sections(copy);
}

void *sections_rebuild(const struct elf_file *file, size_t *ret_size)
{
	/* Section 0 is the null section, and section 1 holds the names. */
	struct copy copy = { .file = file, .count = 2, .names_size = 1 };
	AUTO(free_ptr) Elf64_Ehdr *header = NULL;
	struct stat status;
	size_t table_at;

	if (fstat(file->fd, &status) || status.st_size < (off_t)sizeof(*header) ||
	    status.st_size > (off_t)MAX_SECTION_SIZE)
		return NULL;
	copy.size = status.st_size;
	table_at = roundup(copy.size, 8);
	header = calloc(1, table_at + sizeof(copy.table));
	if (!header || pread(file->fd, header, copy.size, 0) != (ssize_t)copy.size)
		return NULL;
	copy.bytes = (char *)header;
	add_sections(&copy);
	copy.table.headers[1] =
		(Elf64_Shdr){ .sh_type = SHT_STRTAB,
			      .sh_offset = table_at + offsetof(struct section_table, names),
			      .sh_size = copy.names_size };
	memcpy(copy.bytes + table_at, &copy.table, sizeof(copy.table));
	header->e_shoff = table_at;
	header->e_shentsize = sizeof(Elf64_Shdr);
	header->e_shnum = copy.count;
	header->e_shstrndx = 1;
	*ret_size = table_at + sizeof(copy.table);
	return TAKE_PTR(header);
}
