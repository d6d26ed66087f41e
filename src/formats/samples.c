// SPDX-License-Identifier: MIT
#include "formats/samples.h"

#include <limits.h>

#include "base/text.h"
#include "formats/counters.h"
#include "labels/labels.h"
#include "query/app_labels.h"
#include "query/waits.h"

#define SHORT_ID 12 /* digits of a container's id, as runtimes print it */

const char *function_suffix(const struct function *function)
{
	return function->kind == FUNCTION_KERNEL ? "_[k]" : "";
}

/* Names what a sample's counter deltas include besides its own task, or returns NULL. */
static const char *mark_name(const struct perfpin_entry *entry)
{
	if (entry->marks & PERFPIN_MARK_RESTART)
		return "restart";
	return entry->marks ? "other_task" : NULL;
}

static void write_counters_text(const struct perfpin_meta *meta, const struct perfpin_entry *entry,
				FILE *out)
{
	const struct formulas formulas = formulas_of(meta);
	char name[ESCAPED_SIZE(PERFPIN_EVENT_NAME_SIZE)];
	double value;

	for (size_t i = 0; i < meta->layout.counters; i++) {
		text_escape(name, meta->config.counters[i].name);
		if (entry->counters[i].ns)
			fprintf(out, "%s=%llu ", name, entry->counters[i].sum);
		else
			fprintf(out, "%s=- ", name);
	}
	for (size_t i = 0; i < formulas.count; i++)
		if (formula_apply(&formulas.rows[i], entry->counters, &value))
			fprintf(out, "%s=%.2f ", formulas.rows[i].heading,
				value / formulas.rows[i].text_unit);
	if (entry->marks)
		fprintf(out, "[%s] ", mark_name(entry));
}

static void write_counters_json(const struct perfpin_meta *meta, const struct perfpin_entry *entry,
				struct json *json)
{
	tallies_write_json(meta, entry->counters, json);
	if (!meta->layout.counters)
		return;
	json_number_if(json, "counters_ns", entry->interval_ns, entry->interval_ns);
	json_name(json, "counters_mark", mark_name(entry));
	formulas_write_json(meta, entry->counters, json);
}

void labels_write_text(const char *path, FILE *out)
{
	char text[ESCAPED_SIZE(PERFPIN_CGROUP_NAME_SIZE)];
	struct labels labels;

	labels_of(path, &labels);
	for (int label = 0; label < LABELS; label++)
		if (*labels.of[label])
			fprintf(out, "%s=%.*s ", label_names[label],
				label == LABEL_CONTAINER ? SHORT_ID : INT_MAX,
				text_escape(text, labels.of[label]));
}

static void write_app_labels_text(const struct perfpin_entry *entry, FILE *out)
{
	char line[LABEL_LINE_SIZE], text[ESCAPED_SIZE(LABEL_LINE_SIZE)];

	if (entry->label_count)
		fprintf(out, "{%s} ", text_escape(text, labels_join(entry, line)));
}

static void write_app_labels_json(const struct perfpin_entry *entry, struct json *json)
{
	char key[ESCAPED_SIZE(PERFPIN_MAX_LABEL_KEY)];

	if (!entry->label_count)
		return;
	json_open(json, "labels", '{');
	for (size_t i = 0; i < entry->label_count; i++)
		json_name(json, text_escape(key, entry->labels[i].key), entry->labels[i].value);
	json_close(json, '}');
}

static const struct perfpin_wait *wait_of_sample(const struct status *status,
						 const struct perfpin_entry *entry)
{
	return status->store == PERFPIN_STORE_WAITS ? wait_of_entry(entry) : NULL;
}

static void write_wait_text(const struct perfpin_entry *entry, const struct named_stack *stack,
			    FILE *out)
{
	const struct perfpin_wait *wait = wait_of_entry(entry);
	char text[ESCAPED_SIZE(PERFPIN_COMM_SIZE)];
	struct perfpin_waker waker = wait->waker;

	fprintf(out, "waited=%s for=%s ", format_duration(entry->weight).text,
		wait_kind_names[wait_judge(wait->state, stack, NULL).kind]);
	TERMINATE(waker.comm);
	if (waker.tid)
		fprintf(out, "waker=%u/%u,%s ", waker.pid, waker.tid,
			text_escape(text, waker.comm));
}

void waker_write_json(const struct perfpin_waker *given, struct json *json)
{
	struct perfpin_waker waker = *given;

	TERMINATE(waker.comm);
	json_number_if(json, "pid", waker.pid, waker.pid);
	json_number_if(json, "tid", waker.tid, waker.tid);
	json_name(json, "comm", waker.comm);
}

