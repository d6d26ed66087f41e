/* SPDX-License-Identifier: MIT */
/* What must hold for both formats in which a JIT names its code. */
#pragma once

#include "fuzz.h"
#include "symbols/jit_copy.h"
#include "symbols/jit_formats.h"

static inline void require_equal_logs(const struct jit_log *a, const struct jit_log *b)
{
	require(a->count == b->count);
	for (size_t i = 0; i < a->count; i++)
		require(a->codes[i].start == b->codes[i].start &&
			a->codes[i].end == b->codes[i].end &&
			a->codes[i].written.earliest_ns == b->codes[i].written.earliest_ns &&
			a->codes[i].written.latest_ns == b->codes[i].written.latest_ns &&
			streq(a->codes[i].name, b->codes[i].name));
}

/* A file gives the same entries at once, in two parts as it grows, and from the cached copy. */
static inline void check_jit_format(int (*parse)(struct jit_input *input, struct jit_log *log),
				    enum jit_format format, const uint8_t *data, size_t size)
{
	AUTO(jit_process_clear) struct jit_process process = {}, cached = {};
	AUTO(jit_log_clear) struct jit_log in_parts = {};
	AUTO(close_file) FILE *file = fdopen(file_of(data, size), "r");
	struct jit_input whole = { .file = file, .size = size, .written.latest_ns = 1000 };
	struct jit_input growing = whole;
	struct jit_log *log = &process.sources[format].log;
	AUTO(free_ptr) char *copy = NULL;
	size_t copy_size;
	FILE *out;

	require(!parse(&whole, log));
	growing.size = size / 2;
	require(!parse(&growing, &in_parts));
	growing.size = size;
	require(!parse(&growing, &in_parts));
	require_equal_logs(log, &in_parts);

	require(!jit_log_index(log));
	for (size_t i = 0; i < log->count; i++)
		require(jit_log_find(log, log->codes[i].end - 1,
				     (struct time_range){ .earliest_ns = 1000,
							  .latest_ns = 1000 }));
	out = open_memstream(&copy, &copy_size);
	jit_copy_write(out, &process);
	fclose(out);
	require(!jit_copy_read(file_of(copy, copy_size), &cached));
	require_equal_logs(log, &cached.sources[format].log);
}
