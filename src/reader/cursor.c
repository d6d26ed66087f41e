// SPDX-License-Identifier: MIT
/* Reading single samples in order of time, from the ring that each CPU keeps of them. */
#include "base/host.h"
#include "reader/bank_heap.h"
#include "reader/private.h"
#include "reader/timer.h"

/* The head is read once for each batch, because each read takes its cache line from the writer. */
#define BATCH 64

#define NAP_MS 20

#define SAVED_VERSION 1

struct bank_cursor {
	__u64 position; /* of the first sample that is not in the batch */
	__u64 end;
	__u64 lost;	 /* samples that are not yet reported as lost */
	__u64 passed_ns; /* no sample that is lost or still to come is older */
	size_t next;
	size_t count;
	struct perfpin_sample batch[BATCH];
};

struct perfpin_cursor {
	struct perfpin_reader *reader;
	__u64 from_ns;
	__u64 until_ns;
	int timer;		    /* or negative, until perfpin_cursor_fd() */
	struct bank_heap heap;	    /* its entries follow the banks */
	struct bank_cursor banks[]; /* a snapshot uses only the first position, as a row number */
};

/* A saved cursor is this, then a struct saved_bank for each bank. */
struct saved_cursor {
	__u16 version;
	__u16 store;
	__u32 banks;
	__u64 started_ns;
	__u64 snapshot_ns; /* its to_ns, or 0 for a monitor */
	char boot_id[40];
	__u64 from_ns;
};

struct saved_bank {
	__u64 position;
	__u64 lost;
	__u64 passed_ns;
};

static int cursor_new(struct perfpin_reader *reader, __u64 from_ns, struct perfpin_cursor **ret)
{
	const size_t bank_size = sizeof(struct bank_cursor) + sizeof(struct bank_heap_entry);
	struct perfpin_cursor *cursor =
		calloc(1, sizeof(*cursor) + reader->layout.banks * bank_size);

	if (!cursor)
		return -ENOMEM;
	cursor->reader = reader;
	cursor->from_ns = from_ns;
	cursor->until_ns = UINT64_MAX;
	cursor->timer = -1;
	cursor->heap.entries = (void *)&cursor->banks[reader->layout.banks];
	*ret = cursor;
	return 0;
}

/* Finds the first sample from from_ns on. Samples that were lost before then are not reported. */
static void bank_cursor_seek(struct bank_cursor *bank_cursor, struct perfpin_reader *reader,
			     __u32 bank, __u64 from_ns)
{
	const __u64 head = samples_head(reader, bank),
		    edge_ns = rounddown(from_ns, reader->window_ns);
	bool is_exact = true;
	__u64 count;

	for (__u64 high = head; bank_cursor->position < high;) {
		__u64 middle = bank_cursor->position + (high - bank_cursor->position) / 2,
		      at = middle;
		bool is_there =
			ring_read_samples(reader, bank, &at, middle + 1, bank_cursor->batch, 1);

		if (is_there && bank_cursor->batch->time_ns >= from_ns) {
			high = middle;
		} else {
			bank_cursor->position = middle + 1;
			is_exact = is_there;
		}
	}
	bank_cursor->passed_ns = from_ns;
	if (is_exact)
		return;
	/*
	 * The single samples do not reach back that far, but the counts may tell how many there
	 * were, to within a window. The counts can be overwritten while they are added up, so check
	 * them twice.
	 */
	is_exact = reader->store != PERFPIN_STORE_EXITS && profile_since(reader, bank) <= edge_ns;
	count = is_exact ? count_samples_since(reader, bank, edge_ns) : 0;
	is_exact = is_exact && profile_since(reader, bank) <= edge_ns;
	bank_cursor->position = is_exact ? MIN(bank_cursor->position, head - MIN(head, count)) : 0;
	bank_cursor->passed_ns = is_exact ? edge_ns : 0;
}

int perfpin_cursor_open(struct perfpin_reader *reader, __u64 from_ns, struct perfpin_cursor **ret)
{
	int err = cursor_new(reader, from_ns, ret);

	if (err || reader->snapshot || from_ns <= reader->meta.started_ns)
		return err;
	for (__u32 bank = 0; bank < reader->layout.banks; bank++)
		bank_cursor_seek(&(*ret)->banks[bank], reader, bank, from_ns);
	return 0;
}

int reader_samples_before(struct perfpin_reader *reader, __u64 ns, __u64 *ret)
{
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	int err = perfpin_cursor_open(reader, ns, &cursor);
	__u64 samples = 0;

	if (err)
		return err;
	for (__u32 bank = 0; bank < reader->layout.banks; bank++) {
		if (!cursor->banks[bank].passed_ns && ns > reader->meta.started_ns)
			return -ESTALE;
		samples += cursor->banks[bank].position;
	}
	*ret = samples;
	return 0;
}

void perfpin_cursor_close(struct perfpin_cursor *cursor)
{
	if (cursor)
		close_fd(&cursor->timer);
	free(cursor);
}

