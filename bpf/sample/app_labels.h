/* SPDX-License-Identifier: MIT */
/* Reads the labels that the application has set for the sampled thread. */
#pragma once

#include "sample/go_labels.h"
#include "sample/label_search.h"

__global int read_labels(struct scratch *s)
{
	struct known_process *known;

	if (!labels_are_on() || !s)
		return 0;
	s->sample.labels = 0;
	known = known_process(&s->sample);
	if (!known || s->sample.user.end == PERFPIN_END_ABSENT || !find_label_source(s, known))
		return 0;
	labels_begin(&s->builder.draft);
	read_thread_context(s, &known->labels.source);
	labels_intern(s, read_go_labels(s, &known->labels.source));
	return 0;
}

/* Call between unwinding and store_sample(). Under the unwinders, Linux 6.1 allows no more calls. */
static __always_inline void label_sample(struct scratch *s)
{
	if (labels_are_on())
		read_labels(s);
}
