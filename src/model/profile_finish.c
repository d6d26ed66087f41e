// SPDX-License-Identifier: MIT
/* Sorts filled profiles, and writes their titles and summaries. */
#include <math.h>

#include "base/log.h"
#include "base/text.h"
#include "model/profile.h"

static int compare_nodes(const void *left, const void *right)
{
	const struct node *const *a = left, *const *b = right;

	return function_order((*a)->function, (*b)->function);
}

static void sort_children(struct node *node)
{
	if (node->child_count > 1)
		qsort(node->children, node->child_count, sizeof(struct node *), compare_nodes);
	for (size_t i = 0; i < node->child_count; i++)
		sort_children(node_child(node, i));
}

static int compare_windows(const void *left, const void *right)
{
	const struct window *const *a = left, *const *b = right;

	return COMPARE((*a)->start_ns, (*b)->start_ns);
}

static void summarize(struct profile *profile, bool has_counters)
{
	__u64 samples = profile->root.total.samples;
	char charged[96] = "", waiting[64] = "", left_out[256] = "", *end = left_out;

	if (profile->idle_samples)
		end += sprintf(end, "; %llu samples of idle CPUs are left out",
			       profile->idle_samples);
	if (profile->idle_wait_ns)
		end += sprintf(end, "; %s of idle waits are left out",
			       format_duration(profile->idle_wait_ns).text);
	if (profile->lost_waits)
		end += sprintf(end, "; %llu waits were overwritten while being read",
			       profile->lost_waits);
	if (profile->filtered_samples)
		sprintf(end, "; --focus or --ignore leaves out %llu more",
			profile->filtered_samples);
	if (!samples) {
		snprintf(profile->summary, sizeof(profile->summary), "no samples%s", left_out);
		return;
	}
	if (has_counters)
		snprintf(charged, sizeof(charged),
			 "; counters are of the %.1f%% that span no other task and no upgrade",
			 100.0 * (double)profile->charged_samples / (double)samples);
	if (profile->waiting_samples)
		snprintf(waiting, sizeof(waiting),
			 ", %.1f%% waiting for a table (see 'perfpin sync')",
			 100.0 * (double)profile->waiting_samples / (double)samples);
	snprintf(profile->summary, sizeof(profile->summary),
		 "%llu sample%s from %zu process%s; %.1f%% of the stacks are complete%s%s%s",
		 samples, samples == 1 ? "" : "s", profile->processes.count,
		 profile->processes.count == 1 ? "" : "es",
		 100.0 * (double)(samples - profile->incomplete_samples) / (double)samples, waiting,
		 charged, left_out);
}

static int add_span(struct coverage *covered, struct span span)
{
	for (size_t i = covered->span_count; i--;) {
		const struct span other = covered->spans[i];

		if (other.from_ns > span.to_ns || other.to_ns < span.from_ns)
			continue;
		span = (struct span){ .from_ns = MIN(span.from_ns, other.from_ns),
				      .to_ns = MAX(span.to_ns, other.to_ns) };
		covered->duration_ns -= (__u64)other.to_ns - other.from_ns;
		covered->spans[i] = covered->spans[--covered->span_count];
	}
	if (grow_array(&covered->spans, covered->span_count, sizeof(span)))
		return log_oom();
	covered->spans[covered->span_count++] = span;
	covered->duration_ns += (__u64)span.to_ns - span.from_ns;
	return 0;
}

int profiles_cover(struct profiles *profiles, const struct status *status, struct interval interval,
		   __u64 since_ns)
{
	struct coverage *covered =
		profiles->adding_base ? &profiles->base_covered : &profiles->covered;
	__u64 to_ns = MIN(interval.to_ns, status->now_ns);
	__u64 from_ns = MIN(MAX(interval.from_ns, since_ns), to_ns);
	__s64 from_epoch_ns = status_epoch_ns(status, from_ns);

	covered->from_ns = covered->to_ns ? MIN(covered->from_ns, from_epoch_ns) : from_epoch_ns;
	covered->to_ns = MAX(covered->to_ns, status_epoch_ns(status, to_ns));
	covered->has_leftovers |= since_ns > MAX(interval.from_ns, status->earliest_ns);
	return add_span(covered, (struct span){ .from_ns = from_epoch_ns,
						.to_ns = status_epoch_ns(status, to_ns) });
}

static void write_title(struct profile *profile, const struct profiles *profiles)
{
	const struct coverage *covered = &profiles->covered, *base = &profiles->base_covered;
	char sampling[ESCAPED_SIZE(sizeof(struct event_sampling))], *end = profile->title;

	end += sprintf(end, "%s",
		       text_escape(sampling,
				   describe_event(profile->event, &profiles->meta->config).text));
	if (covered->to_ns)
		end += sprintf(end, ", %s to %s (%s)%s", format_time(covered->from_ns).text,
			       format_time(covered->to_ns).text,
			       format_duration(covered->duration_ns).text,
			       covered->has_leftovers ? ", and what is left of earlier samples" :
							"");
	if (profiles->options->compare)
		sprintf(end, ", against %s from %s", format_duration(base->duration_ns).text,
			format_time(base->from_ns).text);
}

void profiles_finish(struct profiles *profiles, const struct status *status)
{
	for (__u32 event = 0; event < profiles->count; event++) {
		struct profile *profile = &profiles->of[event];

		profile->symbolizer = profiles->symbolizer;
		profile->status = status;
		profile->options = profiles->options;
		profile->filter = &profiles->filter;
		profile->event = &profiles->meta->config.events[event];
		profile->covered = &profiles->covered;
		profile->has_waits =
			status->store == PERFPIN_STORE_WAITS || profiles->options->wall;
		profile->duration_ns = MAX(profiles->covered.duration_ns, 1);
		profile->base_ns =
			profiles->options->compare ? MAX(profiles->base_covered.duration_ns, 1) : 0;
		sort_children(&profile->root);
		stack_table_sort(&profile->stacks);
		if (profile->window_count)
			qsort(profile->windows, profile->window_count, sizeof(struct window *),
			      compare_windows);
		write_title(profile, profiles);
		summarize(profile, profiles->counters);
	}
}

const char *profile_unit(const struct profile *profile)
{
	if (profile_is_of_bytes(profile))
		return "bytes";
	return profile->event->kind == PERFPIN_EVENT_CLOCK ? "nanoseconds" : "events";
}

struct phrase profile_rate(const struct profile *profile, double weight, bool with_sign)
{
	const bool is_clock = profile->event->kind == PERFPIN_EVENT_CLOCK;
	double rate = fabs(weight) / (double)profile->duration_ns;
	struct phrase phrase;
	const char *sign;

	/*
	 * What would print as zero has no direction, and neither has the error of scaling a base.
	 */
	if (is_clock ? 100 * rate < 0.005 : with_sign && fabs(weight) < 0.001)
		rate = 0;
	sign = !with_sign ? "" : rate && weight < 0 ? "-" : "+";
	if (is_clock)
		snprintf(phrase.text, sizeof(phrase.text), "%s%.2f%%", sign, 100 * rate);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%s%.32s/s", sign,
			 profile_is_of_bytes(profile) ?
				 format_size((__u64)(rate * NSEC_PER_SEC)).text :
				 format_count(rate * NSEC_PER_SEC).text);
	return phrase;
}
