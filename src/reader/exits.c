// SPDX-License-Identifier: MIT
/* Reading the store of exits, whose samples lead to exit records rather than to count records. */
#include "reader/exits.h"

#include "reader/refs.h"

#define HALF sizeof(struct perfpin_sample)

/* One pass over a bank. */
struct exit_scan {
	struct perfpin_reader *reader;
	__u32 bank;
	__u64 from_ns;
	__u64 to_ns;
	perfpin_visit_fn visit;
	void *context;
	struct perfpin_exit_process *latest; /* of each exit record */
	size_t count;
	struct dict seen; /* the positions of the records that have had a process */
};

static void exit_scan_release(struct exit_scan *scan)
{
	free(scan->latest);
	dict_clear(&scan->seen, NULL);
}

static int decode_stacks(struct ring_position at)
{
	union record record;
	int err = ring_read_record(at.reader, at.bank, at.position, &record);

	return err ? err : decode_count(at.reader, at.bank, at.position, &record);
}

static bool is_same_frame(const struct perfpin_frame *a, const struct perfpin_frame *b)
{
	return a->kind == b->kind && a->file == b->file && a->offset == b->offset;
}

/*
 * The runtime's frames were read from the live process. Those that lie beyond the first shared
 * frames, which both native stacks have, go to the next frame in the runtime's file.
 */
static void move_runtime_frames(struct perfpin_reader *reader, __u32 shared, __u64 runtime_place)
{
	const struct perfpin_stack *user = &reader->entry.user;
	const struct perfpin_file *file =
		runtime_place - 1 < user->depth ? user->frames[runtime_place - 1].file : NULL;
	__u32 place = file ? shared : user->depth;

	while (place < user->depth && user->frames[place].file != file)
		place++;
	for (__u32 i = 0; i < reader->entry.runtime.depth; i++) {
		struct perfpin_runtime_frame *frame = &reader->runtime_frames[i];

		if (frame->place < shared)
			continue;
		frame->place = place;
		frame->flags &= ~PERFPIN_RUNTIME_REPLACES;
		if (place < user->depth)
			frame->flags |= PERFPIN_RUNTIME_REPLACES;
	}
}

/* Replaces the native stack in reader->entry with the one that `sync` has finished. */
static int decode_finished(struct ring_position at, const struct perfpin_exit_record *record)
{
	struct perfpin_entry *entry = &at.reader->entry;
	const struct perfpin_runtime_stack runtime = entry->runtime;
	struct perfpin_frame first[PERFPIN_MAX_USER_DEPTH];
	const __u32 first_depth = entry->user.depth;
	__u32 shared = 0;
	int err;

	memcpy(first, entry->user.frames, first_depth * sizeof(*first));
	at.position = record->finished;
	err = decode_stacks(at);
	if (err)
		return err;
	while (shared < MIN(first_depth, entry->user.depth) &&
	       is_same_frame(&first[shared], &entry->user.frames[shared]))
		shared++;
	entry->runtime = runtime;
	move_runtime_frames(at.reader, shared, record->runtime_place);
	return 0;
}

/* Returns the size of the path with its NUL. It is empty if its record has been overwritten. */
static size_t copy_oom_cgroup(struct ring_position at, __u64 ref, char *path, size_t room)
{
	const size_t offset = offsetof(struct perfpin_cgroup_record, path);
	union record record;
	size_t length = 0;

	if (ref && !read_typed(follow(at, ref, REF_BITS), PERFPIN_RECORD_CGROUP, offset, &record)) {
		length = strnlen(record.cgroup.path, MIN(record.header.size - offset, room - 1));
		memcpy(path, record.cgroup.path, length);
	}
	path[length] = '\0';
	return length + 1;
}

