// SPDX-License-Identifier: MIT
#include "elf/plt.h"

#define MAX_PLT_SIZE (16 * MIB)
#define ENTRY_SIZE   16

#define ARM64_ADRP_X16(word) (((word)&0x9f00001f) == 0x90000010)
#define ARM64_LDR_X17(word)  (((word)&0xffc003ff) == 0xf9400211)
#define ARM64_STP_X16_LR     0xa9bf7bf0

enum effect {
	NOTHING,
	PUSH,
	JUMP,
	JUMP_THROUGH,
	PADDING
};

/* Every instruction that a linker puts in an x86-64 PLT. */
static const struct instruction {
	const char *start;
	__u8 size;
	enum effect effect;
} instructions[] = {
	{ "\xf3\x0f\x1e\xfa", 4, NOTHING }, /* endbr64 */
	{ "\xf2", 1, NOTHING },		    /* bnd */
	{ "\x41\xbb", 6, NOTHING },	    /* mov $index,%r11d */
	{ "\x68", 5, PUSH },
	{ "\x41\x53", 2, PUSH },
	{ "\xff\x35", 6, PUSH },
	{ "\xe9", 5, JUMP },
	{ "\xff\x25", 6, JUMP_THROUGH },
};

struct plt {
	unsigned char *code;
	__u64 start;
	size_t size;
};

struct slot {
	__u64 address;
	const char *name;
};

struct slots {
	struct slot *all;
	size_t count;
};

bool plt_is_section(const char *name)
{
	return after_prefix(name, ".plt") || streq(name, ".iplt");
}

static void plt_release(struct plt *plt)
{
	free(plt->code);
}

static bool plt_read(const struct elf_file *file, __u64 start, __u64 size, struct plt *plt)
{
	*plt = (struct plt){ .start = start, .size = size };
	if (size <= MAX_PLT_SIZE)
		plt->code = calloc(1, size + ENTRY_SIZE);
	return plt->code && elf_read_code(file, start, plt->code, size);
}

/* An unknown instruction is padding up to the next stub, which begins at a multiple of 8. */
static struct instruction decode(const struct plt *plt, size_t at)
{
	for_each_row(known, instructions)
		if (after_prefix((const char *)plt->code + at, known->start))
			return *known;
	return (struct instruction){ .size = 8 - (plt->start + at) % 8, .effect = PADDING };
}

static void add_x86_rows(struct rows *rows, const struct plt *plt)
{
	/* A stub that binds lazily pushes its index before it jumps to the first stub. */
	int pushed = after_prefix((const char *)plt->code, "\xff\x35") ? 8 : 0;

	for (size_t at = 0; at < plt->size;) {
		const struct instruction instruction = decode(plt, at);

		rows_add(rows, plt->start + at, plt->start + MIN(at + instruction.size, plt->size),
			 rule_of_leaf(rows, pushed));
		at += instruction.size;
		if (instruction.effect != NOTHING)
			pushed = instruction.effect == PUSH ? pushed + 8 : 0;
	}
}

static __u32 word_at(const struct plt *plt, size_t at)
{
	__u32 word;

	memcpy(&word, plt->code + at, sizeof(word));
	return word;
}

/* Only the first stub pushes, and none changes the link register. */
static void add_arm64_rows(struct rows *rows, const struct plt *plt)
{
	size_t pushed = word_at(plt, 0) == ARM64_STP_X16_LR ? 4 :
			word_at(plt, 4) == ARM64_STP_X16_LR ? 8 :
							      0;
	size_t first_end = pushed ? MIN(2 * ENTRY_SIZE, plt->size) : 0;

	rows_add(rows, plt->start, plt->start + pushed, rule_of_leaf(rows, 0));
	rows_add(rows, plt->start + pushed, plt->start + first_end, rule_of_leaf(rows, 16));
	rows_add(rows, plt->start + first_end, plt->start + plt->size, rule_of_leaf(rows, 0));
}

void plt_add_rows(struct rows *rows, __u64 start, __u64 end)
{
	AUTO(plt_release) struct plt plt = {};

	if (plt_read(rows->file, start, end - start, &plt))
		(rows->file->machine == EM_X86_64 ? add_x86_rows : add_arm64_rows)(rows, &plt);
}

