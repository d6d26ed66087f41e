// SPDX-License-Identifier: MIT
#include "pmu/capabilities.h"

#include <sched.h>

#include "pmu/counters.h"

#define ALL_CONTEXTS ((1 << CONTEXTS) - 1)

/*
 * Returns 1 if this thread can read the counter with no system call, 0 if not, or a negative errno.
 * It counts with :u, which needs the least privilege.
 */
static int try_user_read(const struct perfpin_event *event)
{
	AUTO(free_counters) struct perfpin_counters *set = NULL;
	char name[sizeof(event->name) + 2];
	struct perfpin_reading reading = {};
	int err;

	snprintf(name, sizeof(name), "%s:u", event->name);
	err = perfpin_counters_new(name, &set);
	if (err)
		return err;
	err = perfpin_counters_open(set, NULL);
	if (err)
		return err;
	err = perfpin_counters_mmap(set);
	if (err)
		return err;
	err = perfpin_counters_enable(set);
	if (err)
		return err;
	err = perfpin_counters_read(set, 0, 0, 0, &reading);
	if (err)
		return err;
	return (int)reading.direct;
}

bool event_probe_capabilities(const struct perfpin_event *event, struct capabilities *ret)
{
	const struct event_target target = ON_CPU(sched_getcpu());
	int user_read = event->kind == PERFPIN_EVENT_CORE ? try_user_read(event) : 0;
	int err = event_try(event, target, false);

	*ret = (struct capabilities){ .known = !err, .user_read = user_read > 0 };
	if (err)
		return (err == -EACCES || err == -EPERM) && user_read != -EOPNOTSUPP;
	if (event->kind == PERFPIN_EVENT_SHARED)
		return true;
	ret->count = true;
	ret->sample = event_try(event, target, true) == 0;
	ret->exclude = event_excludable(event, target, ALL_CONTEXTS);
	return true;
}
