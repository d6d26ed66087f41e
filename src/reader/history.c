// SPDX-License-Identifier: MIT
/* Reading the rows of the cgroups' history, and adding them up for an interval. */
#include "reader/private.h"

static const struct perfpin_history_row *shared_row(const struct perfpin_reader *reader,
						    __u64 position)
{
	const struct mapped_array *ring = &reader->history[HISTORY_MAP_ROWS];

	return (void *)((char *)ring->base + position % ring->entries * ring->value_size);
}

/* Returns false if the row is being written or has been replaced. */
static bool copy_row(const struct perfpin_reader *reader, __u64 position,
		     struct perfpin_history_row *row)
{
	const struct perfpin_history_row *shared = shared_row(reader, position);

	/* Both loads are paired with the xchgs in history_row(). */
	if (__atomic_load_n(&shared->position, __ATOMIC_ACQUIRE) != position)
		return false;
	*row = (struct perfpin_history_row){};
	copy_words(row, shared, PERFPIN_HISTORY_ROW_SIZE(reader->layout.counters));
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return __atomic_load_n(&shared->position, __ATOMIC_RELAXED) == position;
}

static __u64 rows_kept(const struct perfpin_history_info *info)
{
	return MIN(info->head, info->rows);
}

/* Once the ring has wrapped, the window of its oldest row has lost others. */
static __u64 complete_since(const struct perfpin_reader *reader,
			    const struct perfpin_history_info *info)
{
	const __u64 since_ns = MAX(info->since_ns, info->complete_since_ns);
	struct perfpin_history_row row;

	for (__u64 age = rows_kept(info); age--;) {
		const __u64 position = info->head - age;

		if (copy_row(reader, position, &row))
			return position == 1 ? since_ns :
					       MAX(since_ns, row.time_ns + reader->window_ns);
	}
	return since_ns;
}

/* Whether the path that has this slot had it at that time. */
static bool had_slot(const struct cgroup_table *table, __u32 slot, __u64 time_ns)
{
	return slot && table->stats[slot].since_ns && table->stats[slot].since_ns <= time_ns;
}

static int compare_rows(const void *left, const void *right)
{
	const struct perfpin_history_row *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return COMPARE(a->time_ns, b->time_ns);
	return COMPARE(a->updated_ns, b->updated_ns);
}

/*
 * A cgroup's last row is written when it is removed, which is after its children are. So going back
 * in time, a parent's heir is known before its children need it.
 */
static int find_heirs(const struct cgroup_table *table, struct history_rows *rows)
{
	AUTO(free_ptr) __u32 *heirs = calloc(table->census.used + 1, sizeof(*heirs));

	if (!heirs)
		return -ENOMEM;
	for (size_t i = rows->count; i--;) {
		struct perfpin_history_row *row = &rows->all[i];

		if (had_slot(table, row->slot, row->updated_ns))
			continue;
		if (!had_slot(table, row->parent, row->updated_ns))
			row->parent = heirs[row->parent];
		if (row->slot)
			heirs[row->slot] = row->parent;
		row->slot = 0;
		row->memory = UNKNOWN_MEMORY;
	}
	return 0;
}

static int copy_since(const struct perfpin_reader *reader, const struct cgroup_table *table,
		      __u64 from_ns, struct history_rows *rows)
{
	AUTO(free_ptr) bool *has_earlier = calloc(table->census.used + 1, sizeof(*has_earlier));
	struct perfpin_history_row row;

	if (!has_earlier)
		return -ENOMEM;
	for (__u64 age = 0; age < rows_kept(&table->info); age++) {
		if (!copy_row(reader, table->info.head - age, &row) ||
		    row.updated_ns < table->info.since_ns || row.slot > table->census.used ||
		    row.parent > table->census.used)
			continue;
		if (row.time_ns < from_ns && (!had_slot(table, row.slot, row.updated_ns) ||
					      table->stats[row.slot].memory_changed_ns < from_ns ||
					      TAKE(has_earlier[row.slot], true)))
			continue;
		if (grow_array(&rows->all, rows->count, sizeof(row)))
			return -ENOMEM;
		rows->all[rows->count++] = row;
	}
	return 0;
}

int history_rows_copy(const struct perfpin_reader *reader, const struct cgroup_table *table,
		      __u64 from_ns, __u64 to_ns, struct history_rows *rows)
{
	int err;

	if (!table->info.rows)
		return -ENODATA;
	err = copy_since(reader, table, from_ns, rows);
	if (err)
		return err;
	rows->since_ns = complete_since(reader, &table->info);
	if (rows->count)
		qsort(rows->all, rows->count, sizeof(*rows->all), compare_rows);
	err = find_heirs(table, rows);
	while (rows->count && rows->all[rows->count - 1].time_ns >= to_ns)
		rows->count--;
	return err;
}

