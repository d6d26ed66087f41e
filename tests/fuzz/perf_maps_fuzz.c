// SPDX-License-Identifier: MIT
/* The input is a perf map. It is also read as each kind of table in the cache. */
#include "jit_logs.h"
#include "symbols/symtab_file.h"

FUZZ(data, size)
{
	AUTO(jit_process_clear) struct jit_process process = {};
	AUTO(symtab_clear) struct symtab symtab = {};

	check_jit_format(perf_map_read, JIT_PERF_MAP, data, size);
	jit_copy_read(file_of(data, size), &process);
	table_read(file_of(data, size), "key", &symtab);
	return 0;
}
