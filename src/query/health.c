// SPDX-License-Identifier: MIT
/* Reads a monitor's totals, and finds its problems. This is part of libperfpin. */
#include <stdarg.h>

#include "base/cgroups.h"
#include "base/cpus.h"
#include "base/host.h"
#include "pmu/event.h"
#include "query/status.h"
#include "reader/programs.h"
#include "reader/reader.h"
#include "reader/view.h"

/*
 * A smaller difference between two readings of the clocks is noise, not a step of the wall clock.
 */
#define CLOCK_STEP_NS (20 * NSEC_PER_MSEC)

#define RECENT_NS (10 * NSEC_PER_SEC)

/* The health of unwinding goes by the latest 64 user stacks of the last minute, if there are 16. */
#define LATEST_STACKS 64
#define FEWEST_STACKS 16
#define STACKS_AGE_NS (60 * NSEC_PER_SEC)

static void classify_cpu(const struct status *status, const struct perfpin_cpus *online,
			 struct cpu_status *cpu)
{
	const struct perfpin_health *health = &cpu->bank.health;
	const struct perfpin_meta *meta = &status->meta;
	__u64 gap_ns = health->gap_ns, age_ns = status->now_ns - meta->started_ns;

	/* Only perf events can fall silent, and only the sampler's store has heartbeats. */
	if (status->store) {
		*cpu = (struct cpu_status){ .bank = cpu->bank,
					    .state = CPU_MEASURED,
					    .alive_ns = status->now_ns,
					    .coverage = 1 };
		return;
	}
	cpu->alive_ns = MAX(MAX(health->heartbeat_ns, health->sampled_ns), meta->started_ns);
	if (!cpus_selects(&meta->config.cpus, health->cpu))
		cpu->state = CPU_UNSELECTED;
	else if (!cpus_has(online, health->cpu))
		cpu->state = CPU_OFFLINE;
	else if (MAX(cpu->alive_ns, meta->committed_ns) + PERFPIN_SILENCE_NS < status->now_ns)
		cpu->state = CPU_SILENT;
	else
		cpu->state = CPU_MEASURED;

	/* The programs add a gap to gap_ns only once it is over. */
	if (cpu->alive_ns < status->now_ns &&
	    (cpu->state != CPU_MEASURED || cpu->alive_ns + PERFPIN_SILENCE_NS < meta->committed_ns))
		gap_ns += status->now_ns - cpu->alive_ns;
	cpu->coverage = gap_ns < age_ns ? 1 - (double)gap_ns / (double)age_ns : 0;
}

static void add_bank(struct status *status, const struct perfpin_bank *bank)
{
	const struct perfpin_health *health = &bank->health;
	struct perfpin_health *total = &status->total;

	total->seen += health->seen;
	total->stored += health->stored;
	total->filtered += health->filtered;
	total->missed += health->missed;
	total->dropped.cgroup_unreadable += health->dropped.cgroup_unreadable;
	total->dropped.ring_fault += health->dropped.ring_fault;
	for (size_t i = 0; i < ARRAY_SIZE(total->dropped.reserved); i++)
		total->dropped.reserved[i] += health->dropped.reserved[i];
	for (size_t i = 0; i < PERFPIN_END_SLOTS; i++)
		total->user_stack_ends[i] += health->user_stack_ends[i];
	for (size_t i = 0; i < PERFPIN_MAX_EVENTS; i++)
		total->stored_by_event[i] += health->stored_by_event[i];
	total->idle_ns += health->idle_ns;
	for (size_t i = 0; i < PERFPIN_MAX_COUNTERS; i++)
		total->idle_counters[i] += health->idle_counters[i];
	total->heartbeats += health->heartbeats;
	total->throttled_heartbeats += health->throttled_heartbeats;
	total->throttled_ns = MAX(total->throttled_ns, health->throttled_ns);
	status->profile_since_ns = MAX(status->profile_since_ns, bank->profile_since_ns);
	status->samples_since_ns = MAX(status->samples_since_ns, bank->samples_since_ns);
}

PRINTF(3)
static void add_problem(struct status *status, enum perfpin_problem problem, const char *format,
			...)
{
	va_list args;

	status->problem_kinds[status->problem_count] = problem;
	va_start(args, format);
	vsnprintf(status->problems[status->problem_count++], sizeof(status->problems[0]), format,
		  args);
	va_end(args);
}