void history_rows_release(struct history_rows *rows)
{
	free(TAKE_PTR(rows->all));
}

/* What is not measured in the totals is not in the interval either. */
static void clear_pressure(struct perfpin_pressure *pressure)
{
	pressure->run_queue_ns &= PERFPIN_NOT_MEASURED;
	pressure->throttled_ns &= PERFPIN_NOT_MEASURED;
	pressure->oom_kills &= PERFPIN_NOT_MEASURED;
}

static void clear_totals(struct cgroup_table *table, __u64 from_ns)
{
	for (__u32 i = 1; i <= table->census.used; i++) {
		struct perfpin_cgroup_stats *stats = &table->stats[i];

		table->slots[i].own = table->slots[i].evicted = (struct perfpin_usage){};
		clear_pressure(&stats->own);
		clear_pressure(&stats->evicted);
		if (stats->memory_changed_ns >= from_ns)
			stats->memory = UNKNOWN_MEMORY;
		stats->memory.peak_bytes = stats->memory.bytes;
	}
}

static void add_row(struct cgroup_table *table, const struct perfpin_history_row *row)
{
	struct perfpin_cgroup_stats *stats = &table->stats[row->slot];
	const __u64 peak_bytes = figure_max(stats->memory.peak_bytes, row->memory.peak_bytes);

	if (!row->slot) {
		usage_add(&table->slots[row->parent].evicted, &row->usage, 1);
		pressure_add(&table->stats[row->parent].evicted, &row->pressure);
		return;
	}
	usage_add(&table->slots[row->slot].own, &row->usage, 1);
	pressure_add(&stats->own, &row->pressure);
	stats->memory = row->memory;
	stats->memory.peak_bytes = figure_max(peak_bytes, row->memory.bytes);
}

int history_narrow(const struct perfpin_reader *reader, struct cgroup_table *table, __u64 from_ns,
		   __u64 to_ns, bool *has_rows)
{
	AUTO(history_rows_release) struct history_rows rows = {};
	int err = history_rows_copy(reader, table, from_ns, to_ns, &rows);

	if (err)
		return err;
	clear_totals(table, from_ns);
	for (size_t i = 0; i < rows.count; i++) {
		const struct perfpin_history_row *row = &rows.all[i];
		struct perfpin_memory *memory = &table->stats[row->slot].memory;

		if (row->time_ns >= from_ns) {
			add_row(table, row);
			has_rows[row->slot ?: row->parent] = true;
		} else {
			*memory = row->memory;
			memory->peak_bytes = memory->bytes;
		}
	}
	return 0;
}

int perfpin_reader_history_since(struct perfpin_reader *reader, __u64 *ret_ns)
{
	struct perfpin_history_info info = {};
	int err = history_read_info(reader, &info);

	if (err)
		return err;
	if (!info.rows)
		return -ENODATA;
	*ret_ns = complete_since(reader, &info);
	return 0;
}

const char *cgroup_table_path(const struct cgroup_table *table, __u32 index,
			      char buffer[static PATH_MAX])
{
	char *start = buffer + PATH_MAX - 1;

	*start = '\0';
	for (; table->slots[index].parent; index = table->slots[index].parent) {
		const size_t length = strlen(table->slots[index].name);

		if ((size_t)(start - buffer) <= length)
			return NULL;
		start = memcpy(start - length, table->slots[index].name, length);
		*--start = '/';
	}
	if (!index)
		return NULL;
	return *start ? start : "/";
}

int perfpin_reader_history(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns,
			   perfpin_history_fn visit, void *context)
{
	AUTO(cgroup_table_release) struct cgroup_table table = {};
	AUTO(history_rows_release) struct history_rows rows = {};
	int err = cgroup_table_copy(reader, &table);
	char buffer[PATH_MAX];

	if (err)
		return err;
	err = history_rows_copy(reader, &table, from_ns, to_ns, &rows);
	for (size_t i = 0; !err && i < rows.count; i++) {
		const struct perfpin_history_row *row = &rows.all[i];
		const char *path = cgroup_table_path(&table, row->slot ?: row->parent, buffer);

		if (path && row->time_ns >= from_ns)
			err = visit(path, row, context);
	}
	return err;
}
