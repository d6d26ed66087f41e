// SPDX-License-Identifier: MIT
#include "model/measures.h"

#include "reader/reader.h"

void figures_append(struct figures *figures, const struct figures *later)
{
	const __u64 peak_bytes = figure_max(figures->memory.peak_bytes, later->memory.peak_bytes);

	usage_add(&figures->usage, &later->usage, 1);
	pressure_add(&figures->pressure, &later->pressure);
	figures->memory = later->memory;
	figures->memory.peak_bytes = peak_bytes;
}

/* A total that has only just been measured, or has started again, has grown by nothing known. */
static __u64 growth_of(__u64 now, __u64 earlier)
{
	return now & PERFPIN_NOT_MEASURED ? now : now - MIN(now, earlier);
}

void figures_subtract(struct figures *figures, const struct figures *earlier)
{
	const __u64 *now = (const __u64 *)&figures->usage;
	struct perfpin_pressure *pressure = &figures->pressure;

	/* If a total has fallen, the path lost its slot in between and has restarted from zero. */
	for (size_t i = 0; i < USAGE_WORDS; i++)
		if (now[i] < ((const __u64 *)&earlier->usage)[i])
			return;
	usage_add(&figures->usage, &earlier->usage, -1);
	pressure->run_queue_ns = growth_of(pressure->run_queue_ns, earlier->pressure.run_queue_ns);
	pressure->throttled_ns = growth_of(pressure->throttled_ns, earlier->pressure.throttled_ns);
	pressure->oom_kills = growth_of(pressure->oom_kills, earlier->pressure.oom_kills);
}

#define AT(field) offsetof(struct figures, field)

static const struct measure network[] = {
	{ .key = "rx_bytes",
	  .heading = "RX",
	  .metric = "network_receive_bytes",
	  .help = "Bytes received",
	  .offset = AT(usage.net.rx_bytes),
	  .kind = MEASURE_BYTES },
	{ .key = "tx_bytes",
	  .heading = "TX",
	  .metric = "network_transmit_bytes",
	  .help = "Bytes sent",
	  .offset = AT(usage.net.tx_bytes),
	  .kind = MEASURE_BYTES },
	{ .key = "rx_packets",
	  .heading = "RX-PACKETS",
	  .metric = "network_receive_packets",
	  .help = "Packets received",
	  .offset = AT(usage.net.rx_packets),
	  .kind = MEASURE_NET },
	{ .key = "tx_packets",
	  .heading = "TX-PACKETS",
	  .metric = "network_transmit_packets",
	  .help = "Packets sent",
	  .offset = AT(usage.net.tx_packets),
	  .kind = MEASURE_NET },
	{ .key = "connections_opened",
	  .heading = "OPENED",
	  .metric = "connections_opened",
	  .help = "TCP connections opened",
	  .offset = AT(usage.net.opened),
	  .kind = MEASURE_NET },
	{ .key = "connections_accepted",
	  .heading = "ACCEPTED",
	  .metric = "connections_accepted",
	  .help = "TCP connections accepted",
	  .offset = AT(usage.net.accepted),
	  .kind = MEASURE_NET },
};

static const struct measure pressure_and_memory[] = {
	{ .key = "run_queue_ns",
	  .heading = "RUN-QUEUE",
	  .metric = "run_queue_seconds",
	  .help = "Time spent waiting for a CPU",
	  .offset = AT(pressure.run_queue_ns),
	  .kind = MEASURE_DELAY },
	{ .key = "throttled_ns",
	  .heading = "THROTTLED",
	  .metric = "throttled_seconds",
	  .help = "Time lost to the CPU quota set",
	  .offset = AT(pressure.throttled_ns),
	  .kind = MEASURE_DELAY },
	{ .key = "memory_bytes",
	  .heading = "MEMORY",
	  .metric = "memory_bytes",
	  .help = "Memory in use",
	  .offset = AT(memory.bytes),
	  .kind = MEASURE_MEMORY },
	{ .key = "memory_peak_bytes",
	  .heading = "PEAK",
	  .metric = "memory_peak_bytes",
	  .help = "The most memory ever in use",
	  .offset = AT(memory.peak_bytes),
	  .kind = MEASURE_MEMORY },
	{ .key = "memory_limit_bytes",
	  .heading = "LIMIT",
	  .metric = "memory_limit_bytes",
	  .help = "The most memory that may be used",
	  .offset = AT(memory.limit_bytes),
	  .kind = MEASURE_MEMORY },
	{ .key = "oom_kills",
	  .heading = "OOM-KILLS",
	  .metric = "oom_kills",
	  .help = "Processes lost to the OOM killer",
	  .offset = AT(pressure.oom_kills),
	  .kind = MEASURE_KILLS },
};

struct measures measures_of(const struct perfpin_meta *meta)
{
	struct measures measures = { .rows = { { .key = "cpu_ns",
						 .heading = "CPU",
						 .metric = "cpu_seconds",
						 .help = "CPU time used",
						 .offset = AT(usage.cpu_ns) } },
				     .count = 1 };

	for (size_t i = 0; i < meta->layout.counters; i++) {
		const char *name = meta->config.counters[i].name;

		measures.rows[measures.count++] = (struct measure){
			.key = name,
			.heading = name,
			.metric = "events",
			.help = "Perf events counted",
			.offset = AT(usage.counters) + i * sizeof(__u64),
			.kind = MEASURE_COUNTER,
			.counter_bit = 1U << i,
		};
	}
	for_each_row(row, network)
		if (meta->config.net)
			measures.rows[measures.count++] = *row;
	for_each_row(row, pressure_and_memory)
		measures.rows[measures.count++] = *row;
	return measures;
}

struct phrase measure_format(const struct measure *measure, const struct figures *figures,
			     __u64 interval_ns)
{
	__u64 value = measure_in(measure, figures);
	double rate = (double)value * (interval_ns ? NSEC_PER_SEC / (double)interval_ns : 1);
	struct phrase phrase;

	if (measure->kind == MEASURE_MEMORY)
		return format_size(value);
	if (measure->kind == MEASURE_KILLS)
		return format_count((double)value);
	if (measure_is_time(measure) && !interval_ns)
		return format_duration(value);
	if (measure_is_time(measure))
		snprintf(phrase.text, sizeof(phrase.text), "%.1f%%", rate * 100 / NSEC_PER_SEC);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%.32s%s",
			 measure->kind == MEASURE_BYTES ? format_size((__u64)rate).text :
							  format_count(rate).text,
			 interval_ns ? "/s" : "");
	return phrase;
}
