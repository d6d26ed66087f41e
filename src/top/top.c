// SPDX-License-Identifier: MIT
/* The main loop of `top`: it takes readings, handles keys and redraws the view. */
#include "top/top.h"

#include <locale.h>
#include <ncurses.h>
#include <signal.h>

#include "base/host.h"
#include "base/log.h"
#include "formats/exporters.h"
#include "model/past.h"
#include "query/source.h"
#include "top/view.h"

/* One interval has too few samples to rank functions by. */
#define FUNCTIONS_SPAN_NS (10 * NSEC_PER_SEC)
#define FIRST_INTERVAL_NS (300 * NSEC_PER_MSEC)
#define LONGEST_WAIT_MS	  500
#define KEY_ESCAPE	  27

/* On a narrower screen the counters give way to the names. */
#define FUNCTIONS_WIDTH 80
#define COUNTER_WIDTH	18

struct top {
	struct perfpin_reader *reader;
	const struct selector *selector;
	const struct report_options *report;
	struct selector chosen; /* the highlighted cgroup, and in the list of processes the pid */
	struct status status;
	struct source store; /* of the event that functions are shown for; it borrows the reader */
	struct resolved_query query; /* of chosen */
	struct accounts last;
	struct history history;
	struct view view;
	__u64 shown_ns; /* a time in the reading that is shown, while paused */
	struct profiles profiles;
};

static volatile sig_atomic_t leaving;

static void leave(int signal)
{
	leaving = true;
}

static void close_functions(struct top *top)
{
	free(TAKE_PTR(top->view.functions));
	profiles_release(&top->profiles);
	top->profiles.symbolizer = NULL;
	top->view.scroll = 0;
}

static void top_release(struct top *top)
{
	close_functions(top);
	processes_clear(&top->view.processes);
	history_release(&top->history);
	accounts_release(&top->last);
	status_release(&top->status);
	status_release(&top->store.status);
}

/* Fills profiles, which have been set up, with the chosen samples up to the time that is shown. */
static int gather_chosen(struct top *top, struct profiles *profiles)
{
	const struct status *status = &top->store.status;
	struct interval interval = top->view.reading->interval;
	int err = source_refresh(&top->store);

	if (err)
		return err;
	err = profiles_use(profiles, top->store.reader, status, &top->query);
	if (err)
		return err;
	interval.from_ns =
		MIN(interval.from_ns, interval.to_ns - MIN(interval.to_ns, FUNCTIONS_SPAN_NS));
	interval.from_ns = MAX(interval.from_ns, status->meta.started_ns);
	err = profiles_add_interval(profiles, status, &interval);
	if (err)
		return err;
	err = profiles_cover(profiles, status, interval, status->profile_since_ns);
	if (!err)
		profiles_finish(profiles, status);
	return err;
}

/* The selected event's profile, or the first clock's, or else the first event's. */
static const struct profile *shown_profile(const struct profiles *profiles)
{
	if (profiles->query.selector->event)
		return &profiles->of[profiles->query.event_index];
	return &profiles->of[first_clock(profiles->meta) % profiles->count];
}

static int report_processes(struct top *top)
{
	struct report_options options = { .skips_stacks = true, .skips_idle = true };
	AUTO(profiles_release) struct profiles profiles = {};
	int err;

	grouping_parse(&options.grouping, "pid,comm");
	top->chosen.pid_count = 0;
	err = profiles_init(&profiles, &top->store.status.meta, &options);
	if (err)
		return err;
	err = gather_chosen(top, &profiles);
	if (err)
		return err;
	return processes_fill(&top->view.processes, shown_profile(&profiles));
}

static int report_functions(struct top *top)
{
	size_t size;
	FILE *out;
	int err;

	if (!top->profiles.symbolizer) {
		err = profiles_init(&top->profiles, &top->store.status.meta, top->report);
		if (err)
			return err;
	}
	top->chosen.pid_count = top->view.processes.all != NULL;
	err = gather_chosen(top, &top->profiles);
	if (err)
		return err;
	free(TAKE_PTR(top->view.functions));
	out = open_memstream(&top->view.functions, &size);
	if (!out)
		return -ENOMEM;
	err = text_write_table(shown_profile(&top->profiles),
			       COLS >= FUNCTIONS_WIDTH +
					       COUNTER_WIDTH *
						       (int)top->status.meta.layout.counters,
			       out);
	profiles_clear(&top->profiles);
	symbolizer_trim(top->profiles.symbolizer);
	return fclose(out) ? -ENOMEM : err;
}

