// SPDX-License-Identifier: MIT
#include "serve/http_request.h"

#include "base/host.h"
#include "base/log.h"
#include "base/text.h"
#include "reader/pins.h"

#define MIN_STEP_NS (10 * NSEC_PER_MSEC)

#define FILE_NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._@-"

static int set_monitor(struct http_request *request, const char *value)
{
	const char *only = request->service->source_options->name;

	if (!monitor_name_is_valid(value))
		return log_usage("bad monitor '%s'; /api/monitors lists their names", value);
	if (only && !streq(value, only))
		return log_error(-ENOENT,
				 "this serves monitor '%s' alone; leave out monitor=", only);
	request->monitor = value;
	return 0;
}

static int set_seconds(struct http_request *request, const char *value)
{
	char duration[32];

	if ((size_t)snprintf(duration, sizeof(duration), "%ss", value) >= sizeof(duration) ||
	    value[strspn(value, "0123456789.")] || parse_duration(duration, &request->seconds_ns) ||
	    !request->seconds_ns)
		return log_usage("bad seconds '%s'; give a number above 0, such as 10", value);
	return 0;
}

static int set_cursor(struct http_request *request, const char *value)
{
	request->cursor = value;
	if (!*value || strlen(value) > MAX_CURSOR_NAME)
		return log_usage("bad cursor; give the consumer a name of up to %d bytes",
				 MAX_CURSOR_NAME);
	return 0;
}

static int set_depth(struct http_request *request, const char *value)
{
	if (parse_number(value, UINT32_MAX, &request->depth))
		return log_usage("bad depth '%s'; give a number of levels, from 0", value);
	return 0;
}

static int set_format(struct http_request *request, const char *value)
{
	request->format = exporter_by_name(value);
	return request->format ? 0 : log_usage("unknown format '%s'; give " EXPORTER_NAMES, value);
}

/* The name goes into a header, between quotes. */
static int set_save_as(struct http_request *request, const char *value)
{
	const size_t length = strspn(value, FILE_NAME_CHARACTERS);

	if (!length || length > MAX_FILE_NAME || value[length])
		return log_usage("bad save-as '%s'; give up to %d letters, digits and any of ._@-",
				 value, MAX_FILE_NAME);
	request->save_as = value;
	return 0;
}

static int set_base_from(struct http_request *request, const char *value)
{
	return take_time(value, &request->base_from_ns);
}

static int set_base_to(struct http_request *request, const char *value)
{
	return take_time(value, &request->base_to_ns);
}

static int set_step(struct http_request *request, const char *value)
{
	if (parse_duration(value, &request->report.step_ns) ||
	    request->report.step_ns < MIN_STEP_NS)
		return log_usage("bad step '%s'; give a duration from 10ms", value);
	return 0;
}

static int set_stacks(struct http_request *request, const char *value)
{
	request->report.skips_stacks = streq(value, "no");
	if (!request->report.skips_stacks && !streq(value, "yes"))
		return log_usage("bad stacks '%s'; give yes or no", value);
	return 0;
}

static int set_idle(struct http_request *request, const char *value)
{
	request->report.skips_idle_waits = streq(value, "no");
	if (!request->report.skips_idle_waits && !streq(value, "yes"))
		return log_usage("bad idle '%s'; give yes or no", value);
	return 0;
}

/* For a parameter that means the same as the long flag of its name. */
static int set_flag(struct http_request *request, const char *key, const char *value)
{
	int err = report_options_set(&request->report, key, value);

	return err == -ENOKEY ? selector_set(&request->selector, key, value) : err;
}

static const struct parameter {
	const char *key;
	unsigned int asked_by;
	int (*set)(struct http_request *request, const char *value); /* NULL if it is a flag too */
} parameters[] = {
	{ .key = "monitor", .asked_by = ASKS_MONITOR, .set = set_monitor },
	{ .key = "cgroup", .asked_by = ASKS_CGROUPS },
	{ .key = "unit", .asked_by = ASKS_CGROUPS },
	{ .key = "container", .asked_by = ASKS_CGROUPS },
	{ .key = "pod", .asked_by = ASKS_CGROUPS },
	{ .key = "namespace", .asked_by = ASKS_CGROUPS },
	{ .key = "image", .asked_by = ASKS_CGROUPS },
	{ .key = "task", .asked_by = ASKS_CGROUPS },
	{ .key = "depth", .asked_by = ASKS_DEPTH, .set = set_depth },
	{ .key = "seconds", .asked_by = ASKS_PROFILE, .set = set_seconds },
	{ .key = "cursor", .asked_by = ASKS_PROFILE, .set = set_cursor },
	{ .key = "from", .asked_by = ASKS_PROFILE | ASKS_TIMES | ASKS_EXITS },
	{ .key = "to", .asked_by = ASKS_PROFILE | ASKS_TIMES | ASKS_EXITS },
	{ .key = "since", .asked_by = ASKS_PROFILE | ASKS_EXITS },
	{ .key = "until", .asked_by = ASKS_PROFILE | ASKS_EXITS },
	{ .key = "last", .asked_by = ASKS_PROFILE | ASKS_EXITS },
	{ .key = "pid", .asked_by = ASKS_PROFILE | ASKS_STACKS | ASKS_EXITS },
	{ .key = "tid", .asked_by = ASKS_PROFILE | ASKS_STACKS | ASKS_EXITS },
	{ .key = "comm", .asked_by = ASKS_PROFILE | ASKS_STACKS | ASKS_EXITS },
	{ .key = "label", .asked_by = ASKS_PROFILE },
	{ .key = "trace", .asked_by = ASKS_PROFILE },
	{ .key = "event", .asked_by = ASKS_PROFILE | ASKS_EXITS },
	{ .key = "group-by", .asked_by = ASKS_PROFILE },
	{ .key = "focus", .asked_by = ASKS_PROFILE | ASKS_STACKS },
	{ .key = "ignore", .asked_by = ASKS_PROFILE | ASKS_STACKS },
	{ .key = "idle", .asked_by = ASKS_PROFILE | ASKS_STACKS, .set = set_idle },
	{ .key = "format", .asked_by = ASKS_FORMAT, .set = set_format },
	{ .key = "sort", .asked_by = ASKS_FORMAT },
	{ .key = "limit", .asked_by = ASKS_FORMAT },
	{ .key = "save-as", .asked_by = ASKS_FORMAT, .set = set_save_as },
	{ .key = "base-from", .asked_by = ASKS_DETAIL | ASKS_TIMES, .set = set_base_from },
	{ .key = "base-to", .asked_by = ASKS_DETAIL | ASKS_TIMES, .set = set_base_to },
	{ .key = "step", .asked_by = ASKS_DETAIL, .set = set_step },
	{ .key = "stacks", .asked_by = ASKS_DETAIL, .set = set_stacks },
};

