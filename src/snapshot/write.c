// SPDX-License-Identifier: MIT
/* Writing a snapshot's header and its compressed sections. */
#include "base/compress.h"
#include "snapshot/capture.h"

/* Higher levels take three times as long for a tenth less. */
#define LEVEL 3

/* A report of many files needs only their counts, and stops unpacking before these. */
static bool follows_counts(enum section type)
{
	switch (type) {
	case SECTION_SAMPLES:
	case SECTION_SAMPLE_TALLIES:
	case SECTION_CURSOR:
	case SECTION_CGROUPS:
	case SECTION_CGROUP_STATS:
	case SECTION_HISTORY_INFO:
	case SECTION_HISTORY:
	case SECTION_WAITS:
	case SECTION_EXITS:
	case SECTION_MEMORY:
		return true;
	default:
		return false;
	}
}

static void add_section(struct compressor *compressor, const struct draft *draft, enum section type)
{
	const struct column *column = &draft->sections[type];
	struct section_header section = { .type = type,
					  .element_size = section_element_sizes[type] };

	/* Some numbers are not in use. */
	if (!section.element_size)
		return;
	section.count = column->size / section.element_size;
	compressor_add(compressor, &section, sizeof(section));
	compressor_add(compressor, column->data, column->size);
}

/* Compresses into memory first, because the header tells the size and out may be a pipe. */
int snapshot_pack(const struct draft *draft, FILE *out)
{
	struct snapshot_header header = { .version = SNAPSHOT_VERSION, .of = draft->of };
	AUTO(free_ptr) char *packed = NULL;
	struct compressor compressor;
	size_t size = 0;
	AUTO(close_file) FILE *memory = open_memstream(&packed, &size);

	if (!memory || compressor_begin(&compressor, WRAPPER_ZLIB, LEVEL, memory))
		return -ENOMEM;
	for (__u32 type = SECTION_META; type < SECTIONS; type++)
		if (type != SECTION_END_OF_COUNTS && !follows_counts(type))
			add_section(&compressor, draft, type);
	add_section(&compressor, draft, SECTION_END_OF_COUNTS);
	for (__u32 type = SECTION_META; type < SECTIONS; type++)
		if (follows_counts(type))
			add_section(&compressor, draft, type);
	compressor_end(&compressor);
	if (fflush(memory) || size != compressor.stream.total_out)
		return -ENOMEM;

	memcpy(header.magic, SNAPSHOT_MAGIC, sizeof(header.magic));
	header.packed_size = size;
	header.unpacked_size = compressor.stream.total_in;
	header.packed_crc = crc32(0, (Bytef *)packed, size);
	header.header_crc = snapshot_header_crc(&header);
	fwrite(&header, sizeof(header), 1, out);
	fwrite(packed, 1, size, out);
	return 0;
}
