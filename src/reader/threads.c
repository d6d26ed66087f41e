// SPDX-License-Identifier: MIT
/* Reading a monitor's task iterator, and decoding what it wrote. */
#include "reader/threads.h"

#include <fcntl.h>

#include <bpf/bpf.h>

#include "base/files.h"
#include "base/host.h"
#include "reader/private.h"
#include "reader/view.h"

#define READ_SIZE     (32 * KIB)
#define MAX_LIST_SIZE (1024 * MIB)

/* Each upgrade ends the lists that are being read. */
#define LIST_ATTEMPTS 8

/* A thread can take hundreds of reads. Far more mean that other readers hold the workspaces. */
#define READS_PER_NAP 512
#define NAP_NS	      (NSEC_PER_MSEC / 4)
#define PATIENCE_NS   (30 * NSEC_PER_SEC)

/* A ref has the low 32 bits of a position / 8, so a shift by a multiple of this keeps it valid. */
#define REF_RANGE (8ULL << 32)

struct bytes {
	char *data;
	size_t size;
	size_t capacity;
};

static void bytes_release(struct bytes *bytes)
{
	free(bytes->data);
}

int threads_pin_path(const char *directory, __u32 generation, char path[static PATH_MAX])
{
	return format_path(path, "%s/" PERFPIN_THREADS_PIN "%u", directory, generation);
}

int threads_open_pin(const char *directory, __u32 generation)
{
	char path[PATH_MAX];
	int fd, err = threads_pin_path(directory, generation, path);

	if (err)
		return err;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? negative_errno() : fd;
}

int reader_set_threads_link(struct perfpin_reader *reader, int link)
{
	struct perfpin_reader *waits;
	int err = reader_open_store(reader, PERFPIN_STORE_WAITS, &waits);

	if (err)
		return err;
	waits->threads.link = link;
	waits->threads.has_link = true;
	return 0;
}

/* The agent opens the iterator, so it lists the threads of the agent's pid namespace. */
static int ask_agent(const struct perfpin_reader *reader)
{
	struct handoff message = { .operation = HANDOFF_THREADS };
	AUTO(agent_close) struct agent agent = NO_AGENT;
	int fd, err = agent_connect(reader->socket, &agent);

	if (err)
		return err;
	memcpy(message.name, reader->meta.name, sizeof(message.name));
	err = agent_ask(&agent, &message, &fd, 1);
	return err ? err : fd;
}

static int open_iterator(const struct perfpin_reader *reader)
{
	if (reader->threads.has_link)
		return bpf_iter_create(reader->threads.link);
	if (reader->socket)
		return ask_agent(reader);
	if (reader->directory)
		return threads_open_pin(reader->directory, reader->meta.generation);
	return -ENOENT;
}

static int make_room(struct bytes *list)
{
	char *grown;

	if (list->capacity - list->size >= READ_SIZE)
		return 0;
	if (list->capacity >= MAX_LIST_SIZE)
		return -EFBIG;
	grown = realloc(list->data, 2 * list->capacity + READ_SIZE);
	if (!grown)
		return -ENOMEM;
	list->data = grown;
	list->capacity = 2 * list->capacity + READ_SIZE;
	return 0;
}

/* All is read before any is decoded, so that the threads are seen at nearly the same time. */
static int read_list(int fd, struct bytes *list)
{
	__u64 progress_ns = monotonic_ns();

	list->size = 0;
	for (unsigned int vain_reads = 0;;) {
		const int err = make_room(list);
		ssize_t size;

		if (err)
			return err;
		size = read(fd, list->data + list->size, READ_SIZE);
		if (!size)
			return 0;
		if (size > 0) {
			list->size += size;
			vain_reads = 0;
			progress_ns = monotonic_ns();
		} else if (errno != EAGAIN && errno != EINTR) {
			return negative_errno();
		} else if (++vain_reads % READS_PER_NAP == 0) {
			if (monotonic_ns() > progress_ns + PATIENCE_NS)
				return -EBUSY;
			sleep_ns(NAP_NS);
		}
	}
}

