/* SPDX-License-Identifier: MIT */
/* What it takes to match a file with its debug file, once the file itself is out of reach. */
#pragma once

#include "base/base.h"

#define MAX_SEGMENTS 4

struct segment {
	__u64 address;
	__u64 offset;
	__u64 size;
};

/* Zeroed memory knows nothing. Snapshots hold this. */
struct image {
	char build_id[72]; /* in hexadecimal */
	char link[128];	   /* the debug file's name */
	__u32 link_crc;
	__u32 has_symtab; /* whether its local functions have been found already */
	struct segment code[MAX_SEGMENTS];
};

/* False unless all of the range is code. */
static inline bool image_offset(const struct image *image, __u64 address, __u64 size, __u64 *ret)
{
	for_each_row(segment, image->code) {
		__u64 within = address - segment->address;

		if (within < segment->size && size <= segment->size - within) {
			*ret = segment->offset + within;
			return true;
		}
	}
	return false;
}

static inline bool image_address(const struct image *image, __u64 offset, __u64 *ret)
{
	for_each_row(segment, image->code) {
		if (offset - segment->offset < segment->size) {
			*ret = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}
