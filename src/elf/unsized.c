// SPDX-License-Identifier: MIT
#include "elf/unsized.h"

#include "elf/fdes.h"

/* Of several symbols at one address, the highest rank names it. */
enum rank {
	RANK_LOCAL_LABEL, /* names a function only at the start of an FDE: it can be a loop's */
	RANK_GLOBAL_LABEL,
	RANK_LOCAL_FUNCTION,
	RANK_GLOBAL_FUNCTION,
};

/* The assembler and the linker add these to mark ranges. They can fall on any function. */
static bool is_marker(const char *name)
{
	return *name == '$' || after_prefix(name, ".L") || after_prefix(name, "__start_") ||
	       after_prefix(name, "__stop_");
}

int unsized_collect(struct symtab *unsized, const char *name, const GElf_Sym *symbol)
{
	const bool is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
	const int type = GELF_ST_TYPE(symbol->st_info);

	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		return symtab_add(unsized, name, symbol->st_value, 0,
				  is_local ? RANK_LOCAL_FUNCTION : RANK_GLOBAL_FUNCTION);
	if (type != STT_NOTYPE || symbol->st_shndx == SHN_ABS || is_marker(name))
		return 0;
	return symtab_add(unsized, name, symbol->st_value, 0,
			  is_local ? RANK_LOCAL_LABEL : RANK_GLOBAL_LABEL);
}

static int compare_with_fde(const void *key, const void *element)
{
	const struct fde *fde = element;

	return *(const __u64 *)key < fde->start ? -1 : *(const __u64 *)key >= fde->end;
}

/* Sets each symbol's end, or leaves it empty. One FDE can hold several entry points. */
static void set_ends(struct symtab *unsized, const struct fde *fdes, size_t fde_count,
		     const struct symtab *sized)
{
	__u64 next_entry = UINT64_MAX, offset;

	for (size_t i = unsized->count; i--;) {
		struct symbol *symbol = &unsized->symbols[i];
		const struct fde *fde =
			bsearch(&symbol->start, fdes, fde_count, sizeof(*fdes), compare_with_fde);

		symbol->end = symbol->start;
		if (!fde || (symbol->rank == RANK_LOCAL_LABEL && symbol->start != fde->start) ||
		    !image_offset(&sized->image, symbol->start, 0, &offset) ||
		    symtab_find(sized, offset))
			continue;
		symbol->end = symbol->start + MIN(MIN(fde->end, next_entry) - symbol->start,
						  symtab_next_start(sized, offset) - offset);
		next_entry = symbol->start;
	}
}

static int add_within(struct symtab *unsized, const struct fde *fdes, size_t fde_count,
		      struct symtab *symtab)
{
	int err = 0;

	if (!fde_count)
		return 0;
	symtab_sort(symtab);
	set_ends(unsized, fdes, fde_count, symtab);
	for (size_t i = 0; !err && i < unsized->count; i++) {
		const struct symbol *symbol = &unsized->symbols[i];
		const __u64 size = symbol->end - symbol->start;
		__u64 offset;

		if (size && image_offset(&symtab->image, symbol->start, size, &offset))
			err = symtab_add(symtab, symbol->name, offset, size, 0);
	}
	return err;
}

int unsized_add_functions(struct symtab *unsized, struct elf_file *file, struct elf_file *binary,
			  struct symtab *symtab)
{
	AUTO(free_ptr) struct fde *eh_frame = NULL;
	AUTO(free_ptr) struct fde *debug_frame = NULL;
	struct rows rows = { .file = binary ?: file };
	GElf_Shdr header;
	Elf_Data *data;
	size_t count;
	int err;

	if (!unsized->count)
		return 0;
	symtab_sort(unsized);
	count = fdes_list(&rows, &eh_frame);
	err = add_within(unsized, eh_frame, count, symtab);
	if (err)
		return err;
	data = elf_section_data(file, elf_section(file, ".debug_frame", &header));
	count = data ? fdes_list_debug_frame(&rows, data, &debug_frame) : 0;
	return rows.err ? rows.err : add_within(unsized, debug_frame, count, symtab);
}
