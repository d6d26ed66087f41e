/* SPDX-License-Identifier: MIT */
/* A snapshot's sections while they are being filled. snapshot.c decides what goes in. */
#pragma once

#include "snapshot/capture.h"

struct taker {
	const struct snapshot_order *order;
	struct draft *draft;
	struct perfpin_reader *reader;
	struct dict known[SECTIONS]; /* content -> 1 + its place in that section */
	struct interval windows;     /* the whole ones */
	const struct perfpin_file *last_file;
	__u32 last_file_index;
	struct column files;  /* struct perfpin_file *, beside SECTION_FILES */
	__u64 whole_since_ns; /* the samples have no loss after this */
	bool after_loss;
	bool is_mended;
	bool is_subtracting;
	struct column parts; /* their readers, which own some of the files */
	size_t size;
	int err; /* the first; after it, nothing is added */
};

void taker_release(struct taker *taker);
void column_append(struct taker *taker, struct column *column, const void *data, size_t size);
__u32 taker_append(struct taker *taker, enum section section, const void *data, size_t size);
__u32 taker_intern_string(struct taker *taker, const char *text);
struct snapshot_row taker_row_of(struct taker *taker, const struct perfpin_entry *entry);
void taker_append_tallies(struct taker *taker, enum section section,
			  const struct perfpin_tally *tallies);
void taker_add_to_counts(struct taker *taker, const struct snapshot_row *row,
			 const struct perfpin_entry *entry);
void taker_drop_empty_counts(struct taker *taker);
void taker_name_frames(struct taker *taker);
void taker_add_images(struct taker *taker);
