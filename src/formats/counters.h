/* SPDX-License-Identifier: MIT */
/* Writes counters, and the figures derived from them, in tables and in JSON. */
#pragma once

#include "base/json.h"
#include "model/derived.h"

/* For tables: a column for each counter and formula, with '-' for what was not measured. */
void counters_write_headings(const struct perfpin_meta *meta, FILE *out);
void counters_write_cells(const struct perfpin_meta *meta, const struct perfpin_tally *tallies,
			  FILE *out);

/* These write the key "counters", and a key for each formula. */
void tallies_write_json(const struct perfpin_meta *meta, const struct perfpin_tally *tallies,
			struct json *json);
void formulas_write_json(const struct perfpin_meta *meta, const struct perfpin_tally *tallies,
			 struct json *json);
