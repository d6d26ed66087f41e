// SPDX-License-Identifier: MIT
/* Saves the cgroups' totals, and the rows of their history, in a snapshot. */
#include "reader/reader.h"
#include "snapshot/builder.h"
#include "snapshot/view.h"

/* The rows are laid out like the monitor's ring before it wraps, so that one reader serves both. */
static void add_history(struct snapshot_builder *builder, const struct cgroup_table *table,
			const struct history_rows *rows, __u64 from_ns)
{
	const size_t row_size = PERFPIN_HISTORY_ROW_SIZE(reader_layout(builder->reader)->counters);
	const struct perfpin_history_info info = { .head = rows->count,
						   .since_ns = table->info.since_ns,
						   .rows = rows->count + 1,
						   .row_size = row_size,
						   .complete_since_ns =
							   MAX(rows->since_ns, from_ns) };

	builder_append(builder, SECTION_CGROUP_STATS, table->stats,
		       (1 + table->census.used) * sizeof(*table->stats));
	builder_append(builder, SECTION_HISTORY_INFO, &info, sizeof(info));
	builder_append(builder, SECTION_HISTORY, &(struct perfpin_history_row){}, row_size);
	for (size_t i = 0; i < rows->count; i++) {
		rows->all[i].position = i + 1;
		builder_append(builder, SECTION_HISTORY, &rows->all[i], row_size);
	}
}

int builder_add_cgroups(struct snapshot_builder *builder, struct interval interval)
{
	const __u64 from_ns = rounddown(interval.from_ns, reader_window_ns(builder->reader));
	AUTO(history_rows_release) struct history_rows rows = {};
	AUTO(cgroup_table_release) struct cgroup_table table = {};
	int err = cgroup_table_copy(builder->reader, &table);

	if (err)
		return err;
	/* A selection of samples should not give away every cgroup's name. */
	if (builder->draft->of.selection)
		table.census.used = table.info.rows = 0;
	if (table.info.rows)
		err = history_rows_copy(builder->reader, &table, from_ns, interval.to_ns, &rows);
	if (!err && builder->options->view)
		err = view_narrow_cgroups(builder->options->view, &table, &rows);
	if (err)
		return err;
	builder_append(builder, SECTION_CENSUS, &table.census, sizeof(table.census));
	builder_append(builder, SECTION_CGROUPS, table.slots,
		       (1 + table.census.used) * sizeof(*table.slots));
	if (table.info.rows)
		add_history(builder, &table, &rows, from_ns);
	return 0;
}
