/* SPDX-License-Identifier: MIT */
/* Writes a compressed stream to a file. The caller checks for write errors with ferror(). */
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include "base/base.h"

/* The stream's header and trailer. The values are zlib's windowBits. */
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

/* Finishes the stream. stream.total_in and stream.total_out stay valid afterwards. */
void compressor_end(struct compressor *compressor);
