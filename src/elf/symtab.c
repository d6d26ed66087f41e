// SPDX-License-Identifier: MIT
#include "elf/symtab.h"

#include "base/search.h"

int symtab_add(struct symtab *symtab, const char *name, __u64 start, __u64 size, int rank)
{
	char *copy;

	if (grow_array(&symtab->symbols, symtab->count, sizeof(*symtab->symbols)))
		return -ENOMEM;
	copy = strdup(name);
	if (!copy)
		return -ENOMEM;
	symtab->symbols[symtab->count++] =
		(struct symbol){ .start = start, .end = start + size, .name = copy, .rank = rank };
	return 0;
}

int symtab_add_unnamed(struct symtab *symtab, __u64 start, __u64 size)
{
	if (grow_array(&symtab->unnamed, symtab->unnamed_count, sizeof(*symtab->unnamed)))
		return -ENOMEM;
	symtab->unnamed[symtab->unnamed_count++] =
		(struct code_range){ .start = start, .end = start + size };
	return 0;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

/* Sorts by start, with outer symbols before inner ones, and malloc before __libc_malloc. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	if (a->end != b->end)
		return COMPARE(b->end, a->end);
	if (a->rank != b->rank)
		return COMPARE(b->rank, a->rank);
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if (strlen(a->name) != strlen(b->name))
		return COMPARE(strlen(a->name), strlen(b->name));
	return strcmp(a->name, b->name);
}

void symtab_sort(struct symtab *symtab)
{
	struct symbol *symbols = symtab->symbols;
	size_t kept = 0;
	__u64 reach = 0;

	if (symtab->unnamed_count)
		qsort(symtab->unnamed, symtab->unnamed_count, sizeof(*symtab->unnamed),
		      compare_ranges);
	if (!symtab->count)
		return;
	qsort(symbols, symtab->count, sizeof(*symbols), compare_symbols);
	for (size_t i = 0; i < symtab->count; i++) {
		if (kept && symbols[kept - 1].start == symbols[i].start &&
		    symbols[kept - 1].end == symbols[i].end) {
			free(symbols[i].name);
			continue;
		}
		reach = MAX(reach, symbols[i].end);
		symbols[kept] = symbols[i];
		symbols[kept++].reach = reach;
	}
	symtab->count = kept;
}

__u64 symtab_next_start(const struct symtab *symtab, __u64 offset)
{
	const size_t next = count_up_to(symtab->symbols, symtab->count, start, offset);

	return next < symtab->count ? symtab->symbols[next].start : UINT64_MAX;
}

const char *symtab_find(const struct symtab *symtab, __u64 offset)
{
	size_t low = count_up_to(symtab->symbols, symtab->count, start, offset);

	while (low-- && offset < symtab->symbols[low].reach)
		if (offset < symtab->symbols[low].end)
			return symtab->symbols[low].name;
	return NULL;
}

static int compare_with_range(const void *key, const void *element)
{
	const struct code_range *range = element;
	const __u64 offset = *(const __u64 *)key;

	return offset < range->start ? -1 : offset >= range->end;
}

const struct code_range *symtab_find_unnamed(const struct symtab *symtab, __u64 offset)
{
	if (!symtab->unnamed_count)
		return NULL;
	return bsearch(&offset, symtab->unnamed, symtab->unnamed_count, sizeof(*symtab->unnamed),
		       compare_with_range);
}

void symtab_clear(struct symtab *symtab)
{
	for (size_t i = 0; i < symtab->count; i++)
		free(symtab->symbols[i].name);
	free(symtab->symbols);
	free(symtab->unnamed);
	*symtab = (struct symtab){};
}
