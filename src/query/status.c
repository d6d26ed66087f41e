// SPDX-License-Identifier: MIT
#include "query/status.h"

#include "labels/labels.h"
#include "pmu/event.h"
#include "reader/symbols.h"
#include "reader/waits.h"

const char *const cpu_state_names[] = {
	[CPU_MEASURED] = "measured",
	[CPU_SILENT] = "not measured",
	[CPU_OFFLINE] = "offline",
	[CPU_UNSELECTED] = "not selected",
};

const char *const stack_end_names[PERFPIN_END_GUESSED + 1] = {
	[PERFPIN_END_ABSENT] = "absent",     [PERFPIN_END_COMPLETE] = "complete",
	[PERFPIN_END_TOO_DEEP] = "too_deep", [PERFPIN_END_BROKEN] = "broken",
	[PERFPIN_END_DISABLED] = "disabled", [PERFPIN_END_WAITING] = "waiting",
	[PERFPIN_END_GUESSED] = "guessed",
};

struct event_sampling describe_event(const struct perfpin_event *event,
				     const struct perfpin_config *config)
{
	struct perfpin_rate rate = event_rate(event, config);
	struct event_sampling sampling;

	/* A store's event has no rate. */
	if (!rate.frequency && !rate.period)
		snprintf(sampling.text, sizeof(sampling.text), "%s", event->name);
	else
		snprintf(sampling.text, sizeof(sampling.text),
			 rate.frequency ? "%s at %llu Hz" : "%s with period %llu", event->name,
			 rate.frequency ?: rate.period);
	return sampling;
}

struct sampling describe_sampling(const struct perfpin_config *config)
{
	const struct given_events given = config_given_events(config);
	struct sampling sampling = {};
	char *end = sampling.text;

	for_each_event(event, given.events)
		end = stpcpy(stpcpy(end, event == given.events ? "" : ", "),
			     describe_event(event, config).text);
	return sampling;
}

const char *describe_unwinding(const struct perfpin_meta *meta)
{
	if (meta->config.unwind == PERFPIN_UNWIND_NONE)
		return "none";
	return meta->config.unwind == PERFPIN_UNWIND_AUTO && meta->layout.pool_words ? "auto" :
										       "fp";
}

struct exclusion exclusion_of_event(const struct perfpin_meta *meta, size_t event)
{
	__u8 all = meta->config.events[event].exclude | meta->config.exclude;

	return (struct exclusion){ .by_pmu = meta->excluded_by_pmu[event],
				   .by_bpf = all & ~meta->excluded_by_pmu[event] };
}

struct exclusion exclusion_of_counter(const struct perfpin_meta *meta, size_t counter)
{
	__u8 all = meta->config.counters[counter].exclude | meta->config.exclude;

	return (struct exclusion){ .by_pmu = all & ~PERFPIN_CONTEXT_IDLE,
				   .by_bpf = all & PERFPIN_CONTEXT_IDLE };
}

int learn_container_names(struct perfpin_reader *reader)
{
	AUTO(close_file) FILE *names = reader_open_containers(reader);

	return names ? labels_learn(names) : 0;
}

int status_read(struct perfpin_reader *reader, struct status *ret)
{
	return learn_container_names(reader) ? -ENOMEM : status_read_health(reader, ret);
}
