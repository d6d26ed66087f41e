// SPDX-License-Identifier: MIT
#include "top/view.h"

#include <ncurses.h>

#include "base/text.h"
#include "formats/accounts.h"

#define FIRST_LINE 3 /* of the list, below the title and the headings */
#define LINE_SIZE  (ESCAPED_SIZE(PATH_MAX) + 2048)

/* Text that wraps does no harm, because every line is drawn, from the top down. */
static void draw_line(int y, attr_t attributes, const char *text)
{
	if (move(y, 0) == ERR)
		return;
	clrtoeol();
	addstr(text);
	mvchgat(y, 0, -1, attributes, 0, NULL);
}

static void draw_title(const struct view *view)
{
	const struct reading *reading = view->reading;
	char line[LINE_SIZE], text[ESCAPED_SIZE(PATH_MAX)];
	char *end =
		line + sprintf(line, "perfpin %s  %s", text_escape(text, view->status->meta.name),
			       !view->status->meta.generation ? "STOPPED" :
			       view->paused		      ? "PAUSED" :
								"live");

	if (reading)
		sprintf(end, "  %s to %s%s",
			format_duration(reading->interval.to_ns - reading->interval.from_ns).text,
			status_time(view->status, reading->interval.to_ns).text,
			reading->from_samples ? "  from samples" : "");
	draw_line(0, A_BOLD, line);
	if (view->functions && view->processes.all)
		sprintf(line, "functions of pid %u in %s", view->chosen_pid,
			text_escape(text, view->chosen));
	else if (view->functions || view->processes.all)
		sprintf(line, "%s of %s", view->functions ? "functions" : "processes",
			text_escape(text, view->chosen));
	else if (view->typing || *view->filter)
		sprintf(line, "filter: %s%s", text_escape(text, view->filter),
			view->typing ? "_" : "");
	else
		text_escape(line, view->status->problem_count ? view->status->problems[0] : "");
	draw_line(1, A_NORMAL, line);
}

static void draw_footer(const struct view *view)
{
	const char *keys =
		"Enter functions  Tab processes  s sort  / filter  p pause  ? help  q quit";

	if (view->shows_help)
		keys = "Press any key to go back.";
	else if (view->typing)
		keys = "Type part of a path.  Enter keep  Esc clear";
	else if (view->functions)
		keys = "Esc back  Up/Down scroll  p pause  Left/Right time  q quit";
	else if (view->processes.all)
		keys = "Enter functions  Esc back  p pause  Left/Right time  ? help  q quit";
	draw_line(LINES - 1, A_REVERSE, view->message ?: keys);
}

static bool is_listed(const struct view *view, const struct line *line)
{
	return strcasestr(line->path, view->filter) != NULL;
}

/* Lines that match the filter sort first. */
static int compare_lines(const void *left, const void *right, void *context)
{
	const struct line *a = left, *b = right;
	const struct view *view = context;
	const struct measure *by = &view->measures.rows[view->sort];
	int order = COMPARE(is_listed(view, b), is_listed(view, a));

	/* As a signed number, a figure that was not measured is the least of all. */
	if (!order && view->sort < view->measures.count)
		order = COMPARE((__s64)measure_in(by, &b->used), (__s64)measure_in(by, &a->used));
	return order ?: strcmp(a->path, b->path);
}

/* A column is shown if it leaves a third of the screen for the paths, or is the sort column. */
static bool fits(const struct view *view, const struct measure *measure, size_t used)
{
	return (size_t)(measure - view->measures.rows) == view->sort ||
	       used + measure_width(measure) < (size_t)COLS * 2 / 3;
}

static void draw_headings(const struct view *view)
{
	char line[LINE_SIZE], *end = line, text[ESCAPED_SIZE(PERFPIN_EVENT_NAME_SIZE)];
	size_t used = 0;

	for_each_measure(measure, &view->measures) {
		if (fits(view, measure, used))
			end += sprintf(end, "%*.*s%c", measure_width(measure),
				       measure_width(measure), text_escape(text, measure->heading),
				       measure == &view->measures.rows[view->sort] ? '*' : ' ');
		used += measure_width(measure) + 1;
	}
	sprintf(end, " CGROUP%s", view->sort == view->measures.count ? "*" : "");
	draw_line(FIRST_LINE - 1, A_REVERSE, line);
}

