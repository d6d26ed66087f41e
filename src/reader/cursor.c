// SPDX-License-Identifier: MIT
/* Following the flight recorder. */
#include "reader/reader.h"

/* The head is looked at once a batch, not once a sample: the writer needs its cache line. */
#define BATCH 64

struct lane {
	__u64 position; /* of the first sample that is not in the batch */
	__u64 end;
	__u64 lost;	 /* and not yet reported */
	__u64 passed_ns; /* no sample that is lost or still to come is older */
	size_t next;
	size_t count;
	struct perfpin_sample batch[BATCH];
};

struct perfpin_cursor {
	struct perfpin_reader *reader;
	__u64 from_ns;
	struct lane lanes[];
};

int perfpin_cursor_open(struct perfpin_reader *reader, __u64 from_ns, struct perfpin_cursor **ret)
{
	struct perfpin_cursor *cursor =
		calloc(1, sizeof(*cursor) + reader->layout.banks * sizeof(struct lane));

	if (!cursor)
		return -ENOMEM;
	cursor->reader = reader;
	cursor->from_ns = from_ns;
	*ret = cursor;
	return 0;
}

void perfpin_cursor_close(struct perfpin_cursor *cursor)
{
	free(cursor);
}

/* The lane's next wanted sample, or NULL. */
static const struct perfpin_sample *lane_peek(struct perfpin_cursor *cursor, __u32 bank)
{
	struct lane *lane = &cursor->lanes[bank];

	for (;; lane->next++) {
		if (lane->next == lane->count) {
			__u64 wanted = lane->position;

			lane->next = 0;
			lane->count = ring_read_samples(cursor->reader, bank, &lane->position,
							lane->end, lane->batch, BATCH);
			lane->lost += lane->position - wanted;
			lane->position += lane->count;
			if (!lane->count)
				return NULL;
		}
		if (lane->batch[lane->next].time_ns >= cursor->from_ns)
			return &lane->batch[lane->next];
		/* What was lost before this sample is older still. */
		lane->lost = 0;
		lane->passed_ns = lane->batch[lane->next].time_ns;
	}
}

static int report_loss(struct perfpin_cursor *cursor, __u32 bank, perfpin_visit_fn visit,
		       void *context)
{
	const struct perfpin_entry loss = {
		.time_ns = cursor->lanes[bank].passed_ns,
		.lost = TAKE(cursor->lanes[bank].lost, 0),
		.cpu = cursor->reader->cpus[bank],
	};

	return loss.lost ? visit(&loss, context) : 0;
}

static int report_sample(struct perfpin_cursor *cursor, __u32 bank, perfpin_visit_fn visit,
			 void *context)
{
	struct perfpin_reader *reader = cursor->reader;
	struct lane *lane = &cursor->lanes[bank];
	const struct perfpin_sample *sample = &lane->batch[lane->next];
	union record record;
	int err = ring_read_record(reader, bank, sample->record, &record);

	err = err ?: decode_count(reader, bank, sample->record, &record);
	err = err ?: decode_deltas(reader, bank, lane->position - lane->count + lane->next);
	if (err == -ESTALE) {
		/* The sample has outlived its stack or its deltas. */
		if (!lane->lost++)
			lane->passed_ns = sample->time_ns;
		lane->next++;
		return 0;
	}
	err = err ?: report_loss(cursor, bank, visit, context);
	if (err)
		return err;
	reader->entry.time_ns = lane->passed_ns = sample->time_ns;
	reader->entry.tid = sample->tid;
	reader->entry.count = 1;
	reader->entry.weight = sample->period;
	lane->next++;
	return visit(&reader->entry, context);
}

static bool find_earliest(struct perfpin_cursor *cursor, __u32 *ret_bank)
{
	const struct perfpin_sample *earliest = NULL;

	for (__u32 bank = 0; bank < cursor->reader->layout.banks; bank++) {
		const struct perfpin_sample *sample = lane_peek(cursor, bank);

		if (sample && (!earliest || sample->time_ns < earliest->time_ns)) {
			earliest = sample;
			*ret_bank = bank;
		}
	}
	return earliest;
}

int perfpin_cursor_read(struct perfpin_cursor *cursor, perfpin_visit_fn visit, void *context)
{
	__u32 banks = cursor->reader->layout.banks, bank;
	int err = 0;

	/* A fixed end, or a writer that is faster than the visitor would keep us here for good. */
	for (bank = 0; bank < banks; bank++)
		cursor->lanes[bank].end = samples_head(cursor->reader, bank);
	while (!err && find_earliest(cursor, &bank))
		err = report_sample(cursor, bank, visit, context);
	for (bank = 0; bank < banks && !err; bank++)
		err = report_loss(cursor, bank, visit, context);
	return err;
}
