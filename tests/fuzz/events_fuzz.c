// SPDX-License-Identifier: MIT
/* A list of events either gets an error message, or parses to the same events each time. */
#include "fuzz.h"
#include "pmu/parse.h"

FUZZ(data, size)
{
	struct perfpin_event events[PERFPIN_MAX_EVENTS] = {}, again[PERFPIN_MAX_EVENTS] = {};
	AUTO(free_ptr) char *text = text_of(data, size);
	struct event_parser parser = {};

	if (events_parse(&parser, text, events, PERFPIN_MAX_EVENTS)) {
		require(*parser.error);
		return 0;
	}
	for_each_row(event, events)
		require(memchr(event->name, '\0', sizeof(event->name)) &&
			(!*event->name || event_name_fits(event->name, event->name)));
	require(!events_parse(&parser, text, again, PERFPIN_MAX_EVENTS) &&
		memcmp(events, again, sizeof(events)) == 0);
	return 0;
}
