// SPDX-License-Identifier: MIT
/* `why`: a service's last death, its cgroup's last minutes, and its profiles of the last seconds. */
#include "base/cgroups.h"
#include "base/text.h"
#include "cli/cli.h"
#include "formats/exits.h"
#include "formats/trend.h"
#include "model/report.h"

#define TREND_WINDOWS 12
#define PROFILE_NS    (10 * NSEC_PER_SEC)
#define PROFILE_ROWS  6

static const struct chapter {
	enum perfpin_store store;
	const char *key;
	const char *heading;
	const char *hint; /* for a monitor without the store, or NULL */
	bool spans_trend; /* it covers the trend's time, not the last seconds */
} chapters[] = {
	{ .store = PERFPIN_STORE_MEMORY,
	  .key = "memory_growth",
	  .heading = "Where its memory grew",
	  .spans_trend = true },
	{ .store = PERFPIN_STORE_SAMPLES, .key = "profile", .heading = "What it ran" },
	{ .store = PERFPIN_STORE_WAITS,
	  .key = "waits",
	  .heading = "What it waited for",
	  .hint = "Not recorded; add -e off-cpu to the monitor's events." },
};

struct story {
	const struct options *options;
	const struct exit_row *death;
	__u64 trend_ns;
	struct json json;
};

/* Selects the time before the death, and the death itself. */
static struct selector time_before(const struct story *story, __u64 duration_ns)
{
	const __s64 to_ns = story->death->time_ns + 1;

	return (struct selector){ .from_ns = to_ns - (__s64)duration_ns, .to_ns = to_ns };
}

/* After an OOM kill, the whole cgroup that reached its limit is of interest. */
static const char *cgroup_of(const struct exit_row *death)
{
	if (death->oom_cgroup && cgroup_is_within(death->cgroup, death->oom_cgroup))
		return death->oom_cgroup;
	return death->cgroup;
}

/* Each part opens the source anew, because focusing on a time drops the snapshots of others. */
static int open_quietly(const struct story *story, struct source *source, struct selector *selector)
{
	int err = source_open(&story->options->source_options, source);

	source->quiet = true;
	return err ? err : source_focus(source, selector);
}

static int tell_trend(struct story *story)
{
	AUTO(source_close) struct source source = {};
	AUTO(trend_release) struct trend trend = {};
	struct selector times = time_before(story, story->trend_ns);
	char path[ESCAPED_SIZE(PERFPIN_RECORD_SIZE)];
	const char *cgroup = cgroup_of(story->death);
	int err = open_quietly(story, &source, &times);

	if (err)
		return err;
	err = trend_read(&source, &times, cgroup, &trend);
	if (err)
		return err;
	if (story->options->json) {
		trend_write_json(&trend, &story->json, "trend");
		return 0;
	}
	printf("\n== CPU and memory of %s\n", text_escape(path, cgroup));
	if (trend.count)
		trend_write_text(&trend, TREND_WINDOWS, "", stdout);
	else
		puts("There is no history of this cgroup for that time.");
	return 0;
}

/* Writes the profile as the value of a key. */
static int write_nested_json(const struct profiles *profiles, struct json *json, const char *key)
{
	AUTO(free_ptr) char *text = NULL;
	size_t size = 0;
	AUTO(close_file) FILE *memory = open_memstream(&text, &size);

	if (!memory || json_write(&profiles->of[0], memory) || fflush(memory) || !size)
		return -ENOMEM;
	text[size - 1] = '\0';
	json_raw(json, key, text);
	return 0;
}

static int write_chapter(struct story *story, const struct chapter *chapter,
			 const struct profiles *profiles, const struct status *status)
{
	if (story->options->json)
		return write_nested_json(profiles, &story->json, chapter->key);
	printf("\n== %s\n", chapter->heading);
	if (profiles->of[0].root.total.samples)
		return exporter_write(exporter_by_name("text"), profiles, stdout);
	if (status_epoch_ns(status, status->profile_since_ns) > story->death->time_ns)
		puts("That time is no longer retained. If the agent keeps an archive, give it with -i.");
	else
		puts("There are no samples from that time.");
	return 0;
}

static void skip_chapter(struct story *story, const struct chapter *chapter)
{
	if (story->options->json)
		json_null(&story->json, chapter->key);
	else if (chapter->hint)
		printf("\n== %s\n%s\n", chapter->heading, chapter->hint);
}

static int tell_chapter(struct story *story, const struct chapter *chapter)
{
	AUTO(source_close) struct source source = {};
	AUTO(profiles_release) struct profiles profiles = {};
	struct selector selector =
		time_before(story, chapter->spans_trend ? story->trend_ns : PROFILE_NS);
	struct report_options report = { .symbols = story->options->report.symbols,
					 .limit = PROFILE_ROWS };
	__u32 pid = story->death->pid;
	int err;

	selector.event = store_types[chapter->store].event;
	selector.subtree = cgroup_of(story->death);
	/* The root cgroup is the whole host, and --pid or --comm asks about one process. */
	if (streq(selector.subtree, "/") || story->options->selector.pid_count ||
	    story->options->selector.comms.count) {
		selector.pids = &pid;
		selector.pid_count = 1;
	}
	err = open_quietly(story, &source, &selector);
	if (err)
		return err;
	if (source.status.store != chapter->store) {
		skip_chapter(story, chapter);
		return 0;
	}
	err = profiles_init(&profiles, &source.status.meta, &report);
	if (err)
		return err;
	err = source_gather(&source, &selector, &profiles);
	if (err)
		return err;
	profiles_finish(&profiles, &source.status);
	return write_chapter(story, chapter, &profiles, &source.status) ? log_oom() : 0;
}

static void tell_death(struct story *story, const struct exits *exits)
{
	const struct exit_row *death = story->death;
	__u64 later = 0;

	if (story->options->json) {
		json_open(&story->json, "exit", '{');
		exit_write_json(death, death->group->count, &story->json);
		json_close(&story->json, '}');
		return;
	}
	exit_write_text(death, stdout);
	for (const struct exit_row *row = death + 1; row < exits->rows + exits->count; row++)
		later += row->count;
	if (later)
		printf("  %llu other process%s failed since; 'perfpin exits' lists all\n", later,
		       later == 1 ? " has" : "es have");
}

int cmd_why(const struct options *options)
{
	AUTO(source_close) struct source source = {};
	AUTO(exits_release) struct exits exits = {};
	struct selector selector = options->selector;
	struct story story = { .options = options, .json.out = stdout };
	int err = read_exits(options, &source, &selector, &exits);

	if (err)
		return err;
	story.death = exits_last_death(&exits);
	if (!story.death)
		return log_error(-ENOENT,
				 "no selected process has ended by a signal or with a status other than 0; 'perfpin exits' with no selector lists those that have");
	story.trend_ns = MAX(TREND_WINDOWS * source.status.meta.config.window_ns, PROFILE_NS);
	if (options->json)
		json_open(&story.json, NULL, '{');
	tell_death(&story, &exits);
	err = tell_trend(&story);
	for_each_row(chapter, chapters)
		if (!err)
			err = tell_chapter(&story, chapter);
	if (options->json)
		json_close(&story.json, '}');
	return err;
}
