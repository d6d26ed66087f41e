// SPDX-License-Identifier: MIT
/* Iterating over the aggregated profile. */
#include "reader/private.h"

struct scan {
	struct perfpin_reader *reader;
	__u64 from_ns;
	__u64 to_ns;
	__u64 before_ns;	/* if not 0, the records of later windows are skipped */
	bool has_whole_waits;	/* a wait is one entry, in the window of its record */
	perfpin_visit_fn visit; /* or NULL to add up the samples alone */
	void *context;
	__u64 samples;
};

static int scan_block(struct scan *scan, __u32 bank, __u64 start, __u64 end)
{
	struct perfpin_reader *reader = scan->reader;
	union record record;

	for (__u64 position = start + sizeof(struct perfpin_block_header);
	     position < end && !ring_read_record(reader, bank, position, &record);
	     position += record.header.size) {
		__u64 window_start = record.header.value * reader->window_ns;
		int err;

		if (scan->before_ns && window_start >= scan->before_ns)
			continue;
		if (reader->store == PERFPIN_STORE_WAITS && scan->visit && !scan->has_whole_waits) {
			err = wait_visit_windows(reader, bank, position, &record, scan->from_ns,
						 scan->to_ns, scan->visit, scan->context);
			if (err)
				return err;
			continue;
		}
		if (record.header.type != PERFPIN_RECORD_COUNT || window_start < scan->from_ns ||
		    window_start >= scan->to_ns)
			continue;
		if (!scan->visit) {
			scan->samples +=
				record.header.size < sizeof(record.count) ? 0 : record.count.count;
			continue;
		}
		err = decode_count(reader, bank, position, &record);
		if (!err && reader->store == PERFPIN_STORE_WAITS)
			err = wait_decode_sample(reader, &record, &(struct perfpin_sample){});
		if (err == -ESTALE)
			continue;
		if (err)
			return err;
		err = scan->visit(&reader->entry, scan->context);
		if (err)
			return err;
	}
	return 0;
}

/* Reads the newest block first. If the writer overtakes us, only the oldest counts are missed. */
static int scan_bank(struct scan *scan, __u32 bank)
{
	__u64 end = profile_head(scan->reader, bank);
	struct perfpin_block_header header;

	for (__u32 i = 0; end && i < scan->reader->layout.profile_blocks; i++) {
		__u64 start = rounddown(end - 1, PERFPIN_BLOCK_SIZE);
		int err;

		if (ring_read_block_header(scan->reader, bank, start, &header))
			break;
		err = scan_block(scan, bank, start, end);
		if (err || header.time_ns < scan->from_ns)
			return err;
		end = start;
	}
	return 0;
}

static int scan_banks(struct scan *scan)
{
	int err = 0;

	for (__u32 bank = 0; bank < scan->reader->layout.banks && !err; bank++)
		err = scan_bank(scan, bank);
	return err;
}

int counts_visit_stored(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns,
			perfpin_visit_fn visit, void *context)
{
	return scan_banks(&(struct scan){ .reader = reader,
					  .from_ns = from_ns,
					  .to_ns = to_ns,
					  .has_whole_waits = true,
					  .visit = visit,
					  .context = context });
}

__u64 count_samples_since(struct perfpin_reader *reader, __u32 bank, __u64 from_ns)
{
	struct scan scan = { .reader = reader, .from_ns = from_ns, .to_ns = FOREVER };

	scan_bank(&scan, bank);
	return scan.samples;
}

int reader_counts_before(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns, __u64 before_ns,
			 perfpin_visit_fn visit, void *context)
{
	struct scan scan = { .reader = reader,
			     .from_ns = from_ns,
			     .to_ns = to_ns,
			     .before_ns = before_ns,
			     .visit = visit,
			     .context = context };

	if (reader->snapshot)
		return snapshot_visit_counts(reader, from_ns, to_ns, visit, context);
	if (reader->store == PERFPIN_STORE_EXITS)
		return exits_visit_counts(reader, from_ns, to_ns, visit, context);
	return scan_banks(&scan);
}

int perfpin_reader_counts(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns,
			  perfpin_visit_fn visit, void *context)
{
	return reader_counts_before(reader, from_ns, to_ns, FOREVER, visit, context);
}
