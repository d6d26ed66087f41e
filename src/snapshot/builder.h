/* SPDX-License-Identifier: MIT */
/* A snapshot's sections while they are being filled. capture.c decides what goes in. */
#pragma once

#include "snapshot/capture.h"

struct snapshot_builder {
	const struct capture_options *options;
	struct draft *draft;
	struct perfpin_reader *reader;
	struct dict known[SECTIONS]; /* content -> 1 + its index in that section */
	struct dict functions;	     /* struct perfpin_function * -> 1 + its index */
	struct interval windows;     /* the windows that lie wholly in the interval */
	const struct perfpin_file *last_file;
	__u32 last_file_index;
	struct column files;  /* struct perfpin_file *, beside SECTION_FILES */
	__u64 whole_since_ns; /* the samples have no loss after this */
	bool after_loss;
	bool is_mended;
	bool is_subtracting;
	struct column parts; /* readers of the snapshots that are merged in, which own some files */
	size_t size;
	int err; /* the first; after it, nothing is added */
};

void builder_release(struct snapshot_builder *builder);
void column_append(struct snapshot_builder *builder, struct column *column, const void *data,
		   size_t size);
__u32 builder_append(struct snapshot_builder *builder, enum section section, const void *data,
		     size_t size);
__u32 builder_intern(struct snapshot_builder *builder, enum section section, const void *data,
		     size_t size);
__u32 builder_intern_string(struct snapshot_builder *builder, const char *text);
struct snapshot_row builder_row_of(struct snapshot_builder *builder,
				   const struct perfpin_entry *entry);
void builder_append_tallies(struct snapshot_builder *builder, enum section section,
			    const struct perfpin_tally *tallies);
void builder_add_to_counts(struct snapshot_builder *builder, const struct snapshot_row *row,
			   const struct perfpin_entry *entry);
void builder_drop_empty_counts(struct snapshot_builder *builder);
int builder_add_cgroups(struct snapshot_builder *builder, struct interval interval);
void builder_name_frames(struct snapshot_builder *builder);
void builder_add_images(struct snapshot_builder *builder);

/* threads.c. Only for a view. */
int builder_add_threads(struct snapshot_builder *builder);

/* containers.c. Call it once the rows are in. */
int builder_add_containers(struct snapshot_builder *builder);
