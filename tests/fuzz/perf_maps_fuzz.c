// SPDX-License-Identifier: MIT
/* A perf map gives the same names from the cache as it did itself. The input is also a cache's
 * table. */
#include "fuzz.h"
#include "symbols/jit.h"
#include "symbols/symtab_file.h"

FUZZ(data, size)
{
	AUTO(symtab_clear) struct symtab read = {}, cached = { .is_log = true }, direct = {};
	AUTO(free_ptr) char *table = NULL;
	size_t table_size;
	FILE *out = open_memstream(&table, &table_size);

	require(!jit_read_functions(file_of(data, size), &read));
	table_write(out, "key", &read);
	fclose(out);
	require(!table_read(file_of(table, table_size), "key", &cached));
	for (size_t i = 0; i < read.count; i++) {
		const __u64 last = read.symbols[i].end - 1;
		const char *name = symtab_find(&read, last);

		require(streq(name ?: "", symtab_find(&cached, last) ?: ""));
	}
	table_read(file_of(data, size), "key", &direct);
	return 0;
}