/* Returns -EAGAIN if the list has no end. */
static int check_items(const struct bytes *list)
{
	const struct perfpin_item *item = NULL;

	for (size_t at = 0; at < list->size; at += item->size) {
		item = (const void *)(list->data + at);
		if (list->size - at < sizeof(*item) || item->size < sizeof(*item) ||
		    item->size % 8 || item->size > list->size - at)
			return -EBADMSG;
		if (item->version != PERFPIN_THREADS_VERSION)
			return -EPROTO;
	}
	return item && item->type == PERFPIN_ITEM_END ? 0 : -EAGAIN;
}

static int fetch_list(struct perfpin_reader *reader, struct bytes *list)
{
	for (int i = 0; i < LIST_ATTEMPTS; i++) {
		const __u32 generation = perfpin_reader_meta(reader)->generation;
		AUTO(close_fd) int fd = generation ? open_iterator(reader) : -ESHUTDOWN;
		int err = fd < 0 ? fd : read_list(fd, list);

		if (!err)
			err = check_items(list);
		/* This also keeps out the list of another monitor that has taken the name. */
		if (perfpin_reader_meta(reader)->generation == generation)
			return err == -ENOENT || err == -EOPNOTSUPP ? -ENOMSG : err;
	}
	return -EAGAIN;
}

/* Gives the iterator's positions a range that no other list or bank has had in this reader. */
struct relocation {
	__u32 bank;
	__u64 shift; /* 0 before the first item */
};

static __u64 relocate(struct perfpin_reader *reader, struct relocation *relocation,
		      const struct perfpin_item *item, __u64 position)
{
	/* A list never goes back to the records of a bank that it has left. */
	if (!relocation->shift || item->bank != relocation->bank) {
		reader->threads.ranges++;
		relocation->bank = item->bank;
		relocation->shift = (THREAD_POSITIONS | reader->threads.ranges * 2 * REF_RANGE) -
				    rounddown(position, REF_RANGE);
	}
	return (position + relocation->shift) | THREAD_POSITIONS;
}

static int take_records(struct perfpin_reader *reader, const struct perfpin_records_item *item,
			__u64 position)
{
	struct perfpin_block *block =
		&reader->threads.ring[position / PERFPIN_BLOCK_SIZE % PERFPIN_THREAD_BLOCKS];
	const size_t offset = position % PERFPIN_BLOCK_SIZE;
	const size_t size = item->header.size - sizeof(*item);

	if (size > PERFPIN_BLOCK_SIZE - offset)
		return -EBADMSG;
	memcpy((char *)block + offset, item + 1, size);
	block->header.position = position - offset;
	return 0;
}

static int decode_thread(struct perfpin_reader *reader, const struct perfpin_thread_item *item,
			 __u64 position, struct perfpin_thread *thread)
{
	struct perfpin_entry *entry = &reader->entry;
	union record record;
	int err = ring_read_record(reader, 0, position, &record);

	if (!err)
		err = decode_count(reader, 0, position, &record);
	if (err == -ESTALE || item->state > PERFPIN_THREAD_STOPPED) {
		*entry = (struct perfpin_entry){ .time_ns = item->time_ns, .lost = 1 };
		*thread = (struct perfpin_thread){ .entry = entry };
		return 0;
	}
	if (err)
		return err;
	entry->time_ns = item->time_ns;
	entry->tid = item->tid;
	entry->count = 1;
	entry->weight = item->time_ns - MIN(item->since_ns, item->time_ns);
	entry->details = NULL;
	entry->details_size = 0;
	*thread = (struct perfpin_thread){ .entry = entry,
					   .state = item->state,
					   .waited_ns = item->waited_ns };
	return 0;
}

