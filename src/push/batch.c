// SPDX-License-Identifier: MIT
#include "push/batch.h"

#include <malloc.h>

#include "base/log.h"
#include "model/report.h"
#include "reader/reader.h"

/* By default Pyroscope takes 16,000 samples in a profile, and bursts of 2 MiB before compression. */
#define MAX_REQUEST_SAMPLES 16000
#define MAX_REQUEST_SIZE    MIB

static bool has_overwritten(const struct status *status, __u64 from_ns)
{
	return status->profile_since_ns > MAX(from_ns, status->earliest_ns);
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
	*ret_ns = query.interval.from_ns;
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

int batch_follow(const struct push_request *request, struct source *source,
		 struct counts_position *position)
{
	const struct perfpin_meta *meta = &source->status.meta;
	__u64 from_ns;
	int err;

	/* Open the stores now, because their pins go when the monitor stops. */
	for_each_extra_store(store)
		reader_store(source_whole(source), store);
	if (!*position->name) {
		err = first_position(request, &source->status, &from_ns);
		if (!err)
			position_begin(position, source->reader, from_ns);
		return err;
	}
	if (!streq(position->name, meta->name))
		return log_usage("%s is the state of monitor '%s'; give each monitor its own --state",
				 request->settings->state, position->name);
	if (position_follow(position, source->reader) & PERFPIN_BATCH_MISSED_END)
		log_warning("monitor '%s' was started anew; what the old one recorded after the last push is lost, and cannot be counted",
			    meta->name);
	return 0;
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
	__u64 samples; /* that were read from the sampler's store, selected or not */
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

static int add_stores(struct batch *batch)
{
	const char *event = batch->request->selector->event;
	int err = store_of_event(event) == PERFPIN_STORE_SAMPLES ?
			  add_store(batch, event, &batch->samples) :
			  0;

	/* Exits are events with a cause, not a profile, so they go only if they are asked for. */
	for_each_extra_store(store)
		if (!err && (event ? store == store_of_event(event) : store != PERFPIN_STORE_EXITS))
			err = add_extra_store(batch, store);
	if (err)
		return err;
	return source_use_store(batch->source, NULL);
}

int batch_add(const struct push_request *request, const struct protocol *protocol,
	      struct source *source, const struct counts_span *span, Push__State *state,
	      struct counts_position *position)
{
	struct batch batch = { .request = request,
			       .protocol = protocol,
			       .source = source,
			       .state = state,
			       .interval = { .from_ns = span->from_ns, .to_ns = span->to_ns } };
	int err = span->from_ns < span->to_ns ? add_stores(&batch) : 0;
	__u64 lost = 0;

	if (err)
		return err;
	if (store_of_event(request->selector->event) == PERFPIN_STORE_SAMPLES)
		lost = position_count(position, source->reader, span, batch.samples);
	position_pass(position, span);
	if (lost)
		log_warning("%llu samples from before %s were overwritten before they could be pushed; a larger --memory outlasts a longer outage",
			    lost, status_time(&source->status, span->to_ns).text);
	state->overwritten += lost;
	perfpin_reader_forget_files(source->reader);
	/* The batch after an outage is far larger than the rest. */
	malloc_trim(0);
	return 0;
}