static int show_time(struct top *top, __u64 time_ns)
{
	struct reading *reading = history_find(&top->history, time_ns);
	int err = reading ? 0 :
			    history_recall(&top->history, top->reader, &top->status, top->selector,
					   (struct interval){ .from_ns = time_ns,
							      .to_ns = time_ns + 1 });

	if (err == -ENODATA) {
		top->view.message = "Nothing earlier is retained.";
		return 0;
	}
	if (err)
		return err;
	top->view.reading = reading ?: &top->history.recalled;
	top->shown_ns = time_ns;
	if (top->view.functions)
		return report_functions(top);
	return top->view.processes.all ? report_processes(top) : 0;
}

static int show_latest(struct top *top)
{
	top->view.paused = false;
	return top->history.count ? show_time(top, top->last.time_ns - 1) : 0;
}

static int take_reading(struct top *top)
{
	AUTO(accounts_release) struct accounts earlier = TAKE(top->last, (struct accounts){});
	struct view *view = &top->view;
	int err;

	status_release(&top->status);
	err = status_read(top->reader, &top->status);
	if (err)
		return err;
	status_check_stacks(top->reader, &top->status);
	err = accounts_read(top->reader, &top->status, top->selector, UINT32_MAX, &top->last);
	if (!err)
		view->measures = accounts_columns(&top->last);
	view->sort = MIN(view->sort, view->measures.count);
	if (err || !earlier.time_ns)
		return err;
	err = accounts_compare(&top->last, &earlier);
	if (err)
		return err;
	err = history_add(&top->history, &top->last);
	if (err || view->reading == &top->history.recalled)
		return err;
	/* The array of readings has moved, and the one on screen may have been dropped. */
	view->reading = view->paused ? history_find(&top->history, top->shown_ns) : NULL;
	return view->reading ? 0 : show_latest(top);
}

static int step(struct top *top, bool back)
{
	const struct reading *reading = top->view.reading;
	__u64 watched_ns = FOREVER;

	if (!reading)
		return 0;
	top->view.paused = true;
	if (back)
		return show_time(top, reading->interval.from_ns - 1);
	/* A recalled window can overlap the first of the live readings. */
	if (reading == &top->history.recalled && top->history.count)
		watched_ns = top->history.watched->interval.from_ns;
	if (MIN(reading->interval.to_ns, watched_ns) >= top->last.time_ns)
		return show_latest(top);
	return show_time(top, MIN(reading->interval.to_ns, watched_ns));
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static bool is_backspace(int key)
{
	return key == KEY_BACKSPACE || key == '\b' || key == 0x7f;
}

static void type_filter(struct view *view, int key)
{
	size_t length = strlen(view->filter);

	view->typing = !is_enter(key) && key != KEY_ESCAPE;
	if (key == KEY_ESCAPE)
		memset(view->filter, 0, length);
	else if (is_backspace(key))
		view->filter[length ? length - 1 : 0] = '\0';
	else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < sizeof(view->filter))
		view->filter[length] = (char)key;
}

