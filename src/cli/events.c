// SPDX-License-Identifier: MIT
#include <fnmatch.h>

#include "base/text.h"
#include "cli/cli.h"
#include "features/wait_hooks.h"
#include "formats/status.h"
#include "pmu/capabilities.h"
#include "pmu/parse.h"

#define COLUMNS "%-44s %-12s %-6s %-5s %-23s %s\n"

struct listing {
	const char *pattern;
	const struct event_source *source;
	struct json *json; /* NULL for text */
	size_t shown;
	bool denied;
};

static const char *yes_or_no(bool value)
{
	return value ? "yes" : "no";
}

static void write_row(const struct listing *listing, const struct perfpin_event *event,
		      const struct capabilities *can)
{
	char name[ESCAPED_SIZE(sizeof(event->name))], pmu[ESCAPED_SIZE(sizeof(event->pmu))];

	if (!listing->shown)
		printf(COLUMNS, "EVENT", "PMU", "SAMPLE", "COUNT", "EXCLUDE", "USER-READ");
	printf(COLUMNS, text_escape(name, event->name), text_escape(pmu, event->pmu),
	       can->known ? yes_or_no(can->sample) : "?", can->known ? yes_or_no(can->count) : "?",
	       can->known ? contexts_format(can->exclude).text : "?", yes_or_no(can->user_read));
}

static void write_object(const struct listing *listing, const struct perfpin_event *event,
			 const struct capabilities *can)
{
	struct json *json = listing->json;

	json_open(json, NULL, '{');
	json_name(json, "name", event->name);
	json_name(json, "pmu", event->pmu);
	json_text(json, "source", listing->source->name);
	if (can->known) {
		json_bool(json, "sample", can->sample);
		json_bool(json, "count", can->count);
		contexts_write_json(json, "exclude", can->exclude);
	} else {
		json_null(json, "sample");
		json_null(json, "count");
		json_null(json, "exclude");
	}
	json_bool(json, "user_read", can->user_read);
	json_close(json, '}');
}

static bool is_listed(const struct listing *listing, const char *name)
{
	return strcasestr(name, listing->pattern) || !fnmatch(listing->pattern, name, FNM_CASEFOLD);
}

static void add_event(struct listing *listing, const struct perfpin_event *event,
		      const struct capabilities *can)
{
	(listing->json ? write_object : write_row)(listing, event, can);
	listing->shown++;
	listing->denied |= !can->known;
}

static void list_event(const char *name, void *context)
{
	/* Tracepoints are not looked up: that would mount tracefs for each, and add nothing. */
	struct perfpin_event event = { .pmu = "tracepoint", .kind = PERFPIN_EVENT_TRACEPOINT };
	struct listing *listing = context;
	struct capabilities can;

	if (!is_listed(listing, name))
		return;
	if (streq(listing->source->name, event.pmu))
		snprintf(event.name, sizeof(event.name), "%s", name);
	else if (events_parse(&(struct event_parser){}, name, &event, 1))
		return;
	if (event_probe_capabilities(&event, &can))
		add_event(listing, &event, &can);
}

/* off-cpu is no perf event, so no source lists it. */
static void list_waits(struct listing *listing)
{
	static const struct event_source source = { .name = "perfpin" };
	const struct perfpin_event event = { .name = "off-cpu", .pmu = "scheduler" };
	bool is_kprobe;
	int err;

	if (!is_listed(listing, event.name))
		return;
	err = probe_wait_hook(&is_kprobe);
	if (err && err != -EACCES)
		return;
	listing->source = &source;
	add_event(listing, &event, &(struct capabilities){ .known = !err, .sample = true });
}

int cmd_events(const struct options *options)
{
	struct json json = { .out = stdout };
	struct listing listing = { .pattern = options->pattern ?: "",
				   .json = options->json ? &json : NULL };

	if (options->json) {
		json_open(&json, NULL, '{');
		json_open(&json, "events", '[');
	}
	list_waits(&listing);
	for_each_row(source, event_sources) {
		struct event_parser parser = {};

		listing.source = source;
		if (source->list(&parser, list_event, &listing))
			log_warning("%s", parser.error);
	}
	if (options->json) {
		json_close(&json, ']');
		json_close(&json, '}');
	}
	if (listing.denied)
		log_warning("not allowed to try the events; run as root to see which work here");
	if (!listing.shown &&
	    !events_parse(&(struct event_parser){}, listing.pattern, &(struct perfpin_event){}, 1))
		return log_error(-ENOENT,
				 "this host cannot count %s, or lists it by another name; see 'perfpin events'",
				 listing.pattern);
	if (!listing.shown)
		return log_error(-ENOENT, "no event of this host matches '%s'; try a shorter word",
				 listing.pattern);
	return 0;
}
