/* SPDX-License-Identifier: MIT */
/* What a profile's weights measure, under the names that profile stores recognise. */
#pragma once

#include "model/profile.h"

struct sample_type {
	char name[PERFPIN_EVENT_NAME_SIZE];
	const char *unit;
	__s64 period; /* the mean weight of a sample, or 0 if samples have no period */
};

struct sample_type sample_type_of(const struct profile *profile);

/* For a counter, which has no period. */
struct sample_type sample_type_of_counter(const struct perfpin_event *counter);
