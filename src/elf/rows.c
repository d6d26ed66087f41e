// SPDX-License-Identifier: MIT
#include "elf/rows.h"

#include "base/search.h"

#define X86_SP	 7
#define ARM64_LR 30
#define ARM64_SP 31

void rows_release(struct rows *rows)
{
	free(rows->all);
	free(rows->rules);
	dict_clear(&rows->numbers, NULL);
}

static __u32 number_of(struct rows *rows, struct rule rule)
{
	size_t count = rows->numbers.count;
	__u32 *number;

	/* A row has 16 bits for its rule. In the rare file with more, the rest truncate stacks. */
	if (count >= MAX_RULES - 1)
		rule = (struct rule){ .kind = RULE_UNSUPPORTED };
	number = dict_get(&rows->numbers, &rule, sizeof(rule), sizeof(*number), NULL);
	if (!number || (!*number && grow_array(&rows->rules, count, sizeof(rule)))) {
		rows->err = -ENOMEM;
		return 0;
	}
	if (!*number) {
		rows->rules[count] = rule;
		*number = count + 1;
	}
	return *number - 1;
}

void rows_begin(struct rows *rows)
{
	number_of(rows, (struct rule){ .kind = RULE_UNKNOWN });
}

void rows_add(struct rows *rows, __u64 start, __u64 end, struct rule rule)
{
	struct row *last = rows->count ? &rows->all[rows->count - 1] : NULL;
	__u64 offset;
	__u32 number;

	if (rows->err || start >= end ||
	    !elf_code_offset(rows->file, start, end - start, &offset) ||
	    offset + (end - start) > UINT32_MAX)
		return;
	number = number_of(rows, rule);
	if (last && last->end == offset && last->rule == number) {
		last->end += end - start;
		return;
	}
	/* Leave room for a gap after each row, which takes a row too. */
	if (rows->count >= 1 << (ROW_BITS - 1))
		rows->err = -E2BIG;
	if (!rows->err)
		rows->err = grow_array(&rows->all, rows->count, sizeof(*rows->all));
	if (!rows->err)
		rows->all[rows->count++] = (struct row){ .offset = offset,
							 .end = offset + (end - start),
							 .rule = number };
}

struct rule rule_of_leaf(const struct rows *rows, int pushed)
{
	if (rows->file->machine == EM_AARCH64)
		return (struct rule){ .cfa_offset = pushed,
				      .kind = RULE_GENERAL,
				      .flags = RULE_RA_IN_REGISTER,
				      .cfa_register = ARM64_SP,
				      .ra_register = ARM64_LR };
	return (struct rule){ .cfa_offset = 8 + pushed,
			      .ra_offset = -8,
			      .fp_offset = -8,
			      .kind = RULE_PLAIN,
			      .cfa_register = X86_SP };
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(a->offset, b->offset) ?: COMPARE(b->end, a->end);
}

/* Nearly all rows come in order, so the rest are sorted apart and merged in. */
static void merge_rows(struct rows *rows)
{
	AUTO(free_ptr) struct row *rest = NULL;
	struct row *all = rows->all;
	size_t sorted = 1, left;

	while (sorted < rows->count && compare_rows(&all[sorted - 1], &all[sorted]) <= 0)
		sorted++;
	if (sorted >= rows->count)
		return;
	left = rows->count - sorted;
	rest = malloc(left * sizeof(*rest));
	if (!rest) {
		rows->err = -ENOMEM;
		return;
	}
	qsort(memcpy(rest, &all[sorted], left * sizeof(*rest)), left, sizeof(*rest), compare_rows);
	for (size_t at = rows->count; left;)
		all[--at] = sorted && compare_rows(&all[sorted - 1], &rest[left - 1]) > 0 ?
				    all[--sorted] :
				    rest[--left];
}

void rows_sort(struct rows *rows)
{
	size_t kept = 0;

	merge_rows(rows);
	for (size_t i = 0; i < rows->count; i++) {
		if (kept && rows->all[kept - 1].end > rows->all[i].offset) {
			rows->all[kept - 1].end = rows->all[i].offset;
			kept -= rows->all[kept - 1].offset == rows->all[i].offset;
		}
		rows->all[kept++] = rows->all[i];
	}
	rows->count = kept;
}

size_t rows_first_after(const struct rows *rows, size_t count, __u64 offset)
{
	return count_up_to(rows->all, count, end, offset);
}

bool rows_cover(const struct rows *rows, __u64 address)
{
	__u64 offset;
	size_t i;

	if (!elf_code_offset(rows->file, address, 1, &offset))
		return false;
	i = rows_first_after(rows, rows->count, offset);
	return i < rows->count && rows->all[i].offset <= offset;
}

/* Returns the number of rows, with one of rule 0 for each gap. Writes them if offsets is set. */
static __u32 lay_out(const struct rows *rows, __u32 *offsets, __u16 *numbers)
{
	__u32 count = 0, end = 0;

	for (size_t i = 0; i <= rows->count; i++) {
		bool is_last = i == rows->count;

		if (is_last || rows->all[i].offset > end) {
			if (offsets)
				offsets[count] = end;
			count++;
		}
		if (is_last)
			break;
		if (offsets) {
			offsets[count] = rows->all[i].offset;
			numbers[count] = rows->all[i].rule;
		}
		count++;
		end = rows->all[i].end;
	}
	return count;
}

int rows_pack(const struct rows *rows, struct unwind_table *ret_table, __u64 **ret_words)
{
	const __u32 count = rows->count ? lay_out(rows, NULL, NULL) : 0;
	const __u32 size = count ? TABLE_RULES(count) + rows->numbers.count * RULE_WORDS : 0;
	__u64 *words = calloc(size + 1, sizeof(*words));

	if (!words)
		return -ENOMEM;
	if (count) {
		lay_out(rows, (__u32 *)words, (__u16 *)&words[TABLE_NUMBERS(count)]);
		memcpy(&words[TABLE_RULES(count)], rows->rules,
		       rows->numbers.count * sizeof(*rows->rules));
	}
	*ret_table = (struct unwind_table){ .rows = count, .words = size };
	*ret_words = words;
	return 0;
}
