// SPDX-License-Identifier: MIT
#include "model/accounts.h"

#include "base/dict.h"
#include "base/log.h"
#include "reader/reader.h"

struct reading {
	struct accounts accounts;
	const struct selector *selector;
	__u32 max_depth;
	__u32 top_depth; /* of the selected subtree that is being visited */
	bool in_subtree;
};

static int add_cgroup(const struct perfpin_cgroup *cgroup, void *context)
{
	struct reading *reading = context;
	struct accounts *accounts = &reading->accounts;
	__u32 depth;

	if (!reading->in_subtree || cgroup->depth <= reading->top_depth) {
		reading->in_subtree = selector_matches_cgroup(reading->selector, cgroup->path);
		reading->top_depth = cgroup->depth;
	}
	depth = cgroup->depth - reading->top_depth;
	if (!reading->in_subtree || depth > reading->max_depth)
		return 0;
	if (grow_array(&accounts->rows, accounts->count, sizeof(*accounts->rows)))
		return -ENOMEM;
	accounts->rows[accounts->count] = (struct account){
		.path = strdup(cgroup->path),
		.slot = *cgroup->slot,
		.total = *cgroup->total,
		.depth = depth,
		.measured = cgroup->measured,
		.selected = cgroup->selected,
		.is_cut = depth == reading->max_depth,
		.is_ancestor = !cgroup->depth && !cgroup->selected && !cgroup->slot->was_selected,
	};
	return accounts->rows[accounts->count++].path ? 0 : -ENOMEM;
}

static struct account idle_account(const struct status *status)
{
	const char *scope = status->meta.config.cgroups;
	struct account idle = { .total.cpu_ns = status->total.idle_ns,
				.measured = ~0U,
				.selected = true };

	memcpy(idle.total.counters, status->total.idle_counters, sizeof(idle.total.counters));
	for (size_t i = 0; i < PERFPIN_MAX_COUNTERS; i++)
		if (status->meta.config.counters[i].kind == PERFPIN_EVENT_CORE &&
		    !idle.total.counters[i])
			idle.measured &= ~(1U << i);
	if (!*scope || strstr(scope, "/\n"))
		idle.path = (char *)"[idle]";
	return idle;
}

int accounts_read(struct perfpin_reader *reader, const struct status *status,
		  const struct selector *selector, __u32 max_depth, struct accounts *ret)
{
	struct reading reading = { .accounts = { .status = status,
						 .idle = idle_account(status),
						 .time_ns = status->snapshot ?
								    status->snapshot->taken_ns :
								    status->now_ns },
				   .selector = selector,
				   .max_depth = max_depth };
	int err;

	if (!status->meta.layout.cgroups)
		return log_error(-ENODATA,
				 "monitor '%s' does no accounting; start one with --memory 1M or more, and without --max-cgroups 0",
				 status->meta.name);
	err = perfpin_reader_cgroups(reader, add_cgroup, &reading);
	if (err) {
		accounts_release(&reading.accounts);
		return log_errno(err, "cannot read the cgroups of monitor '%s'", status->meta.name);
	}
	*ret = reading.accounts;
	return 0;
}

void accounts_release(struct accounts *accounts)
{
	while (accounts->count)
		free(accounts->rows[--accounts->count].path);
	free(TAKE_PTR(accounts->rows));
}

static void set_growth(struct account *row, const struct account *earlier)
{
	const __u64 *now = (const __u64 *)account_running(row);

	row->growth = *account_running(row);
	/* If a total has fallen, the path lost its slot in between and has restarted from zero. */
	for (size_t i = 0; earlier && i < USAGE_WORDS; i++)
		if (now[i] < ((const __u64 *)account_running(earlier))[i])
			return;
	if (earlier)
		usage_add(&row->growth, account_running(earlier), -1);
}

static const struct account **find_row(struct dict *by_path, const char *path)
{
	return dict_get(by_path, path, strlen(path), sizeof(struct account *), NULL);
}

