// SPDX-License-Identifier: MIT
/* Reading only the files of an archive that a query needs, and only their counts. */
#include <fcntl.h>

#include "base/files.h"
#include "fake_monitor.h"
#include "logged.h"
#include "model/report.h"
#include "snapshot/capture.h"
#include "unit.h"

#define FILES 60

/* The wall clock steps this far between files, since the fake monitor's windows are so short. */
#define STEP_NS	 ((__s64)NSEC_PER_SEC * 60 * 10)
#define EPOCH_NS ((__s64)NSEC_PER_SEC * 1700000000)

struct archive {
	char directory[32];
	char paths[FILES][PATH_MAX];
};

static __s64 begin_of(int file)
{
	return EPOCH_NS + file * STEP_NS + (__s64)(1 + file) * FAKE_WINDOW_NS;
}

static __s64 end_of(int file)
{
	return begin_of(file) + FAKE_WINDOW_NS;
}

/* File N has one window, with N + 1 samples that are 10 ns apart. */
static void write_file(struct archive *archive, int file)
{
	const __u64 from_ns = (1ULL + file) * FAKE_WINDOW_NS;
	AUTO(fake_release) struct fake_monitor fake;
	AUTO(status_release) struct status status = {};
	AUTO(draft_release) struct draft draft = {};
	AUTO(names_clear) struct names names = { .symbol_options.cache_only = true };
	const struct capture_options options = {
		.names = &names,
		.status = &status,
		.query = { .selector = &(struct selector){},
			   .interval = { from_ns, from_ns + FAKE_WINDOW_NS } },
		.reason = "archive",
	};
	AUTO(close_file) FILE *out = NULL;
	char name[NAME_MAX + 1];

	fake_create(&fake);
	strcpy(fake.meta->name, "web");
	for (__u64 i = 0; i <= (__u64)file; i++)
		fake_sample(&fake, from_ns + 10 * i, 1, "comm", "file", i % 3);
	assert_int_equal(fake_open(&fake), 0);
	names.reader = fake.reader;
	assert_int_equal(status_read(fake.reader, &status), 0);
	assert_int_equal(snapshot_take(&options, &draft), 0);
	draft.of.epoch_offset_ns = EPOCH_NS + file * STEP_NS;
	archive_name_format("web", end_of(file), name);
	assert_int_equal(format_path(archive->paths[file], "%s/%s", archive->directory, name), 0);
	out = fopen(archive->paths[file], "we");
	assert_non_null(out);
	assert_int_equal(snapshot_pack(&draft, out), 0);
}

static void archive_create(struct archive *archive)
{
	assert_non_null(mkdtemp(strcpy(archive->directory, "/tmp/perfpin.XXXXXX")));
	for (int file = 0; file < FILES; file++)
		write_file(archive, file);
}

static void archive_remove(struct archive *archive)
{
	for_each_row(path, archive->paths)
		unlink(*path);
	rmdir(archive->directory);
}

static void damage(const char *path, off_t offset)
{
	AUTO(close_fd) int fd = open(path, O_WRONLY | O_CLOEXEC);

	assert_int_equal(pwrite(fd, "damage", 6, offset), 6);
}

static int count_samples(const struct archive *archive, __s64 from_ns, __s64 to_ns)
{
	const struct source_options inputs = { .inputs = { (const char *[]){ archive->directory },
							   1 } };
	struct selector selector = { .from_ns = from_ns, .to_ns = to_ns };
	const struct report_options options = {};
	AUTO(source_close) struct source source = {};
	AUTO(profiles_release) struct profiles profiles = {};

	if (source_open(&inputs, &source) || source_focus(&source, &selector) ||
	    profiles_init(&profiles, &source.status.meta, &options) ||
	    source_gather(&source, &selector, &profiles))
		return -1;
	return (int)profiles.of->root.total.samples;
}

static int samples_of(int first, int last)
{
	return (first + last + 2) * (last - first + 1) / 2;
}

TEST(a_name_gives_back_its_time)
{
	char name[NAME_MAX + 1], monitor[PERFPIN_NAME_SIZE];
	__u64 seed = 1;
	__s64 parsed_ns;

	/* Every day until 2261. The name is made by the C library's calendar. */
	for (__s64 day = 0; day < 106650; day++) {
		const __s64 day_ns = 86400 * (__s64)NSEC_PER_SEC;
		const __s64 end_ns = day * day_ns + (__s64)next_random(&seed) % day_ns;

		archive_name_format("a-b_c", end_ns, name);
		assert_true(archive_name_parse(name, monitor, &parsed_ns));
		assert_int_equal(parsed_ns, end_ns);
	}
	assert_string_equal(monitor, "a-b_c");
}

