// SPDX-License-Identifier: MIT
/*
 * The input is a Host header, a path, and a parameter on each further line, as libmicrohttpd
 * decodes them. The route then answers it from a snapshot.
 */
#include "fuzz.h"
#include "reader/snapshot.h"
#include "serve/http_request.h"
#include "serve/listener.h"

EMBED(fixture, "tests/fixtures/stores.snap");

static int open_fixture(void)
{
	struct snapshot_header header;

	memcpy(&header, fixture, sizeof(header));
	return file_of(fixture, sizeof(header) + header.packed_size);
}

/* A regular expression can take any time, which the server bounds by killing its child. */
static void answer(const struct http_request *request)
{
	AUTO(close_file) FILE *nowhere = fopen("/dev/null", "we");
	int err;

	if (!request->route->answer || request->report.focus || request->report.ignore)
		return;
	err = request->route->answer(request, nowhere, &(struct outcome){});
	require(has_logged() || !err);
}

FUZZ(data, size)
{
	AUTO(close_fd) int snapshot = open_fixture();
	const char *path = path_of(snapshot);
	/* Some parameters are refused for a snapshot, so an input of odd size is only parsed. */
	const bool is_answered = size % 2 == 0;
	const struct source_options source = { .inputs = { &path, is_answered } };
	const struct service service = { .settings = &(struct serve_settings){},
					 .source_options = &source,
					 .symbol_options =
						 &(struct symbol_options){ .cache_only = true } };
	const struct listener listener = { .settings = service.settings,
					   .token = "0123456789abcdef" };
	AUTO(http_request_release) struct http_request request = {};
	AUTO(free_ptr) char *text = text_of(data, size);
	char *rest = text, *host = strsep(&rest, "\n"), *value;
	const struct route *route = route_by_path(strsep(&rest, "\n") ?: "");
	int err = 0;

	listener_knows_host(&listener, host);
	require(listener_accepts_token(&listener, host) == streq(host, listener.token));
	if (!route)
		return 0;
	http_request_init(&request, &service, route);
	while (!err && (value = strsep(&rest, "\n"))) {
		const char *key = strsep(&value, "=");

		err = http_request_set(&request, key, value ?: "");
	}
	if (!err)
		err = http_request_finish(&request);
	require(has_logged() == (err != 0));
	require(err || (request.wait_ns <= MAX_WAIT_NS && request.selector.from_ns >= 0 &&
			request.selector.to_ns >= 0));
	query_selects(&(struct resolved_query){ .selector = &request.selector },
		      &(struct perfpin_entry){
			      .comm = "a",
			      .cgroup = "/a.slice/a.service",
			      .labels = &(struct perfpin_label){ .key = "a", .value = "b" },
			      .label_count = 1 });
	if (!err && is_answered)
		answer(&request);
	return 0;
}
