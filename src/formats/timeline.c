// SPDX-License-Identifier: MIT
/* A table with a row for each window that has samples. */
#include "formats/counters.h"
#include "formats/exporters.h"

int timeline_write(const struct profile *profile, FILE *out)
{
	const struct perfpin_meta *meta = &profile->status->meta;
	int time_width = (int)strlen(status_time(profile->status, 0).text);

	fprintf(out, "# %s\n# %s\n", profile->title, profile->summary);
	if (!profile->window_count)
		return 0;
	fprintf(out, "%-*s %9s %14s", time_width, "WINDOW", "SAMPLES",
		profile->event->kind == PERFPIN_EVENT_CLOCK ? "NANOSECONDS" :
		profile_is_of_bytes(profile)		    ? "BYTES" :
							      "EVENTS");
	counters_write_headings(meta, out);
	fputc('\n', out);
	for (size_t i = 0; i < profile->window_count; i++) {
		const struct window *window = profile->windows[i];

		fprintf(out, "%-*s %9llu %14llu", time_width, format_time(window->start_ns).text,
			window->cost.samples, window->cost.weight);
		counters_write_cells(meta, window->tallies, out);
		fputc('\n', out);
	}
	return 0;
}
