// SPDX-License-Identifier: MIT
#include "snapshot/view.h"

#include <perfpin/growth.h>

#include "base/cgroups.h"
#include "reader/reader.h"

#include "bpf/shared/runtime.h"

/* Each is filled only from the rows that view_of_entry() has passed, or by this file. */
static const bool section_is_allowed[SECTIONS] = {
	[SECTION_META] = true,
	[SECTION_ONLINE] = true,
	[SECTION_BANKS] = true,
	[SECTION_CENSUS] = true,
	[SECTION_CGROUPS] = true,
	[SECTION_STRINGS] = true,
	[SECTION_FILES] = true,
	[SECTION_FRAMES] = true,
	[SECTION_STACKS] = true,
	[SECTION_PROCESSES] = true,
	[SECTION_COUNTS] = true,
	[SECTION_COUNT_TALLIES] = true,
	[SECTION_SAMPLES] = true,
	[SECTION_SAMPLE_TALLIES] = true,
	[SECTION_IMAGES] = true,
	[SECTION_DEEP_STACKS] = true,
	[SECTION_OUTER_FRAMES] = true,
	[SECTION_UNNAMED] = true,
	[SECTION_DETAILS] = true,
	[SECTION_THREADS] = true,
	[SECTION_RUNTIME_STACKS] = true,
	[SECTION_RUNTIME_FRAMES] = true,
	[SECTION_RUNTIME_FUNCTIONS] = true,
	[SECTION_CGROUP_STATS] = true,
	[SECTION_HISTORY_INFO] = true,
	[SECTION_HISTORY] = true,
	[SECTION_CONTAINERS] = true,
	[SECTION_PROCESS_LABELS] = true,
	[SECTION_LABELS] = true,
};

/* Indices in perfpin_config.later. The host's labels are not among them. */
static const int allowed_settings[] = {
	PERFPIN_CONFIG_WAITS,	 PERFPIN_CONFIG_WAIT_PERIOD,   CONFIG_RUNTIMES_OFF,
	PERFPIN_CONFIG_NO_EXITS, PERFPIN_CONFIG_GROWTH_PERIOD, PERFPIN_CONFIG_APP_LABELS,
};

bool view_has_cgroup(const struct view *view, const char *path)
{
	if (view->within && !cgroup_in_scope(path, view->within))
		return false;
	return (*view->home && cgroup_is_within(path, view->home)) ||
	       (*view->globs && cgroup_in_scope(path, view->globs));
}

int view_scope(const struct view *view, char scope[static PERFPIN_SCOPE_SIZE])
{
	memset(scope, 0, PERFPIN_SCOPE_SIZE);
	if (strlen(view->home) > MAX_CGROUP_PATH ||
	    snprintf(scope, PERFPIN_SCOPE_SIZE, "%s%s%s", view->home, *view->home ? "\n" : "",
		     view->globs) >= PERFPIN_SCOPE_SIZE)
		return -E2BIG;
	return 0;
}

struct process_key {
	__u32 pid;
	char comm[PERFPIN_COMM_SIZE];
};

/* A name in the kernel can have the end of an earlier, longer one after its NUL. */
static void copy_comm(char to[static PERFPIN_COMM_SIZE], const char *from)
{
	memset(to, 0, PERFPIN_COMM_SIZE);
	memcpy(to, from, strnlen(from, PERFPIN_COMM_SIZE - 1));
}

static struct process_key key_of(__u32 pid, const char *comm)
{
	struct process_key key = { .pid = pid };

	copy_comm(key.comm, comm);
	return key;
}

static int note_process(const struct perfpin_entry *entry, void *context)
{
	const struct process_key key = key_of(entry->pid, entry->comm);
	struct view *view = context;

	if (!view_has_cgroup(view, entry->cgroup))
		return 0;
	return dict_get(&view->processes, &key, sizeof(key), 0, NULL) ? 0 : -ENOMEM;
}

/*
 * The cgroup of a waker or a sender is not recorded, and its pid may have been reused. So it is
 * named only if it is the entry's own process, or if the tenant has had that very pid and name.
 */
static bool is_known(const struct view *view, const struct perfpin_entry *entry, __u32 pid,
		     const char *comm)
{
	const struct process_key key = key_of(pid, comm);

	return pid == entry->pid || dict_find(&view->processes, &key, sizeof(key));
}

