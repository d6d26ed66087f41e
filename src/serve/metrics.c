// SPDX-License-Identifier: MIT
/* /metrics. Every figure is kept in the kernel, so a restart of the server resets none. */
#include "base/log.h"
#include "formats/prometheus.h"
#include "serve/monitors.h"

struct scrape {
	struct served served;
	const struct status **statuses;
	struct accounts *accounts; /* of the monitors that have them */
	size_t accounts_count;
};

static void scrape_release(struct scrape *scrape)
{
	while (scrape->accounts_count)
		accounts_release(&scrape->accounts[--scrape->accounts_count]);
	free(scrape->accounts);
	free(scrape->statuses);
	served_close(&scrape->served);
}

static int read_monitors(const struct http_request *request, struct scrape *scrape)
{
	const size_t count = scrape->served.count;
	int err = 0;

	scrape->statuses = calloc(count + 1, sizeof(struct status *));
	scrape->accounts = calloc(count + 1, sizeof(*scrape->accounts));
	if (!scrape->statuses || !scrape->accounts)
		return log_oom();
	for (size_t i = 0; i < count && !err; i++) {
		const struct source *source = &scrape->served.sources[i];

		scrape->statuses[i] = &source->status;
		if (source->status.meta.layout.cgroups)
			err = accounts_read(source->reader, &source->status, &request->selector,
					    request->depth,
					    &scrape->accounts[scrape->accounts_count++]);
	}
	return err;
}

int answer_metrics(const struct http_request *request, FILE *out, struct outcome *outcome)
{
	const size_t most = request->service->settings->max_series ?: DEFAULT_MAX_SERIES;
	const char *omitted = "perfpin_omitted_cgroups";
	AUTO(scrape_release) struct scrape scrape = {};
	int err;

	if (request->service->source_options->inputs.count)
		return log_error(-ENOENT,
				 "a snapshot stands still, and has no metrics; use 'perfpin stat -i'");
	/*
	 * Answer even with no monitor, so that an alert can tell that from a server that is down.
	 */
	served_open_checked(request, &scrape.served);
	err = read_monitors(request, &scrape);
	if (err)
		return err;

	metric_write_heading("perfpin_build_info", "gauge", "The server's version.", out);
	fputs("perfpin_build_info{version=\"" PERFPIN_VERSION "\"} 1\n", out);
	metric_write_heading("perfpin_monitors", "gauge", "Monitors that the server can read.",
			     out);
	fprintf(out, "perfpin_monitors %zu\n", scrape.served.count);
	status_write_metrics(scrape.statuses, scrape.served.count, out);
	metric_write_heading(omitted, "gauge", "Cgroups with no series, because of --max-series.",
			     out);
	for (size_t i = 0; i < scrape.accounts_count; i++) {
		metric_write_series(omitted, scrape.accounts[i].status->meta.name, NULL, out);
		fprintf(out, "%zu\n",
			accounts_limit_series(&scrape.accounts[i], most / scrape.accounts_count));
	}
	accounts_write_metrics(scrape.accounts, scrape.accounts_count, out);
	return write_exit_metrics(request, &scrape.served, out);
}
