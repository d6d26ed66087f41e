/* SPDX-License-Identifier: MIT */
/* Binary search for a position, which bsearch() does not give. */
#pragma once

#include <stddef.h>

/* How many of the first count elements have a member of at most value. They are sorted by it. */
#define count_up_to(array, count, member, value)                    \
	({                                                          \
		size_t low_ = 0, high_ = (count);                   \
		while (low_ < high_) {                              \
			size_t middle_ = low_ + (high_ - low_) / 2; \
			if ((array)[middle_].member <= (value))     \
				low_ = middle_ + 1;                 \
			else                                        \
				high_ = middle_;                    \
		}                                                   \
		low_;                                               \
	})
