// SPDX-License-Identifier: MIT
#include "query/time_slices.h"
#include "unit.h"

#define WINDOW	      10
#define END	      200
#define MAX_SNAPSHOTS (END + 8)

struct series {
	struct snapshot_info snapshots[MAX_SNAPSHOTS];
	size_t count;
};

static void add(struct series *series, const char *reason, __u64 from, __u64 singles, __u64 to)
{
	struct perfpin_snapshot *of = &series->snapshots[series->count++].of;

	*of = (struct perfpin_snapshot){
		.from_ns = from, .to_ns = to, .window_ns = WINDOW, .samples_since_ns = singles
	};
	snprintf(of->reason, sizeof(of->reason), "%s", reason);
}

static int compare_ends(const void *left, const void *right)
{
	return COMPARE(((const struct snapshot_info *)left)->of.to_ns,
		       ((const struct snapshot_info *)right)->of.to_ns);
}

/* An archive that splits some windows and lacks others, and a few that were taken by hand. */
static void make_series(struct series *series, __u64 *seed)
{
	series->count = 0;
	for (__u64 from = 0, to, end = next_random(seed) % END; from < end; from = to) {
		to = from + 1 + next_random(seed) % WINDOW;
		to = MIN(to, roundup(from + 1, WINDOW));
		if (from % WINDOW || next_random(seed) % 4)
			add(series, "archive", from, from, to);
		else
			to = from + WINDOW;
	}
	for (__u64 left = next_random(seed) % 5; left; left--) {
		__u64 from = next_random(seed) % (END / WINDOW) * WINDOW;
		__u64 to = from + 1 + next_random(seed) % (END - from);

		add(series, "snapshot", from, from + next_random(seed) % (to - from + 1), to);
	}
	qsort(series->snapshots, series->count, sizeof(*series->snapshots), compare_ends);
}

static void assert_can_be_cut(const struct perfpin_snapshot *of, struct interval at)
{
	assert_true(at.from_ns <= of->from_ns || at.from_ns % WINDOW == 0 ||
		    at.from_ns >= of->samples_since_ns);
	assert_true(at.to_ns == of->to_ns || at.to_ns % WINDOW == 0);
}

static void mark(int times[static END], const struct perfpin_snapshot *of, bool of_singles,
		 struct interval within)
{
	for (__u64 ns = of_singles ? of->samples_since_ns : of->from_ns; ns < of->to_ns; ns++)
		times[ns] += interval_holds(within, ns);
}

TEST(whatever_any_snapshot_has_is_in_exactly_one_slice)
{
	static struct series series;
	__u64 seed = 3;

	for (int round = 0; round < 4000; round++) {
		int held[END] = {}, sliced[END] = {};
		struct slicer slicer;
		struct time_slice slice;

		make_series(&series, &seed);
		slicer = (struct slicer){ .first = series.snapshots,
					  .end = series.snapshots + series.count,
					  .of_singles = round % 2 };
		for (struct snapshot_info *info = slicer.first; info < slicer.end; info++)
			mark(held, &info->of, slicer.of_singles,
			     (struct interval){ .from_ns = 0, .to_ns = END });
		slicer_begin(&slicer);
		while (slicer_next(&slicer, &slice)) {
			if (!slicer.of_singles)
				assert_can_be_cut(&slice.info->of, slice.interval);
			mark(sliced, &slice.info->of, slicer.of_singles, slice.interval);
		}
		for (int ns = 0; ns < END; ns++)
			assert_int_equal(sliced[ns], held[ns] > 0);
	}
}

static void assert_next(struct slicer *slicer, const struct snapshot_info *info, __u64 from,
			__u64 to)
{
	struct time_slice slice;

	assert_true(slicer_next(slicer, &slice));
	assert_ptr_equal(slice.info, info);
	assert_int_equal(slice.interval.from_ns, from);
	assert_int_equal(slice.interval.to_ns, to);
}

TEST(a_longer_snapshot_fills_in_around_shorter_ones_and_for_a_corrupt_one)
{
	static struct series series;
	struct snapshot_info *snapshots = series.snapshots;
	struct slicer slicer = { .first = snapshots, .end = snapshots + 3 };

	add(&series, "archive", 20, 20, 30);
	add(&series, "archive", 30, 30, 45);
	add(&series, "snapshot", 0, 70, 75);
	slicer_begin(&slicer);
	assert_next(&slicer, &snapshots[2], 0, 20);
	assert_next(&slicer, &snapshots[0], 20, 30);
	assert_next(&slicer, &snapshots[1], 30, 40);
	snapshots[1].is_corrupt = true;
	slicer.at_ns = 30;
	slicer_begin(&slicer);
	assert_next(&slicer, &snapshots[2], 30, 75);
	assert_false(slicer_next(&slicer, &(struct time_slice){}));
}

RUN_TESTS()
