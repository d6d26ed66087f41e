// SPDX-License-Identifier: MIT
#include "fake_monitor.h"
#include "snapshot/capture.h"
#include "symbols/symbolizer.h"
#include "unit.h"

struct digest {
	__u64 count;
	__u64 lost;
	__u64 sum;
	__u64 stop_after;
};

static int digest_entry(const struct perfpin_entry *entry, void *context)
{
	struct digest *digest = context;

	digest->lost += entry->lost;
	if (entry->lost)
		return 0;
	digest->count += entry->count;
	digest->sum += entry->count *
		       (entry->time_ns * entry->pid + strlen(entry->comm) + strlen(entry->cgroup));
	for (__u32 i = 0; i < entry->user.depth; i++) {
		const struct perfpin_frame *frame = &entry->user.frames[i];

		digest->sum += entry->count * (frame->offset << i) +
			       (frame->file ? strlen(frame->file->path) * entry->count : 0) +
			       (frame->symbol ? strlen(frame->symbol) : 0);
	}
	return digest->count == digest->stop_after;
}

static struct digest digest_all(struct perfpin_reader *reader, bool samples)
{
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	struct digest digest = {};

	assert_int_equal(perfpin_cursor_open(reader, 0, &cursor), 0);
	assert_int_equal(samples ? perfpin_cursor_read(cursor, digest_entry, &digest) :
				   perfpin_reader_counts(reader, 0, UINT64_MAX, digest_entry,
							 &digest),
			 0);
	return digest;
}

static void fill(struct fake_monitor *fake, __u64 count)
{
	while (count--) {
		__u64 number = fake->health->stored + 1;

		fake_sample(fake, 70 * number, 1 + number % 3, "comm", "file", number % 5);
	}
}

static void take(struct fake_monitor *fake, struct interval interval, struct draft *draft)
{
	AUTO(status_release) struct status status = {};
	AUTO(names_clear)
	struct names names = { .reader = fake->reader, .symbol_options.cache_only = true };

	assert_int_equal(status_read(fake->reader, &status), 0);
	assert_int_equal(snapshot_take(&(struct capture_options){ .names = &names,
								  .status = &status,
								  .query.selector =
									  &(struct selector){},
								  .query.interval = interval,
								  .reason = "test" },
				       draft),
			 0);
}

static int open_file(FILE *file, struct perfpin_reader **ret)
{
	char path[32];

	fflush(file);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));
	return perfpin_reader_open(&(struct perfpin_reader_opts){ .size = sizeof(
									  struct perfpin_reader_opts),
								  .snapshot = path },
				   ret);
}

static int open_draft(const struct draft *draft, struct perfpin_reader **ret)
{
	AUTO(close_file) FILE *file = tmpfile();

	assert_int_equal(snapshot_pack(draft, file), 0);
	return open_file(file, ret);
}

#define assert_same(a, b) \
	assert_true((a).count == (b).count && (a).lost == (b).lost && (a).sum == (b).sum)

TEST(a_snapshot_has_what_the_monitor_had_and_had_lost)
{
	AUTO(close_reader) struct perfpin_reader *saved = NULL;
	AUTO(fake_release) struct fake_monitor fake;
	AUTO(draft_release) struct draft draft = {};

	fake_create(&fake);
	fill(&fake, 1000);
	assert_int_equal(fake_open(&fake), 0);
	take(&fake, (struct interval){ .from_ns = 0, .to_ns = FOREVER }, &draft);
	assert_int_equal(open_draft(&draft, &saved), 0);
	assert_same(digest_all(saved, true), digest_all(fake.reader, true));
	assert_same(digest_all(saved, false), digest_all(fake.reader, false));
	assert_true(digest_all(saved, true).lost > 700);
	assert_int_equal(perfpin_reader_snapshot(saved)->flags, PERFPIN_SNAPSHOT_LEFTOVERS);
}

struct naming {
	struct symbolizer *symbolizer;
	const char *file;
	size_t entries;
};

static int check_names(const struct perfpin_entry *entry, void *context)
{
	struct naming *naming = context;
	struct named_stack stack;
	char expected[32];

	assert_int_equal(symbolizer_name_entry(naming->symbolizer, entry, &stack), 0);
	assert_int_equal(stack.depth, 2);
	for (size_t i = 0; i < stack.depth; i++) {
		snprintf(expected, sizeof(expected), "%s+0x%zx", naming->file, entry->pid + i);
		assert_string_equal(stack.functions[i]->name, expected);
	}
	naming->entries++;
	return 0;
}

