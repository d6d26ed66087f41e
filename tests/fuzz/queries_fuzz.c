// SPDX-License-Identifier: MIT
/* The input is a Host header, a path, and a parameter on each further line, as libmicrohttpd
 * decodes them. */
#include "fuzz.h"
#include "serve/http_request.h"
#include "serve/listener.h"

FUZZ(data, size)
{
	const struct service service = { &(struct serve_settings){}, &(struct source_options){},
					 &(struct symbol_options){} };
	const struct gate gate = { service.settings, .token = "0123456789abcdef" };
	AUTO(question_release) struct question question = {};
	AUTO(free_ptr) char *text = text_of(data, size);
	char *rest = text, *host = strsep(&rest, "\n"), *value;
	const struct route *route = route_by_path(strsep(&rest, "\n") ?: "");
	int err = 0;

	gate_knows_host(&gate, host);
	require(gate_accepts_token(&gate, host) == streq(host, gate.token));
	if (!route)
		return 0;
	question_init(&question, &service, route);
	while (!err && (value = strsep(&rest, "\n"))) {
		const char *key = strsep(&value, "=");

		err = question_set(&question, key, value ?: "");
	}
	err = err ?: question_finish(&question);
	require(has_logged() == (err != 0));
	require(err || (question.wait_ns <= MAX_WAIT_NS && question.query.from_ns >= 0 &&
			question.query.to_ns >= 0));
	query_selects(&question.query,
		      &(struct perfpin_entry){ .comm = "a", .cgroup = "/a.slice/a.service" });
	return 0;
}
