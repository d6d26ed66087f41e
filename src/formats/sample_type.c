// SPDX-License-Identifier: MIT
#include "formats/sample_type.h"

#include <ctype.h>

#include "pmu/event.h"

/* Pyroscope refuses a '-', and both it and Parca join types with ':'. */
static struct sample_type make_type(const char *name, const char *unit, __s64 period)
{
	struct sample_type type = { .unit = unit, .period = period };

	for (size_t i = 0; name[i] && i < sizeof(type.name) - 1; i++)
		type.name[i] = (char)(isascii(name[i]) && isalnum(name[i]) ? name[i] : '_');
	return type;
}

/* Returns the mean period of the samples, because throttling or an upgrade can change it. */
static __s64 period_of(const struct profile *profile)
{
	const struct perfpin_rate rate = event_rate(profile->event, &profile->status->meta.config);
	const struct cost *all = &profile->root.total;

	if (all->samples)
		return (__s64)((all->weight + all->samples / 2) / all->samples);
	if (rate.frequency && profile->event->kind == PERFPIN_EVENT_CLOCK)
		return (__s64)(NSEC_PER_SEC / rate.frequency);
	return (__s64)(rate.period ?: 1);
}

struct sample_type sample_type_of(const struct profile *profile)
{
	/* Waits differ in length, so there is no period to multiply their number by. */
	if (profile->has_waits)
		return make_type(profile->event->name, "nanoseconds", 0);
	switch (profile->event->kind) {
	case PERFPIN_EVENT_CLOCK:
		/* Go calls it "cpu", and profile stores recognise a CPU profile by that name. */
		return make_type("cpu", "nanoseconds", period_of(profile));
	case PERFPIN_EVENT_BYTES:
		return make_type(profile->event->name, "bytes", period_of(profile));
	default:
		return make_type(profile->event->name, "count", period_of(profile));
	}
}

struct sample_type sample_type_of_counter(const struct perfpin_event *counter)
{
	return make_type(counter->name,
			 counter->kind == PERFPIN_EVENT_CLOCK ? "nanoseconds" : "count", 0);
}