TEST(the_same_index_is_another_frame_in_the_next_snapshot)
{
	AUTO(free_symbolizer) struct symbolizer *symbolizer = NULL;

	assert_int_equal(symbolizer_new(&(struct symbol_options){}, &symbolizer), 0);
	for (__u32 round = 0; round < 4; round++) {
		struct naming naming = { .symbolizer = symbolizer, .file = round % 2 ? "a" : "b" };
		AUTO(close_reader) struct perfpin_reader *saved = NULL;
		AUTO(fake_release) struct fake_monitor fake;
		AUTO(draft_release) struct draft draft = {};

		fake_create(&fake);
		for (__u32 pid = 1 + round; pid <= 5 + round; pid++)
			fake_sample(&fake, pid, pid, "comm", naming.file, pid);
		assert_int_equal(fake_open(&fake), 0);
		take(&fake, (struct interval){ .from_ns = 0, .to_ns = FOREVER }, &draft);
		assert_int_equal(open_draft(&draft, &saved), 0);
		symbolizer_use(symbolizer, saved);
		assert_int_equal(perfpin_reader_counts(saved, 0, FOREVER, check_names, &naming), 0);
		assert_int_equal(naming.entries, 5);
	}
}

TEST(cuts_anywhere_add_up_to_the_whole)
{
	AUTO(fake_release) struct fake_monitor fake;
	struct digest sums[2] = {};
	__u64 seed = 2;

	fake_create(&fake);
	fill(&fake, 100);
	assert_int_equal(fake_open(&fake), 0);
	for (__u64 from = 0, to; from <= 7000; from = to) {
		AUTO(close_reader) struct perfpin_reader *saved = NULL;
		AUTO(draft_release) struct draft draft = {};

		to = from + 2 + next_random(&seed) % (from < 3000 ? 300 : 2500);
		take(&fake, (struct interval){ .from_ns = from, .to_ns = to }, &draft);
		assert_int_equal(open_draft(&draft, &saved), 0);
		assert_int_equal(perfpin_reader_snapshot(saved)->from_ns, MAX(from, 1));
		for (int samples = 0; samples < 2; samples++) {
			sums[samples].count += digest_all(saved, samples).count;
			sums[samples].sum += digest_all(saved, samples).sum;
		}
	}
	assert_same(sums[0], digest_all(fake.reader, false));
	assert_same(sums[1], digest_all(fake.reader, true));
}

TEST(a_saved_cursor_goes_on_where_it_was_and_knows_its_loss)
{
	AUTO(close_cursor) struct perfpin_cursor *first = NULL, *second = NULL;
	AUTO(fake_release) struct fake_monitor fake, other;
	struct digest digest = { .stop_after = 30 };
	char saved[256];
	size_t size = 0;

	fake_create(&fake);
	fill(&fake, 50);
	assert_int_equal(fake_open(&fake), 0);
	assert_int_equal(perfpin_cursor_open(fake.reader, 0, &first), 0);
	assert_int_equal(perfpin_cursor_read(first, digest_entry, &digest), 1);
	assert_int_equal(perfpin_cursor_save(first, saved, &size), -ERANGE);
	assert_int_equal(perfpin_cursor_save(first, saved, &size), 0);

	fill(&fake, 950);
	assert_int_equal(perfpin_cursor_resume(fake.reader, saved, size - 1, &second), -EBADMSG);
	assert_int_equal(perfpin_cursor_resume(fake.reader, saved, size, &second), 0);
	assert_int_equal(perfpin_cursor_wait(second, -1), 0);
	assert_int_equal(perfpin_cursor_read(second, digest_entry, &digest), 0);
	assert_int_equal(digest.count + digest.lost, 1000);
	assert_int_equal(perfpin_cursor_wait(second, 1), -ETIMEDOUT);
	fake.meta->generation = 0;
	assert_int_equal(perfpin_cursor_wait(second, -1), -ESHUTDOWN);

	fake_create(&other);
	other.meta->started_ns++;
	assert_int_equal(fake_open(&other), 0);
	assert_int_equal(perfpin_cursor_resume(other.reader, saved, size, &second), -ESTALE);
}

static int ignore_cgroup(const struct perfpin_cgroup *cgroup, void *context)
{
	return 0;
}

/* The checksums are right, so only the checks of each reference can catch the damage. */
TEST(a_forged_snapshot_is_refused_or_harmless)
{
	AUTO(fake_release) struct fake_monitor fake;
	AUTO(draft_release) struct draft draft = {};
	unsigned int refused = 0;
	__u64 seed = 5;

	fake_create(&fake);
	fill(&fake, 10);
	assert_int_equal(fake_open(&fake), 0);
	take(&fake, (struct interval){ .from_ns = 0, .to_ns = FOREVER }, &draft);
	for (int round = 0; round < 80 * SECTIONS; round++) {
		AUTO(close_reader) struct perfpin_reader *saved = NULL;
		struct column *section = &draft.sections[SECTION_META + round % (SECTIONS - 1)];
		size_t at = round % (SECTIONS - 1) ?
				    next_random(&seed) % MAX(section->size, 1) :
				    offsetof(struct perfpin_meta, layout) +
					    next_random(&seed) % sizeof(struct perfpin_layout);
		unsigned char flip = 1 << next_random(&seed) % 8;

		if (!section->size)
			continue;
		((unsigned char *)section->data)[at] ^= flip;
		if (open_draft(&draft, &saved)) {
			refused++;
		} else {
			digest_all(saved, true);
			digest_all(saved, false);
			assert_int_equal(perfpin_reader_cgroups(saved, ignore_cgroup, NULL), 0);
		}
		((unsigned char *)section->data)[at] ^= flip;
	}
	assert_in_range(refused, 100, 1000);
}