static void write_wait_json(const struct status *status, const struct perfpin_entry *entry,
			    const struct named_stack *stack, struct json *json)
{
	const struct perfpin_wait *wait = wait_of_entry(entry);

	json_text(json, "state", wait_state_names[wait->state]);
	json_text(json, "waits_for", wait_kind_names[wait_judge(wait->state, stack, NULL).kind]);
	json_number(json, "from_ns", status_epoch_ns(status, wait_span(entry).from_ns));
	json_number(json, "to_ns", status_epoch_ns(status, wait_span(entry).to_ns));
	if (!wait->waker.tid) {
		json_null(json, "waker");
		return;
	}
	json_open(json, "waker", '{');
	waker_write_json(&wait->waker, json);
	json_close(json, '}');
}

void sample_write_text(const struct status *status, const struct perfpin_entry *entry,
		       const struct named_stack *stack, FILE *out)
{
	char comm[ESCAPED_SIZE(PERFPIN_COMM_SIZE)], cgroup[ESCAPED_SIZE(PERFPIN_RECORD_SIZE)];
	char event[ESCAPED_SIZE(PERFPIN_EVENT_NAME_SIZE)];

	if (entry->lost) {
		fprintf(out, "# cpu %u: %llu samples were overwritten before they were read\n",
			entry->cpu, entry->lost);
		return;
	}
	fprintf(out, "%s cpu %u %u/%u %s %s ", status_time(status, entry->time_ns).text, entry->cpu,
		entry->pid, entry->tid, text_escape(comm, entry->comm),
		text_escape(cgroup, entry->cgroup));
	labels_write_text(entry->cgroup, out);
	write_app_labels_text(entry, out);
	if (status->meta.layout.events > 1)
		fprintf(out, "%s ",
			text_escape(event, status->meta.config.events[entry->event].name));
	if (wait_of_sample(status, entry))
		write_wait_text(entry, stack, out);
	if (status->store == PERFPIN_STORE_MEMORY)
		fprintf(out, "bytes=%llu ", entry->weight);
	write_counters_text(&status->meta, entry, out);
	for (size_t i = 0; i < stack->depth; i++)
		fprintf(out, "%s%s%s", i ? " < " : " ", stack->functions[i]->name,
			function_suffix(stack->functions[i]));
	fputc('\n', out);
}

void stack_write_json(const struct named_stack *stack, struct json *json)
{
	char kernel_name[1024];

	json_open(json, "stack", '[');
	for (size_t i = 0; i < stack->depth; i++) {
		const struct function *function = stack->functions[i];
		const char *name = function->name;

		/*
		 * A name too long for the suffix goes without it, because a cut could split a
		 * character.
		 */
		if (*function_suffix(function) &&
		    (size_t)snprintf(kernel_name, sizeof(kernel_name), "%s%s", name,
				     function_suffix(function)) < sizeof(kernel_name))
			name = kernel_name;
		if (function->kind != FUNCTION_CUT)
			json_text(json, NULL, name);
	}
	json_close(json, ']');
	json_bool(json, "truncated", stack->cut);
}

void sample_write_json(const struct status *status, const struct perfpin_entry *entry,
		       const struct named_stack *stack, FILE *out)
{
	struct json json = { .out = out };

	json_open(&json, NULL, '{');
	if (entry->lost) {
		json_number(&json, "cpu", entry->cpu);
		json_number(&json, "lost", entry->lost);
		json_close(&json, '}');
		return;
	}
	json_number(&json, "time_ns", entry->time_ns + status->epoch_offset_ns);
	json_number(&json, "cpu", entry->cpu);
	json_number(&json, "pid", entry->pid);
	json_number(&json, "tid", entry->tid);
	json_number(&json, "process_start_ns", entry->process_start_ns + status->epoch_offset_ns);
	json_name(&json, "comm", entry->comm);
	json_name(&json, "cgroup", entry->cgroup);
	labels_write_json(entry->cgroup, &json);
	write_app_labels_json(entry, &json);
	json_name(&json, "event", status->meta.config.events[entry->event].name);
	json_number(&json, "period", entry->weight);
	stack_write_json(stack, &json);
	if (wait_of_sample(status, entry))
		write_wait_json(status, entry, stack, &json);
	write_counters_json(&status->meta, entry, &json);
	json_close(&json, '}');
}
