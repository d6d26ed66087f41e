// SPDX-License-Identifier: MIT
/*
 * made_up_archive HOURS BUSY_HOURS DIRECTORY FILE: writes an archive of that many hours, with a
 * file for each 10 s. The last 30 windows of the default monitor are stretched to five minutes, and
 * repeated through the last BUSY_HOURS; the files before those have no samples, and are all
 * links to the first, because writing a week of them takes minutes. FILE gets the same five minutes
 * as one snapshot.
 *
 * Only the times of the sampler's rows are changed, not those of other stores or of the cgroups.
 */
#include <err.h>

#include "query/snapshot_list.h"
#include "reader/reader.h"
#include "snapshot/capture.h"

#define WINDOW_NS (10 * NSEC_PER_SEC)
#define WINDOWS	  30ULL
#define PER_HOUR  360

/* 2026-01-05T00:00:00Z, when the archive begins. */
#define EPOCH_NS (1767571200 * NSEC_PER_SEC)

#define for_each_element(type, element, draft, section)                                           \
	for (type *element = (type *)(draft)->sections[section].data;                             \
	     element &&                                                                           \
	     (char *)element < (draft)->sections[section].data + (draft)->sections[section].size; \
	     element++)

static void take(struct names *names, const struct status *status, __u64 from_ns, __u64 windows,
		 struct draft *draft)
{
	const struct capture_options options = {
		.names = names,
		.status = status,
		.query.selector = &(struct selector){},
		.query.interval = { from_ns, from_ns + windows * status->meta.config.window_ns },
		.reason = "archive",
	};

	if (snapshot_take(&options, draft))
		errx(1, "cannot take a snapshot");
	if (draft->of.samples_since_ns != from_ns)
		errx(1, "the monitor does not hold all samples of its last %llu windows", WINDOWS);
}

/* Makes the draft begin at from_ns, and its windows last WINDOW_NS. */
static void move(struct draft *draft, __u64 from_ns)
{
	struct perfpin_snapshot *of = &draft->of;
	const __u64 stretch = WINDOW_NS / of->window_ns, old_ns = of->from_ns;

	for_each_element(struct snapshot_row, row, draft, SECTION_COUNTS)
		row->time_ns = from_ns + (row->time_ns - old_ns) * stretch;
	for_each_element(struct snapshot_row, row, draft, SECTION_SAMPLES)
		row->time_ns = from_ns + (row->time_ns - old_ns) * stretch;
	for_each_element(struct perfpin_bank, bank, draft, SECTION_BANKS)
		bank->profile_since_ns = bank->samples_since_ns = from_ns;
	for_each_element(struct perfpin_meta, meta, draft, SECTION_META)
		meta->started_ns = meta->config.window_ns = WINDOW_NS;
	of->taken_ns = of->to_ns = from_ns + (of->to_ns - old_ns) * stretch;
	of->from_ns = of->samples_since_ns = from_ns;
	of->started_ns = of->window_ns = WINDOW_NS;
	of->epoch_offset_ns = EPOCH_NS - WINDOW_NS;
}

static void save(const struct draft *draft, const char *path)
{
	FILE *file = fopen(path, "we");

	if (!file || snapshot_pack(draft, file) || fclose(file))
		err(1, "%s", path);
}

static void path_of(const struct draft *draft, const char *directory, char path[static PATH_MAX])
{
	char name[NAME_MAX + 1];

	archive_name_format(draft->of.name, (__s64)draft->of.to_ns + draft->of.epoch_offset_ns,
			    name);
	snprintf(path, PATH_MAX, "%s/%s", directory, name);
}

int main(int argc, char **argv)
{
	const struct perfpin_reader_opts opts = { .size = sizeof(opts),
						  .flags = READ_WHOLE_STACKS };
	static struct draft busy[WINDOWS], idle, all;
	static struct status status;
	static struct names names;
	char first[PATH_MAX], path[PATH_MAX];
	__u64 files, busy_files, window_ns, from_ns;

	if (argc != 5)
		errx(2, "give HOURS BUSY_HOURS DIRECTORY FILE");
	files = PER_HOUR * strtoull(argv[1], NULL, 10);
	busy_files = PER_HOUR * strtoull(argv[2], NULL, 10);
	if (perfpin_reader_open(&opts, &names.reader) || status_read(names.reader, &status))
		errx(1, "cannot read the default monitor");
	window_ns = status.meta.config.window_ns;
	if (WINDOW_NS % window_ns)
		errx(1, "the monitor's window must divide 10 s");

	from_ns = 0;
	for (__u32 i = 0; i < status.meta.layout.banks; i++)
		from_ns = MAX(from_ns, rounddown(status.cpus[i].bank.health.sampled_ns, window_ns));
	from_ns -= WINDOWS * window_ns;
	take(&names, &status, from_ns, WINDOWS, &all);
	for (size_t i = 0; i < WINDOWS; i++)
		take(&names, &status, from_ns + i * window_ns, 1, &busy[i]);
	idle.of = busy->of;
	for (int section = SECTION_META; section <= SECTION_STRINGS; section++)
		idle.sections[section] = busy->sections[section];
	move(&all, WINDOW_NS);
	save(&all, argv[4]);

	for (__u64 i = 0; i < files; i++) {
		struct draft *draft = files - i <= busy_files ? &busy[i % WINDOWS] : &idle;

		move(draft, (1 + i) * WINDOW_NS);
		path_of(draft, argv[3], i ? path : first);
		if (!i || draft != &idle)
			save(draft, i ? path : first);
		else if (link(first, path))
			err(1, "%s", path);
	}
	return 0;
}