TEST(a_size_beyond_the_limit_is_refused_before_anything_is_unpacked)
{
	struct snapshot_header header = { .magic = SNAPSHOT_MAGIC,
					  .version = SNAPSHOT_VERSION,
					  .unpacked_size = PERFPIN_MAX_SNAPSHOT_SIZE + 1 };
	AUTO(close_file) FILE *file = tmpfile();
	struct perfpin_reader *saved = NULL;

	header.header_crc = snapshot_header_crc(&header);
	fwrite(&header, sizeof(header), 1, file);
	assert_int_equal(open_file(file, &saved), -EFBIG);
}

/* Makes a second fake monitor's rings a store of the first, which then owns its reader. */
static void add_store(struct fake_monitor *fake, struct fake_monitor *rings)
{
	fake_create(rings);
	fill(rings, 30);
	assert_int_equal(fake_open(rings), 0);
	rings->reader->store = PERFPIN_STORE_MEMORY;
	fake->reader->stores[PERFPIN_STORE_MEMORY] = rings->reader;
}

TEST(a_store_is_nested_in_the_snapshot_and_keeps_its_own_rows)
{
	AUTO(close_reader) struct perfpin_reader *saved = NULL;
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	AUTO(fake_release) struct fake_monitor fake;
	AUTO(draft_release) struct draft draft = {};
	const struct column *position = &draft.cursors[PERFPIN_STORE_MEMORY];
	struct perfpin_reader *store;
	struct fake_monitor rings;

	fake_create(&fake);
	fill(&fake, 10);
	assert_int_equal(fake_open(&fake), 0);
	add_store(&fake, &rings);
	take(&fake, (struct interval){ .from_ns = 0, .to_ns = FOREVER }, &draft);
	assert_int_equal(open_draft(&draft, &saved), 0);
	assert_int_equal(reader_open_store(saved, PERFPIN_STORE_WAITS, &store), -ENOMSG);
	assert_int_equal(reader_open_store(saved, PERFPIN_STORE_MEMORY, &store), 0);
	assert_int_equal(digest_all(saved, true).count, 10);
	assert_int_equal(digest_all(store, true).count, 30);
	assert_same(digest_all(store, false), digest_all(rings.reader, false));

	assert_int_equal(perfpin_cursor_resume(fake.reader, position->data, position->size,
					       &cursor),
			 -ESTALE);
	assert_int_equal(perfpin_cursor_resume(rings.reader, position->data, position->size,
					       &cursor),
			 0);
}

TEST(a_corrupt_store_is_refused_and_the_rest_of_the_snapshot_still_opens)
{
	AUTO(fake_release) struct fake_monitor fake;
	AUTO(draft_release) struct draft draft = {};
	struct column *nested = &draft.sections[SECTION_MEMORY];
	struct fake_monitor rings;

	fake_create(&fake);
	assert_int_equal(fake_open(&fake), 0);
	add_store(&fake, &rings);
	take(&fake, (struct interval){ .from_ns = 0, .to_ns = FOREVER }, &draft);
	while (nested->size > 100) {
		AUTO(close_reader) struct perfpin_reader *saved = NULL;
		struct perfpin_reader *store;

		nested->size -= 97;
		assert_int_equal(open_draft(&draft, &saved), 0);
		assert_int_equal(reader_open_store(saved, PERFPIN_STORE_MEMORY, &store), -EBADMSG);
	}
}

TEST(details_that_lie_outside_their_section_are_refused)
{
	static const struct {
		__u64 size;
		__u32 reference;
		int err;
	} cases[] = { { 8, 1, 0 },
		      { 9, 1, -EBADMSG },
		      { 8, 2, -EBADMSG },
		      { 8, 3, -EBADMSG },
		      { -1ULL, 1, -EBADMSG } };
	AUTO(fake_release) struct fake_monitor fake;
	AUTO(draft_release) struct draft draft = {};
	__u64 *words = calloc(2, sizeof(*words));

	fake_create(&fake);
	fill(&fake, 1);
	assert_int_equal(fake_open(&fake), 0);
	take(&fake, (struct interval){ .from_ns = 0, .to_ns = FOREVER }, &draft);
	draft.sections[SECTION_DETAILS] =
		(struct column){ .data = (char *)words, .size = 2 * sizeof(*words) };
	words[1] = 1;
	for_each_row(row, cases) {
		AUTO(close_reader) struct perfpin_reader *saved = NULL;

		words[0] = row->size;
		((struct snapshot_process *)draft.sections[SECTION_PROCESSES].data)->details =
			row->reference;
		assert_int_equal(open_draft(&draft, &saved), row->err);
	}
}

RUN_TESTS()