TEST(other_names_are_not_taken_for_an_archive_s)
{
	static const char *const names[] = {
		"",
		"web.snap",
		"web.20260229T000000.000000000Z.snap",
		"web.20261301T000000.000000000Z.snap",
		"web.20260100T000000.000000000Z.snap",
		"web.20260101T240000.000000000Z.snap",
		"web.19691231T000000.000000000Z.snap",
		"web.99990101T000000.000000000Z.snap",
		"web.2026010xT000000.000000000Z.snap",
		"web.20260101T000000.000000000Z.snap.a1b2c3",
		"web.20260101T000000.000000000Z.oom.a.service.snap",
	};
	char monitor[PERFPIN_NAME_SIZE];
	__s64 end_ns;

	for_each_row(name, names)
		assert_false(archive_name_parse(*name, monitor, &end_ns));
}

TEST(the_file_after_a_long_gap_is_selected)
{
	__s64 ends_ns[] = { 300 * STEP_NS, 1 * STEP_NS, 200 * STEP_NS, 3 * STEP_NS, 2 * STEP_NS };
	struct archive_names names = { .ends_ns = ends_ns, .count = ARRAY_SIZE(ends_ns) };

	assert_int_equal(archive_names_select(&names, 2 * STEP_NS, 4 * STEP_NS), 2);
	assert_int_equal(ends_ns[0], 200 * STEP_NS);
	assert_int_equal(ends_ns[1], 3 * STEP_NS);
}

TEST(any_interval_of_an_archive_is_exact)
{
	AUTO(archive_remove) struct archive archive;

	archive_create(&archive);
	assert_int_equal(WITH_LOG(count_samples(&archive, 0, 0)), samples_of(0, FILES - 1));
	assert_int_equal(WITH_LOG(count_samples(&archive, 0, end_of(5))), samples_of(0, 5));
	assert_int_equal(WITH_LOG(count_samples(&archive, begin_of(50), 0)),
			 samples_of(50, FILES - 1));
	/* The outer files are split, which takes their single samples. */
	assert_int_equal(WITH_LOG(count_samples(&archive, begin_of(20) + 25, begin_of(30) + 45)),
			 samples_of(20, 29) - 3 + 5);
	assert_int_equal(WITH_LOG(count_samples(&archive, 1, 2)), 0);
	assert_non_null(strstr(logged_text, "none of the snapshots"));
}

TEST(files_far_from_the_interval_are_not_read)
{
	AUTO(archive_remove) struct archive archive;

	archive_create(&archive);
	damage(archive.paths[18], 20);
	damage(archive.paths[40], 20);
	assert_int_equal(WITH_LOG(count_samples(&archive, begin_of(20), end_of(30))),
			 samples_of(20, 30));
	assert_null(strstr(logged_text, "corrupt"));
	assert_int_equal(WITH_LOG(count_samples(&archive, 0, 0)),
			 samples_of(0, FILES - 1) - 19 - 41);
	assert_non_null(strstr(logged_text, "corrupt"));
}

TEST(a_corrupt_file_costs_only_its_own_samples)
{
	static const int damaged[] = { 0, 33, FILES - 1 };

	for_each_row(file, damaged) {
		AUTO(archive_remove) struct archive archive;

		archive_create(&archive);
		damage(archive.paths[*file], sizeof(struct snapshot_header) + 100);
		assert_int_equal(WITH_LOG(count_samples(&archive, 0, 0)),
				 samples_of(0, FILES - 1) - samples_of(*file, *file));
		assert_non_null(strstr(logged_text, archive.paths[*file]));
	}
}

TEST(names_that_do_not_fit_their_files_are_not_trusted)
{
	AUTO(archive_remove) struct archive archive;

	archive_create(&archive);
	assert_int_equal(renameat2(AT_FDCWD, archive.paths[10], AT_FDCWD, archive.paths[FILES - 1],
				   RENAME_EXCHANGE),
			 0);
	assert_int_equal(WITH_LOG(count_samples(&archive, begin_of(50), 0)),
			 samples_of(50, FILES - 1));
}

TEST(counts_are_unpacked_without_the_single_samples)
{
	AUTO(archive_remove) struct archive archive;
	AUTO(close_reader) struct perfpin_reader *reader = NULL;

	archive_create(&archive);
	assert_int_equal(reader_open_counts(archive.paths[9], &reader), 0);
	assert_int_equal(COUNT_OF(reader->snapshot, COUNTS), 3);
	assert_int_equal(COUNT_OF(reader->snapshot, SAMPLES), 0);
}

RUN_TESTS()
