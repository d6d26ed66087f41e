// SPDX-License-Identifier: MIT
#include "push/batch.h"

#include <malloc.h>

#include "base/log.h"
#include "model/report.h"
#include "reader/reader.h"

#define DEFAULT_INTERVAL_NS (10 * NSEC_PER_SEC)

/* A sample that began before its window's end has been stored by this long after it. */
#define SETTLE_NS (100 * NSEC_PER_MSEC)

/* By default Pyroscope takes 16,000 samples in a profile, and bursts of 2 MiB before compression. */
#define MAX_REQUEST_SAMPLES 16000
#define MAX_REQUEST_SIZE    MIB

static __u64 interval_ns(const struct push_request *request, const struct status *status)
{
	return roundup(request->interval_ns ?: DEFAULT_INTERVAL_NS, status->meta.config.window_ns);
}

/* The end of the last window that can get no more samples. */
static __u64 closed_ns(const struct status *status)
{
	const __u64 window_ns = status->meta.config.window_ns;

	return status->meta.generation ? rounddown(status->now_ns - SETTLE_NS, window_ns) :
					 roundup(status->now_ns, window_ns);
}

static bool has_overwritten(const struct status *status, __u64 from_ns)
{
	return status->profile_since_ns > MAX(from_ns, status->earliest_ns);
}

/* The start of the first window that has all of its samples. */
static __u64 whole_since_ns(const struct status *status)
{
	const __u64 window_ns = status->meta.config.window_ns;

	return has_overwritten(status, 0) ? roundup(status->profile_since_ns, window_ns) :
					    rounddown(status->earliest_ns, window_ns);
}

static int count_entry(const struct perfpin_entry *entry, void *samples)
{
	*(__u64 *)samples += entry->count;
	return 0;
}

/*
 * Finds how many samples the monitor stored before a window's start. It counts back from the open
 * window, which the flight recorder usually reaches, so that new samples cannot disturb the count.
 */
static int count_stored_before(struct source *source, __u64 ns, __u64 *ret)
{
	const __u64 open_ns = MAX(ns, closed_ns(&source->status));
	__u64 stored, between = 0;
	int err = reader_samples_before(source->reader, open_ns, &stored);

	if (err)
		return err;
	err = perfpin_reader_counts(source->reader, ns, open_ns, count_entry, &between);
	if (err)
		return err;
	err = source_refresh(source);
	if (err)
		return err;
	if (has_overwritten(&source->status, ns) || between > stored)
		return -ESTALE;
	*ret = stored - between;
	return 0;
}

static int first_position(const struct push_request *request, const struct status *status,
			  __u64 *ret_ns)
{
	struct selector selector = { .from_ns = request->selector->from_ns,
				     .last_ns = request->selector->last_ns };
	struct resolved_query query;
	int err;

	selector_anchor(&selector, status);
	err = query_resolve(&selector, status, &query);
	if (err)
		return err;
	if (!selector.from_ns && !request->settings->once)
		query.interval.from_ns = status->now_ns;
	*ret_ns = MAX(rounddown(query.interval.from_ns, status->meta.config.window_ns),
		      whole_since_ns(status));
	return 0;
}

int batch_check_event(const struct push_request *request, struct source *source)
{
	struct resolved_query query;
	int err = source_try_store(source, request->selector->event);

	if (err)
		return err;
	err = query_resolve(request->selector, &source->status, &query);
	if (err)
		return err;
	return source_use_store(source, NULL);
}

int batch_follow(const struct push_request *request, struct source *source, Push__State *state)
{
	const struct perfpin_meta *meta = &source->status.meta;
	__u64 position_ns = rounddown(meta->started_ns, meta->config.window_ns), stored = 0;
	int err;

	/* Open the stores now, because their pins go when the monitor stops. */
	for_each_extra_store(store)
		reader_store(source_whole(source), store);
	if (*state->name && !streq(state->name, meta->name))
		return log_usage("%s is the state of monitor '%s'; give each monitor its own --state",
				 request->settings->state, state->name);
	if (state->started_ns == meta->started_ns && streq(state->boot_id, meta->boot_id))
		return 0;
	if (*state->name && !state->has_ended)
		log_warning("monitor '%s' was started anew; what the old one recorded after the last push is lost, and cannot be counted",
			    meta->name);
	if (!*state->name) {
		err = first_position(request, &source->status, &position_ns);
		if (err)
			return err;
		/* If this fails, the ring is lapped within a window, and all so far counts as lost.
		 */
		count_stored_before(source, position_ns, &stored);
	}
	state->position_ns = position_ns;
	state->stored = stored;
	state->has_gap = state->has_ended = false;
	return state_set_monitor(state, meta);
}

__u64 batch_due_ns(const struct push_request *request, const struct status *status,
		   const Push__State *state)
{
	if (!status->meta.generation)
		return 0;
	return state->position_ns + interval_ns(request, status) + SETTLE_NS;
}

/* Adds one request, or if that would be too large, those of the list's halves. */
static int add_requests(const struct protocol *protocol, const struct profile *profile,
			struct sample_list list, Push__State *state)
{
	const bool is_counted = store_of_event(profile->event->name) == PERFPIN_STORE_SAMPLES;
	AUTO(free_ptr) char *body = NULL;
	size_t size = SIZE_MAX;
	int err;

