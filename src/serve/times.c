// SPDX-License-Identifier: MIT
/* /api/times: what the server takes each given time to mean, and its own present time. */
#include "base/json.h"
#include "serve/http_request.h"

static void write_time(struct json *json, const char *key, __s64 epoch_ns)
{
	if (epoch_ns)
		json_text(json, key, format_exact_time(epoch_ns).text);
}

int answer_times(const struct http_request *request, FILE *out, struct outcome *outcome)
{
	struct json json = { .out = out };

	json_open(&json, NULL, '{');
	write_time(&json, "now", request->now_ns);
	write_time(&json, "from", request->selector.from_ns);
	write_time(&json, "to", request->selector.to_ns);
	write_time(&json, "base-from", request->base_from_ns);
	write_time(&json, "base-to", request->base_to_ns);
	json_close(&json, '}');
	return 0;
}
