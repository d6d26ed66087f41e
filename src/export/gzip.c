// SPDX-License-Identifier: MIT
#include "export/gzip.h"

#define GZIP_WRAPPER	     16
#define DEFAULT_MEMORY_LEVEL 8

static void drain(struct gzip *gzip, int flush)
{
	unsigned char packed[16 * KIB];

	do {
		gzip->stream.next_out = packed;
		gzip->stream.avail_out = sizeof(packed);
		deflate(&gzip->stream, flush);
		fwrite(packed, 1, sizeof(packed) - gzip->stream.avail_out, gzip->out);
	} while (!gzip->stream.avail_out);
}

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data)
{
	struct gzip *gzip = (struct gzip *)buffer;

	gzip->stream.next_in = data;
	gzip->stream.avail_in = size;
	drain(gzip, Z_NO_FLUSH);
}

int gzip_begin(struct gzip *gzip, FILE *out)
{
	*gzip = (struct gzip){ { append }, .out = out };
	return deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
			    MAX_WBITS + GZIP_WRAPPER, DEFAULT_MEMORY_LEVEL,
			    Z_DEFAULT_STRATEGY) == Z_OK ?
		       0 :
		       -ENOMEM;
}

void gzip_end(struct gzip *gzip)
{
	drain(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
}
