// SPDX-License-Identifier: MIT
#include "model/frame_filter.h"

#include "base/log.h"

enum {
	IS_KNOWN = 1 << 0,
	IS_FOCUS = 1 << 1,
	IS_IGNORED = 1 << 2,
};

/* The C library copies what a {m,n} repeats, and its time grows steeply with the result's size. */
#define MAX_EXPANDED_PATTERN 4096

/* Returns an upper bound on the pattern's length once its repetitions are written out. */
static size_t expanded_length(const char *pattern)
{
	size_t length = strlen(pattern);

	for (const char *at = pattern; length <= MAX_EXPANDED_PATTERN && (at = strchr(at, '{'));) {
		char *end;
		size_t most = strtoul(++at, &end, 10);

		if (*end == ',')
			most = MAX(most, strtoul(end + 1, NULL, 10));
		length *= MAX(1, MIN(most, MAX_EXPANDED_PATTERN));
	}
	return length;
}

/* They are a GNU extension, which can take exponential time or crash the C library. */
static bool has_back_reference(const char *pattern)
{
	for (const char *at = pattern; (at = strchr(at, '\\')) && at[1]; at += 2)
		if (at[1] >= '1' && at[1] <= '9')
			return true;
	return false;
}

static int compile(const char *flag, const char *pattern, regex_t *regex, bool *is_compiled)
{
	char reason[128];
	int code;

	if (!pattern)
		return 0;
	if (has_back_reference(pattern))
		return log_usage("bad %s pattern '%s'; back references such as \\1 are not supported, so repeat the text",
				 flag, pattern);
	if (expanded_length(pattern) > MAX_EXPANDED_PATTERN)
		return log_usage("the %s pattern is longer than %d bytes with its repetitions; shorten it, or use + or * in place of {m,n}",
				 flag, MAX_EXPANDED_PATTERN);
	code = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
	*is_compiled = !code;
	if (!code)
		return 0;
	regerror(code, regex, reason, sizeof(reason));
	return log_usage("bad %s pattern '%s' (%s); give an extended regular expression, with a backslash before each literal ( [ or *",
			 flag, pattern, reason);
}

int frame_filter_init(struct frame_filter *filter, const char *focus, const char *ignore)
{
	int err = compile("focus", focus, &filter->focus, &filter->has_focus);

	if (err)
		return err;
	return compile("ignore", ignore, &filter->ignore, &filter->has_ignore);
}

void frame_filter_release(struct frame_filter *filter)
{
	if (filter->has_focus)
		regfree(&filter->focus);
	if (filter->has_ignore)
		regfree(&filter->ignore);
	free(filter->verdicts);
	*filter = (struct frame_filter){};
}

/* For pprof, one function stands for an address, with all the calls that are inlined there. */
static bool matches(const regex_t *regex, const struct function *function)
{
	for (size_t i = 0; function->location && i < function->location->line_count; i++)
		if (regexec(regex, function->location->lines[i].function, 0, NULL, 0) == 0)
			return true;
	return regexec(regex, function->name, 0, NULL, 0) == 0;
}

static int verdict_of(struct frame_filter *filter, const struct function *function)
{
	__u8 *verdict;

	if (function->index >= filter->capacity) {
		const size_t capacity = 2 * ((size_t)function->index + 1);
		__u8 *grown = realloc(filter->verdicts, capacity);

		if (!grown)
			return -ENOMEM;
		memset(grown + filter->capacity, 0, capacity - filter->capacity);
		filter->verdicts = grown;
		filter->capacity = capacity;
	}
	verdict = &filter->verdicts[function->index];
	if (*verdict)
		return *verdict;
	if (filter->has_focus && matches(&filter->focus, function))
		*verdict |= IS_FOCUS;
	if (filter->has_ignore && matches(&filter->ignore, function))
		*verdict |= IS_IGNORED;
	return *verdict |= IS_KNOWN;
}

int frame_filter_keeps(struct frame_filter *filter, const struct named_stack *stack)
{
	int found = filter->has_focus ? 0 : IS_FOCUS;

	for (size_t i = 0; frame_filter_is_set(filter) && i < stack->depth; i++) {
		const int verdict = verdict_of(filter, stack->functions[i]);

		if (verdict < 0)
			return verdict;
		found |= verdict;
	}
	return (found & (IS_FOCUS | IS_IGNORED)) == IS_FOCUS;
}

bool frame_filter_is_focus(const struct frame_filter *filter, const struct function *function)
{
	return !filter->has_focus || filter->verdicts[function->index] & IS_FOCUS;
}
