// SPDX-License-Identifier: MIT
/*
 * The input is a snapshot, or if it has no magic a header and unpacked sections. Those get their
 * checksums and sizes here, which no mutation would get right.
 */
#include <zlib.h>

#include "fuzz.h"
#include "reader/snapshot.h"

static int pack(const uint8_t *data, size_t size)
{
	uLongf packed_size = compressBound(size);
	AUTO(free_ptr) struct snapshot_header *header = malloc(sizeof(*header) + packed_size);

	require(header);
	memcpy(header, data, sizeof(*header));
	memcpy(header->magic, SNAPSHOT_MAGIC, sizeof(header->magic));
	header->unpacked_size = size - sizeof(*header);
	compress2((Bytef *)(header + 1), &packed_size, data + sizeof(*header),
		  header->unpacked_size, Z_NO_COMPRESSION);
	header->packed_size = packed_size;
	header->packed_crc = crc32(0, (Bytef *)(header + 1), packed_size);
	header->header_crc = snapshot_header_crc(header);
	return file_of(header, sizeof(*header) + packed_size);
}

FUZZ(data, size)
{
	const bool is_packed = size < sizeof(struct snapshot_header) || *data == *SNAPSHOT_MAGIC;
	AUTO(close_fd) int file = is_packed ? file_of(data, size) : pack(data, size);
	AUTO(source_close) struct source source = {};

	if (source_open(&(struct source_options){ .inputs = { (const char *[]){ path_of(file) },
							      1 } },
			&source))
		require(has_logged());
	else
		write_everything(&source);
	return 0;
}