	if (list.count <= MAX_REQUEST_SAMPLES) {
		FILE *memory = open_memstream(&body, &size);

		if (!memory)
			return log_oom();
		err = protocol->write(profile, list, memory);
		if (fclose(memory) || err)
			return log_oom();
	}
	if (size <= MAX_REQUEST_SIZE || list.count == 1)
		return state_add_request(state, TAKE_PTR(body), size,
					 is_counted ? sample_list_samples(list) : 0);
	free(TAKE_PTR(body));
	err = add_requests(protocol, profile, sample_list_take(&list, list.count / 2), state);
	if (err)
		return err;
	return add_requests(protocol, profile, list, state);
}

static int add_profile(const struct protocol *protocol, const struct profile *profile,
		       Push__State *state)
{
	AUTO(sample_list_release) struct sample_list list = {};

	if (sample_list_fill(profile, &list))
		return log_oom();
	return list.count ? add_requests(protocol, profile, list, state) : 0;
}

struct batch {
	const struct push_request *request;
	const struct protocol *protocol;
	struct source *source;
	Push__State *state;
	struct interval interval;
};

/* Adds the events of the store that the source points at. */
static int add_store(const struct batch *batch, const char *event, __u64 *ret_samples)
{
	AUTO(profiles_release) struct profiles profiles = {};
	const struct status *status = &batch->source->status;
	struct selector selector = *batch->request->selector;
	int err;

	selector.event = event;
	selector.last_ns = 0;
	selector.from_ns = status_epoch_ns(status, batch->interval.from_ns);
	selector.to_ns = status_epoch_ns(status, batch->interval.to_ns);
	err = profiles_init(&profiles, &status->meta, &batch->request->report);
	if (err)
		return err;
	err = source_gather(batch->source, &selector, &profiles);
	if (err)
		return err;
	profiles_finish(&profiles, status);
	for (__u32 i = 0; !err && i < profiles.count; i++)
		if (profiles.selected >> i & 1)
			err = add_profile(batch->protocol, &profiles.of[i], batch->state);
	*ret_samples = profiles.visited_samples;
	return err;
}

static void count_overwritten(const struct batch *batch)
{
	const struct status *status = &batch->source->status;
	Push__State *state = batch->state;
	__u64 stored, lost;

	state->has_gap |= has_overwritten(status, batch->interval.from_ns);
	if (!state->has_gap || count_stored_before(batch->source, batch->interval.to_ns, &stored))
		return;
	lost = stored - MIN(stored, state->stored);
	if (lost)
		log_warning("%llu samples from before %s were overwritten before they could be pushed; a larger --memory outlasts a longer outage",
			    lost, status_time(status, batch->interval.to_ns).text);
	state->overwritten += lost;
	state->stored += lost;
	state->has_gap = false;
}

static int add_samples(const struct batch *batch)
{
	__u64 samples;
	int err = add_store(batch, batch->request->selector->event, &samples);

	if (err)
		return err;
	batch->state->stored += samples;
	count_overwritten(batch);
	return 0;
}

static int add_extra_store(const struct batch *batch, enum perfpin_store store)
{
	const struct status *status = &batch->source->status;
	int err = source_use_store(batch->source, store_types[store].event);
	__u64 samples;

	if (err)
		return err == -ENOMSG ? 0 : err;
	err = add_store(batch, store_types[store].event, &samples);
	if (!err && has_overwritten(status, batch->interval.from_ns))
		log_warning("some of %s from %s to %s was overwritten before it could be pushed; a larger --memory outlasts a longer outage",
			    store_types[store].event,
			    status_time(status, batch->interval.from_ns).text,
			    status_time(status,
					MIN(status->profile_since_ns, batch->interval.to_ns))
				    .text);
	return err;
}

static int add_stores(const struct batch *batch)
{
	const char *event = batch->request->selector->event;
	int err = store_of_event(event) == PERFPIN_STORE_SAMPLES ? add_samples(batch) : 0;

	/* Exits are events with a cause, not a profile, so they go only if they are asked for. */
	for_each_extra_store(store)
		if (!err && (event ? store == store_of_event(event) : store != PERFPIN_STORE_EXITS))
			err = add_extra_store(batch, store);
	if (err)
		return err;
	return source_use_store(batch->source, NULL);
}

int batch_add(const struct push_request *request, const struct protocol *protocol,
	      struct source *source, Push__State *state)
{
	const struct status *status = &source->status;
	const __u64 from_ns = state->position_ns, closed = closed_ns(status);
	/* What is left of the windows that are partly overwritten goes as one batch. */
	const __u64 to_ns = MAX(from_ns + interval_ns(request, status), whole_since_ns(status));
	const struct batch batch = { .request = request,
				     .protocol = protocol,
				     .source = source,
				     .state = state,
				     .interval = { .from_ns = from_ns,
						   .to_ns = MIN(to_ns, closed) } };
	const bool is_last = !status->meta.generation && to_ns >= closed;
	int err;

	if (from_ns >= closed && !is_last)
		return -ENODATA;
	err = from_ns < closed ? add_stores(&batch) : 0;
	if (err)
		return err;
	state->position_ns = batch.interval.to_ns;
	state->has_ended = is_last;
	perfpin_reader_forget_files(source->reader);
	/* The batch after an outage is far larger than the rest. */
	malloc_trim(0);
	return 0;
}
