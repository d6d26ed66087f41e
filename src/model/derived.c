// SPDX-License-Identifier: MIT
#include "model/derived.h"

/* Adds the formula if the monitor has both counters, and they exclude the same contexts. */
static void add_formula(const struct perfpin_meta *meta, enum perfpin_role above,
			enum perfpin_role below, struct formula formula, struct formulas *formulas)
{
	const struct perfpin_event *counters = meta->config.counters;

	for (formula.above = 0; formula.above < meta->layout.counters; formula.above++) {
		for (formula.below = 0; formula.below < meta->layout.counters; formula.below++) {
			if (counters[formula.above].role != above ||
			    counters[formula.below].role != below ||
			    counters[formula.above].exclude != counters[formula.below].exclude)
				continue;
			formulas->rows[formulas->count++] = formula;
			return;
		}
	}
}

struct formulas formulas_of(const struct perfpin_meta *meta)
{
	struct formulas formulas = {};

	/* APERF and MPERF both stop in idle, so their ratio gives the frequency while running. */
	if (meta->mperf_hz)
		add_formula(meta, PERFPIN_ROLE_APERF, PERFPIN_ROLE_MPERF,
			    (struct formula){ .heading = "GHZ",
					      .key = "frequency_hz",
					      .text_unit = 1e9,
					      .scale = (double)meta->mperf_hz },
			    &formulas);
	add_formula(meta, PERFPIN_ROLE_INSTRUCTIONS, PERFPIN_ROLE_CYCLES,
		    (struct formula){ .heading = "IPC", .key = "ipc", .text_unit = 1, .scale = 1 },
		    &formulas);
	return formulas;
}

bool formula_apply(const struct formula *formula, const struct perfpin_tally *tallies, double *ret)
{
	const struct perfpin_tally *above = &tallies[formula->above];
	const struct perfpin_tally *below = &tallies[formula->below];

	if (!above->ns || !below->ns || !below->sum)
		return false;
	/* Divide rates, not sums: multiplexed counters are measured for different times. */
	*ret = formula->scale * ((double)above->sum / (double)above->ns) /
	       ((double)below->sum / (double)below->ns);
	return true;
}

void tallies_add(struct perfpin_tally *to, const struct perfpin_tally *from, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		to[i].sum += from[i].sum;
		to[i].ns += from[i].ns;
	}
}
