// SPDX-License-Identifier: MIT
#include "base/compress.h"
#include "fake_monitor.h"
#include "formats/exporters.h"
#include "pprof.pb-c.h"
#include "unit.h"

static const struct resolved_query everything = { .selector = &(struct selector){} };
static size_t report_size;

/* Reports on *interval, which may be widened. Returns the output, to be freed. */
static char *report(struct fake_monitor *fake, const char *format, struct interval *interval,
		    __u64 *ret_samples)
{
	AUTO(status_release) struct status status = {};
	AUTO(profiles_release) struct profiles profiles = {};
	const struct exporter *exporter = exporter_by_name(format);
	struct report_options options = {};
	char *text = NULL;
	FILE *out = open_memstream(&text, &report_size);

	if (exporter->prepare)
		exporter->prepare(&options);
	assert_int_equal(status_read(fake->reader, &status), 0);
	assert_int_equal(profiles_init(&profiles, &status.meta, &options), 0);
	assert_int_equal(profiles_use(&profiles, fake->reader, &status, &everything), 0);
	assert_int_equal(profiles_add_interval(&profiles, &status, interval), 0);
	assert_int_equal(profiles_cover(&profiles, &status, *interval, status.profile_since_ns), 0);
	profiles_finish(&profiles, &status);
	assert_int_equal(exporter->write(&profiles.of[0], out), 0);
	fclose(out);
	*ret_samples = profiles.of[0].root.total.samples;
	return text;
}

static char *report_all(struct fake_monitor *fake, const char *format)
{
	__u64 samples;

	return report(fake, format, &(struct interval){ .from_ns = 0, .to_ns = FOREVER }, &samples);
}

/* Adds much later samples, which share one count and so overwrite nothing in the profile. */
static void push_out_of_recorder(struct fake_monitor *fake, __u64 count)
{
	struct perfpin_sample *ring = fake->maps[PERFPIN_MAP_SAMPLES].base, last;
	char *profile = fake->maps[PERFPIN_MAP_PROFILE].base;

	fake_sample(fake, 1000000, 1, "late", "f", 1);
	last = ring[(fake->health->stored - 1) % FAKE_SLOTS];
	((struct perfpin_count_record *)(profile + last.record))->count = count;
	for (fake->health->seen += --count; count; count--)
		ring[fake->health->stored++ % FAKE_SLOTS] = last;
}

TEST(folded_names_cannot_pass_for_syntax)
{
	AUTO(fake_release) struct fake_monitor fake;
	AUTO(free_ptr) char *folded = NULL;

	fake_create(&fake);
	fake_sample(&fake, 5, 1, "a;b", "x\ny", 0x10);
	fake_sample(&fake, 5, 1, "a;b", "x\ny", 0x10);
	fake_sample(&fake, 5, 2, " worker 12", "f", 0x20);
	fake_sample(&fake, 5, 3, "", "f", 0x20);
	fake_sample(&fake, 5, 4, "z_[k]", "f", 0x20);
	assert_int_equal(fake_open(&fake), 0);
	folded = report_all(&fake, "folded");
	assert_string_equal(folded, "\\x20worker\\x2012;f+0x21;f+0x20 1\n"
				    "\\x00;f+0x21;f+0x20 1\n"
				    "a\\x3bb;x\\x0ay+0x11;x\\x0ay+0x10 2\n"
				    "z_\\x5bk];f+0x21;f+0x20 1\n");
}

TEST(each_of_many_siblings_is_found_again_and_written_in_order)
{
	AUTO(fake_release) struct fake_monitor fake;
	AUTO(free_ptr) char *folded = NULL;
	char expected[512], *end = expected;

	fake_create(&fake);
	for (int window = 0; window < 2; window++)
		for (int i = 0; i < 11; i++)
			fake_sample(&fake, 5 + 100 * window, 1, "a", "f", 0x10 + (5 + 7 * i) % 11);
	for (int i = 0; i < 11; i++)
		end += sprintf(end, "a;f+0x%x;f+0x%x 2\n", 0x11 + i, 0x10 + i);
	assert_int_equal(fake_open(&fake), 0);
	folded = report_all(&fake, "folded");
	assert_string_equal(folded, expected);
}

TEST(the_table_gives_self_and_total)
{
	AUTO(fake_release) struct fake_monitor fake;
	AUTO(free_ptr) char *text = NULL;

	fake_create(&fake);
	for (int i = 0; i < 3; i++)
		fake_sample(&fake, 5, 1, "p", "f", 1);
	fake_sample(&fake, 5, 2, "p", "f", 2);
	assert_int_equal(fake_open(&fake), 0);
	text = report_all(&fake, "text");
	assert_non_null(strstr(text, "4 samples from 2 processes"));
	assert_non_null(strstr(text, " 75.00%  75.00%         3      0.00   0.000  f     f+0x1\n"
				     " 25.00% 100.00%         1      0.00   0.000  f     f+0x2\n"
				     "  0.00%  25.00%         0      0.00   0.000  f     f+0x3\n"));
}

