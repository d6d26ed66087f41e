// SPDX-License-Identifier: MIT
#include "base/compress.h"

#define DEFAULT_MEMORY_LEVEL 8

static void drain(struct packer *packer, int flush)
{
	unsigned char packed[16 * KIB];

	do {
		packer->stream.next_out = packed;
		packer->stream.avail_out = sizeof(packed);
		deflate(&packer->stream, flush);
		fwrite(packed, 1, sizeof(packed) - packer->stream.avail_out, packer->out);
	} while (!packer->stream.avail_out);
	packer->stream.next_out = NULL;
}

int packer_begin(struct packer *packer, enum wrapper wrapper, int level, FILE *out)
{
	*packer = (struct packer){ .out = out };
	if (deflateInit2(&packer->stream, level, Z_DEFLATED, wrapper, DEFAULT_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;
	return 0;
}

void packer_add(struct packer *packer, const void *data, size_t size)
{
	packer->stream.next_in = data;
	packer->stream.avail_in = size;
	drain(packer, Z_NO_FLUSH);
}

void packer_end(struct packer *packer)
{
	drain(packer, Z_FINISH);
	deflateEnd(&packer->stream);
}
