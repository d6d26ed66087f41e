/* SPDX-License-Identifier: MIT */
/* Figures that follow from counters: effective frequency, and instructions per cycle. */
#pragma once

#include <perfpin/abi.h>

#include "base/base.h"

/* scale * the rate of one counter / the rate of another */
struct formula {
	const char *heading; /* of a column, whose unit is text_unit */
	const char *key;     /* in JSON */
	double text_unit;
	double scale;
	size_t above;
	size_t below;
};

/* The formulas for which a monitor has both counters. */
struct formulas {
	struct formula rows[2];
	size_t count;
};

struct formulas formulas_of(const struct perfpin_meta *meta);

/* Returns false if either counter was not measured, or the divisor is 0. */
bool formula_apply(const struct formula *formula, const struct perfpin_tally *tallies, double *ret);

void tallies_add(struct perfpin_tally *to, const struct perfpin_tally *from, size_t count);
