// SPDX-License-Identifier: MIT
/*
 * The input is a snapshot, or if it has no magic a header and unpacked sections. Those get their
 * checksums and sizes here, which no mutation would get right. Their first byte chooses a store,
 * and for any but the sampler's they are also nested in themselves as that store's snapshot.
 */
#include <zlib.h>

#include "fuzz.h"
#include "reader/snapshot.h"

struct bytes {
	void *data;
	size_t size;
};

static void bytes_release(struct bytes *bytes)
{
	free(bytes->data);
}

static struct bytes pack(const uint8_t *data, size_t size)
{
	uLongf packed_size = compressBound(size);
	struct snapshot_header *header = malloc(sizeof(*header) + packed_size);

	require(header);
	memcpy(header, data, sizeof(*header));
	memcpy(header->magic, SNAPSHOT_MAGIC, sizeof(header->magic));
	header->unpacked_size = size - sizeof(*header);
	compress2((Bytef *)(header + 1), &packed_size, data + sizeof(*header),
		  header->unpacked_size, Z_NO_COMPRESSION);
	header->packed_size = packed_size;
	header->packed_crc = crc32(0, (Bytef *)(header + 1), packed_size);
	header->header_crc = snapshot_header_crc(header);
	return (struct bytes){ .data = header, .size = sizeof(*header) + packed_size };
}

static struct bytes pack_nested(const uint8_t *data, size_t size, enum perfpin_store store)
{
	AUTO(bytes_release) struct bytes inner = pack(data, size);
	const struct section_header section = { .type = SECTION_OF_STORE(store),
						.element_size = 1,
						.count = inner.size };
	AUTO(free_ptr) uint8_t *outer = malloc(size + sizeof(section) + inner.size);

	require(outer);
	memcpy(mempcpy(mempcpy(outer, data, size), &section, sizeof(section)), inner.data,
	       inner.size);
	return pack(outer, size + sizeof(section) + inner.size);
}

static int packed_file_of(const uint8_t *data, size_t size, enum perfpin_store store)
{
	AUTO(bytes_release)
	struct bytes packed = store ? pack_nested(data, size, store) : pack(data, size);

	return file_of(packed.data, packed.size);
}

FUZZ(data, size)
{
	const bool is_packed = size < sizeof(struct snapshot_header) || *data == *SNAPSHOT_MAGIC;
	const enum perfpin_store store = is_packed ? PERFPIN_STORE_SAMPLES : *data % STORES;
	AUTO(close_fd)
	int file = is_packed ? file_of(data, size) : packed_file_of(data, size, store);
	AUTO(source_close) struct source source = {};

	if (source_open(&(struct source_options){ .inputs = { (const char *[]){ path_of(file) },
							      1 } },
			&source))
		require(has_logged());
	else
		write_everything(&source, store);
	return 0;
}
