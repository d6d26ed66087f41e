// SPDX-License-Identifier: MIT
/* An expression either gets an error message, or compiles to tests that only jump forward. */
#include "config/filter.h"
#include "fuzz.h"

FUZZ(data, size)
{
	struct perfpin_config config = {};
	struct filter filter;

	memcpy(config.filter, data, MIN(size, sizeof(config.filter) - 1));
	if (filter_compile(&config, &filter)) {
		require(has_logged());
		return 0;
	}
	require(filter.test_count <= FILTER_TESTS && filter.patterns_size <= FILTER_PATTERNS_SIZE);
	for (__u32 i = 0; i < filter.test_count; i++) {
		const struct filter_test *test = &filter.tests[i];

		require(test->field < FILTER_FIELDS && filter.fields_read >> test->field & 1);
		require(MIN(test->on_true, test->on_false) > i &&
			MAX(test->on_true, test->on_false) <= FILTER_REJECT);
	}
	has_logged();
	return 0;
}
