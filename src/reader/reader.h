/* SPDX-License-Identifier: MIT */
/* What perfpin itself needs of a reader, beyond the library's public calls. */
#pragma once

#include "reader/history.h"
#include "reader/snapshot.h"
#include "reader/stores.h"

#define READ_WHOLE_STACKS (PERFPIN_READ_DEEP_STACKS | PERFPIN_READ_RUNTIME_FRAMES)

DEFINE_RELEASE(close_reader, struct perfpin_reader *, perfpin_reader_close)
DEFINE_RELEASE(close_cursor, struct perfpin_cursor *, perfpin_cursor_close)

/* Opens a snapshot with READ_WHOLE_STACKS, for its counts alone: see snapshot_load_counts(). */
int reader_open_counts(const char *path, struct perfpin_reader **ret);

/* Returns NULL for a reader of a live monitor. */
const struct snapshot *reader_snapshot(const struct perfpin_reader *reader);

/* Where each frame of an entry is in SECTION_FRAMES. An index can be beyond its end. */
struct frame_indices {
	__u32 kernel[PERFPIN_MAX_DEPTH];
	__u32 user[PERFPIN_MAX_USER_DEPTH];
};

/* Returns NULL unless the entry has the stacks of the row that this snapshot gave last. */
const struct frame_indices *reader_frame_indices(const struct perfpin_reader *reader,
						 const struct perfpin_entry *entry);

/*
 * Gives the reader of one of the monitor's or snapshot's stores, which is closed with the first.
 * Returns -ENOMSG if there is no such store; each call looks again, since an upgrade can add one.
 */
int reader_open_store(struct perfpin_reader *reader, enum perfpin_store store,
		      struct perfpin_reader **ret);

/* The same, but returns NULL on any error. */
struct perfpin_reader *reader_store(struct perfpin_reader *reader, enum perfpin_store store);

/* While its exits or threads are visited, the reader of their store. Else the reader itself. */
struct perfpin_reader *reader_of_entries(struct perfpin_reader *reader);

enum perfpin_store reader_store_type(const struct perfpin_reader *reader);

/* Lets a reader that was opened from descriptors find its stores among the pins in ROOT/NAME. */
int reader_set_directory(struct perfpin_reader *reader, const char *directory);

/* These never change, and are cheap: perfpin_reader_meta() copies 11 KB at each call. */
const struct perfpin_layout *reader_layout(const struct perfpin_reader *reader);
__u64 reader_window_ns(const struct perfpin_reader *reader);

/* The monitor's generation, or the last that it had before it stopped. */
__u32 reader_last_generation(const struct perfpin_reader *reader);

/* How many files perfpin_reader_forget_files() would free. */
size_t reader_file_count(const struct perfpin_reader *reader);

/*
 * Like perfpin_reader_counts(), but a monitor's waits count only if their threads ran again in a
 * window that starts before before_ns.
 */
int reader_counts_before(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns, __u64 before_ns,
			 perfpin_visit_fn visit, void *context);

/*
 * Returns false only if no count from from_ns on has an unnamed frame of JIT code. This is much
 * quicker than decoding them.
 */
bool reader_may_have_jit_frames(const struct perfpin_reader *reader, __u64 from_ns);

/* How many samples a monitor stored before ns, on all CPUs. -ESTALE if that is no longer known. */
int reader_samples_before(struct perfpin_reader *reader, __u64 ns, __u64 *ret);

/* Makes reads stop before the first sample from until_ns on. Not for a snapshot. */
void cursor_stop_at(struct perfpin_cursor *cursor, __u64 until_ns);

static inline bool stack_lacks_table(const struct perfpin_stack *stack)
{
	return stack->end == PERFPIN_END_WAITING || stack->end == PERFPIN_END_GUESSED;
}

#define USAGE_WORDS (sizeof(struct perfpin_usage) / sizeof(__u64))

/* times is 1 to add, or -1 to subtract. */
void usage_add(struct perfpin_usage *to, const struct perfpin_usage *from, int times);

/*
 * What the sampler or a snapshot has kept of the file's ELF header, or NULL if no build id is
 * known. It is valid as long as the reader's own struct perfpin_file.
 */
static inline const struct image *file_image(const struct perfpin_file *file)
{
	_Static_assert(offsetof(struct image, build_id) == 0,
		       "a file's build id leads to its image");
	return (const struct image *)file->build_id;
}