static void find_problems(struct status *status, const struct perfpin_cpus *online)
{
	struct perfpin_cpus banks = {}, silent = {}, without_bank = {};
	const struct perfpin_health *total = &status->total;
	const struct perfpin_meta *meta = &status->meta;
	char path[PATH_MAX];

	for (__u32 i = 0; i < meta->layout.banks; i++) {
		cpus_add(&banks, status->cpus[i].bank.health.cpu);
		if (status->cpus[i].state == CPU_SILENT)
			cpus_add(&silent, status->cpus[i].bank.health.cpu);
	}
	for_each_cpu(cpu, online)
		if (!cpus_has(&banks, cpu) && cpus_selects(&meta->config.cpus, cpu))
			cpus_add(&without_bank, cpu);

	if (cpus_count(&silent) && meta->generation)
		add_problem(status, PERFPIN_PROBLEM_SILENT_CPU,
			    "CPU %s is not measured, as after hotplug or suspend; run 'perfpin sync %s'",
			    cpus_format(&silent).text, meta->name);
	if (cpus_count(&without_bank))
		add_problem(status, PERFPIN_PROBLEM_ADDED_CPU,
			    "CPU %s was added to the host after the monitor started; stop it and start it again",
			    cpus_format(&without_bank).text);
	if (!status->snapshot && scope_find_recreated(meta, path))
		add_problem(status, PERFPIN_PROBLEM_RECREATED_CGROUP,
			    "cgroup %.300s was created after its events were opened; run 'perfpin sync %s'",
			    path, meta->name);
	if (total->throttled_ns > meta->committed_ns &&
	    total->throttled_ns + RECENT_NS > status->now_ns)
		add_problem(status, PERFPIN_PROBLEM_THROTTLED,
			    "the kernel is throttling the event; lower its rate with 'perfpin upgrade %s', or raise kernel.perf_event_max_sample_rate",
			    meta->name);
	if (programs_were_downgraded(meta))
		add_problem(status, PERFPIN_PROBLEM_OLDER_PROGRAMS,
			    "an older perfpin has replaced the monitor's programs with its own; restart any old agent, and run 'perfpin upgrade %s'",
			    meta->name);
	if (perfpin_dropped(total) > total->stored / 100)
		add_problem(status, PERFPIN_PROBLEM_DROPS,
			    "more than 1%% of the samples were dropped; please report this, with 'perfpin status %s --json'",
			    meta->name);
}

/* Returns whether it is known which CPUs are online. */
static bool read_host(struct status *status, struct perfpin_cpus *online)
{
	const struct perfpin_meta *meta = &status->meta;

	/*
	 * Use the monitor's offset unless the clock has stepped, so that all readers agree on a
	 * time.
	 */
	status->epoch_offset_ns = host_epoch_offset_ns();
	if ((__u64)status->epoch_offset_ns - meta->epoch_offset_ns + CLOCK_STEP_NS <
	    2 * CLOCK_STEP_NS)
		status->epoch_offset_ns = meta->epoch_offset_ns;
	status->earliest_ns = meta->started_ns;
	/*
	 * Read the clock before the banks. A reader that is delayed in between then does not take
	 * live CPUs for silent, and each bank has stored all its samples up to this time.
	 */
	status->now_ns = host_now_ns();
	return cpus_read("online", online) == 0;
}

static bool read_snapshot(struct status *status, const struct snapshot *snapshot,
			  struct perfpin_cpus *online)
{
	status->snapshot = &snapshot->of;
	status->epoch_offset_ns = snapshot->of.epoch_offset_ns;
	status->earliest_ns = snapshot->of.flags & PERFPIN_SNAPSHOT_LEFTOVERS ?
				      status->meta.started_ns :
				      snapshot->of.from_ns;
	status->now_ns = snapshot->of.to_ns;
	*online = *SECTION(snapshot, ONLINE, struct perfpin_cpus);
	return true;
}

