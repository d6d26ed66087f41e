// SPDX-License-Identifier: MIT
#include "formats/counters.h"

#include "base/text.h"

#define COUNT_WIDTH   14
#define FORMULA_WIDTH 6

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