static int take_key(struct top *top, int key)
{
	struct view *view = &top->view;
	size_t columns = view->measures.count + 1;

	view->message = NULL;
	if (key != KEY_RESIZE && TAKE(view->shows_help, false))
		return 0;
	if (view->typing) {
		type_filter(view, key);
		return 0;
	}
	if (!view->functions && view->reading && *view->chosen) {
		if (is_enter(key) && (!view->processes.all || view->processes.count))
			return report_functions(top);
		if (key == '\t')
			return report_processes(top);
	}
	if (view->functions && (is_enter(key) || is_backspace(key) || key == KEY_ESCAPE))
		close_functions(top);
	else if (is_backspace(key) || key == KEY_ESCAPE)
		processes_clear(&view->processes);

	switch (key) {
	case '?':
		view->shows_help = true;
		break;
	case 'q':
		leaving = true;
		break;
	case KEY_UP:
	case 'k':
		view->move = -1;
		break;
	case KEY_DOWN:
	case 'j':
		view->move = 1;
		break;
	case KEY_PPAGE:
	case KEY_NPAGE:
		view->move = (key == KEY_NPAGE ? 1 : -1) * MAX(LINES - 4L, 1);
		break;
	case 's':
	case '>':
	case '<':
		view->sort = (view->sort + (key == '<' ? columns - 1 : 1)) % columns;
		break;
	case '/':
		view->typing = !view->functions && !view->processes.all;
		break;
	case 'p':
	case ' ':
		view->paused = !view->paused;
		return view->paused ? 0 : show_latest(top);
	case KEY_LEFT:
	case '[':
		return step(top, true);
	case KEY_RIGHT:
	case ']':
		return step(top, false);
	default:
		break;
	}
	return 0;
}

/* Starts paused, on the selector's times. */
static int show_selected_times(struct top *top)
{
	struct selector selector = *top->selector;
	struct resolved_query query;
	int err;

	selector.event = NULL;
	selector_anchor(&selector, &top->status);
	err = query_resolve(&selector, &top->status, &query);
	if (err)
		return err;
	err = history_recall(&top->history, top->reader, &top->status, top->selector,
			     query.interval);
	if (err == -ENODATA)
		return log_error(err,
				 "monitor '%s' retains nothing of the requested time; give another, or read an archive with 'perfpin stat -i'",
				 top->status.meta.name);
	if (err)
		return log_errno(err, "cannot read monitor '%s'", top->status.meta.name);
	top->view.reading = &top->history.recalled;
	top->view.paused = true;
	return 0;
}

static int run(struct top *top, __u64 interval_ns)
{
	int err = 0;

	/* isatty() fails once the terminal has hung up. */
	while (!err && !leaving && isatty(STDIN_FILENO)) {
		__u64 due_ns =
			top->last.time_ns +
			(top->history.count ? interval_ns : MIN(interval_ns, FIRST_INTERVAL_NS));
		__u64 now_ns = host_now_ns();
		int key;

		view_draw(&top->view);
		timeout((int)MIN(howmany(due_ns - MIN(due_ns, now_ns), NSEC_PER_MSEC),
				 LONGEST_WAIT_MS));
		key = getch();
		if (key != ERR)
			err = take_key(top, key);
		else if (host_now_ns() >= due_ns)
			err = take_reading(top);
	}
	return err;
}

static int choose_event(struct top *top)
{
	int err = source_refresh(&top->store);

	if (err)
		return err;
	err = source_choose_store(&top->store, &top->chosen);
	if (err)
		return err;
	return query_resolve(&top->chosen, &top->store.status, &top->query);
}

int top_run(struct perfpin_reader *reader, const struct selector *selector,
	    const struct report_options *report, __u64 interval_ns)
{
	AUTO(top_release)
	struct top top = { .reader = reader,
			   .selector = selector,
			   .report = report,
			   .store.reader = reader,
			   .chosen.event = selector->event,
			   .chosen.subtree = top.view.chosen,
			   .chosen.pids = &top.view.chosen_pid,
			   .view.status = &top.status };
	const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	int err = take_reading(&top);
	SCREEN *screen;

	if (!err && selector_has_times(selector))
		err = show_selected_times(&top);
	if (err)
		return err;
	err = choose_event(&top);
	if (err)
		return err;
	for_each_row(signal, signals)
		sigaction(*signal, &(struct sigaction){ .sa_handler = leave }, NULL);
	setlocale(LC_CTYPE, "");
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return log_error(-ENOTTY,
				 "cannot drive a terminal of type '%s'; set TERM, such as to xterm",
				 getenv("TERM") ?: "");
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	set_escdelay(50);
	curs_set(0);
	err = run(&top, interval_ns);
	endwin();
	delscreen(screen);
	return err ? log_errno(err, "cannot read monitor '%s'", top.status.meta.name) : 0;
}
