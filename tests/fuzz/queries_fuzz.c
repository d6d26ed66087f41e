// SPDX-License-Identifier: MIT
/* The input is a Host header, a path, and a parameter on each further line, as libmicrohttpd
 * decodes them. */
#include "fuzz.h"
#include "serve/http_request.h"
#include "serve/listener.h"

FUZZ(data, size)
{
	const struct service service = { .settings = &(struct serve_settings){},
					 .source_options = &(struct source_options){},
					 .symbol_options = &(struct symbol_options){} };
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
		      &(struct perfpin_entry){ .comm = "a", .cgroup = "/a.slice/a.service" });
	return 0;
}