static void clear_dict(struct dict *dict)
{
	dict_clear(dict, NULL);
}

int accounts_compare(struct accounts *accounts, const struct accounts *earlier)
{
	AUTO(clear_dict) struct dict by_path = {};
	const struct account **found;

	for (size_t i = 0; i < earlier->count; i++) {
		found = find_row(&by_path, earlier->rows[i].path);
		if (!found)
			return log_oom();
		*found = &earlier->rows[i];
	}
	for (size_t i = 0; i < accounts->count; i++) {
		found = find_row(&by_path, accounts->rows[i].path);
		if (!found)
			return log_oom();
		set_growth(&accounts->rows[i], *found);
	}
	set_growth(&accounts->idle, &earlier->idle);
	accounts->interval_ns = MAX(accounts->time_ns - earlier->time_ns, 1);
	return 0;
}

#define AT(field) offsetof(struct perfpin_usage, field)

struct measures measures_of(const struct perfpin_meta *meta)
{
	static const struct measure network[] = {
		{ .key = "rx_bytes",
		  .heading = "RX",
		  .metric = "network_receive_bytes",
		  .help = "Bytes received",
		  .offset = AT(net.rx_bytes),
		  .kind = MEASURE_BYTES },
		{ .key = "tx_bytes",
		  .heading = "TX",
		  .metric = "network_transmit_bytes",
		  .help = "Bytes sent",
		  .offset = AT(net.tx_bytes),
		  .kind = MEASURE_BYTES },
		{ .key = "rx_packets",
		  .heading = "RX-PACKETS",
		  .metric = "network_receive_packets",
		  .help = "Packets received",
		  .offset = AT(net.rx_packets),
		  .kind = MEASURE_NET },
		{ .key = "tx_packets",
		  .heading = "TX-PACKETS",
		  .metric = "network_transmit_packets",
		  .help = "Packets sent",
		  .offset = AT(net.tx_packets),
		  .kind = MEASURE_NET },
		{ .key = "connections_opened",
		  .heading = "OPENED",
		  .metric = "connections_opened",
		  .help = "TCP connections opened",
		  .offset = AT(net.opened),
		  .kind = MEASURE_NET },
		{ .key = "connections_accepted",
		  .heading = "ACCEPTED",
		  .metric = "connections_accepted",
		  .help = "TCP connections accepted",
		  .offset = AT(net.accepted),
		  .kind = MEASURE_NET },
	};
	struct measures measures = { .rows = { { .key = "cpu_ns",
						 .heading = "CPU",
						 .metric = "cpu_seconds",
						 .help = "CPU time used",
						 .offset = AT(cpu_ns) } },
				     .count = 1 };

	for (size_t i = 0; i < meta->layout.counters; i++) {
		const char *name = meta->config.counters[i].name;

		measures.rows[measures.count++] = (struct measure){
			.key = name,
			.heading = name,
			.metric = "events",
			.help = "Perf events counted",
			.offset = AT(counters) + i * sizeof(__u64),
			.kind = MEASURE_COUNTER,
			.counter_bit = 1U << i,
		};
	}
	for_each_row(row, network)
		if (meta->config.net)
			measures.rows[measures.count++] = *row;
	return measures;
}

struct phrase measure_format(const struct measure *measure, const struct perfpin_usage *usage,
			     __u64 interval_ns)
{
	__u64 value = measure_in(measure, usage);
	double rate = (double)value * (interval_ns ? NSEC_PER_SEC / (double)interval_ns : 1);
	struct phrase phrase;

	if (measure->kind == MEASURE_CPU && !interval_ns)
		return format_duration(value);
	if (measure->kind == MEASURE_CPU)
		snprintf(phrase.text, sizeof(phrase.text), "%.1f%%", rate * 100 / NSEC_PER_SEC);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%.32s%s",
			 measure->kind == MEASURE_BYTES ? format_size((__u64)rate).text :
							  format_count(rate).text,
			 interval_ns ? "/s" : "");
	return phrase;
}
