/* SPDX-License-Identifier: MIT */
/* The task iterator. Each generation has its own, pinned where readers can open it. */
#pragma once

#include "loader/monitor.h"

/* Call after stores_load(). If the kernel refuses the iterator, this warns and the rest works. */
void threads_load(struct monitor *monitor, const struct sampler_settings *of_sampler);

/* Call before the commit. Logs its failure. */
int threads_pin(const struct monitor *monitor);

/* Unpins the iterators of all generations but the committed one. Does not log. */
int threads_tidy(const struct monitor *monitor);