/* Fills reader->entry with one process and its record. */
static int decode_process_exit(struct perfpin_reader *reader, __u32 bank,
			       const struct perfpin_exit_process *process)
{
	struct perfpin_exit_details *details = (void *)&reader->details;
	struct perfpin_entry *entry = &reader->entry;
	const struct ring_position at = { .reader = reader,
					  .bank = bank,
					  .position = process->record };
	union record stored;
	const struct perfpin_exit_record *record = &stored.exit;
	int err = read_typed(at, PERFPIN_RECORD_EXIT, sizeof(*record), &stored);

	if (err)
		return err;
	err = decode_stacks(follow(at, record->header.value, REF_BITS));
	if (!err && record->finished)
		err = decode_finished(at, record);
	if (err)
		return err;
	*details = (struct perfpin_exit_details){ .cause = record->cause,
						  .time_ns = process->time_ns,
						  .number = process->number,
						  .first_ns = record->first_ns,
						  .peak_rss_bytes = process->peak_rss_bytes,
						  .tid = process->tid,
						  .sender_pid = process->sender_pid,
						  .sender_uid = process->sender_uid };
	entry->details = details;
	entry->details_size =
		sizeof(*details) + copy_oom_cgroup(at, record->oom_cgroup, (char *)(details + 1),
						   sizeof(reader->details) - sizeof(*details));
	entry->time_ns = process->time_ns;
	entry->count = entry->weight = 1;
	entry->pid = process->pid;
	entry->tid = process->tid;
	entry->process_start_ns = process->start_ns;
	return 0;
}

/* The second half is copied first, so that the check of the first half covers both. */
static int read_process(const struct perfpin_reader *reader, __u32 bank, __u64 position,
			struct perfpin_exit_process *ret)
{
	const struct perfpin_sample *ring = reader->maps[PERFPIN_MAP_SAMPLES].base;
	const __u64 slots = reader->layout.sample_slots;
	struct perfpin_sample first;

	copy_words((char *)ret + HALF,
		   &ring[(reader->layout.banks + bank) * slots + position % slots], HALF);
	if (!ring_read_samples(reader, bank, &position, position + 1, &first, 1))
		return -ESTALE;
	memcpy(ret, &first, HALF);
	return 0;
}

int decode_exit(struct perfpin_reader *reader, __u32 bank, __u64 position)
{
	struct perfpin_exit_process process;
	int err = read_process(reader, bank, position, &process);

	return err ? err : decode_process_exit(reader, bank, &process);
}

/* Calls take() for each exit record of the scan's bank, from the oldest on. */
static int each_exit_record(struct exit_scan *scan,
			    int (*take)(struct exit_scan *scan, __u64 position,
					const struct perfpin_exit_record *record))
{
	const __u64 head = profile_head(scan->reader, scan->bank);
	const __u64 blocks = howmany(head, PERFPIN_BLOCK_SIZE);
	int err = 0;

	for (__u64 i = blocks - MIN(blocks, scan->reader->layout.profile_blocks); i < blocks; i++) {
		const __u64 end = MIN((i + 1) * PERFPIN_BLOCK_SIZE, head);
		union record record;

		for (__u64 at = i * PERFPIN_BLOCK_SIZE + sizeof(struct perfpin_block_header);
		     !err && at < end && !ring_read_record(scan->reader, scan->bank, at, &record);
		     at += record.header.size)
			if (record.header.type == PERFPIN_RECORD_EXIT &&
			    record.header.size >= sizeof(struct perfpin_exit_record))
				err = take(scan, at, &record.exit);
	}
	return err;
}

static int keep_latest(struct exit_scan *scan, __u64 position,
		       const struct perfpin_exit_record *record)
{
	if (grow_array(&scan->latest, scan->count, sizeof(*scan->latest)))
		return -ENOMEM;
	scan->latest[scan->count] = record->latest;
	scan->latest[scan->count++].record = position;
	return 0;
}

/* With only_if_first, the process is left out if one of its record has been visited. */
static int visit_process(struct exit_scan *scan, const struct perfpin_exit_process *process,
			 bool only_if_first)
{
	struct perfpin_reader *reader = scan->reader;
	const __u64 window_start = rounddown(process->time_ns, reader->window_ns);
	const struct perfpin_exit_details *details = (const void *)&reader->details;
	bool is_first;
	int err;

	if (!dict_get(&scan->seen, &process->record, sizeof(process->record), 0, &is_first))
		return -ENOMEM;
	if ((only_if_first && !is_first) || window_start < scan->from_ns ||
	    window_start >= scan->to_ns)
		return 0;
	err = decode_process_exit(reader, scan->bank, process);
	if (err)
		return err == -ESTALE ? 0 : err;
	if (is_first && details->first_ns >= scan->from_ns)
		reader->entry.count = reader->entry.weight = MAX(process->number, 1);
	reader->entry.time_ns = window_start;
	reader->entry.tid = 0;
	return scan->visit(&reader->entry, scan->context);
}

