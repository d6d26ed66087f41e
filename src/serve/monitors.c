// SPDX-License-Identifier: MIT
#include "serve/monitors.h"

#include "base/log.h"
#include "formats/status.h"
#include "reader/pins.h"

static int add_source(const struct http_request *request, const char *name, struct served *served)
{
	struct source_options source_options = *request->service->source_options;
	struct source source = {};
	int err;

	source_options.name = name;
	if (grow_array(&served->sources, served->count, sizeof(source)))
		return log_oom();
	err = source_open(&source_options, &source);
	if (err)
		source_close(&source);
	else
		served->sources[served->count++] = source;
	return err;
}

static bool is_served(const struct served *served, const char *name)
{
	for (size_t i = 0; i < served->count; i++)
		if (streq(served->sources[i].status.meta.name, name))
			return true;
	return false;
}

static int add_snapshots(const struct http_request *request, struct served *served)
{
	AUTO(snapshot_list_release) struct snapshot_list snapshots = {};
	int err = snapshot_list_add_inputs(&request->service->source_options->inputs, &snapshots);

	for (size_t i = 0; !err && i < snapshots.count; i++)
		if (!is_served(served, snapshots.all[i].of.name))
			err = add_source(request, snapshots.all[i].of.name, served);
	return err || served->count ? err : add_source(request, NULL, served);
}

int served_open(const struct http_request *request, struct served *served)
{
	const struct source_options *source_options = request->service->source_options;
	const struct perfpin_reader_opts opts = { .size = sizeof(opts),
						  .root = source_options->root,
						  .socket = source_options->socket };
	char name[PERFPIN_NAME_SIZE] = "";

	if (request->monitor)
		return add_source(request, request->monitor, served);
	if (source_options->inputs.count)
		return add_snapshots(request, served);
	/* A monitor that this user may not read is not an error. */
	log_set_quiet(true);
	while (perfpin_next_monitor(&opts, name) == 0)
		add_source(request, name, served);
	log_set_quiet(false);
	return served->count ?
		       0 :
		       add_source(request, monitor_name_is_valid(name) ? name : NULL, served);
}

int served_open_checked(const struct http_request *request, struct served *served)
{
	int err = served_open(request, served);

	for (size_t i = 0; i < served->count; i++) {
		status_check_stacks(served->sources[i].reader, &served->sources[i].status);
		status_read_stores(served->sources[i].reader, &served->sources[i].status);
	}
	return err;
}

int served_open_one(const struct http_request *request, struct served *served, struct source **ret)
{
	int err = served_open(request, served);

	if (err)
		return err;
	for (size_t i = 0; i < served->count; i++) {
		*ret = &served->sources[i];
		if (served->count == 1 || streq((*ret)->status.meta.name, PERFPIN_DEFAULT_NAME))
			return 0;
	}
	return log_usage("there are several monitors; add monitor=NAME, from /api/monitors");
}

void served_close(struct served *served)
{
	while (served->count)
		source_close(&served->sources[--served->count]);
	free(TAKE_PTR(served->sources));
}

int answer_monitors(const struct http_request *request, FILE *out, struct outcome *outcome)
{
	AUTO(served_close) struct served served = {};
	struct json json = { .out = out };
	int err = served_open_checked(request, &served);

	if (err)
		return err;
	json_open(&json, NULL, '{');
	json_open(&json, "monitors", '[');
	for (size_t i = 0; i < served.count; i++)
		status_write_json(&served.sources[i].status, &json);
	json_close(&json, ']');
	json_close(&json, '}');
	return 0;
}

int answer_health(const struct http_request *request, FILE *out, struct outcome *outcome)
{
	AUTO(served_close) struct served served = {};
	int err = served_open_checked(request, &served) ? -EAGAIN : 0;

	for (size_t i = 0; i < served.count; i++)
		for (size_t j = 0; j < served.sources[i].status.problem_count; j++)
			err = log_error(-EAGAIN, "%s", served.sources[i].status.problems[j]);
	fputs("ok\n", out);
	return err;
}
