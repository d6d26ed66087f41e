// SPDX-License-Identifier: MIT
/* From a draft to the bytes of a snapshot. */
#include <zlib.h>

#include "export/snapshot.h"

/* Higher levels take three times as long for a tenth less. */
#define LEVEL 3

static void pack(z_stream *stream, const void *data, size_t size, int flush, FILE *out)
{
	unsigned char buffer[16 * KIB];

	stream->next_in = (Bytef *)data;
	stream->avail_in = size;
	do {
		stream->next_out = buffer;
		stream->avail_out = sizeof(buffer);
		deflate(stream, flush);
		fwrite(buffer, 1, sizeof(buffer) - stream->avail_out, out);
	} while (!stream->avail_out);
}

/* By way of memory: the header comes first and tells the size, and out may be a pipe. */
int snapshot_pack(const struct draft *draft, FILE *out)
{
	struct snapshot_header header = { SNAPSHOT_MAGIC, SNAPSHOT_VERSION, .of = draft->of };
	AUTO(free_ptr) char *packed = NULL;
	AUTO(deflateEnd) z_stream stream = {};
	size_t size = 0;
	AUTO(close_file) FILE *memory = open_memstream(&packed, &size);

	if (!memory || deflateInit(&stream, LEVEL) != Z_OK)
		return -ENOMEM;
	for (__u32 type = SECTION_META; type < SECTIONS; type++) {
		const struct column *column = &draft->sections[type];
		const struct section_header section = { type, section_element_sizes[type],
							column->size /
								section_element_sizes[type] };

		pack(&stream, &section, sizeof(section), Z_NO_FLUSH, memory);
		pack(&stream, column->data, column->size,
		     type + 1 < SECTIONS ? Z_NO_FLUSH : Z_FINISH, memory);
	}
	if (fflush(memory) || size != stream.total_out)
		return -ENOMEM;

	header.packed_size = size;
	header.unpacked_size = stream.total_in;
	header.packed_crc = crc32(0, (Bytef *)packed, size);
	header.header_crc = snapshot_header_crc(&header);
	fwrite(&header, sizeof(header), 1, out);
	fwrite(packed, 1, size, out);
	return 0;
}
