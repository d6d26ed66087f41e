// SPDX-License-Identifier: MIT
/* Turns the records of the store of waits into entries. */
#include "reader/waits.h"

#include "base/host.h"
#include "reader/private.h"

/* Returns false if the record is not a wait's, or contradicts itself. */
static bool copy_wait_record(const union record *record, struct perfpin_wait_record *ret)
{
	if (record->header.type != PERFPIN_RECORD_COUNT || record->header.size < sizeof(*ret))
		return false;
	memcpy(ret, record, sizeof(*ret));
	return ret->state < PERFPIN_WAIT_STATES && ret->first_window <= ret->last_window &&
	       ret->last_window <= record->header.value;
}

static void give_details(struct perfpin_reader *reader, const struct perfpin_wait_record *record,
			 __u32 delay_us)
{
	const struct perfpin_wait wait = { .state = record->state,
					   .delay_us = delay_us,
					   .waker = record->waker };

	reader->entry.details = memcpy(&reader->details, &wait, sizeof(wait));
	reader->entry.details_size = sizeof(wait);
}

int wait_decode_sample(struct perfpin_reader *reader, const union record *record,
		       const struct perfpin_sample *sample)
{
	struct perfpin_wait_record wait;
	struct perfpin_wait_sample slot;

	if (!copy_wait_record(record, &wait))
		return -ESTALE;
	memcpy(&slot, sample, sizeof(slot));
	give_details(reader, &wait, slot.delay_us);
	return 0;
}

static __u64 weight_in_window(const struct perfpin_wait_record *wait, __u64 window, __u64 window_ns)
{
	if (wait->first_window == wait->last_window)
		return wait->count.weight;
	if (window == wait->first_window)
		return wait->first_ns;
	return window == wait->last_window ? wait->last_ns : wait->count.count * window_ns;
}

/* Whether a wait can have lasted through that many windows, and has ended by now. */
static bool span_is_possible(struct perfpin_reader *reader, const struct perfpin_wait_record *wait)
{
	const __u64 window_ns = reader->window_ns;

	if (wait->first_window == wait->last_window)
		return true;
	if (wait->last_window > reader->clock_ns / window_ns)
		reader->clock_ns = host_now_ns();
	return wait->last_window <= reader->clock_ns / window_ns &&
	       wait->last_window - wait->first_window <= wait->count.weight / window_ns + 1;
}

int wait_visit_windows(struct perfpin_reader *reader, __u32 bank, __u64 position,
		       const union record *record, __u64 from_ns, __u64 to_ns,
		       perfpin_visit_fn visit, void *context)
{
	const __u64 window_ns = reader->window_ns;
	struct perfpin_wait_record wait;
	__u64 window;

	/* A record can name 2^32 windows. Only those of the monitor's life are visited. */
	if (!copy_wait_record(record, &wait) || !span_is_possible(reader, &wait))
		return 0;
	from_ns = MAX(from_ns, rounddown(reader->meta.started_ns, window_ns));
	window = from_ns / window_ns + (from_ns % window_ns != 0);
	for (window = MAX(window, wait.first_window);
	     window <= wait.last_window && window * window_ns < to_ns; window++) {
		/* The visitor may have used the reader, so each entry is decoded anew. */
		int err = decode_count(reader, bank, position, record);

		if (err)
			return err == -ESTALE ? 0 : err;
		give_details(reader, &wait, 0);
		reader->entry.time_ns = window * window_ns;
		reader->entry.weight = weight_in_window(&wait, window, window_ns);
		err = visit(&reader->entry, context);
		if (err)
			return err;
	}
	return 0;
}

struct given_events config_given_events(const struct perfpin_config *config)
{
	const struct store_type *type = &store_types[PERFPIN_STORE_WAITS];
	struct given_events given = {};
	struct perfpin_event *last = given.events;

	if (config_has_perf_events(config))
		memcpy(given.events, config->events, sizeof(config->events));
	while (last->name[0])
		last++;
	/* A store's own meta has its event already. */
	if (config->later[PERFPIN_CONFIG_WAITS] && !store_of_event(given.events->name)) {
		*last = (struct perfpin_event){ .kind = type->kind,
						.rate.period = wait_period_ns(config) };
		snprintf(last->name, sizeof(last->name), "%s", type->event);
	}
	return given;
}
