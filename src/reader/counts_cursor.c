// SPDX-License-Identifier: MIT
/* The cursor over counts: a position, the monitor that it is in, and a timer. */
#include <perfpin/growth.h>

#include "base/host.h"
#include "reader/position.h"
#include "reader/private.h"
#include "reader/timer.h"

#define MAX_INTERVAL_NS (366ULL * 24 * 3600 * NSEC_PER_SEC)

struct perfpin_counts_cursor {
	struct perfpin_reader_opts monitor; /* with copies of its strings */
	struct perfpin_reader *reader;
	struct perfpin_reader *successor; /* read once reader has no more */
	__u32 checked_generation;	  /* the last in which reader was known to have the name */
	bool follows;
	bool has_waited; /* for its first monitor, perhaps before the position was saved */
	__u64 from_ns;
	struct counts_pace pace;
	struct counts_position position;
	int timer;
	struct perfpin_batch batch;
};

DEFINE_RELEASE(close_counts_cursor, struct perfpin_counts_cursor *, perfpin_counts_cursor_close)

static int keep_monitor_options(struct perfpin_counts_cursor *cursor,
				const struct perfpin_reader_opts *given)
{
	struct perfpin_reader_opts *kept = &cursor->monitor;

	*kept = (struct perfpin_reader_opts){ .size = sizeof(*kept),
					      .root = strdup(pins_root(given->root)),
					      .name = strdup(given->name ?: PERFPIN_DEFAULT_NAME),
					      .socket =
						      given->socket ? strdup(given->socket) : NULL,
					      .cache = given->cache ? strdup(given->cache) : NULL,
					      .flags = given->flags,
					      .store = given->store };
	if (!kept->root || !kept->name || (given->socket && !kept->socket) ||
	    (given->cache && !kept->cache))
		return -ENOMEM;
	return 0;
}

/*
 * Returns whether the position was in another monitor. The oldest whole window moves on, so a
 * cursor begins there only if its caller can save that choice before the first batch.
 */
static bool adopt(struct perfpin_counts_cursor *cursor, struct perfpin_reader *reader)
{
	perfpin_reader_close(cursor->reader);
	cursor->reader = reader;
	cursor->checked_generation = reader->meta.generation;
	if (*cursor->position.name)
		return position_follow(&cursor->position, reader);
	if (cursor->has_waited)
		position_seek(&cursor->position, reader, cursor->from_ns);
	else
		position_begin(&cursor->position, reader, cursor->from_ns);
	return false;
}

/* A cursor that follows can go without a monitor. */
static int open_monitor(struct perfpin_counts_cursor *cursor,
			const struct perfpin_reader_opts *monitor)
{
	AUTO(close_reader) struct perfpin_reader *reader = NULL;
	const struct counts_position *position = &cursor->position;
	const int err = perfpin_reader_open(monitor, &reader);
	const char *name = reader ? reader->meta.name : cursor->monitor.name;

	if (err && !(cursor->follows && monitor_may_come(err)))
		return err;
	if (*position->name &&
	    (position->store != cursor->monitor.store || !streq(position->name, name)))
		return -ESTALE;
	if (!reader) {
		cursor->has_waited = true;
		return 0;
	}
	if (reader->snapshot)
		return -EOPNOTSUPP;
	return adopt(cursor, TAKE_PTR(reader)) && !cursor->follows ? -ESTALE : 0;
}

static int check_options(const struct perfpin_reader_opts *monitor,
			 const struct perfpin_counts_cursor_opts *opts)
{
	if (monitor->snapshot || monitor->store == PERFPIN_STORE_EXITS)
		return -EOPNOTSUPP;
	if (opts->flags & ~(__u64)PERFPIN_COUNTS_FOLLOW ||
	    (opts->flags & PERFPIN_COUNTS_FOLLOW && monitor->fds) ||
	    MAX(opts->interval_ns, opts->delay_ns) > MAX_INTERVAL_NS)
		return -EINVAL;
	return 0;
}

int perfpin_counts_cursor_open(const struct perfpin_reader_opts *given_monitor,
			       const struct perfpin_counts_cursor_opts *given,
			       struct perfpin_counts_cursor **ret)
{
	AUTO(close_counts_cursor) struct perfpin_counts_cursor *cursor = NULL;
	struct perfpin_counts_cursor_opts opts = {};
	struct perfpin_reader_opts monitor = {};
	int err = given_monitor && ret ? copy_options(&monitor, sizeof(monitor), given_monitor) :
					 -EINVAL;

	if (!err && given)
		err = copy_options(&opts, sizeof(opts), given);
	if (!err)
		err = check_options(&monitor, &opts);
	if (err)
		return err;
	cursor = malloc(sizeof(*cursor));
	if (!cursor)
		return -ENOMEM;
	*cursor = (struct perfpin_counts_cursor){
		.follows = opts.flags & PERFPIN_COUNTS_FOLLOW,
		.has_waited = opts.position_size,
		.from_ns = opts.from_ns,
		.pace = { .interval_ns = opts.interval_ns, .delay_ns = opts.delay_ns },
		.position = position_new(),
		.timer = timer_open(),
	};
	if (monitor.store == PERFPIN_STORE_MEMORY)
		cursor->pace.delay_ns = MAX(opts.delay_ns, PERFPIN_GROWTH_HOLD_NS);
	err = cursor->timer < 0 ? cursor->timer : keep_monitor_options(cursor, &monitor);
	if (!err && opts.position_size)
		err = position_load(&cursor->position, opts.position, opts.position_size);
	if (!err)
		err = open_monitor(cursor, given_monitor);
	if (!err)
		*ret = TAKE_PTR(cursor);
	return err;
}

