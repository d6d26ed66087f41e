// SPDX-License-Identifier: MIT
/* The input is a perf map. It is also read as each kind of text file in the cache. */
#include "jit_logs.h"
#include "labels/containers.h"
#include "symbols/symtab_file.h"

/* Reads a file of containers, and returns what would be written of it. */
static char *rewrite_containers(const void *data, size_t size)
{
	AUTO(containers_release) struct containers containers = {};
	AUTO(close_file) FILE *in = fdopen(file_of(data, size), "r");
	char *text = NULL;
	FILE *out = open_memstream(&text, &size);

	require(!containers_read(&containers, in));
	containers_write(&containers, out);
	fclose(out);
	return text;
}

/* What has been written once must be read back without a change. */
static void check_containers(const uint8_t *data, size_t size)
{
	AUTO(free_ptr) char *first = rewrite_containers(data, size);
	AUTO(free_ptr) char *second = rewrite_containers(first, strlen(first));

	require(streq(first, second));
}

FUZZ(data, size)
{
	AUTO(jit_process_clear) struct jit_process process = {};
	AUTO(symtab_clear) struct symtab symtab = {};

	check_jit_format(perf_map_read, JIT_PERF_MAP, data, size);
	jit_copy_read(file_of(data, size), &process);
	table_read(file_of(data, size), "key", &symtab);
	check_containers(data, size);
	return 0;
}