TEST(an_interval_is_exact_or_says_how_it_was_widened)
{
	const __u64 step = 70;
	AUTO(fake_release) struct fake_monitor fake;
	unsigned int widened = 0, exact = 0;
	__u64 seed = 8, samples;

	fake_create(&fake);
	for (__u64 i = 1; i <= 100; i++)
		fake_sample(&fake, i * step, 1, "p", "f", 1);
	push_out_of_recorder(&fake, 200);
	assert_int_equal(fake_open(&fake), 0);

	for (int round = 0; round < 500; round++) {
		__u64 from = 2 + next_random(&seed) % 6000,
		      to = from + 1 + next_random(&seed) % 2500;
		struct interval covered = { .from_ns = from, .to_ns = to };
		__u64 expected = 0;

		free(report(&fake, "folded", &covered, &samples));
		for (__u64 i = 1; i <= 100; i++)
			expected += i * step >= covered.from_ns && i * step < covered.to_ns;
		assert_int_equal(samples, expected);
		assert_true(covered.from_ns == from ||
			    covered.from_ns == MAX(rounddown(from, FAKE_WINDOW_NS), 1));
		assert_true(covered.to_ns == to || covered.to_ns == roundup(to, FAKE_WINDOW_NS));
		if (covered.from_ns == from && covered.to_ns == to)
			exact++;
		else
			widened++;
		assert_true(from < 46 * step || (covered.from_ns == from && covered.to_ns == to));
	}
	assert_true(exact > 100 && widened > 100);
}

TEST(a_recorder_that_is_overwritten_during_a_report_gives_way_to_whole_windows)
{
	AUTO(fake_release) struct fake_monitor fake;
	AUTO(status_release) struct status status = {};
	AUTO(profiles_release) struct profiles profiles = {};
	struct interval interval = { .from_ns = 1100, .to_ns = 1900 };
	const struct report_options options = {};

	fake_create(&fake);
	fake_sample(&fake, 1050, 1, "p", "f", 1);
	fake_sample(&fake, 1500, 1, "p", "f", 1);
	assert_int_equal(fake_open(&fake), 0);
	assert_int_equal(status_read(fake.reader, &status), 0);
	push_out_of_recorder(&fake, 2 * FAKE_SLOTS);

	assert_int_equal(profiles_init(&profiles, &status.meta, &options), 0);
	assert_int_equal(profiles_use(&profiles, fake.reader, &status, &everything), 0);
	assert_int_equal(profiles_add_interval(&profiles, &status, &interval), 0);
	assert_int_equal(profiles.of[0].root.total.samples, 2);
	assert_int_equal(interval.from_ns, 1000);
	assert_int_equal(interval.to_ns, 2000);
}

TEST(a_timeline_names_the_unit_of_its_weights)
{
	const char *const headings[] = { [PERFPIN_EVENT_CLOCK] = "SAMPLES    NANOSECONDS\n",
					 [PERFPIN_EVENT_SOFTWARE] = "SAMPLES         EVENTS\n" };
	const int kinds[] = { PERFPIN_EVENT_CLOCK, PERFPIN_EVENT_SOFTWARE };

	for_each_row(kind, kinds) {
		AUTO(fake_release) struct fake_monitor fake;
		AUTO(free_ptr) char *text = NULL;

		fake_create(&fake);
		fake.meta->config.events[0].kind = *kind;
		fake_sample(&fake, 5, 1, "p", "f", 1);
		assert_int_equal(fake_open(&fake), 0);
		text = report_all(&fake, "timeline");
		assert_non_null(strstr(text, headings[*kind]));
	}
}

TEST(a_change_that_rounds_to_zero_is_not_negative)
{
	struct perfpin_event event = { .kind = PERFPIN_EVENT_CLOCK };
	const struct profile profile = { .event = &event, .duration_ns = NSEC_PER_SEC };

	assert_string_equal(profile_rate(&profile, -49000, true).text, "+0.00%");
	assert_string_equal(profile_rate(&profile, -51000, true).text, "-0.01%");
	assert_string_equal(profile_rate(&profile, -0.0, false).text, "0.00%");
	event.kind = PERFPIN_EVENT_SOFTWARE;
	assert_string_equal(profile_rate(&profile, 0.3 - 0.1 - 0.2, true).text, "+0/s");
	assert_string_equal(profile_rate(&profile, -0.5, true).text, "-0.5/s");
}

static Pprof__Profile *unpack_pprof(const char *packed)
{
	static unsigned char plain[64 * KIB];
	z_stream stream = { .next_in = (const Bytef *)packed,
			    .avail_in = report_size,
			    .next_out = plain,
			    .avail_out = sizeof(plain) };

	assert_int_equal(inflateInit2(&stream, MAX_WBITS + 16), Z_OK);
	assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
	inflateEnd(&stream);
	return pprof__profile__unpack(NULL, stream.total_out, plain);
}

