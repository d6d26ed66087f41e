// SPDX-License-Identifier: MIT
#include "base/compress.h"

#define DEFAULT_MEMORY_LEVEL 8

static void drain(struct compressor *compressor, int flush)
{
	unsigned char compressed[16 * KIB];

	do {
		compressor->stream.next_out = compressed;
		compressor->stream.avail_out = sizeof(compressed);
		deflate(&compressor->stream, flush);
		fwrite(compressed, 1, sizeof(compressed) - compressor->stream.avail_out,
		       compressor->out);
	} while (!compressor->stream.avail_out);
	compressor->stream.next_out = NULL;
}

int compressor_begin(struct compressor *compressor, enum wrapper wrapper, int level, FILE *out)
{
	*compressor = (struct compressor){ .out = out };
	if (deflateInit2(&compressor->stream, level, Z_DEFLATED, wrapper, DEFAULT_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;
	return 0;
}

void compressor_add(struct compressor *compressor, const void *data, size_t size)
{
	compressor->stream.next_in = data;
	compressor->stream.avail_in = size;
	drain(compressor, Z_NO_FLUSH);
}

void compressor_end(struct compressor *compressor)
{
	drain(compressor, Z_FINISH);
	deflateEnd(&compressor->stream);
}