int perfpin_cursor_fd(struct perfpin_cursor *cursor)
{
	if (cursor->reader->snapshot)
		return -EOPNOTSUPP;
	if (cursor->timer < 0)
		cursor->timer = timer_open();
	return cursor->timer;
}

static __u64 next_position(const struct bank_cursor *bank_cursor)
{
	return bank_cursor->position - bank_cursor->count + bank_cursor->next;
}

void cursor_stop_at(struct perfpin_cursor *cursor, __u64 until_ns)
{
	cursor->until_ns = until_ns;
}

/* Returns the bank's next sample in the cursor's interval, or NULL. */
static const struct perfpin_sample *bank_cursor_peek(struct perfpin_cursor *cursor, __u32 bank)
{
	struct bank_cursor *bank_cursor = &cursor->banks[bank];

	for (;; bank_cursor->next++) {
		if (bank_cursor->next == bank_cursor->count) {
			__u64 wanted = bank_cursor->position;

			bank_cursor->next = 0;
			bank_cursor->count =
				ring_read_samples(cursor->reader, bank, &bank_cursor->position,
						  bank_cursor->end, bank_cursor->batch, BATCH);
			bank_cursor->lost += bank_cursor->position - wanted;
			bank_cursor->position += bank_cursor->count;
			if (!bank_cursor->count)
				return NULL;
		}
		if (bank_cursor->batch[bank_cursor->next].time_ns >= cursor->until_ns)
			return NULL;
		if (bank_cursor->batch[bank_cursor->next].time_ns >= cursor->from_ns)
			return &bank_cursor->batch[bank_cursor->next];
		/* Whatever was lost before this sample is older than from_ns too. */
		bank_cursor->lost = 0;
		bank_cursor->passed_ns = bank_cursor->batch[bank_cursor->next].time_ns;
	}
}

static int report_loss(struct perfpin_cursor *cursor, __u32 bank, perfpin_visit_fn visit,
		       void *context)
{
	const struct perfpin_entry loss = {
		.time_ns = cursor->banks[bank].passed_ns,
		.lost = TAKE(cursor->banks[bank].lost, 0),
		.cpu = cursor->reader->cpus[bank],
	};

	return loss.lost ? visit(&loss, context) : 0;
}

static int report_sample(struct perfpin_cursor *cursor, __u32 bank, perfpin_visit_fn visit,
			 void *context)
{
	struct perfpin_reader *reader = cursor->reader;
	struct bank_cursor *bank_cursor = &cursor->banks[bank];
	const struct perfpin_sample *sample = &bank_cursor->batch[bank_cursor->next];
	union record record;
	int err = ring_read_record(reader, bank, sample->record, &record);

	if (reader->store == PERFPIN_STORE_EXITS)
		err = decode_exit(reader, bank, next_position(bank_cursor));
	else if (!err)
		err = decode_count(reader, bank, sample->record, &record);
	if (!err)
		err = decode_deltas(reader, bank, next_position(bank_cursor));
	if (!err && reader->store == PERFPIN_STORE_WAITS)
		err = wait_decode_sample(reader, &record, sample);
	if (err == -ESTALE) {
		/* The sample has outlived its stack or its deltas. */
		if (!bank_cursor->lost++)
			bank_cursor->passed_ns = sample->time_ns;
		bank_cursor->next++;
		return 0;
	}
	if (err)
		return err;
	err = report_loss(cursor, bank, visit, context);
	if (err)
		return err;
	reader->entry.time_ns = bank_cursor->passed_ns = sample->time_ns;
	reader->entry.tid = sample->tid;
	reader->entry.count = 1;
	reader->entry.weight = reader->store == PERFPIN_STORE_EXITS ? 1 : sample->period;
	bank_cursor->next++;
	return visit(&reader->entry, context);
}

/* Reports the samples of all banks, the earliest first. */
static int merge_banks(struct perfpin_cursor *cursor, perfpin_visit_fn visit, void *context)
{
	struct bank_heap *heap = &cursor->heap;
	const struct perfpin_sample *sample;

	heap->count = 0;
	for (__u32 bank = 0; bank < cursor->reader->layout.banks; bank++) {
		sample = bank_cursor_peek(cursor, bank);
		if (sample)
			bank_heap_add(heap, bank, sample->time_ns);
	}
	while (heap->count) {
		const __u32 bank = heap->entries[0].bank;
		int err = report_sample(cursor, bank, visit, context);

		if (err)
			return err;
		sample = bank_cursor_peek(cursor, bank);
		if (sample)
			bank_heap_delay_first(heap, sample->time_ns);
		else
			bank_heap_remove_first(heap);
	}
	return 0;
}