TEST(pprof_keeps_the_rules_of_parca_and_pyroscope)
{
	AUTO(fake_release) struct fake_monitor fake;
	AUTO(free_ptr) char *packed = NULL;
	Pprof__Profile *profile;
	int64_t samples = 0;

	fake_create(&fake);
	strcpy(fake.meta->config.events[0].name, "page-faults:u\xff");
	fake.meta->config.events[0].kind = PERFPIN_EVENT_SOFTWARE;
	for (int i = 0; i < 30; i++)
		fake_sample(&fake, 5, 1 + i % 3, "\xc3", i % 2 ? "\xff" : "\xfe", 0x10 + i % 5);
	assert_int_equal(fake_open(&fake), 0);
	packed = report_all(&fake, "pprof");
	profile = unpack_pprof(packed);

	assert_string_equal(profile->string_table[0], "");
	assert_true(profile->duration_nanos > 0 && profile->time_nanos > 0 && profile->period > 0);
	assert_string_equal(profile->string_table[profile->sample_type[1]->type], "page_faults_u_");
	for (size_t i = 0; i < profile->n_string_table; i++)
		for (const char *at = profile->string_table[i]; *at; at++)
			assert_in_range(*at, ' ', '~');
	assert_int_equal(profile->n_mapping, 2);
	assert_int_equal(profile->n_location, 12);
	for (size_t i = 0; i < profile->n_mapping; i++)
		assert_int_equal(profile->mapping[i]->id, i + 1);
	for (size_t i = 0; i < profile->n_function; i++)
		assert_int_equal(profile->function[i]->id, i + 1);
	for (size_t i = 0; i < profile->n_location; i++)
		assert_int_equal(profile->location[i]->id, i + 1);
	for (size_t i = 0; i < profile->n_sample; i++) {
		const Pprof__Sample *sample = profile->sample[i];

		assert_int_equal(sample->n_value, profile->n_sample_type);
		assert_int_equal(sample->n_label, 3);
		for (size_t j = 0; j < sample->n_label; j++)
			assert_true(sample->label[j]->key && sample->label[j]->str);
		samples += sample->value[0];
	}
	assert_int_equal(samples, 30);
	pprof__profile__free_unpacked(profile, NULL);
}

/* Returns the pprof of a profile's table of stacks, or else of its call tree. */
static Pprof__Profile *pprof_of(struct fake_monitor *fake, bool flat_stacks)
{
	AUTO(status_release) struct status status = {};
	AUTO(profiles_release) struct profiles profiles = {};
	AUTO(sample_list_release) struct sample_list list = {};
	struct report_options options = { .flat_stacks = flat_stacks };
	AUTO(free_ptr) char *packed = NULL;
	FILE *out = open_memstream(&packed, &report_size);

	pprof_prepare(&options);
	assert_int_equal(status_read(fake->reader, &status), 0);
	assert_int_equal(profiles_init(&profiles, &status.meta, &options), 0);
	assert_int_equal(profiles_use(&profiles, fake->reader, &status, &everything), 0);
	assert_int_equal(profiles_add_windows(&profiles, (struct interval){ .to_ns = FOREVER }), 0);
	profiles_finish(&profiles, &status);
	assert_int_equal(sample_list_fill(profiles.of, &list), 0);
	assert_int_equal(flat_stacks ? pprof_write(profiles.of, out) :
				       pprof_write_samples(profiles.of, list, out),
			 0);
	fclose(out);
	return unpack_pprof(packed);
}

TEST(a_table_of_stacks_gives_the_samples_of_the_call_tree_in_its_order)
{
	AUTO(fake_release) struct fake_monitor fake;
	Pprof__Profile *table, *tree;
	__u64 seed = 9;

	fake_create(&fake);
	for (int i = 0; i < 120; i++) {
		union record record = { .count = fake_stack(&fake, 5, 1 + i % 3, "comm", "f",
							    next_random(&seed) % 7) };

		/* Some stacks are the beginning of others, and some are empty. */
		if (i % 4 == 0)
			record.count.user_callers = 0;
		if (i % 10 == 0)
			record.count.user_leaf = 0;
		fake_append(&fake, 5, &record, FAKE_HEADER(56, COUNT, 0));
	}
	assert_int_equal(fake_open(&fake), 0);
	table = pprof_of(&fake, true);
	tree = pprof_of(&fake, false);

	assert_in_range(tree->n_sample, 30, 45);
	assert_int_equal(table->n_sample, tree->n_sample);
	for (size_t i = 0; i < tree->n_sample; i++) {
		const Pprof__Sample *a = table->sample[i], *b = tree->sample[i];

		assert_memory_equal(a->value, b->value, b->n_value * sizeof(*b->value));
		assert_int_equal(a->n_location_id, b->n_location_id);
		for (size_t j = 0; j < b->n_location_id; j++)
			assert_int_equal(table->location[a->location_id[j] - 1]->address,
					 tree->location[b->location_id[j] - 1]->address);
		assert_int_equal(a->n_label, b->n_label);
		for (size_t j = 0; j < b->n_label; j++)
			assert_string_equal(table->string_table[a->label[j]->str],
					    tree->string_table[b->label[j]->str]);
	}
	pprof__profile__free_unpacked(table, NULL);
	pprof__profile__free_unpacked(tree, NULL);
}

RUN_TESTS()