void perfpin_counts_cursor_close(struct perfpin_counts_cursor *cursor)
{
	if (!cursor)
		return;
	perfpin_reader_close(cursor->reader);
	perfpin_reader_close(cursor->successor);
	close_fd(&cursor->timer);
	free((char *)cursor->monitor.root);
	free((char *)cursor->monitor.name);
	free((char *)cursor->monitor.socket);
	free((char *)cursor->monitor.cache);
	free(cursor);
}

struct perfpin_reader *perfpin_counts_cursor_reader(struct perfpin_counts_cursor *cursor)
{
	return cursor->reader;
}

int perfpin_counts_cursor_fd(const struct perfpin_counts_cursor *cursor)
{
	return cursor->timer;
}

/* A monitor whose pins were removed, or whose bpffs was unmounted, never says that it has stopped. */
static bool is_silent(const struct perfpin_reader *reader)
{
	const __u64 now_ns = host_now_ns();

	for (__u32 bank = 0; bank < reader->layout.banks; bank++)
		if (__atomic_load_n(&shared_health(reader, bank)->heartbeat_ns, __ATOMIC_RELAXED) +
			    PERFPIN_SILENCE_NS >
		    now_ns)
			return false;
	/* Only the sampler's store has heartbeats. */
	return !reader->store;
}

/* An upgrade can replace a store, so any change of generation is a reason to look. */
static int look_for_successor(struct perfpin_counts_cursor *cursor)
{
	const __u32 generation = perfpin_reader_meta(cursor->reader)->generation;
	int err;

	if (cursor->successor ||
	    (generation && generation == cursor->checked_generation && !is_silent(cursor->reader)))
		return 0;
	err = reader_reopen(cursor->reader, &cursor->successor);
	if (err == -EALREADY)
		cursor->checked_generation = generation;
	/* The samples of this monitor come before any trouble with the next. */
	return cursor->position.has_ended && err != -EALREADY ? err : 0;
}

static int find_next_span(struct perfpin_counts_cursor *cursor, struct counts_span *span)
{
	int err = cursor->reader ? 0 : open_monitor(cursor, &cursor->monitor);

	if (err || !cursor->reader)
		return err ?: -EAGAIN;
	if (cursor->position.has_ended && !cursor->follows)
		return -ESHUTDOWN;
	err = look_for_successor(cursor);
	if (err)
		return err;
	if (cursor->successor && cursor->position.has_ended)
		adopt(cursor, TAKE_PTR(cursor->successor));
	cursor->pace.is_replaced = cursor->successor;
	err = position_next(&cursor->position, cursor->reader, &cursor->pace, span);
	return err == -ESHUTDOWN ? -EAGAIN : err;
}

struct counting_visitor {
	perfpin_visit_fn visit;
	void *context;
	__u64 samples;
};

static int count_and_visit(const struct perfpin_entry *entry, void *context)
{
	struct counting_visitor *visitor = context;

	visitor->samples += entry->count;
	return visitor->visit(entry, visitor->context);
}

static int read_span(struct perfpin_counts_cursor *cursor, const struct counts_span *span,
		     struct counting_visitor *visitor)
{
	struct counts_position *position = &cursor->position;
	struct perfpin_batch *batch = &cursor->batch;
	int err;

	perfpin_reader_forget_files(cursor->reader);
	err = counts_visit_stored(cursor->reader, span->from_ns, span->to_ns, count_and_visit,
				  visitor);
	if (err)
		return err;
	*batch = (struct perfpin_batch){
		.from_ns = span->from_ns,
		.to_ns = span->to_ns,
		.epoch_offset_ns = host_epoch_offset_ns(),
		.samples = visitor->samples,
		.lost = position_count(position, cursor->reader, span, visitor->samples),
		.flags = position->flags | (span->is_last ? PERFPIN_BATCH_LAST : 0),
	};
	/* The boot id is hashed, because nothing from the maps is trusted to be a file's name. */
	snprintf(batch->id, sizeof(batch->id), "%016llx-%016llx-%x-%016llx",
		 hash_bytes(0, position->boot_id, strlen(position->boot_id)), position->started_ns,
		 position->store, span->from_ns);
	position_pass(position, span);
	return 0;
}

int perfpin_counts_cursor_read(struct perfpin_counts_cursor *cursor, perfpin_visit_fn visit,
			       void *context, const struct perfpin_batch **ret)
{
	struct counting_visitor visitor = { .visit = visit, .context = context };
	struct counts_span span = {};
	int err = find_next_span(cursor, &span);

	if (!err)
		err = read_span(cursor, &span, &visitor);
	if (!err) {
		*ret = &cursor->batch;
		return 0;
	}
	/* The last tick before a batch is stretched, so that it comes just when that is due. */
	timer_set(cursor->timer, span.wait_ns / IDLE_TICK_NS == 1 ? span.wait_ns : IDLE_TICK_NS);
	return err;
}

int perfpin_counts_cursor_save(const struct perfpin_counts_cursor *cursor, void *buffer,
			       size_t *size)
{
	_Static_assert(sizeof(cursor->position) <= PERFPIN_COUNTS_POSITION_SIZE,
		       "callers have buffers of that size");

	if (TAKE(*size, sizeof(cursor->position)) < sizeof(cursor->position) || !buffer)
		return -ERANGE;
	memcpy(buffer, &cursor->position, sizeof(cursor->position));
	return 0;
}
