// SPDX-License-Identifier: MIT
#include "formats/threads.h"

#include "serve/monitors.h"

int answer_threads(const struct http_request *request, FILE *out, struct outcome *outcome)
{
	AUTO(served_close) struct served served = {};
	AUTO(thread_list_release) struct thread_list list = {};
	struct json json = { .out = out };
	struct source *source = NULL;
	int err = served_open_one(request, &served, &source);

	if (err)
		return err;
	err = thread_list_gather(source, &request->selector, &request->report, &list);
	if (err)
		return err;
	json_open(&json, NULL, '{');
	json_number(&json, "time_ns", status_epoch_ns(&source->status, list.time_ns));
	json_open(&json, "threads", '[');
	threads_write_json(&source->status, &list, &json);
	json_close(&json, ']');
	json_close(&json, '}');
	return 0;
}