static int visit_list(struct perfpin_reader *reader, const struct bytes *list,
		      perfpin_thread_fn visit, void *context)
{
	struct relocation relocation = {};
	const struct perfpin_item *item;
	int err = 0;

	for (size_t at = 0; at < list->size && !err; at += item->size) {
		const struct perfpin_records_item *records = (const void *)(list->data + at);
		const struct perfpin_thread_item *listed = (const void *)records;
		struct perfpin_thread thread;

		item = (const void *)records;
		if (item->type == PERFPIN_ITEM_RECORDS) {
			if (item->size < sizeof(*records))
				return -EBADMSG;
			err = take_records(reader, records,
					   relocate(reader, &relocation, item, records->position));
		} else if (item->type == PERFPIN_ITEM_THREAD) {
			if (item->size < sizeof(*listed))
				return -EBADMSG;
			err = decode_thread(reader, listed,
					    relocate(reader, &relocation, item, listed->record),
					    &thread);
			if (!err)
				err = visit(&thread, context);
		}
	}
	return err;
}

/* The store of waits lends its reader, whose records have no counters either. */
static int open_list(struct perfpin_reader *reader, struct perfpin_reader **waits,
		     struct bytes *list)
{
	int err =
		reader->snapshot ? -ENOMSG : reader_open_store(reader, PERFPIN_STORE_WAITS, waits);

	if (err)
		return err;
	if (!(*waits)->threads.ring)
		(*waits)->threads.ring = calloc(PERFPIN_THREAD_BLOCKS, PERFPIN_BLOCK_SIZE);
	return (*waits)->threads.ring ? fetch_list(*waits, list) : -ENOMEM;
}

int perfpin_reader_threads(struct perfpin_reader *reader, perfpin_thread_fn visit, void *context)
{
	AUTO(bytes_release) struct bytes list = {};
	const bool is_view = snapshot_is_view(perfpin_reader_snapshot(reader));
	struct perfpin_reader *waits;
	int err = is_view ? reader_open_store(reader, PERFPIN_STORE_WAITS, &waits) :
			    open_list(reader, &waits, &list);

	if (err)
		return err;
	reader->visited_store = waits;
	err = is_view ? snapshot_visit_threads(waits, visit, context) :
			visit_list(waits, &list, visit, context);
	reader->visited_store = NULL;
	return err;
}

struct wait_visitor {
	perfpin_visit_fn visit;
	void *context;
};

static int visit_waits(const struct perfpin_thread *thread, void *context)
{
	static const enum perfpin_wait_state latest_first[PERFPIN_WAIT_STATES] = {
		PERFPIN_WAIT_RUNNABLE,
		PERFPIN_WAIT_THROTTLED,
		PERFPIN_WAIT_UNINTERRUPTIBLE,
		PERFPIN_WAIT_SLEEPING,
	};
	const struct wait_visitor *visitor = context;
	struct perfpin_entry entry = *thread->entry;
	__u64 later_ns = 0;

	if (entry.lost)
		return 0;
	for_each_row(state, latest_first) {
		const struct perfpin_wait wait = { .state = *state,
						   .delay_us = MIN(later_ns / 1000, UINT32_MAX) };
		int err;

		entry.weight = thread->waited_ns[*state];
		entry.details = &wait;
		entry.details_size = sizeof(wait);
		err = entry.weight ? visitor->visit(&entry, visitor->context) : 0;
		if (err)
			return err;
		later_ns += entry.weight;
	}
	return 0;
}

int reader_open_waits(struct perfpin_reader *reader, perfpin_visit_fn visit, void *context)
{
	struct wait_visitor visitor = { .visit = visit, .context = context };
	AUTO(bytes_release) struct bytes list = {};
	struct perfpin_reader *waits;
	int err = open_list(reader, &waits, &list);

	if (err == -ENOMSG || err == -ESHUTDOWN)
		return 0;
	return err ? err : visit_list(waits, &list, visit_waits, &visitor);
}
