// SPDX-License-Identifier: MIT
#include "model/exits.h"

#include "base/log.h"
#include "reader/reader.h"

/* A crash this long before a service's end is taken for its cause. */
#define AFTERMATH_NS (10 * (__s64)NSEC_PER_SEC)

struct gathering {
	struct exits *exits;
	const struct part *part;
	__s64 overwritten_ns; /* exits before this time may be missing, or 0 */
};

struct group_key {
	const char *comm;
	const char *place;
	struct perfpin_exit_cause cause;
	const struct function *functions[MAX_NAMED_DEPTH];
};

const char *exits_event(void)
{
	return store_types[PERFPIN_STORE_EXITS].event;
}

void exits_release(struct exits *exits)
{
	free(TAKE_PTR(exits->rows));
	exits->count = 0;
	dict_clear(&exits->groups, NULL);
	dict_clear(&exits->strings, NULL);
	free_symbolizer(&exits->symbolizer);
	exits->symbolizer = NULL;
}

static const char *intern(struct exits *exits, const char *text)
{
	const size_t size = strlen(text) + 1;
	char *copy = dict_get(&exits->strings, text, size, size, NULL);

	return copy ? memcpy(copy, text, size) : NULL;
}

/* Kubernetes restarts a container in a new cgroup of the same pod. */
static const char *place_of(struct exits *exits, const char *cgroup)
{
	struct labels labels;

	labels_of(cgroup, &labels);
	return intern(exits, *labels.of[LABEL_POD] ? labels.of[LABEL_POD] : cgroup);
}

static int find_group(struct exits *exits, const struct perfpin_entry *entry, struct exit_row *row)
{
	struct group_key key = { .comm = row->comm,
				 .place = place_of(exits, entry->cgroup),
				 .cause = row->details.cause };
	struct named_stack stack = {};
	size_t size;
	bool created;

	if (!key.place ||
	    (exits->symbolizer && symbolizer_name_entry(exits->symbolizer, entry, &stack)))
		return -ENOMEM;
	/* The threads of a pool differ only in their numbers. */
	memset(key.cause.thread, 0, sizeof(key.cause.thread));
	size = stack.depth * sizeof(struct function *);
	memcpy(key.functions, stack.functions, size);
	row->group = dict_get(&exits->groups, &key, offsetof(struct group_key, functions) + size,
			      sizeof(*row->group) + size, &created);
	if (row->group && created) {
		*row->group = (struct exit_group){ .first_ns = INT64_MAX,
						   .lacks_table = stack_lacks_table(&entry->user),
						   .is_cut = stack.cut,
						   .depth = stack.depth };
		memcpy(row->group->functions, stack.functions, size);
	}
	return row->group ? 0 : -ENOMEM;
}

/* --comm selects by the name of the process, or by that of the thread. */
static bool is_selected(const struct resolved_query *query, const struct perfpin_exit *exit)
{
	struct perfpin_entry thread = *exit->entry;

	thread.comm = exit->details->cause.thread;
	return query_selects(query, exit->entry) || query_selects(query, &thread);
}

static int add_exit(const struct perfpin_exit *exit, void *context)
{
	const struct gathering *gathering = context;
	const struct status *status = &gathering->part->source->status;
	const struct perfpin_entry *entry = exit->entry;
	struct exits *exits = gathering->exits;
	struct exit_row row;
	int err;

	if (!is_selected(&gathering->part->query, exit))
		return 0;
	row = (struct exit_row){
		.time_ns = status_epoch_ns(status, entry->time_ns),
		.start_ns = status_epoch_ns(status, entry->process_start_ns),
		.count = entry->count,
		.pid = entry->pid,
		.comm = intern(exits, entry->comm),
		.cgroup = intern(exits, entry->cgroup),
		.oom_cgroup = exit->oom_cgroup ? intern(exits, exit->oom_cgroup) : NULL,
		.details = *exit->details,
		.epoch_offset_ns = status->epoch_offset_ns,
	};
	if (!row.comm || !row.cgroup || grow_array(&exits->rows, exits->count, sizeof(row)))
		return -ENOMEM;
	err = find_group(exits, entry, &row);
	if (!err)
		exits->rows[exits->count++] = row;
	return err;
}

