/* SPDX-License-Identifier: MIT */
/* The task iterator. Each generation has its own, pinned where readers can open it. */
#pragma once

#include "loader/monitor.h"

/* Call after stores_load_begin(), with a zeroed load. */
void threads_load_begin(const struct monitor *monitor, const struct sampler_settings *of_sampler,
			struct parallel_load *load);

/* Waits for that. If the kernel has refused the iterator, this warns and the rest works. */
void threads_load_end(struct monitor *monitor, struct parallel_load *load);

/* Call this last, whether the load has ended or not. */
void threads_load_release(struct parallel_load *load);

/* Call before the commit. Logs its failure. */
int threads_pin(const struct monitor *monitor);

/* Unpins the iterators of all generations but the committed one. Does not log. */
int threads_tidy(const struct monitor *monitor);
