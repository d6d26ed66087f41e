// SPDX-License-Identifier: MIT
#include "formats/threads.h"

#include "base/text.h"
#include "formats/samples.h"

#define THREADS_SHOWN 4 /* of each group, as text */

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static void write_summary(const struct status *status, const struct thread_list *list, FILE *out)
{
	size_t counts[ARRAY_SIZE(thread_state_names)] = {};
	const char *separator = ": ";
	size_t idle = 0;

	for (size_t i = 0; i < list->count; i++) {
		counts[list->threads[i].group->state]++;
		idle += list->threads[i].group->kind == WAIT_IDLE;
	}
	fprintf(out, "%zu thread%s at %s", list->count, plural(list->count),
		status_time(status, list->time_ns).text);
	for (size_t state = 0; state < ARRAY_SIZE(counts); state++) {
		if (!counts[state])
			continue;
		fprintf(out, "%s%zu %s", separator, counts[state], thread_state_names[state]);
		separator = ", ";
	}
	if (idle)
		fprintf(out, " (--no-idle leaves out %zu)", idle);
	fputc('\n', out);
}

static void write_heading(const struct thread_group *group, FILE *out)
{
	fprintf(out, "\n%zu thread%s %s", group->count, plural(group->count),
		thread_state_names[group->state]);
	if (group->state == PERFPIN_THREAD_RUNNING)
		fputs(group->depth ? ", as last sampled" : ", with no recent sample", out);
	else if (group->state == PERFPIN_THREAD_SLEEPING ||
		 group->state == PERFPIN_THREAD_UNINTERRUPTIBLE)
		fprintf(out, " (%s)", wait_kind_names[group->kind]);
	fputc('\n', out);
}

static void write_thread(const struct thread *thread, FILE *out)
{
	char comm[ESCAPED_SIZE(PERFPIN_COMM_SIZE)], cgroup[ESCAPED_SIZE(PERFPIN_RECORD_SIZE)];

	fprintf(out, "  for %-8s %u/%u %s ", format_duration(thread->for_ns).text, thread->pid,
		thread->tid, text_escape(comm, thread->comm));
	labels_write_text(thread->cgroup, out);
	fprintf(out, "%s\n", text_escape(cgroup, thread->cgroup));
}

/* A function that calls itself gets one line. */
static void write_stack(const struct thread_group *group, FILE *out)
{
	for (size_t i = 0, times; i < group->depth; i += times) {
		const struct function *function = group->functions[i];

		for (times = 1;
		     i + times < group->depth && group->functions[i + times] == function;)
			times++;
		fprintf(out, "      %s%s", function->name, function_suffix(function));
		if (times > 1)
			fprintf(out, " (%zu times)", times);
		fputc('\n', out);
	}
}

static void write_group(const struct thread *threads, FILE *out)
{
	const struct thread_group *group = threads->group;
	/* A line that stands for one thread would save nothing. */
	const size_t shown = group->count > THREADS_SHOWN ? THREADS_SHOWN - 1 : group->count;

	write_heading(group, out);
	for (size_t i = 0; i < shown; i++)
		write_thread(&threads[i], out);
	if (shown < group->count)
		fprintf(out, "  and %zu more, the latest for %s\n", group->count - shown,
			format_duration(threads[group->count - 1].for_ns).text);
	write_stack(group, out);
}

void threads_write_text(const struct status *status, const struct thread_list *list, FILE *out)
{
	write_summary(status, list, out);
	for (size_t i = 0; i < list->count; i += list->threads[i].group->count)
		write_group(&list->threads[i], out);
}

void threads_write_json(const struct status *status, const struct thread_list *list,
			struct json *json)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct thread *thread = &list->threads[i];
		const struct thread_group *group = thread->group;
		struct named_stack stack;

		json_open(json, NULL, '{');
		json_number(json, "pid", thread->pid);
		json_number(json, "tid", thread->tid);
		json_name(json, "comm", thread->comm);
		json_name(json, "cgroup", thread->cgroup);
		labels_write_json(thread->cgroup, json);
		json_text(json, "state", thread_state_names[group->state]);
		json_name(json, "kind",
			  group->kind == WAIT_NONE ? NULL : wait_kind_names[group->kind]);
		json_number(json, "for_ns", thread->for_ns);
		json_number_if(json, "sampled_ns", thread->sampled_ns,
			       status_epoch_ns(status, thread->sampled_ns));
		thread_group_stack(group, &stack);
		stack_write_json(&stack, json);
		json_close(json, '}');
	}
}
