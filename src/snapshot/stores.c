// SPDX-License-Identifier: MIT
/* Takes a snapshot of each store, and nests the others in the sampler's. */
#include "reader/reader.h"
#include "snapshot/capture.h"

static int nest(struct draft *inner, enum perfpin_store store, struct draft *outer)
{
	struct column *section = &outer->sections[SECTION_OF_STORE(store)];
	AUTO(close_file) FILE *memory = open_memstream(&section->data, &section->size);
	int err = memory ? snapshot_pack(inner, memory) : -ENOMEM;

	if (err)
		return err;
	outer->cursors[store] = TAKE(inner->cursors[store], (struct column){});
	outer->samples += inner->samples;
	return fflush(memory) || ferror(memory) ? -ENOMEM : 0;
}

static int take_nested(struct capture_options options, struct perfpin_reader *reader,
		       struct draft *outer)
{
	AUTO(status_release) struct status status = {};
	AUTO(draft_release) struct draft inner = {};
	struct perfpin_reader *monitor = options.names->reader;
	int err = status_read(reader, &status);

	if (err)
		return err;
	/* All stores end at the same time, so that the next snapshot can begin there. */
	status.now_ns = options.status->now_ns;
	options.status = &status;
	options.query.event_index = 0;
	options.names->reader = reader;
	err = snapshot_take_store(&options, &inner);
	options.names->reader = monitor;
	if (err)
		return err;
	return nest(&inner, reader_store_type(reader), outer);
}

/* Returns the full name of the selected event, or NULL if the monitor has no other. */
static const char *only_event(const struct capture_options *options)
{
	const struct perfpin_meta *meta = &options->status->meta;
	const char *event = options->query.selector->event;

	if (!event || store_of_event(event))
		return event;
	if (meta->layout.events > 1 || meta_has_store(meta, PERFPIN_STORE_WAITS) ||
	    meta_has_store(meta, PERFPIN_STORE_MEMORY))
		return meta->config.events[options->query.event_index].name;
	return NULL;
}

int snapshot_take(const struct capture_options *options, struct draft *draft)
{
	const char *event = options->query.selector->event;
	struct capture_options own = *options;
	size_t size = 0;
	int err;

	own.only_event = only_event(options);
	/* No sample has this event, so the sampler's part is left without rows. */
	if (store_of_event(event))
		own.query.event_index = PERFPIN_MAX_EVENTS;
	err = snapshot_take_store(&own, draft);
	if (err)
		return err;
	for_each_extra_store(store) {
		struct perfpin_reader *reader;

		if (event && store != store_of_event(event))
			continue;
		err = reader_open_store(own.names->reader, store, &reader);
		if (!err)
			err = take_nested(own, reader, draft);
		if (err && err != -ENOMSG)
			return err;
	}
	for_each_row(section, draft->sections)
		size += section->size;
	return size > PERFPIN_MAX_SNAPSHOT_SIZE - MIB ? -EFBIG : 0;
}