static int compare_slots(const void *left, const void *right)
{
	return COMPARE(((const struct slot *)left)->address, ((const struct slot *)right)->address);
}

static int read_slots(struct elf_file *file, const char *name, struct slots *slots)
{
	GElf_Shdr header, symbols_header;
	Elf_Data *data = elf_section_data(file, elf_section(file, name, &header));
	Elf_Data *symbols = elf_section_data(file, elf_section(file, ".dynsym", &symbols_header));
	GElf_Sym symbol;
	GElf_Rela entry;

	for (int i = 0; symbols && gelf_getrela(data, i, &entry); i++) {
		if (!GELF_R_SYM(entry.r_info) ||
		    !gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol))
			continue;
		if (grow_array(&slots->all, slots->count, sizeof(*slots->all)))
			return -ENOMEM;
		slots->all[slots->count++] =
			(struct slot){ .address = entry.r_offset,
				       .name = elf_strptr(file->elf, symbols_header.sh_link,
							  symbol.st_name) };
	}
	return 0;
}

/* Returns the GOT slot that the stub in [at, end) jumps through, or 0. */
static __u64 slot_of(int machine, const struct plt *plt, size_t at, size_t end)
{
	for (size_t size; at < end; at += size) {
		const struct instruction instruction = decode(plt, at);
		__u32 word = word_at(plt, at), next = word_at(plt, at + 4);

		size = machine == EM_X86_64 ? instruction.size : 4;
		if (machine == EM_X86_64 && instruction.effect == JUMP_THROUGH)
			return plt->start + at + size + (__s32)word_at(plt, at + 2);
		if (machine == EM_AARCH64 && ARM64_ADRP_X16(word) && ARM64_LDR_X17(next)) {
			__s64 pages =
				(__s32)((word >> 5 << 2 | (word >> 29 & 3)) << 11) / (1 << 11);

			return rounddown(plt->start + at, 4096) + pages * 4096 +
			       (next >> 10 & 0xfff) * 8ULL;
		}
	}
	return 0;
}

static int add_stubs(struct elf_file *file, const GElf_Shdr *header, const struct slots *slots,
		     struct symtab *symtab)
{
	AUTO(plt_release) struct plt plt = {};
	size_t size = ENTRY_SIZE;
	char name[1024];
	__u64 offset;
	int err = 0;

	if (!plt_read(file, header->sh_addr, header->sh_size, &plt))
		return 0;
	/* A stub in .plt.got is only a jump, unless it begins with endbr64. */
	if (file->machine == EM_X86_64 && plt.code[0] == 0xff && plt.code[1] == 0x25 &&
	    plt.code[6] != 0x68)
		size = 8;
	if (file->machine == EM_AARCH64 && header->sh_entsize > ENTRY_SIZE)
		return 0;
	for (size_t at = 0; !err && at + size <= plt.size; at += size) {
		const struct slot key = { .address = slot_of(file->machine, &plt, at, at + size) };
		const struct slot *slot =
			bsearch(&key, slots->all, slots->count, sizeof(key), compare_slots);

		if (slot && slot->name &&
		    (size_t)snprintf(name, sizeof(name), "%s@plt", slot->name) < sizeof(name) &&
		    elf_code_offset(file, plt.start + at, size, &offset))
			err = symtab_add(symtab, name, offset, size, 0);
	}
	return err;
}

static void slots_release(struct slots *slots)
{
	free(slots->all);
}

int plt_add_functions(struct elf_file *file, struct symtab *symtab)
{
	AUTO(slots_release) struct slots slots = {};
	GElf_Shdr header;
	int err;

	err = read_slots(file, ".rela.plt", &slots);
	if (err)
		return err;
	err = read_slots(file, ".rela.dyn", &slots);

	if (err || !slots.count)
		return err;
	qsort(slots.all, slots.count, sizeof(*slots.all), compare_slots);
	for (Elf_Scn *section = NULL; !err && (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    plt_is_section(elf_section_name(file, &header)))
			err = add_stubs(file, &header, &slots, symtab);
	return err;
}
