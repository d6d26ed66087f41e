// SPDX-License-Identifier: MIT
#include "top/history.h"

#include "base/cgroups.h"
#include "base/dict.h"

/* About 30 MiB. */
#define MAX_LINES    100000
#define MAX_READINGS 3600

static void reading_clear(struct reading *reading)
{
	while (reading->count)
		free(reading->lines[--reading->count].path);
	free(reading->lines);
	*reading = (struct reading){};
}

void history_release(struct history *history)
{
	while (history->count)
		reading_clear(&history->watched[--history->count]);
	free(history->watched);
	reading_clear(&history->recalled);
}

static int add_line(struct reading *reading, const char *path, struct line line)
{
	line.path = strdup(path);
	if (!line.path || grow_array(&reading->lines, reading->count, sizeof(line))) {
		free(line.path);
		return -ENOMEM;
	}
	reading->lines[reading->count++] = line;
	return 0;
}

static int reading_fill(struct reading *reading, const struct accounts *accounts)
{
	int err = 0;

	reading->interval = (struct interval){ .from_ns = accounts->time_ns - accounts->interval_ns,
					       .to_ns = accounts->time_ns };
	for (const struct account *row = accounts->rows;
	     !err && row < accounts->rows + accounts->count; row++) {
		const __u64 removed_ns = row->slot.removed_ns;

		if (!removed_ns || removed_ns > reading->interval.from_ns)
			err = add_line(reading, row->path,
				       (struct line){ .used = row->growth,
						      .measured = row->measured,
						      .removed = removed_ns });
	}
	return err;
}

int history_add(struct history *history, const struct accounts *accounts)
{
	AUTO(reading_clear) struct reading reading = {};
	int err = grow_array(&history->watched, history->count, sizeof(reading));

	if (err)
		return err;
	err = reading_fill(&reading, accounts);
	if (err)
		return err;
	history->lines += reading.count;
	history->watched[history->count++] = TAKE(reading, (struct reading){});
	while (history->count > 1 &&
	       (history->count > MAX_READINGS || history->lines > MAX_LINES)) {
		history->lines -= history->watched->count;
		reading_clear(history->watched);
		memmove(history->watched, history->watched + 1, --history->count * sizeof(reading));
	}
	return 0;
}

struct reading *history_find(struct history *history, __u64 time_ns)
{
	for (struct reading *reading = history->watched;
	     reading < history->watched + history->count; reading++)
		if (time_ns >= reading->interval.from_ns && time_ns < reading->interval.to_ns)
			return reading;
	return NULL;
}

__u32 first_clock(const struct perfpin_meta *meta)
{
	__u32 event = 0;

	while (event < meta->layout.events &&
	       meta->config.events[event].kind != PERFPIN_EVENT_CLOCK)
		event++;
	return event;
}

struct recall {
	const struct perfpin_config *config;
	const struct selector *selector;
	__u32 event;
	struct reading reading;
	struct dict numbers; /* path -> 1 + the index of its line */
};

static void recall_release(struct recall *recall)
{
	reading_clear(&recall->reading);
	dict_clear(&recall->numbers, NULL);
}

static int recall_entry(const struct perfpin_entry *entry, void *context)
{
	struct recall *recall = context;
	char path[PATH_MAX];

	/* Pid 0 is the idle task. */
	if (entry->event != recall->event || !entry->pid)
		return 0;
	snprintf(path, sizeof(path), "%s", entry->cgroup);
	while (*path == '/' && cgroup_in_scope(path, recall->config->cgroups) &&
	       selector_matches_cgroup(recall->selector, path)) {
		size_t *number =
			dict_get(&recall->numbers, path, strlen(path), sizeof(*number), NULL);
		char *slash = strrchr(path, '/');

		if (!number || (!*number && add_line(&recall->reading, path, (struct line){})))
			return -ENOMEM;
		*number = *number ?: recall->reading.count;
		recall->reading.lines[*number - 1].used.usage.cpu_ns += entry->weight;
		slash[slash == path && slash[1]] = '\0';
	}
	return 0;
}

static int recall_samples(struct perfpin_reader *reader, const struct status *status,
			  const struct selector *selector, struct interval interval,
			  struct reading *ret)
{
	const struct perfpin_meta *meta = &status->meta;
	AUTO(recall_release)
	struct recall recall = { .config = &meta->config,
				 .selector = selector,
				 .event = first_clock(meta),
				 .reading = { .interval = interval, .from_samples = true } };
	int err;

	if (recall.event == meta->layout.events || interval.from_ns < status->profile_since_ns)
		return -ENODATA;
	err = perfpin_reader_counts(reader, rounddown(interval.from_ns, meta->config.window_ns),
				    interval.to_ns, recall_entry, &recall);
	if (!err)
		*ret = TAKE(recall.reading, (struct reading){});
	return err;
}

static int recall_accounts(struct perfpin_reader *reader, const struct status *status,
			   const struct selector *selector, struct interval interval,
			   struct reading *reading)
{
	const struct interval windows = {
		.from_ns = rounddown(interval.from_ns, status->meta.config.window_ns),
		.to_ns = interval.to_ns,
	};
	AUTO(accounts_release) struct accounts accounts = {};
	__u64 since_ns;
	int err = perfpin_reader_history_since(reader, &since_ns);

	if (err)
		return err;
	if (since_ns >= interval.to_ns)
		return -ENODATA;
	err = accounts_read_windows(reader, status, selector, UINT32_MAX, windows, &accounts);
	if (err)
		return err;
	interval.from_ns = MAX(interval.from_ns, since_ns);
	accounts_set_past(&accounts, interval);
	return reading_fill(reading, &accounts);
}

int history_recall(struct history *history, struct perfpin_reader *reader,
		   const struct status *status, const struct selector *selector,
		   struct interval interval)
{
	const __u64 window_ns = status->meta.config.window_ns;
	AUTO(reading_clear) struct reading reading = {};
	int err;

	if (interval.to_ns <= status->meta.started_ns || interval.from_ns >= status->now_ns)
		return -ENODATA;
	interval.from_ns = MAX(rounddown(interval.from_ns, window_ns), status->meta.started_ns);
	interval.to_ns =
		MIN(roundup(MIN(interval.to_ns, status->now_ns), window_ns), status->now_ns);
	err = recall_accounts(reader, status, selector, interval, &reading);
	if (err == -ENODATA)
		err = recall_samples(reader, status, selector, interval, &reading);
	if (err)
		return err;
	reading_clear(&history->recalled);
	history->recalled = TAKE(reading, (struct reading){});
	return 0;
}
