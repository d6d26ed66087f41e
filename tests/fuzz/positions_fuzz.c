// SPDX-License-Identifier: MIT
/*
 * The positions that the library's cursors save, and its callers keep in files. The input is XORed
 * onto a valid one, or nearly all would be refused as another monitor's.
 */
#include <perfpin/counts.h>

#include "fuzz.h"
#include "tests/unit/fake_monitor.h"

#define SAMPLES	    8
#define MAX_BATCHES 4

struct position {
	__u8 bytes[PERFPIN_COUNTS_POSITION_SIZE];
	size_t size;
};

/* The linker substitutes this. The monitor has stopped, and has a sample in each of its windows. */
int __wrap_perfpin_reader_open(const struct perfpin_reader_opts *opts, struct perfpin_reader **ret);
int __wrap_perfpin_reader_open(const struct perfpin_reader_opts *opts, struct perfpin_reader **ret)
{
	struct fake_monitor fake;

	fake_create(&fake);
	for (__u32 i = 0; i < SAMPLES; i++)
		fake_sample(&fake, (__u64)i * FAKE_WINDOW_NS + 1, 1, "comm", "a", i);
	memcpy(fake.meta->name, "default", sizeof("default"));
	fake.meta->generation = 0;
	require(!fake_open(&fake));
	*ret = fake.reader;
	return 0;
}

/* An input that is longer than the position makes that longer too. */
static void damage(struct position *position, const uint8_t *data, size_t size)
{
	size = MIN(size, sizeof(position->bytes));
	for (size_t i = 0; i < size; i++)
		position->bytes[i] ^= data[i];
	position->size = MAX(position->size, size);
}

static int count_samples(const struct perfpin_entry *entry, void *samples)
{
	*(__u64 *)samples += entry->count;
	return 0;
}

static void resume_samples(struct perfpin_reader *reader, const uint8_t *data, size_t size)
{
	struct position position = { .size = sizeof(position.bytes) };
	AUTO(close_cursor) struct perfpin_cursor *first = NULL;
	AUTO(close_cursor) struct perfpin_cursor *resumed = NULL;
	__u64 samples = 0;

	require(!perfpin_cursor_open(reader, 0, &first));
	require(!perfpin_cursor_save(first, position.bytes, &position.size));
	damage(&position, data, size);
	if (perfpin_cursor_resume(reader, position.bytes, position.size, &resumed))
		return;
	require(!perfpin_cursor_read(resumed, count_samples, &samples));
	require(samples <= SAMPLES);
	require(!perfpin_cursor_save(resumed, position.bytes, &position.size));
}

/* Whatever the position, the batches are in order and have no sample twice. */
static void resume_counts(const uint8_t *data, size_t size)
{
	const struct perfpin_reader_opts monitor = { .size = sizeof(monitor) };
	struct perfpin_counts_cursor_opts opts = { .size = sizeof(opts),
						   .flags = size % 2 ? PERFPIN_COUNTS_FOLLOW : 0,
						   .interval_ns = 2ULL * FAKE_WINDOW_NS };
	struct position position = { .size = sizeof(position.bytes) };
	struct perfpin_counts_cursor *cursor;
	const struct perfpin_batch *batch;
	__u64 samples = 0, to_ns = 0;

	require(!perfpin_counts_cursor_open(&monitor, &opts, &cursor));
	require(!perfpin_counts_cursor_save(cursor, position.bytes, &position.size));
	perfpin_counts_cursor_close(cursor);
	damage(&position, data, size);
	opts.position = position.bytes;
	opts.position_size = position.size;
	if (perfpin_counts_cursor_open(&monitor, &opts, &cursor))
		return;
	for (int i = 0; i < MAX_BATCHES &&
			!perfpin_counts_cursor_read(cursor, count_samples, &samples, &batch);
	     i++) {
		require(to_ns <= batch->from_ns && batch->from_ns <= batch->to_ns);
		require(samples <= SAMPLES && batch->lost <= SAMPLES);
		to_ns = batch->to_ns;
	}
	perfpin_counts_cursor_close(cursor);
}

FUZZ(data, size)
{
	AUTO(close_reader) struct perfpin_reader *reader = NULL;

	require(!perfpin_reader_open(NULL, &reader));
	resume_samples(reader, data, size);
	resume_counts(data, size);
	return 0;
}
