/* SPDX-License-Identifier: MIT */
/* Evaluates a compiled filter. It reads no kernel data, so a test can run it alone. */
#pragma once

#include "core/common.h"

static __always_inline bool filter_in_scope(const volatile struct filter *filter, __u64 cgroup_bits)
{
	return !filter->scope_size || cgroup_bits & FILTER_IN_SCOPE;
}

/* The tests are constants to the verifier, which therefore sees only the ones in use. */
static __always_inline bool filter_accepts(const volatile struct filter *filter,
					   struct filter_input *input)
{
	/*
	 * The next test's index stays in memory. In a register, the verifier would explore each of
	 * its values separately.
	 */
	input->next = 0;
	for (__u32 i = 0; i < FILTER_TESTS && i < filter->test_count; i++) {
		const volatile struct filter_test *test = &filter->tests[i];
		const __u64 field = test->field;
		__u64 value;

		/* Without this bound, Linux 7.3 needs a second pass over the whole program. */
		if (field >= FILTER_FIELDS)
			break;
		value = input->fields[field];
		if (*(volatile __u64 *)&input->next == i)
			input->next = (value & test->mask) - test->low <= test->span ?
					      test->on_true :
					      test->on_false;
	}
	return input->next != FILTER_REJECT;
}

/*
 * The patterns are matched a byte at a time. All state is in this map value, whose contents the
 * verifier does not track.
 */
struct cgroup_match {
	__u64 bits;
	__u64 bit;	   /* of the latest pattern */
	__u32 scope_level; /* of the outermost cgroup on the path that a glob matched */
	__u32 at;	   /* in the patterns */

	/* Of the current pattern. */
	__u32 length; /* of the path that it has matched so far */
	__u32 level;
	__u32 after_star; /* where to try again, if this component has had a '*' */
	__u32 star_end;
	__u32 differs;
};

struct pattern_loop {
	const volatile struct filter *filter;
	struct cgroup_match *match;
	const char *path; /* in a buffer of PERFPIN_RECORD_SIZE */
};

/* A NUL ends a glob of the scope, and a newline a pattern of the expression. */
static __always_inline void end_pattern(struct cgroup_match *match, bool is_glob)
{
	if (!is_glob)
		match->bit <<= 1;
	if (!match->differs) {
		match->bits |= match->bit;
		if (is_glob)
			match->scope_level = MIN(match->scope_level, match->level);
	}
	match->length = match->level = match->after_star = match->differs = 0;
}

static long match_pattern_byte(__u32 step, struct pattern_loop *loop)
{
	const volatile struct filter *filter = loop->filter;
	struct cgroup_match *match = loop->match;
	char wanted = filter->patterns[bounded(match->at, FILTER_PATTERNS_SIZE)];
	char actual = loop->path[bounded(match->length, PERFPIN_RECORD_SIZE)];
	bool is_glob = match->at++ < filter->scope_size, at_end = !wanted || wanted == '\n', fits;
	bool in_name = actual && actual != '/';

	if (is_glob && wanted == '*') {
		match->after_star = match->at;
		match->star_end = match->length;
		return 0;
	}
	if (at_end)
		fits = is_glob ? !in_name && loop->path[1] :
				 !actual || filter->prefixes & match->bit << 1;
	else
		fits = is_glob && wanted == '?' ? in_name : wanted == actual;

	if (!fits && !match->differs && match->after_star && in_name) {
		match->at = match->after_star;
		match->length = ++match->star_end;
		return 0;
	}
	match->differs |= !fits;
	match->length++;
	if (wanted == '/') {
		match->level++;
		match->after_star = 0;
	}
	if (at_end)
		end_pattern(match, is_glob);
	return match->at >= filter->patterns_size;
}

/* Leaves in match->bits the value of FILTER_CGROUP for a path. */
static __always_inline void filter_match_cgroup(const volatile struct filter *filter,
						const char *path, struct cgroup_match *match)
{
	struct pattern_loop loop = { .filter = filter, .match = match, .path = path };

	*match = (struct cgroup_match){ .bit = FILTER_IN_SCOPE,
					.scope_level = filter->scope_size ? ~0U : 0 };
	/* Backtracking repeats a glob at most once for each byte of a name. */
	bpf_loop(filter->patterns_size * PERFPIN_CGROUP_NAME_SIZE, match_pattern_byte, &loop, 0);
}
