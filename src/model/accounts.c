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
		.total = { .usage = *cgroup->total,
			   .pressure = *cgroup->pressure,
			   .memory = *cgroup->memory },
		.own = { .usage = cgroup->slot->own,
			 .pressure = *cgroup->own_pressure,
			 .memory = *cgroup->memory },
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
	struct account idle = { .total = { .usage.cpu_ns = status->total.idle_ns,
					   .pressure = UNKNOWN_PRESSURE,
					   .memory = UNKNOWN_MEMORY },
				.measured = ~0U,
				.selected = true };

	memcpy(idle.total.usage.counters, status->total.idle_counters,
	       sizeof(idle.total.usage.counters));
	for (size_t i = 0; i < PERFPIN_MAX_COUNTERS; i++)
		if (status->meta.config.counters[i].kind == PERFPIN_EVENT_CORE &&
		    !idle.total.usage.counters[i])
			idle.measured &= ~(1U << i);
	if (!*scope || strstr(scope, "/\n"))
		idle.path = (char *)"[idle]";
	return idle;
}

/* windows is NULL for the totals. */
static int read_rows(struct perfpin_reader *reader, struct reading *reading,
		     const struct interval *windows, struct accounts *ret)
{
	const struct perfpin_meta *meta = &reading->accounts.status->meta;
	int err;

	if (!meta->layout.cgroups)
		return log_error(-ENODATA,
				 "monitor '%s' does no accounting; start one with --memory 1M or more, and without --max-cgroups 0",
				 meta->name);
	err = windows ? perfpin_reader_cgroups_between(reader, windows->from_ns, windows->to_ns,
						       add_cgroup, reading) :
			perfpin_reader_cgroups(reader, add_cgroup, reading);
	if (err) {
		accounts_release(&reading->accounts);
		return log_errno(err, "cannot read the cgroups of monitor '%s'", meta->name);
	}
	*ret = reading->accounts;
	return 0;
}

int accounts_read(struct perfpin_reader *reader, const struct status *status,
		  const struct selector *selector, __u32 max_depth, struct accounts *ret)
{
	struct reading reading = { .accounts = { .status = status,
						 .idle = idle_account(status),
						 .time_ns = status_accounts_ns(status) },
				   .selector = selector,
				   .max_depth = max_depth };

	return read_rows(reader, &reading, NULL, ret);
}

int accounts_read_windows(struct perfpin_reader *reader, const struct status *status,
			  const struct selector *selector, __u32 max_depth, struct interval windows,
			  struct accounts *ret)
{
	struct reading reading = { .accounts.status = status,
				   .selector = selector,
				   .max_depth = max_depth };

	return read_rows(reader, &reading, &windows, ret);
}

void accounts_set_past(struct accounts *accounts, struct interval interval)
{
	accounts->is_past = true;
	accounts->time_ns = interval.to_ns;
	accounts->interval_ns = interval.to_ns - interval.from_ns;
	for (size_t i = 0; i < accounts->count; i++)
		accounts->rows[i].growth = *account_running(&accounts->rows[i]);
}

static bool is_ever_known(const struct accounts *accounts, const struct measure *measure)
{
	for (size_t i = 0; i < accounts->count; i++)
		if (measure_is_known(measure, &accounts->rows[i].total, accounts->rows[i].measured))
			return true;
	return false;
}

struct measures accounts_columns(const struct accounts *accounts)
{
	const struct measures all = measures_of(&accounts->status->meta);
	struct measures columns = {};

	for_each_measure(measure, &all)
		if (measure->kind < MEASURE_DELAY || is_ever_known(accounts, measure))
			columns.rows[columns.count++] = *measure;
	return columns;
}

void accounts_release(struct accounts *accounts)
{
	while (accounts->count)
		free(accounts->rows[--accounts->count].path);
	free(TAKE_PTR(accounts->rows));
}

static void set_growth(struct account *row, const struct account *earlier)
{
	row->growth = *account_running(row);
	if (earlier)
		figures_subtract(&row->growth, account_running(earlier));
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