static int gather_part(struct part *part, void *context)
{
	const struct status *status = &part->source->status;
	const struct interval interval = part->query.interval;
	struct gathering *gathering = context;
	struct symbolizer *symbolizer = gathering->exits->symbolizer;
	int err;

	gathering->part = part;
	if (symbolizer)
		symbolizer_use(symbolizer, part->source->reader);
	err = perfpin_reader_exits(part->source->reader, interval.from_ns, interval.to_ns, add_exit,
				   gathering);
	if (err)
		return log_errno(err, "cannot read the exits of monitor '%s'", status->meta.name);
	part->since_ns = status->profile_since_ns;
	if (!status->snapshot && part->since_ns > MAX(interval.from_ns, status->earliest_ns))
		gathering->overwritten_ns = status_epoch_ns(status, part->since_ns);
	return 0;
}

static int compare_rows(const void *left, const void *right)
{
	const struct exit_row *a = left, *b = right;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->pid, b->pid);
}

/*
 * Adds up the groups. The kernel numbers the repeats of an exit, so a gap in the numbers tells how
 * many were overwritten between two snapshots.
 */
static int count_groups(struct exits *exits)
{
	struct dict numbers = {}; /* by the time of the first repeat: the latest number so far */
	int err = 0;

	for (size_t i = 0; !err && i < exits->count; i++) {
		struct exit_row *row = &exits->rows[i];
		const struct perfpin_exit_details *details = &row->details;
		__u64 *number = dict_get(&numbers, &details->first_ns, sizeof(details->first_ns),
					 sizeof(*number), NULL);
		__s64 first_ns = row->time_ns;

		if (!number) {
			err = -ENOMEM;
			break;
		}
		if (*number && details->number > *number)
			row->count = details->number - *number;
		else if (row->count > 1)
			first_ns = (__s64)(details->first_ns + row->epoch_offset_ns);
		*number = details->number;
		row->group->count += row->count;
		row->group->first_ns = MIN(row->group->first_ns, first_ns);
		row->group->latest = i;
	}
	dict_clear(&numbers, NULL);
	return err;
}

int exits_focus(struct source *source, struct selector *selector)
{
	int err;

	if (selector->event && !streq(selector->event, exits_event()))
		return log_usage("exits belong to no event; leave out -e");
	selector->event = exits_event();
	err = source_focus(source, selector);
	if (err)
		return err;
	return source->status.store == PERFPIN_STORE_EXITS ? 0 : -ENOMSG;
}

int exits_gather(struct source *source, const struct selector *selector,
		 const struct symbol_options *symbols, struct exits *exits)
{
	struct gathering gathering = { .exits = exits };
	const bool was_quiet = TAKE(source->quiet, source->quiet || !source->snapshots.count);
	int err = symbols && symbolizer_new(symbols, &exits->symbolizer) ? log_oom() : 0;

	if (!err)
		err = source_each(source, selector, false, gather_part, &gathering);
	source->quiet = was_quiet;
	if (err)
		return err;
	if (gathering.overwritten_ns && selector->from_ns && !source->quiet)
		log_warning("some exits before %s have been overwritten; a larger --memory keeps more",
			    format_time(gathering.overwritten_ns).text);
	if (exits->count)
		qsort(exits->rows, exits->count, sizeof(*exits->rows), compare_rows);
	return count_groups(exits) ? log_oom() : 0;
}

static bool is_crash(const struct exit_row *row)
{
	return row->details.cause.kind >= PERFPIN_EXIT_CRASH;
}

/* A command that a service runs, and that fails, is not the service's death. */
const struct exit_row *exits_last_death(const struct exits *exits)
{
	const struct exit_row *death = NULL;

	for (size_t i = exits->count; i--;) {
		const struct exit_row *row = &exits->rows[i];

		if (death && row->time_ns < death->time_ns - AFTERMATH_NS)
			break;
		if (is_crash(row) && (!death || row->cgroup == death->cgroup))
			return row;
		if (!death && !row->details.cause.is_child)
			death = row;
	}
	if (!death && exits->count)
		return &exits->rows[exits->count - 1];
	return death;
}
