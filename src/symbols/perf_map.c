// SPDX-License-Identifier: MIT
/* A perf map is a text file with a line "START SIZE NAME" for each function, in hexadecimal. */
#include "symbols/jit_formats.h"

#define MAX_LINE (64 * KIB)

static int add_line(char *line, struct time_range written, struct jit_log *log)
{
	char *name;
	const __u64 start = strtoull(line, &name, 16), size = strtoull(name, &name, 16);

	return *name == ' ' ? jit_log_add(log, start, size, name + 1, written) : 0;
}

int perf_map_read(struct jit_input *input, struct jit_log *log)
{
	bool is_line_start = true;
	char buffer[MAX_LINE];
	__u64 at;

	/* The log could not hold it all, so the part that it would drop is not even read. */
	if (input->size - input->position > MAX_JIT_LOG_SIZE) {
		jit_log_clear(log);
		log->has_dropped = true;
		input->position = input->size - MAX_JIT_LOG_SIZE / 2;
		is_line_start = false;
	}
	/* The last line may be half written. It is left for the next time. */
	for (at = input->position; at < input->size;) {
		const size_t size =
			fseeko(input->file, (off_t)at, SEEK_SET) ?
				0 :
				fread(buffer, 1, MIN(MAX_LINE, input->size - at), input->file);
		char *line = buffer, *end;

		for (; (end = memchr(line, '\n', buffer + size - line)); line = end + 1) {
			*end = '\0';
			if (TAKE(is_line_start, true) && add_line(line, input->written, log))
				return -ENOMEM;
			input->position = at + (end + 1 - buffer);
		}
		if (size < MAX_LINE)
			break;
		/* A line that fills the buffer is skipped. */
		is_line_start &= line != buffer;
		at += line == buffer ? size : (size_t)(line - buffer);
	}
	return 0;
}
