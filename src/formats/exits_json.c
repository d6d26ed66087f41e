// SPDX-License-Identifier: MIT
#include "formats/exits.h"
#include "formats/samples.h"

/* The latest times of a group that the web view gets, for its marks. */
#define MAX_TIMES 1000

static void write_sender(const struct exit_row *row, struct json *json)
{
	const struct perfpin_exit_details *details = &row->details;
	const bool is_other = details->cause.sender == PERFPIN_SENDER_OTHER;

	if (!is_other && details->cause.sender != PERFPIN_SENDER_SELF) {
		json_null(json, "sender");
		return;
	}
	json_open(json, "sender", '{');
	json_number(json, "pid", is_other ? details->sender_pid : row->pid);
	json_name(json, "comm", is_other ? details->cause.sender_comm : row->comm);
	json_number_if(json, "uid", is_other, details->sender_uid);
	json_close(json, '}');
}

static void write_stack(const struct exit_group *group, struct json *json)
{
	struct named_stack stack = { .depth = group->depth, .cut = group->is_cut };

	memcpy(stack.functions, group->functions, group->depth * sizeof(struct function *));
	stack_write_json(&stack, json);
}

static const char *shortage_name(const struct perfpin_exit_cause *cause)
{
	if (cause->oom == PERFPIN_OOM_HOST)
		return "host";
	return cause->oom == PERFPIN_OOM_CGROUP ? "cgroup" : NULL;
}

void exit_write_json(const struct exit_row *row, __u64 count, struct json *json)
{
	const struct perfpin_exit_cause *cause = &row->details.cause;

	json_number(json, "time_ns", row->time_ns);
	json_number(json, "count", count);
	json_number(json, "pid", row->pid);
	json_name(json, "comm", row->comm);
	json_number(json, "tid", row->details.tid);
	json_name(json, "thread", cause->thread);
	json_name(json, "cgroup", row->cgroup);
	labels_write_json(row->cgroup, json);
	json_text(json, "kind", exit_kind_name(cause->kind));
	json_text(json, "cause", describe_exit(row).text);
	json_number_if(json, "signal", cause->signal, cause->signal);
	json_number_if(json, "code", !cause->signal, cause->status);
	json_number_if(json, "handled_signal", cause->handled_signal, cause->handled_signal);
	json_bool(json, "core_dumped", cause->dumped_core);
	json_bool(json, "oom", cause->kind == PERFPIN_EXIT_OOM);
	json_name(json, "oom_scope", shortage_name(cause));
	json_name(json, "oom_cgroup", row->oom_cgroup);
	write_sender(row, json);
	json_number(json, "lifetime_ns", exit_lifetime_ns(row));
	json_number(json, "peak_rss_bytes", row->details.peak_rss_bytes);
	write_stack(row->group, json);
}

void exits_write_json_lines(const struct exits *exits, FILE *out)
{
	for (size_t i = 0; i < exits->count; i++) {
		struct json json = { .out = out };

		json_open(&json, NULL, '{');
		exit_write_json(&exits->rows[i], exits->rows[i].count, &json);
		json_close(&json, '}');
	}
}

static void write_times(const struct exits *exits, const struct exit_group *group,
			struct json *json)
{
	size_t written = 0;

	json_open(json, "times_ns", '[');
	for (size_t i = group->latest + 1;
	     i-- && written < MAX_TIMES && exits->rows[i].time_ns >= group->first_ns;) {
		if (exits->rows[i].group != group)
			continue;
		json_number(json, NULL, exits->rows[i].time_ns);
		written++;
	}
	json_close(json, ']');
}

void exit_groups_write_json(const struct exits *exits, struct json *json, const char *key)
{
	json_open(json, key, '[');
	for (size_t i = exits->count; i--;) {
		const struct exit_row *row = &exits->rows[i];

		if (!exit_is_latest(exits, row))
			continue;
		json_open(json, NULL, '{');
		exit_write_json(row, row->group->count, json);
		json_number(json, "first_ns", row->group->first_ns);
		write_times(exits, row->group, json);
		json_close(json, '}');
	}
	json_close(json, ']');
}
