// SPDX-License-Identifier: MIT
/*
 * The input is a store's response to a push, after two bytes for its status and its Retry-After.
 * It is also the token file, the header file, and a line for each of OpenTelemetry's variables.
 */
#include <ctype.h>

#include "fuzz.h"
#include "push/answer.h"
#include "push/target.h"

static void check_response(const uint8_t *data, size_t size)
{
	const struct response response = { .status = 100 + 2 * data[0],
					   .retry_after_s = (__s64)((__u64)data[1] << data[1] % 64),
					   .body = (const char *)data + 2,
					   .size = size - 2 };
	const struct answer answer = answer_of_response(&response, true);

	require(answer.retry_after_ns <= 3600 * NSEC_PER_SEC);
	require(answer.delivery != DELIVERY_ACCEPTED || response.status / 100 == 2);
	for (const char *at = answer.reason; *at; at++)
		require(isprint((unsigned char)*at));
}

/* A line break would let a value add headers of its own. */
static int check_header(const char *header, void *context)
{
	require(strchr(header, ':') && !strpbrk(header, "\r\n"));
	return 0;
}

static void check_target(const struct push_settings *settings)
{
	AUTO(target_release) struct target target = {};
	struct report_options options = {};
	const int err = target_init(&target, settings, &options);

	require(has_logged() || !err);
	if (err)
		return;
	require(!strncasecmp(target.url, "http", strlen("http")));
	require(!target_each_header(&target, check_header, NULL));
}

/* setenv() would keep every value that it was ever given. */
static void check_variables(char *lines)
{
	static const char *const names[] = {
		"OTEL_EXPORTER_OTLP_ENDPOINT",	  "OTEL_EXPORTER_OTLP_HEADERS",
		"OTEL_RESOURCE_ATTRIBUTES",	  "OTEL_EXPORTER_OTLP_TIMEOUT",
		"OTEL_EXPORTER_OTLP_COMPRESSION", "OTEL_EXPORTER_OTLP_PROTOCOL",
	};
	char *variables[ARRAY_SIZE(names) + 1] = {}, **original;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		require(asprintf(&variables[i], "%s=%s", names[i], strsep(&lines, "\n") ?: "") > 0);
	original = TAKE(environ, variables);
	check_target(&(struct push_settings){});
	environ = original;
	for_each_row(variable, variables)
		free(*variable);
}

FUZZ(data, size)
{
	AUTO(free_ptr) char *text = text_of(data, size);
	AUTO(close_fd) int file = file_of(data, size);
	const char *url = "http://store.invalid";

	if (size >= 2)
		check_response(data, size);
	check_variables(text);
	check_target(&(struct push_settings){ .pyroscope = url, .token_file = path_of(file) });
	check_target(&(struct push_settings){ .pyroscope = url, .header_file = path_of(file) });
	return 0;
}