static void draw_cgroup(const struct view *view, const struct line *line, int y, bool chosen)
{
	const struct reading *reading = view->reading;
	__u64 interval_ns = MAX(reading->interval.to_ns - reading->interval.from_ns, 1);
	char text[LINE_SIZE], *end = text, path[ESCAPED_SIZE(PATH_MAX)];
	const char *note = line->removed ? " (removed)" : "",
		   *shown = text_escape(path, line->path);
	size_t used = 0;
	long room;

	for_each_measure(measure, &view->measures) {
		bool known = reading->from_samples ?
				     measure->kind == MEASURE_CPU :
				     measure_is_known(measure, &line->used, line->measured);

		if (fits(view, measure, used))
			end += sprintf(end, "%*s ", measure_width(measure),
				       known ? measure_format(measure, &line->used, interval_ns)
						       .text :
					       "-");
		used += measure_width(measure) + 1;
	}
	/* Cut a long path at its start, because its end tells it from its neighbours. */
	room = MAX(COLS - (end - text) - 4 - (long)strlen(note), 8);
	if ((long)strlen(path) > room + 3)
		for (shown += strlen(path) - room; (*shown & 0xc0) == 0x80;)
			shown++;
	sprintf(end, "%c%s%s%s", chosen ? '>' : ' ', shown == path ? "" : "...", shown, note);
	draw_line(y, chosen ? A_BOLD : A_NORMAL, text);
}

static void draw_cgroups(struct view *view)
{
	long count = 0, chosen = 0, height = MAX(LINES - FIRST_LINE - 1, 1), first;
	struct line *lines = view->reading ? view->reading->lines : NULL;

	if (lines)
		qsort_r(lines, view->reading->count, sizeof(*lines), compare_lines, view);
	for (; lines && count < (long)view->reading->count && is_listed(view, &lines[count]);
	     count++)
		if (streq(lines[count].path, view->chosen))
			chosen = count;
	chosen = MAX(MIN(chosen + view->move, count - 1), 0);
	if (lines)
		snprintf(view->chosen, sizeof(view->chosen), "%s", count ? lines[chosen].path : "");

	draw_headings(view);
	first = rounddown(chosen, height);
	for (long i = first; i < first + height; i++) {
		if (i < count)
			draw_cgroup(view, &lines[i], (int)(FIRST_LINE + i - first), i == chosen);
		else
			draw_line((int)(FIRST_LINE + i - first), A_NORMAL, "");
	}
}

static void draw_processes(struct view *view)
{
	const long count = (long)view->processes.count, height = MAX(LINES - FIRST_LINE - 1, 1);
	const struct process *all = view->processes.all;
	char line[LINE_SIZE];
	long chosen = 0, first;

	for (long i = 0; i < count; i++)
		if (all[i].pid == view->chosen_pid)
			chosen = i;
	chosen = MAX(MIN(chosen + view->move, count - 1), 0);
	view->chosen_pid = all[chosen].pid;

	sprintf(line, "%10s %8s  %s", "RATE", "PID", "COMMAND");
	draw_line(FIRST_LINE - 1, A_REVERSE, line);
	first = rounddown(chosen, height);
	for (long i = first; i < first + height; i++) {
		if (i < count)
			sprintf(line, "%10s %8u %c%s", all[i].rate.text, all[i].pid,
				i == chosen ? '>' : ' ', all[i].comm);
		draw_line((int)(FIRST_LINE + i - first), i == chosen ? A_BOLD : A_NORMAL,
			  i < count ? line : "");
	}
}

static void draw_help(void)
{
	static const char *const lines[] = {
		"Up, Down, k, j, PgUp, PgDn  Choose a cgroup or a process, or scroll",
		"Tab                         Show the cgroup's processes",
		"Enter                       Show the functions of the cgroup or process",
		"Esc                         Go back",
		"s or >, <                   Sort the cgroups by the next or previous column",
		"/                           Filter the cgroups by part of the path",
		"p, Space                    Pause, or return to the present",
		"Left, Right, [, ]           Step through time",
		"q                           Quit",
		"",
		"CPU, RUN-QUEUE and THROTTLED are in percent of one CPU. Processes and",
		"functions come from the samples of the 10 s or more up to the time shown.",
	};

	for (int i = 0; FIRST_LINE - 1 + i < LINES - 1; i++)
		draw_line(FIRST_LINE - 1 + i, A_NORMAL, i < (int)ARRAY_SIZE(lines) ? lines[i] : "");
}

static void draw_functions(struct view *view)
{
	const char *rest = view->functions;
	char line[LINE_SIZE];
	long skipped = 0;

	view->scroll = MAX(view->scroll + view->move, 0);
	for (const char *end; skipped < view->scroll && (end = strchr(rest, '\n')) && end[1];
	     skipped++)
		rest = end + 1;
	view->scroll = skipped;
	for (int y = FIRST_LINE - 1; y < LINES - 1; y++) {
		int length = (int)strcspn(rest, "\n");

		snprintf(line, sizeof(line), "%.*s", length, rest);
		draw_line(y, A_NORMAL, line);
		rest += length + (rest[length] != '\0');
	}
}

void view_draw(struct view *view)
{
	draw_title(view);
	if (view->shows_help)
		draw_help();
	else if (view->functions)
		draw_functions(view);
	else if (view->processes.all)
		draw_processes(view);
	else
		draw_cgroups(view);
	view->move = 0;
	draw_footer(view);
	refresh();
}
