// SPDX-License-Identifier: MIT
/* Unwind rows for Go functions, from .gopclntab. */
#include "elf/go_switches.h"

/* These functions begin a goroutine or a thread. */
static bool is_outermost(const char *name)
{
	static const char *const names[] = { "goexit", "mstart", "rt0_go" };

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

/*
 * Adds rows up to end, and returns how many bytes are pushed there. Go keeps frame pointers, except
 * where a function has no frame: in a leaf, a prologue or an epilogue.
 */
static __s64 add_function_rows(struct rows *rows, const struct pclntab *table,
			       const struct go_function *function, __u64 end)
{
	const struct rule framed = { .kind = RULE_FRAME_POINTER };
	struct rule frameless = rule_of_leaf(rows, 0);
	__u64 pc = function->start, at = function->sp_values;
	__s64 pushed = -1;

	frameless.kind = RULE_GENERAL;
	frameless.flags |= RULE_INNERMOST_ONLY;
	if (streq(function->name, "runtime.clone"))
		frameless.flags |= RULE_AFTER_CLONE;
	/* Pairs of a change, zigzag encoded, and the number of instructions that it holds for. */
	while (function->sp_values && pc < end) {
		__u64 change = pclntab_varint(table, &at),
		      size = pclntab_varint(table, &at) * pclntab_number(table, 6, 1);

		if (!size || (!change && pc != function->start))
			break;
		pushed += change & 1 ? -(__s64)(change / 2) - 1 : (__s64)(change / 2);
		size = MIN(size, end - pc);
		rows_add(rows, pc, pc + size,
			 pushed ? rule_of_frame(rows, function, pushed) : frameless);
		pc += size;
	}
	rows_add(rows, pc, end, framed);
	return pushed;
}

static void add_ordinary_rows(struct rows *rows, const struct pclntab *table,
			      const struct go_function *function, __s32 curg_offset)
{
	struct go_switch change;

	if (go_switch_find(rows->file, function, &change))
		go_switch_add_rows(rows, &change,
				   add_function_rows(rows, table, function, change.start),
				   curg_offset);
	else
		add_function_rows(rows, table, function, function->end);
}

/* Returns 0 if it is not found. */
static __s32 find_curg_offset(const struct elf_file *file, const struct pclntab *table)
{
	struct go_function function;
	struct go_switch change;

	for (__u64 i = 0; i < table->count; i++)
		if (pclntab_function(table, i, &function) &&
		    go_switch_find(file, &function, &change) && change.kind == GO_SYSTEMSTACK)
			return change.curg_offset;
	return 0;
}

void go_add_rows(struct rows *rows)
{
	struct go_function function;
	struct pclntab table;
	__s32 curg_offset;

	if (!pclntab_find(rows->file, &table))
		return;
	curg_offset = find_curg_offset(rows->file, &table);
	for (__u64 i = 0; i < table.count; i++) {
		if (!pclntab_function(&table, i, &function))
			continue;
		if (is_outermost(function.name))
			rows_add(rows, function.start, function.end,
				 (struct rule){ .kind = RULE_OUTERMOST });
		else if (after_prefix(function.name, "runtime.sigreturn"))
			rows_add(rows, function.start - 1, function.end,
				 (struct rule){ .kind = RULE_SIGNAL });
		else
			add_ordinary_rows(rows, &table, &function, curg_offset);
	}
}
