// SPDX-License-Identifier: MIT
#include "model/derived.h"

#include "base/text.h"

#define COUNT_WIDTH   14
#define FORMULA_WIDTH 6

/* The two must count in the same contexts. */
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

	/* Both stand still in idle, so their ratio is of the time in which the CPU ran. */
	if (meta->mperf_hz)
		add_formula(meta, PERFPIN_ROLE_APERF, PERFPIN_ROLE_MPERF,
			    (struct formula){ "GHZ", "frequency_hz", 1e9, (double)meta->mperf_hz },
			    &formulas);
	add_formula(meta, PERFPIN_ROLE_INSTRUCTIONS, PERFPIN_ROLE_CYCLES,
		    (struct formula){ "IPC", "ipc", 1, 1 }, &formulas);
	return formulas;
}

bool formula_apply(const struct formula *formula, const struct perfpin_tally *tallies, double *ret)
{
	const struct perfpin_tally *above = &tallies[formula->above];
	const struct perfpin_tally *below = &tallies[formula->below];

	if (!above->ns || !below->ns || !below->sum)
		return false;
	/* By rates, because counters that take turns are measured in different intervals. */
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

static int column_width(const struct perfpin_event *counter)
{
	return MAX(COUNT_WIDTH, (int)strlen(counter->name));
}

void counters_write_headings(const struct perfpin_meta *meta, FILE *out)
{
	const struct formulas formulas = formulas_of(meta);
	char name[ESCAPED_SIZE(PERFPIN_EVENT_NAME_SIZE)];

	for (size_t i = 0; i < meta->layout.counters; i++)
		fprintf(out, " %*s", column_width(&meta->config.counters[i]),
			text_escape(name, meta->config.counters[i].name));
	for (size_t i = 0; i < formulas.count; i++)
		fprintf(out, " %*s", FORMULA_WIDTH, formulas.rows[i].heading);
}

void counters_write_cells(const struct perfpin_meta *meta, const struct perfpin_tally *tallies,
			  FILE *out)
{
	const struct formulas formulas = formulas_of(meta);
	double value;

	for (size_t i = 0; i < meta->layout.counters; i++) {
		int width = column_width(&meta->config.counters[i]);

		if (tallies[i].ns)
			fprintf(out, " %*llu", width, tallies[i].sum);
		else
			fprintf(out, " %*s", width, "-");
	}
	for (size_t i = 0; i < formulas.count; i++) {
		if (formula_apply(&formulas.rows[i], tallies, &value))
			fprintf(out, " %*.2f", FORMULA_WIDTH, value / formulas.rows[i].text_unit);
		else
			fprintf(out, " %*s", FORMULA_WIDTH, "-");
	}
}

void tallies_write_json(const struct perfpin_meta *meta, const struct perfpin_tally *tallies,
			struct json *json)
{
	char name[ESCAPED_SIZE(PERFPIN_EVENT_NAME_SIZE)];

	json_open(json, "counters", '{');
	for (size_t i = 0; i < meta->layout.counters; i++)
		json_number_if(json, text_escape(name, meta->config.counters[i].name),
			       tallies[i].ns, tallies[i].sum);
	json_close(json, '}');
}

void formulas_write_json(const struct perfpin_meta *meta, const struct perfpin_tally *tallies,
			 struct json *json)
{
	const struct formulas formulas = formulas_of(meta);
	double value;

	for (size_t i = 0; i < formulas.count; i++) {
		if (formula_apply(&formulas.rows[i], tallies, &value))
			json_real(json, formulas.rows[i].key, value);
		else
			json_null(json, formulas.rows[i].key);
	}
}
