// SPDX-License-Identifier: MIT
/* Labels in records and snapshots that no kernel would write, and as levels of a call tree. */
#include "fake_monitor.h"
#include "query/grouping.h"
#include "unit.h"

#define TEXT(literal) .text = (literal), .size = sizeof(literal) - 1

struct stored {
	const char *text;
	size_t size;
	__u32 value;
};

/* Stores one sample whose process record refers to these labels. */
static void store(struct fake_monitor *fake, struct stored stored)
{
	const size_t size = roundup(offsetof(struct perfpin_labels_record, text) + stored.size, 8);
	struct perfpin_count_record count = fake_stack(fake, 1, 1, "comm", "file", 0);
	union record record = { .labels = { .trace_id = { 0xab, [15] = 1 }, .span_id = { 2 } } };
	__u64 labels, cgroup;

	memcpy(record.labels.text, stored.text, stored.size);
	labels = fake_append(fake, 1, &record, FAKE_HEADER(size, LABELS, stored.value));
	record = (union record){ .cgroup = { .id = 1, .path = "/a" } };
	cgroup = fake_append(fake, 1, &record, FAKE_HEADER(24, CGROUP, 0));
	record = (union record){ .process = { .pid = 1, .reserved = labels / 8 } };
	count.process = fake_append(fake, 1, &record, FAKE_HEADER(48, PROCESS, cgroup / 8)) / 8;
	record = (union record){ .count = count };
	fake_publish(fake,
		     &(struct perfpin_sample){
			     .time_ns = 1,
			     .record = fake_append(fake, 1, &record, FAKE_HEADER(56, COUNT, 0)),
		     });
}

static int join_labels(const struct perfpin_entry *entry, void *line)
{
	__u8 trace[PERFPIN_TRACE_ID_SIZE], span[PERFPIN_SPAN_ID_SIZE];

	assert_int_equal(perfpin_entry_trace(entry, trace, span), 0);
	assert_true(trace[0] == 0xab && trace[15] == 1 && span[0] == 2);
	labels_join(entry, line);
	return 0;
}

#define IDS "span_id=0200000000000000,trace_id=ab000000000000000000000000000001"

TEST(a_record_gives_sorted_and_distinct_labels_or_is_skipped)
{
	static const struct {
		struct stored stored;
		const char *line;
	} cases[] = {
		{ { TEXT("\1\1z1\1\1a2"), 2 }, "a=2," IDS ",z=1" },
		{ { TEXT("\1\1a1"), 7 << 16 | 1 }, "a=1,labels_omitted=7," IDS },
		{ { TEXT("\2\3a\0x\0y\1\1a2\0\1v\1\0b"), 4 }, "a=x," IDS },
		{ { TEXT("\10\1trace_idx"), 1 }, IDS },
		{ { TEXT("\1\7a1"), 1 }, "" },
		{ { TEXT("\1\5a12345"), 2 }, "" },
		{ { TEXT(""), PERFPIN_MAX_STORED_LABELS + 1 }, "" },
	};

	for_each_row(row, cases) {
		AUTO(fake_release) struct fake_monitor fake;
		char line[LABEL_LINE_SIZE] = "";

		fake_create(&fake);
		store(&fake, row->stored);
		assert_int_equal(fake_open(&fake), 0);
		assert_int_equal(perfpin_reader_counts(fake.reader, 0, FOREVER, join_labels, line),
				 0);
		assert_string_equal(line, row->line);
	}
}

TEST(a_snapshot_whose_labels_lead_nowhere_is_refused)
{
	char strings[] = "\0key\0value";
	struct snapshot_process_labels sets[] = { { .process = 1, .count = 1 }, { .process = 2 } };
	struct snapshot_label label = { .key = 1, .value = 5 };
	const struct snapshot
		snapshot = { .sections = {
				     [SECTION_STRINGS] = { .base = strings,
							   .entries = sizeof(strings) },
				     [SECTION_PROCESS_LABELS] = { .base = sets,
								  .entries = ARRAY_SIZE(sets) },
				     [SECTION_LABELS] = { .base = &label, .entries = 1 },
			     } };
	const struct {
		__u32 *field;
		__u32 value;
	} damages[] = { { &sets[0].count, 2 },
			{ &sets[0].first, UINT32_MAX },
			{ &sets[1].process, 1 },
			{ &label.key, 0 },
			{ &label.value, sizeof(strings) } };
	struct decoded_labels decoded;

	assert_true(snapshot_labels_are_valid(&snapshot));
	assert_int_equal(snapshot_decode_labels(&snapshot, 0, &decoded), 0);
	assert_int_equal(snapshot_decode_labels(&snapshot, 1, &decoded), 1);
	assert_string_equal(decoded.of[0].value, "value");
	for_each_row(damage, damages) {
		const __u32 sound = TAKE(*damage->field, damage->value);

		assert_false(snapshot_labels_are_valid(&snapshot));
		*damage->field = sound;
	}
}

TEST(any_bytes_come_back_from_the_level_of_all_labels)
{
	static const char alphabet[] = "a,=%2C\\x\n\xff\xc3\xa9";
	char key[PERFPIN_MAX_LABEL_KEY + 1] = "", value[PERFPIN_MAX_LABEL_VALUE + 1] = "";
	const struct perfpin_label labels[] = { { key, value }, { "pid", "mine" } };
	const struct perfpin_entry entry = { .labels = labels, .label_count = ARRAY_SIZE(labels) };
	char buffer[GROUP_VALUE_SIZE], escaped[ESCAPED_SIZE(GROUP_VALUE_SIZE)];
	struct grouping grouping = {};
	struct group_pairs pairs;
	__u64 seed = 1;

	assert_int_equal(grouping_parse(&grouping, ALL_LABELS_KEY), 0);
	for (int round = 0; round < 1000; round++) {
		for (size_t i = 0; i < PERFPIN_MAX_LABEL_VALUE; i++)
			value[i] = alphabet[next_random(&seed) % (sizeof(alphabet) - 1)];
		memcpy(key, value + 1, PERFPIN_MAX_LABEL_KEY);
		pairs.count = 0;
		text_escape(escaped, grouping_value(&grouping, 0, &entry, buffer));
		grouping_add_pairs(&grouping, 0, escaped, &pairs);
		assert_int_equal(pairs.count, 2);
		assert_string_equal(pairs.of[0].key, text_escape(escaped, key));
		assert_string_equal(pairs.of[0].value, text_escape(escaped, value));
		assert_string_equal(pairs.of[1].key, "label:pid");
	}
}

RUN_TESTS()