void http_request_init(struct http_request *request, const struct service *service,
		       const struct route *route)
{
	*request =
		(struct http_request){ .service = service,
				       .route = route,
				       .format = route->format ? exporter_by_name(route->format) :
								 route->own_format,
				       .monitor = service->source_options->name,
				       .report.symbols = *service->symbol_options,
				       .depth = UINT32_MAX };
}

bool is_parameter(const char *word, size_t length)
{
	for_each_row(parameter, parameters)
		if (word_is(word, length, parameter->key))
			return true;
	return false;
}

int http_request_set(struct http_request *request, const char *key, const char *value)
{
	char known[512] = "", *end = known;

	if (++request->parameters > MAX_PARAMETERS)
		return log_usage("too many parameters; give up to %d", MAX_PARAMETERS);
	for_each_row(parameter, parameters) {
		if (!(parameter->asked_by & request->route->asks))
			continue;
		if (streq(key, parameter->key))
			return parameter->set ? parameter->set(request, value) :
						set_flag(request, key, value);
		end = stpcpy(stpcpy(end, *known ? ", " : ""), parameter->key);
	}
	return log_usage("unknown parameter '%s'; %s takes %s", key, request->route->path,
			 *known ? known : "none");
}

/* As in Go's pprof handler, seconds= alone selects the coming seconds. */
static int place_interval(struct http_request *request, __s64 now_ns)
{
	struct selector *selector = &request->selector;
	const __u64 seconds_ns = request->seconds_ns;

	if (!!selector->from_ns + !!selector->to_ns + !!selector->last_ns + !!seconds_ns > 2 ||
	    (selector->last_ns && (selector->from_ns || seconds_ns)))
		return log_usage(
			"the interval is given twice; keep two of from, to and seconds, or last and to");
	if (seconds_ns && (selector->to_ns || request->cursor)) {
		selector->last_ns = seconds_ns;
	} else if (seconds_ns) {
		selector->from_ns = selector->from_ns ?: now_ns;
		selector->to_ns = (__s64)MIN(selector->from_ns + seconds_ns, INT64_MAX);
	}
	if (selector->to_ns > now_ns && !request->service->source_options->inputs.count)
		request->wait_ns = selector->to_ns - now_ns;
	if (request->wait_ns > MAX_WAIT_NS)
		return log_usage("the interval ends more than %s from now; ask when it is over, with from and to",
				 format_duration(MAX_WAIT_NS).text);
	return 0;
}

int http_request_finish(struct http_request *request)
{
	struct selector *selector = &request->selector;
	int err;

	request->now_ns = epoch_now_ns();
	if (request->route->asks & ASKS_EXITS && selector->last_ns && selector->from_ns)
		return log_usage("both last and from say where to begin; keep one");
	if (!request->format)
		return 0;
	err = report_options_choose_event(&request->report, selector);
	if (err)
		return err;
	request->report.compare = request->base_from_ns || request->base_to_ns;
	if (request->report.compare && !request->format->compares)
		return log_usage("%s cannot show a base; give format=text, folded, svg or html",
				 request->format->name);
	if ((request->report.sort || request->report.limit) && !request->format->has_rows)
		return log_usage("%s has no rows to sort or limit; give format=text, tree or callers",
				 request->format->name);
	if (request->cursor && (selector->from_ns || selector->to_ns || selector->last_ns))
		return log_usage(
			"a cursor goes on from its last pull; leave out from, to and last");
	if (request->service->source_options->inputs.count &&
	    (request->cursor || (request->seconds_ns && !selector->from_ns && !selector->to_ns)))
		return log_usage("a snapshot stands still; select its time with from, to or last");
	if (request->format->prepare)
		request->format->prepare(&request->report);
	return place_interval(request, request->now_ns);
}

void http_request_release(struct http_request *request)
{
	selector_release(&request->selector);
}
