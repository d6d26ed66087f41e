// SPDX-License-Identifier: MIT
/* Exits as text: an entry for each crash loop, with its stack as a debugger prints one. */
#include "base/text.h"
#include "formats/exits.h"
#include "formats/samples.h"

#define INDENT "    "

/* A run of one function is a line with its length from this many on. */
#define SHORTEST_RUN 4

static void write_stack(const struct exit_group *group, FILE *out)
{
	int width = 1;

	for (size_t i = 0; i < group->depth; i++)
		width = MAX(width, (int)strnlen(group->functions[i]->file, 24));
	for (size_t i = 0, run; i < group->depth; i += run) {
		const struct function *function = group->functions[i];

		for (run = 1; i + run < group->depth && group->functions[i + run] == function;
		     run++)
			;
		if (run < SHORTEST_RUN)
			run = 1;
		fprintf(out, INDENT "%-*s  %s", width, *function->file ? function->file : "-",
			function->name);
		if (run > 1)
			fprintf(out, ", %zu frames", run);
		fputc('\n', out);
	}
	if (group->lacks_table)
		fputs(INDENT
		      "A file had no unwind table; 'sudo perfpin sync' may finish this stack.\n",
		      out);
}

void exit_write_text(const struct exit_row *row, FILE *out)
{
	const struct perfpin_exit_details *details = &row->details;
	char text[ESCAPED_SIZE(PERFPIN_RECORD_SIZE)];

	fprintf(out, "%s  %s[%u]  %s\n", format_time(row->time_ns).text,
		text_escape(text, row->comm), row->pid, describe_exit(row).text);
	if (row->group->count > 1)
		fprintf(out, "  %llu times since %s\n", row->group->count,
			format_time(row->group->first_ns).text);
	fputs("  ", out);
	labels_write_text(row->cgroup, out);
	fprintf(out, "cgroup=%s\n", text_escape(text, row->cgroup));
	fprintf(out, "  ran for %s, peak resident memory %s%s",
		format_duration(exit_lifetime_ns(row)).text,
		format_size(details->peak_rss_bytes).text,
		details->cause.dumped_core ? ", core dumped" : "");
	if (details->tid != row->pid)
		fprintf(out, ", in thread %s[%u]", text_escape(text, details->cause.thread),
			details->tid);
	fputc('\n', out);
	write_stack(row->group, out);
}

void exits_write_text(const struct exits *exits, FILE *out)
{
	const char *separator = "";

	for (size_t i = 0; i < exits->count; i++) {
		if (!exit_is_latest(exits, &exits->rows[i]))
			continue;
		fputs(TAKE(separator, "\n"), out);
		exit_write_text(&exits->rows[i], out);
	}
}
