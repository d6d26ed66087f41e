/* SPDX-License-Identifier: MIT */
/* A compressed stream into a file. Errors of writing are left in that file. */
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include "base/base.h"

/* What goes around the stream, as zlib's windowBits. */
enum wrapper {
	WRAPPER_ZLIB = MAX_WBITS,
	WRAPPER_GZIP = MAX_WBITS + 16,
};

struct compressor {
	z_stream stream;
	FILE *out;
};

int compressor_begin(struct compressor *compressor, enum wrapper wrapper, int level, FILE *out);
void compressor_add(struct compressor *compressor, const void *data, size_t size);

/* Leaves stream.total_in and stream.total_out. */
void compressor_end(struct compressor *compressor);
