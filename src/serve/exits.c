// SPDX-License-Identifier: MIT
/* /exits, which the web view lists and marks on its timeline, and the exits in /metrics. */
#include "formats/exits.h"
#include "serve/monitors.h"

int answer_exits(const struct http_request *request, FILE *out, struct outcome *outcome)
{
	AUTO(served_close) struct served served = {};
	AUTO(exits_release) struct exits exits = {};
	struct selector selector = request->selector;
	struct json json = { .out = out };
	struct source *source = NULL;
	bool is_recorded;
	int err = served_open_one(request, &served, &source);

	if (err)
		return err;
	err = exits_focus(source, &selector);
	is_recorded = err != -ENOMSG;
	if (!err)
		err = exits_gather(source, &selector, &request->report.symbols, &exits);
	if (err && is_recorded)
		return err;
	json_open(&json, NULL, '{');
	json_bool(&json, "recorded", is_recorded);
	exit_groups_write_json(&exits, &json, "exits");
	json_close(&json, '}');
	return 0;
}

static int write_last_exits(const struct http_request *request, struct source *source, FILE *out)
{
	AUTO(exits_release) struct exits exits = {};
	struct selector selector = request->selector;
	int err = exits_focus(source, &selector);

	if (err)
		return err == -ENOMSG ? 0 : err;
	err = exits_gather(source, &selector, NULL, &exits);
	if (!err)
		exits_write_last_times(&source->status, &exits, out);
	return err;
}

int write_exit_metrics(const struct http_request *request, struct served *served, FILE *out)
{
	int err = 0;

	exits_write_totals_heading(out);
	for (size_t i = 0; i < served->count; i++)
		exits_write_totals(&served->sources[i].status, out);
	exits_write_last_times_heading(out);
	for (size_t i = 0; !err && i < served->count; i++)
		err = write_last_exits(request, &served->sources[i], out);
	return err;
}
