/* SPDX-License-Identifier: MIT */
/* Evaluating a compiled filter. It touches nothing of the kernel's, so a test can run it alone. */
#pragma once

#include "common.h"

static __always_inline bool filter_in_scope(const volatile struct filter *filter, __u64 cgroup_bits)
{
	return !filter->has_scope || cgroup_bits & FILTER_IN_SCOPE;
}

/* The tests are constants to the verifier, which therefore sees only the ones in use. */
static __always_inline bool filter_accepts(const volatile struct filter *filter,
					   struct filter_input *input)
{
	/* Kept in memory: in a register the verifier would follow each of its values apart. */
	input->next = 0;
	for (__u32 i = 0; i < FILTER_TESTS && i < filter->test_count; i++) {
		const volatile struct filter_test *test = &filter->tests[i];
		__u64 value = input->fields[test->field];

		if (*(volatile __u64 *)&input->next == i)
			input->next = (value & test->mask) - test->low <= test->span ?
					      test->on_true :
					      test->on_false;
	}
	return input->next != FILTER_REJECT;
}

struct cgroup_match {
	__u64 bits;
	__u64 bit;    /* of the latest pattern */
	__u32 length; /* of the current one so far */
	__u32 differs;
};

struct pattern_loop {
	const volatile struct filter *filter;
	struct cgroup_match *match;
	const char *path; /* in a buffer of PERFPIN_RECORD_SIZE */
};

/* Takes one byte of the patterns. */
static long match_pattern_byte(__u32 step, struct pattern_loop *loop)
{
	struct cgroup_match *match = loop->match;
	char wanted = loop->filter->patterns[bounded(step, FILTER_PATTERNS_SIZE)];
	char actual = loop->path[bounded(match->length, PERFPIN_RECORD_SIZE)];
	__u64 bit = match->bit;

	if (wanted && wanted != '\n') {
		match->differs |= actual != wanted;
		match->length++;
		return 0;
	}
	/* A NUL ends a path of the scope, and a newline a pattern of the expression. */
	if (wanted)
		match->bit = bit <<= 1;
	if (!match->differs && (!actual || (wanted ? loop->filter->prefixes & bit : actual == '/')))
		match->bits |= bit;
	match->length = 0;
	match->differs = 0;
	return 0;
}

/* Leaves in match->bits the value of FILTER_CGROUP for a path. */
static __always_inline void filter_match_cgroup(const volatile struct filter *filter,
						const char *path, struct cgroup_match *match)
{
	struct pattern_loop loop = { filter, match, path };

	*match = (struct cgroup_match){ .bit = FILTER_IN_SCOPE };
	bpf_loop(filter->patterns_size, match_pattern_byte, &loop, 0);
}