int status_read_health(struct perfpin_reader *reader, struct status *ret)
{
	struct status status = { .meta = *perfpin_reader_meta(reader),
				 .store = reader_store_type(reader) };
	const struct perfpin_config *config = &status.meta.config;
	struct perfpin_cpus *online = &status.online;
	bool online_is_known = reader_snapshot(reader) ?
				       read_snapshot(&status, reader_snapshot(reader), online) :
				       read_host(&status, online);

	status.cpus = calloc(status.meta.layout.banks, sizeof(*status.cpus));
	if (!status.cpus)
		return -ENOMEM;
	status.missed_is_known = !snapshot_is_view(status.snapshot);
	for_each_event(event, config->events)
		status.missed_is_known &= event_audited_period(event, config) != 0;

	for (__u32 i = 0; i < status.meta.layout.banks; i++) {
		struct cpu_status *cpu = &status.cpus[i];

		cpu->bank = *perfpin_reader_bank(reader, i);
		if (!online_is_known)
			cpus_add(online, cpu->bank.health.cpu);
		classify_cpu(&status, online, cpu);
		add_bank(&status, &cpu->bank);
	}
	status.profile_since_ns = MIN(status.profile_since_ns, status.now_ns);
	status.samples_since_ns = MIN(status.samples_since_ns, status.now_ns);
	status.census = *perfpin_reader_census(reader);
	if (!status.store)
		find_problems(&status, online);
	*ret = status;
	return 0;
}

void status_read_stores(struct perfpin_reader *reader, struct status *status)
{
	for_each_extra_store(store) {
		struct perfpin_reader *rings = reader_store(reader, store);
		AUTO(status_release) struct status own = {};

		if (!rings || status_read_health(rings, &own))
			continue;
		status->stores[store] =
			(struct store_status){ .is_recorded = true,
					       .total = own.total,
					       .profile_since_ns = own.profile_since_ns,
					       .samples_since_ns = own.samples_since_ns };
		if (own.total.dropped.ring_fault + own.total.dropped.cgroup_unreadable >
		    own.total.stored / 100)
			add_problem(status, PERFPIN_PROBLEM_DROPS,
				    "more than 1%% of the %s events were dropped; please report this, with 'perfpin status %s --json'",
				    store_types[store].event, status->meta.name);
	}
}

struct latest_stacks {
	__u64 waiting; /* a bit for each, with the latest in bit 0 */
	unsigned int count;
};

static int note_stack(const struct perfpin_entry *entry, void *context)
{
	struct latest_stacks *stacks = context;

	if (!entry->lost && entry->user.end != PERFPIN_END_ABSENT) {
		stacks->waiting = stacks->waiting << 1 | stack_lacks_table(&entry->user);
		stacks->count = MIN(stacks->count + 1, LATEST_STACKS);
	}
	return 0;
}

/* A cursor only goes forward, so this looks further back until it has enough stacks. */
static struct latest_stacks read_latest_stacks(struct perfpin_reader *reader, __u64 now_ns)
{
	struct latest_stacks stacks = {};

	for (int shift = 12; shift >= 0 && stacks.count < LATEST_STACKS; shift -= 3) {
		AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;

		if (perfpin_cursor_open(reader, now_ns - MIN(now_ns, STACKS_AGE_NS >> shift),
					&cursor))
			break;
		stacks = (struct latest_stacks){};
		perfpin_cursor_read(cursor, note_stack, &stacks);
	}
	return stacks;
}

/* The totals since the start would keep a monitor unhealthy long after a sync has mended it. */
void status_check_stacks(struct perfpin_reader *reader, struct status *status)
{
	const __u64 *ends = status->total.user_stack_ends;
	struct latest_stacks stacks;
	unsigned int waiting;

	if (!ends[PERFPIN_END_WAITING] && !ends[PERFPIN_END_GUESSED])
		return;
	stacks = read_latest_stacks(reader, status->now_ns);
	waiting = __builtin_popcountll(stacks.waiting);
	if (stacks.count >= FEWEST_STACKS && 4 * waiting >= 3 * stacks.count)
		add_problem(status, PERFPIN_PROBLEM_UNWIND_TABLES,
			    "%u of the latest %u stacks are waiting for an unwind table; run 'perfpin sync %s', or the agent",
			    waiting, stacks.count, status->meta.name);
}

void status_release(struct status *status)
{
	free(TAKE_PTR(status->cpus));
}

void status_check(struct perfpin_reader *reader, struct status *status)
{
	status_check_stacks(reader, status);
	status_read_stores(reader, status);
}

int perfpin_reader_check(struct perfpin_reader *reader, perfpin_problem_fn visit, void *context)
{
	AUTO(status_release) struct status status = {};
	int err = status_read_health(reader, &status);

	if (err)
		return err;
	if (status.meta.generation || status.snapshot)
		status_check(reader, &status);
	else
		add_problem(&status, PERFPIN_PROBLEM_STOPPED,
			    "monitor '%s' has stopped; start it again with 'perfpin start'",
			    status.meta.name);
	for (size_t i = 0; !err && i < status.problem_count; i++)
		err = visit(status.problem_kinds[i], status.problems[i], context);
	return err;
}
