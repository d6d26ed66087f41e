// SPDX-License-Identifier: MIT
/* Cgroup totals as a table. The tree of names comes last, so that no name can shift the columns. */
#include "base/cpus.h"
#include "base/text.h"
#include "formats/accounts.h"

#define LEAST_WIDTH 10

static void write_notes(const struct status *status, const struct account *row, FILE *out)
{
	if (row->slot.lives > 1)
		fprintf(out, "  (life %u)", row->slot.lives);
	if (row->slot.oom_ns)
		fprintf(out, "  (OOM kill %s)", status_time(status, row->slot.oom_ns).text);
	if (row->slot.removed_ns)
		fprintf(out, "  (removed %s)", status_time(status, row->slot.removed_ns).text);
	else if (!row->selected)
		fputs(row->slot.was_selected ?
			      "  (no longer in the scope)" :
			      "  (only its cgroups in the scope that have no slot)",
		      out);
}

/* Returns 0 if the table shows totals. */
static __u64 rate_interval_ns(const struct accounts *accounts)
{
	return accounts->is_past ? 0 : accounts->interval_ns;
}

static void write_row(const struct accounts *accounts, const struct measures *measures,
		      const struct account *row, FILE *out)
{
	const __u64 interval_ns = rate_interval_ns(accounts);
	const struct figures *figures = interval_ns ? &row->growth : &row->total;
	char name[ESCAPED_SIZE(PATH_MAX)];

	for_each_measure(measure, measures) {
		bool known = measure_is_known(measure, figures, row->measured) &&
			     (row != &accounts->idle || measure->kind <= MEASURE_COUNTER);

		fprintf(out, "%*s ", measure_width(measure),
			known ? measure_format(measure, figures, interval_ns).text : "-");
	}
	fprintf(out, " %*s%s", 2 * (int)row->depth, "",
		text_escape(name, row->depth ? row->slot.name : row->path));
	write_notes(accounts->status, row, out);
	fputc('\n', out);
}

void accounts_write_text(const struct accounts *accounts, FILE *out)
{
	const struct status *status = accounts->status;
	const struct perfpin_meta *meta = &status->meta;
	const struct measures measures = accounts_columns(accounts);
	__u64 span_ns = accounts->interval_ns || accounts->is_past ?
				accounts->interval_ns :
				accounts->time_ns - meta->started_ns;
	__u64 from_ns = accounts->time_ns - span_ns;
	char heading[ESCAPED_SIZE(PERFPIN_EVENT_NAME_SIZE)];

	fprintf(out, "# %s from %s to %s (%s), descendants included\n",
		rate_interval_ns(accounts) ? "rates" : "totals", status_time(status, from_ns).text,
		status_time(status, accounts->time_ns).text, format_duration(span_ns).text);
	if (cpus_count(&meta->config.cpus))
		fprintf(out, "# CPU time and counters are of CPU %s alone%s\n",
			cpus_format(&meta->config.cpus).text,
			meta->generation > 1 && meta->committed_ns > from_ns ?
				", or before an upgrade of those that were selected then" :
				"");
	if (meta->net_since_ns > from_ns)
		fprintf(out, "# traffic has been counted since %s\n",
			status_time(status, meta->net_since_ns).text);
	for_each_measure(measure, &measures)
		fprintf(out, "%*s ", measure_width(measure),
			text_escape(heading, measure->heading));
	fputs(" CGROUP\n", out);
	for (size_t i = 0; i < accounts->count; i++) {
		const struct account *row = &accounts->rows[i];

		if (!rate_interval_ns(accounts) || !row->slot.removed_ns ||
		    row->slot.removed_ns > from_ns)
			write_row(accounts, &measures, row, out);
	}
	if (accounts->idle.path)
		write_row(accounts, &measures, &accounts->idle, out);
}

int measure_width(const struct measure *measure)
{
	if (measure->kind >= MEASURE_DELAY)
		return LEAST_WIDTH - 1;
	return MAX(LEAST_WIDTH + 2 * (measure->kind == MEASURE_BYTES),
		   (int)strlen(measure->heading));
}
