// SPDX-License-Identifier: MIT
#include "base/cpus.h"
#include "base/text.h"
#include "formats/accounts.h"
#include "formats/status.h"

struct writer {
	struct json json;
	const struct accounts *accounts;
	struct measures measures;
};

/* Writes rates per second, or totals if interval_ns is 0. */
static void write_values(struct writer *writer, const struct figures *figures, __u32 measured,
			 __u64 interval_ns, unsigned int first_kind, unsigned int last_kind)
{
	char key[ESCAPED_SIZE(PERFPIN_EVENT_NAME_SIZE)];

	for_each_measure(measure, &writer->measures) {
		__u64 value = measure_in(measure, figures);
		bool known = measure_is_known(measure, figures, measured);

		if (measure->kind < first_kind || measure->kind > last_kind)
			continue;
		text_escape(key, measure->key);
		if (interval_ns && known)
			json_real(&writer->json, key,
				  (double)value * NSEC_PER_SEC / (double)interval_ns);
		else
			json_number_if(&writer->json, key, known, value);
	}
}

static void write_usage(struct writer *writer, const struct account *row,
			const struct figures *figures, __u64 interval_ns)
{
	const struct accounts *accounts = writer->accounts;
	struct json *json = &writer->json;

	write_values(writer, figures, row->measured, interval_ns, MEASURE_CPU, MEASURE_CPU);
	if (row != &accounts->idle)
		write_values(writer, figures, row->measured, interval_ns, MEASURE_DELAY,
			     MEASURE_KILLS);
	json_open(json, "counters", '{');
	write_values(writer, figures, row->measured, interval_ns, MEASURE_COUNTER, MEASURE_COUNTER);
	json_close(json, '}');
	if (!accounts->status->meta.config.net || row == &accounts->idle) {
		json_null(json, "net");
		return;
	}
	json_open(json, "net", '{');
	write_values(writer, figures, row->measured, interval_ns, MEASURE_BYTES, MEASURE_NET);
	json_close(json, '}');
}

static void write_totals(struct writer *writer, const struct account *row)
{
	write_usage(writer, row, &row->total, 0);
	if (!writer->accounts->interval_ns)
		return;
	json_open(&writer->json, "per_second", '{');
	write_usage(writer, row, &row->growth, writer->accounts->interval_ns);
	json_close(&writer->json, '}');
}

static void write_cgroup(struct writer *writer, const struct account *row)
{
	const struct status *status = writer->accounts->status;
	struct json *json = &writer->json;

	json_open(json, NULL, '{');
	json_name(json, "path", row->path);
	labels_write_json(row->path, json);
	write_totals(writer, row);
	write_values(writer, &row->total, row->measured, 0, MEASURE_MEMORY, MEASURE_MEMORY);
	json_open(json, "own", '{');
	write_usage(writer, row, &row->own, 0);
	json_close(json, '}');
	json_number(json, "depth", row->depth);
	json_number(json, "lives", row->slot.lives);
	json_bool(json, "in_scope", row->selected);
	status_write_time(status, json, "created_ns", row->slot.created_ns);
	status_write_time(status, json, "removed_ns", row->slot.removed_ns);
	status_write_time(status, json, "emptied_ns", row->slot.emptied_ns);
	status_write_time(status, json, "oom_killed_ns", row->slot.oom_ns);
	json_close(json, '}');
}

void accounts_write_json(const struct accounts *accounts, FILE *out)
{
	const struct status *status = accounts->status;
	const struct perfpin_cpus *cpus = &status->meta.config.cpus;
	struct writer writer = { .json = { .out = out },
				 .accounts = accounts,
				 .measures = measures_of(&status->meta) };
	struct json *json = &writer.json;

	json_open(json, NULL, '{');
	json_name(json, "name", status->meta.name);
	status_write_time(status, json, "started_ns", status->meta.started_ns);
	status_write_time(status, json, "time_ns", accounts->time_ns);
	json_number_if(json, "interval_ns", accounts->interval_ns, accounts->interval_ns);
	status_write_time(status, json, "net_since_ns", status->meta.net_since_ns);
	json_name(json, "cpus", cpus_count(cpus) ? cpus_format(cpus).text : NULL);
	json_number(json, "untracked", status->census.untracked);
	if (accounts->idle.path) {
		json_open(json, "idle", '{');
		write_totals(&writer, &accounts->idle);
		json_close(json, '}');
	} else {
		json_null(json, "idle");
	}
	json_open(json, "cgroups", '[');
	for (size_t i = 0; i < accounts->count; i++)
		write_cgroup(&writer, &accounts->rows[i]);
	json_close(json, ']');
	json_close(json, '}');
}