static size_t copy_wait(const struct view *view, const struct perfpin_entry *entry,
			struct view_entry *room)
{
	const struct perfpin_wait *wait = entry->details;

	if (entry->details_size < sizeof(*wait))
		return 0;
	room->wait = (struct perfpin_wait){ .state = wait->state, .delay_us = wait->delay_us };
	if (is_known(view, entry, wait->waker.pid, wait->waker.comm)) {
		room->wait.waker.pid = wait->waker.pid;
		room->wait.waker.tid = wait->waker.tid;
		copy_comm(room->wait.waker.comm, wait->waker.comm);
	}
	return sizeof(*wait);
}

static size_t copy_exit(const struct view *view, const struct perfpin_entry *entry,
			struct view_entry *room)
{
	const struct perfpin_exit_details *exit = entry->details;
	const struct perfpin_exit_cause *cause;
	const char *oom_cgroup;

	if (entry->details_size <= sizeof(*exit))
		return 0;
	cause = &exit->cause;
	room->exit = (struct perfpin_exit_details){
		.cause = { .kind = cause->kind,
			   .signal = cause->signal,
			   .status = cause->status,
			   .handled_signal = cause->handled_signal,
			   .fault = cause->fault,
			   .oom = cause->oom,
			   .dumped_core = cause->dumped_core,
			   .signal_code = cause->signal_code,
			   .is_child = cause->is_child },
		.time_ns = exit->time_ns,
		.number = exit->number,
		.first_ns = exit->first_ns,
		.peak_rss_bytes = exit->peak_rss_bytes,
		.tid = exit->tid,
	};
	copy_comm(room->exit.cause.thread, cause->thread);
	if (cause->sender != PERFPIN_SENDER_OTHER) {
		room->exit.cause.sender = cause->sender;
	} else if (is_known(view, entry, exit->sender_pid, cause->sender_comm)) {
		room->exit.cause.sender = cause->sender;
		room->exit.sender_pid = exit->sender_pid;
		room->exit.sender_uid = exit->sender_uid;
		copy_comm(room->exit.cause.sender_comm, cause->sender_comm);
	}
	/* The path of an ancestor is the start of the tenant's own. */
	oom_cgroup = (const char *)(exit + 1);
	if (!*oom_cgroup || !cgroup_is_within(entry->cgroup, oom_cgroup))
		oom_cgroup = "";
	snprintf(room->oom_cgroup, sizeof(room->oom_cgroup), "%s", oom_cgroup);
	return sizeof(*exit) + strlen(room->oom_cgroup) + 1;
}

const struct perfpin_entry *view_of_entry(const struct view *view, enum perfpin_store store,
					  const struct perfpin_entry *entry,
					  struct view_entry *room)
{
	static const struct perfpin_tally not_measured[PERFPIN_MAX_COUNTERS];
	size_t size = 0;

	if (!view_has_cgroup(view, entry->cgroup))
		return NULL;
	if (store == PERFPIN_STORE_WAITS)
		size = copy_wait(view, entry, room);
	else if (store == PERFPIN_STORE_EXITS)
		size = copy_exit(view, entry, room);
	/* Only its details and its counters can tell of another task than the sampled one. */
	room->entry = *entry;
	room->entry.details = size ? &room->wait : NULL;
	room->entry.details_size = size;
	if (entry->marks) {
		room->entry.counters = not_measured;
		room->entry.interval_ns = 0;
	}
	return &room->entry;
}

/* The operator's settings, but for those that name cgroups, processes, groups, directories or the
 * host. */
