// SPDX-License-Identifier: MIT
#include "base/log.h"

#include <stdarg.h>

#include "base/text.h"

static const char *log_context;
static __thread bool log_is_quiet;
static __thread FILE *log_stream;

bool log_debug_enabled(void)
{
	return getenv("PERFPIN_DEBUG") != NULL;
}

void log_set_context(const char *context)
{
	log_context = context;
}

void log_set_stream(FILE *stream)
{
	log_stream = stream;
}

void log_set_quiet(bool quiet)
{
	log_is_quiet = quiet;
}

void log_line(const char *level, int err, const char *format, ...)
{
	char message[2048], safe[ESCAPED_SIZE(sizeof(message))];
	size_t used = 0;
	va_list args;

	if (log_is_quiet)
		return;
	if (log_context)
		used = MIN((size_t)snprintf(message, sizeof(message), "%s: ", log_context),
			   sizeof(message) - 1);
	va_start(args, format);
	vsnprintf(message + used, sizeof(message) - used, format, args);
	va_end(args);
	/* Messages quote names from the host and the command line, which may hold any bytes. */
	text_escape(safe, message);
	fprintf(log_stream ?: stderr, "perfpin: %s%s%s%s\n", level, safe, err ? ": " : "",
		err ? strerror(-err) : "");
}