/* The records are read before the samples: see publish_exit(). */
static int scan_exits(struct exit_scan *scan)
{
	int err = each_exit_record(scan, keep_latest);
	const __u64 head = samples_head(scan->reader, scan->bank);
	struct perfpin_exit_process process;

	for (__u64 at = head - MIN(head, scan->reader->layout.sample_slots); !err && at < head;
	     at++)
		if (!read_process(scan->reader, scan->bank, at, &process))
			err = visit_process(scan, &process, false);
	for (size_t i = 0; !err && i < scan->count; i++)
		err = visit_process(scan, &scan->latest[i], true);
	return err;
}

int exits_visit_counts(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns,
		       perfpin_visit_fn visit, void *context)
{
	int err = 0;

	for (__u32 bank = 0; !err && bank < reader->layout.banks; bank++) {
		AUTO(exit_scan_release)
		struct exit_scan scan = { .reader = reader,
					  .bank = bank,
					  .from_ns = from_ns,
					  .to_ns = to_ns,
					  .visit = visit,
					  .context = context };

		err = scan_exits(&scan);
	}
	return err;
}

static int visit_mappings(struct exit_scan *scan, __u64 position,
			  const struct perfpin_exit_record *record)
{
	struct perfpin_entry *entry = &scan->reader->entry;
	int err;

	if (!record->mappings || record->latest.time_ns < scan->from_ns)
		return 0;
	err = decode_stacks((struct ring_position){
		.reader = scan->reader, .bank = scan->bank, .position = record->mappings });
	if (err)
		return err == -ESTALE ? 0 : err;
	entry->time_ns = record->latest.time_ns;
	entry->pid = record->latest.pid;
	entry->process_start_ns = record->latest.start_ns;
	return scan->visit(entry, scan->context);
}

int reader_exit_mappings(struct perfpin_reader *exits, __u64 from_ns, perfpin_visit_fn visit,
			 void *context)
{
	struct exit_scan scan = {
		.reader = exits, .from_ns = from_ns, .visit = visit, .context = context
	};
	int err = 0;

	for (; !err && scan.bank < exits->layout.banks; scan.bank++)
		err = each_exit_record(&scan, visit_mappings);
	return err;
}

struct exit_visitor {
	__u64 from_ns;
	__u64 to_ns;
	perfpin_exit_fn visit;
	void *context;
};

static int visit_exit(const struct perfpin_entry *entry, void *context)
{
	const struct exit_visitor *visitor = context;
	struct perfpin_entry single = *entry;
	struct perfpin_exit_details details;
	struct perfpin_exit exit = { .entry = &single, .details = &details };

	if (entry->details_size <= sizeof(details))
		return 0;
	memcpy(&details, entry->details, sizeof(details));
	TERMINATE(details.cause.thread);
	TERMINATE(details.cause.sender_comm);
	exit.oom_cgroup = (const char *)entry->details + sizeof(details);
	if (!*exit.oom_cgroup || entry->details_size - sizeof(details) > PERFPIN_RECORD_SIZE ||
	    ((const char *)entry->details)[entry->details_size - 1])
		exit.oom_cgroup = NULL;
	if (details.time_ns < visitor->from_ns || details.time_ns >= visitor->to_ns)
		return 0;
	single.time_ns = details.time_ns;
	single.tid = details.tid;
	if (details.first_ns < visitor->from_ns)
		single.count = single.weight = 1;
	return visitor->visit(&exit, visitor->context);
}

int perfpin_reader_exits(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns,
			 perfpin_exit_fn visit, void *context)
{
	struct exit_visitor visitor = {
		.from_ns = from_ns, .to_ns = to_ns, .visit = visit, .context = context
	};
	struct perfpin_reader *exits;
	int err = reader_open_store(reader, PERFPIN_STORE_EXITS, &exits);

	if (err)
		return err;
	reader->visited_store = exits;
	err = perfpin_reader_counts(exits, rounddown(from_ns, exits->window_ns), to_ns, visit_exit,
				    &visitor);
	reader->visited_store = NULL;
	return err;
}