static int describe_monitor(const struct view *view, struct perfpin_meta *meta)
{
	const struct perfpin_meta whole = *meta;
	const struct perfpin_config *config = &whole.config;

	*meta = (struct perfpin_meta){
		.magic = whole.magic,
		.abi = whole.abi,
		.generation = whole.generation,
		.degraded = whole.degraded,
		.started_ns = whole.started_ns,
		.committed_ns = whole.committed_ns,
		.epoch_offset_ns = whole.epoch_offset_ns,
		.mperf_hz = whole.mperf_hz,
		.layout = whole.layout,
		.net_since_ns = whole.net_since_ns,
		.config = { .rate = config->rate,
			    .window_ns = config->window_ns,
			    .unwind = config->unwind,
			    .readers = PERFPIN_NO_READERS,
			    .exclude = config->exclude,
			    .net = config->net,
			    .max_cgroups = config->max_cgroups,
			    .cpus = config->cpus },
	};
	memcpy(meta->excluded_by_pmu, whole.excluded_by_pmu, sizeof(meta->excluded_by_pmu));
	memcpy(meta->boot_id, whole.boot_id, sizeof(meta->boot_id));
	memcpy(meta->name, whole.name, sizeof(meta->name));
	memcpy(meta->later, whole.later, sizeof(meta->later));
	memcpy(meta->config.events, config->events, sizeof(config->events));
	memcpy(meta->config.counters, config->counters, sizeof(config->counters));
	for_each_row(word, allowed_settings)
		meta->config.later[*word] = config->later[*word];
	return view_scope(view, meta->config.cgroups);
}

/* The index of a row's total in stored_by_event. */
static __u32 total_of(const struct draft *draft, enum perfpin_store store,
		      const struct snapshot_row *row)
{
	const struct snapshot_process *processes =
		(const void *)draft->sections[SECTION_PROCESSES].data;
	const __u64 *details = (const void *)draft->sections[SECTION_DETAILS].data;
	const __u32 at = processes[row->process].details;

	if (store != PERFPIN_STORE_EXITS || !at)
		return row->event;
	return ((const struct perfpin_exit_details *)&details[at])->cause.kind;
}

/* A CPU's health keeps whether it is measured. Its totals become those of the tenant's own rows. */
static void describe_banks(const struct status *status, struct draft *draft)
{
	const struct column *counts = &draft->sections[SECTION_COUNTS];
	const struct snapshot_row *rows = (const void *)counts->data;
	struct perfpin_bank *banks = (void *)draft->sections[SECTION_BANKS].data;
	__u32 bank_of[PERFPIN_MAX_CPUS] = {};

	for (__u32 i = 0; i < status->meta.layout.banks; i++) {
		const struct cpu_status *cpu = &status->cpus[i];

		banks[i].health = (struct perfpin_health){
			.cpu = cpu->bank.health.cpu,
			.heartbeat_ns = cpu->state == CPU_MEASURED ? status->now_ns :
								     cpu->bank.health.heartbeat_ns,
			.throttled_ns = cpu->bank.health.throttled_ns,
			.gap_ns = cpu->bank.health.gap_ns,
			.gap_end_ns = cpu->bank.health.gap_end_ns,
		};
		bank_of[banks[i].health.cpu] = i;
	}
	for (size_t i = 0; i < counts->size / sizeof(*rows); i++) {
		struct perfpin_health *health =
			&banks[bank_of[rows[i].cpu % PERFPIN_MAX_CPUS]].health;

		health->seen = health->stored += rows[i].count;
		health->stored_by_event[total_of(draft, status->store, &rows[i]) %
					PERFPIN_MAX_EVENTS] += rows[i].count;
		health->user_stack_ends[rows[i].user_end % PERFPIN_END_SLOTS] += rows[i].count;
	}
}

int view_finish(const struct view *view, const struct status *status, struct draft *draft)
{
	struct perfpin_meta *meta = (void *)draft->sections[SECTION_META].data;
	int err = describe_monitor(view, meta);

	describe_banks(status, draft);
	for (int section = 0; section < SECTIONS; section++)
		if (!section_is_allowed[section])
			draft->sections[section].size = 0;

	/* This keeps the snapshot out of a series of whole ones, and of other tenants'. */
	draft->of.selection = hash_bytes(0, meta->config.cgroups, sizeof(meta->config.cgroups)) | 1;
	snprintf(draft->of.selectors, sizeof(draft->of.selectors), "a tenant's cgroups");
	return err;
}

int view_take(struct view *view, struct capture_options options, struct draft *draft)
{
	struct perfpin_reader *monitor = options.names->reader;
	const __u64 from_ns = rounddown(options.query.interval.from_ns, reader_window_ns(monitor));
	int err = 0;

	for (int store = 0; !err && store < STORES; store++)
		if (reader_store(monitor, store))
			err = perfpin_reader_counts(reader_store(monitor, store), from_ns, FOREVER,
						    note_process, view);
	options.view = view;
	if (!err)
		err = snapshot_take(&options, draft);
	dict_clear(&view->processes, NULL);
	return err;
}
