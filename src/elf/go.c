// SPDX-License-Identifier: MIT
#include "elf/go.h"

#include "elf/gopclntab.h"

int go_add_functions(struct elf_file *file, struct symtab *symtab)
{
	struct go_function function;
	struct pclntab table;
	__u64 offset;
	int err = 0;

	if (!pclntab_find(file, &table))
		return 0;
	for (__u64 i = 0; !err && i < table.count; i++)
		if (pclntab_function(&table, i, &function) &&
		    elf_code_offset(file, function.start, function.end - function.start, &offset))
			err = symtab_add(symtab, function.name, offset,
					 function.end - function.start, 0);
	return err;
}
