// SPDX-License-Identifier: MIT
#include "formats/trend.h"

#include "reader/history.h"

static const char bar[] = "####################";

static bool is_measured(__u64 figure)
{
	return !(figure & PERFPIN_NOT_MEASURED);
}

static void write_share(__u64 ns, const struct trend_point *point, FILE *out)
{
	const double length_ns = MAX((double)point->to_ns - (double)point->from_ns, 1);

	if (is_measured(ns))
		fprintf(out, " %9.1f%%", 100 * (double)ns / length_ns);
	else
		fprintf(out, " %10s", "-");
}

static void write_size(__u64 bytes, FILE *out)
{
	fprintf(out, " %10s", is_measured(bytes) ? format_size(bytes).text : "-");
}

/* full_bytes is the peak that fills the bar. */
static void write_memory(const struct perfpin_memory *memory, __u64 full_bytes, FILE *out)
{
	write_size(memory->bytes, out);
	write_size(memory->peak_bytes, out);
	write_size(memory->limit_bytes, out);
	if (is_measured(memory->peak_bytes) && full_bytes)
		fprintf(out, "  %.*s",
			(int)((double)memory->peak_bytes / (double)full_bytes * (sizeof(bar) - 1) +
			      0.5),
			bar);
}

void trend_write_text(const struct trend *trend, size_t most_rows, const char *indent, FILE *out)
{
	const size_t first = trend->count - MIN(trend->count, most_rows);
	__u64 peak_bytes = PERFPIN_NOT_MEASURED;

	if (!trend->count)
		return;
	for (size_t i = first; i < trend->count; i++)
		peak_bytes = figure_max(peak_bytes, trend->points[i].memory.peak_bytes);
	fprintf(out, "%s%-*s %10s %10s %10s", indent,
		(int)strlen(format_time(trend->points->to_ns).text), "UNTIL", "CPU", "RUN-QUEUE",
		"THROTTLED");
	if (is_measured(peak_bytes))
		fprintf(out, " %10s %10s %10s", "MEMORY", "PEAK", "LIMIT");
	fputc('\n', out);
	for (size_t i = first; i < trend->count; i++) {
		const struct trend_point *point = &trend->points[i];
		const __u64 kills = point->pressure.oom_kills;

		fprintf(out, "%s%s", indent, format_time(point->to_ns).text);
		write_share(point->cpu_ns, point, out);
		write_share(point->pressure.run_queue_ns, point, out);
		write_share(point->pressure.throttled_ns, point, out);
		if (is_measured(peak_bytes))
			write_memory(&point->memory, peak_bytes, out);
		if (kills && is_measured(kills))
			fprintf(out, "  (%llu OOM kill%s)", kills, kills == 1 ? "" : "s");
		fputc('\n', out);
	}
}

static void write_figure(struct json *json, const char *key, __u64 figure)
{
	json_number_if(json, key, is_measured(figure), figure);
}

void trend_write_json(const struct trend *trend, struct json *json, const char *key)
{
	json_open(json, key, '[');
	for (size_t i = 0; i < trend->count; i++) {
		const struct trend_point *point = &trend->points[i];

		json_open(json, NULL, '{');
		json_number(json, "from_ns", point->from_ns);
		json_number(json, "to_ns", point->to_ns);
		json_number(json, "cpu_ns", point->cpu_ns);
		write_figure(json, "run_queue_ns", point->pressure.run_queue_ns);
		write_figure(json, "throttled_ns", point->pressure.throttled_ns);
		write_figure(json, "oom_kills", point->pressure.oom_kills);
		write_figure(json, "memory_bytes", point->memory.bytes);
		write_figure(json, "memory_peak_bytes", point->memory.peak_bytes);
		write_figure(json, "memory_limit_bytes", point->memory.limit_bytes);
		json_close(json, '}');
	}
	json_close(json, ']');
}
