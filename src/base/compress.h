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

struct packer {
	z_stream stream;
	FILE *out;
};

int packer_begin(struct packer *packer, enum wrapper wrapper, int level, FILE *out);
void packer_add(struct packer *packer, const void *data, size_t size);

/* Leaves stream.total_in and stream.total_out. */
void packer_end(struct packer *packer);