int perfpin_cursor_read(struct perfpin_cursor *cursor, perfpin_visit_fn visit, void *context)
{
	__u32 banks = cursor->reader->layout.banks, bank;
	bool is_idle = true;
	int err;

	if (cursor->reader->snapshot)
		return snapshot_visit_samples(cursor->reader, &cursor->banks->position,
					      cursor->from_ns, visit, context);

	/* Fix the end first, or a writer that is faster than the visitor would never let us return.
	 */
	for (bank = 0; bank < banks; bank++) {
		cursor->banks[bank].end = samples_head(cursor->reader, bank);
		is_idle &= next_position(&cursor->banks[bank]) >= cursor->banks[bank].end;
	}
	timer_set(cursor->timer, is_idle ? IDLE_TICK_NS : NAP_MS * NSEC_PER_MSEC);
	err = merge_banks(cursor, visit, context);
	for (bank = 0; bank < banks && !err; bank++)
		err = report_loss(cursor, bank, visit, context);
	return err;
}

static __u64 end_position(const struct perfpin_reader *reader, __u32 bank)
{
	if (reader->snapshot)
		return bank ? 0 : COUNT_OF(reader->snapshot, SAMPLES);
	return samples_head(reader, bank);
}

static bool has_unread(const struct perfpin_cursor *cursor)
{
	for (__u32 bank = 0; bank < cursor->reader->layout.banks; bank++)
		if (cursor->banks[bank].lost ||
		    next_position(&cursor->banks[bank]) < end_position(cursor->reader, bank))
			return true;
	return false;
}

int perfpin_cursor_wait(struct perfpin_cursor *cursor, int timeout_ms)
{
	struct perfpin_reader *reader = cursor->reader;
	const struct perfpin_meta *shared = reader->maps[PERFPIN_MAP_META].base;
	__u64 deadline_ns =
		timeout_ms < 0 ? UINT64_MAX : monotonic_ns() + timeout_ms * NSEC_PER_MSEC;

	for (;;) {
		/* Check this before the rings, so that a monitor's last samples are not missed. */
		bool stopped =
			reader->snapshot || !__atomic_load_n(&shared->generation, __ATOMIC_ACQUIRE);
		__u64 now_ns = monotonic_ns();
		int err;

		if (has_unread(cursor))
			return 0;
		if (stopped || now_ns >= deadline_ns)
			return stopped ? -ESHUTDOWN : -ETIMEDOUT;
		err = agent_nap(&reader->agent,
				(int)MIN((deadline_ns - now_ns) / NSEC_PER_MSEC + 1, NAP_MS));
		if (err)
			return err;
	}
}

static struct saved_cursor saved_identity(const struct perfpin_reader *reader, __u64 from_ns)
{
	struct saved_cursor saved = {
		.version = SAVED_VERSION,
		.store = reader->store,
		.banks = reader->layout.banks,
		.started_ns = reader->meta.started_ns,
		.snapshot_ns = reader->snapshot ? reader->snapshot->of.to_ns : 0,
		.from_ns = from_ns,
	};

	memcpy(saved.boot_id, reader->meta.boot_id, sizeof(saved.boot_id));
	return saved;
}

static size_t saved_size(__u32 banks)
{
	return sizeof(struct saved_cursor) + banks * sizeof(struct saved_bank);
}

int perfpin_cursor_save(const struct perfpin_cursor *cursor, void *buffer, size_t *size)
{
	const struct saved_cursor saved = saved_identity(cursor->reader, cursor->from_ns);

	if (TAKE(*size, saved_size(saved.banks)) < saved_size(saved.banks) || !buffer)
		return -ERANGE;
	buffer = mempcpy(buffer, &saved, sizeof(saved));
	for (const struct bank_cursor *bank_cursor = cursor->banks;
	     bank_cursor < cursor->banks + saved.banks; bank_cursor++)
		buffer = mempcpy(buffer,
				 &(struct saved_bank){ .position = next_position(bank_cursor),
						       .lost = bank_cursor->lost,
						       .passed_ns = bank_cursor->passed_ns },
				 sizeof(struct saved_bank));
	return 0;
}

int perfpin_cursor_resume(struct perfpin_reader *reader, const void *buffer, size_t size,
			  struct perfpin_cursor **ret)
{
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	struct saved_cursor saved, expected;
	struct saved_bank saved_bank;
	int err;

	if (size < sizeof(saved))
		return -EBADMSG;
	memcpy(&saved, buffer, sizeof(saved));
	expected = saved_identity(reader, saved.from_ns);
	if (saved.version != SAVED_VERSION || size != saved_size(saved.banks))
		return saved.version > SAVED_VERSION ? -EPROTO : -EBADMSG;
	if (memcmp(&saved, &expected, sizeof(saved)) != 0)
		return -ESTALE;
	err = cursor_new(reader, saved.from_ns, &cursor);
	for (__u32 bank = 0; !err && bank < saved.banks; bank++) {
		memcpy(&saved_bank, (const char *)buffer + saved_size(bank), sizeof(saved_bank));
		if (saved_bank.position > end_position(reader, bank))
			return -EBADMSG;
		cursor->banks[bank] = (struct bank_cursor){ .position = saved_bank.position,
							    .lost = saved_bank.lost,
							    .passed_ns = saved_bank.passed_ns };
	}
	if (!err)
		*ret = TAKE_PTR(cursor);
	return err;
}
