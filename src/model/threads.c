// SPDX-License-Identifier: MIT
#include "model/threads.h"

#include "base/host.h"
#include "base/log.h"
#include "reader/reader.h"
#include "reader/view.h"

/* The stack of a thread that is on a CPU cannot be read, so a sample this recent stands for it. */
#define RECENT_NS NSEC_PER_SEC

const char *const thread_state_names[PERFPIN_THREAD_STOPPED + 1] = {
	[PERFPIN_THREAD_SLEEPING] = "sleeping",
	[PERFPIN_THREAD_UNINTERRUPTIBLE] = "uninterruptible",
	[PERFPIN_THREAD_RUNNABLE] = "runnable",
	[PERFPIN_THREAD_THROTTLED] = "throttled",
	[PERFPIN_THREAD_RUNNING] = "running",
	[PERFPIN_THREAD_STOPPED] = "stopped",
};

struct gathering {
	struct thread_list *list;
	const struct report_options *options;
	struct resolved_query query;
	struct frame_filter filter;
	struct dict rules; /* for wait_judge() */

	size_t *running; /* indices in the list */
	size_t running_count;
	size_t lost;
	size_t lacking_tables;
};

static void gathering_release(struct gathering *gathering)
{
	frame_filter_release(&gathering->filter);
	dict_clear(&gathering->rules, NULL);
	free(gathering->running);
}

void thread_list_release(struct thread_list *list)
{
	free(list->threads);
	dict_clear(&list->groups, NULL);
	dict_clear(&list->names, NULL);
	free_symbolizer(&list->symbolizer);
}

void thread_group_stack(const struct thread_group *group, struct named_stack *ret)
{
	memcpy(ret->functions, group->functions, group->depth * sizeof(struct function *));
	ret->depth = group->depth;
	ret->inlined = 0;
	ret->cut = group->is_cut;
}

static const char *intern_name(struct thread_list *list, const char *name)
{
	const size_t size = strlen(name) + 1;
	char *stored = dict_get(&list->names, name, size, size, NULL);

	return stored ? memcpy(stored, name, size) : NULL;
}

static enum wait_kind judge(struct gathering *gathering, enum perfpin_thread_state state,
			    const struct named_stack *stack)
{
	if (state == PERFPIN_THREAD_RUNNING)
		return WAIT_NONE;
	if (state == PERFPIN_THREAD_STOPPED)
		return WAIT_OTHER;
	return wait_judge((enum perfpin_wait_state)state, stack, &gathering->rules).kind;
}

static int find_group(struct gathering *gathering, enum perfpin_thread_state state,
		      const struct perfpin_entry *entry, struct thread_group **ret)
{
	struct thread_list *list = gathering->list;
	struct {
		size_t state;
		struct named_stack stack;
	} key;
	struct thread_group *group;
	size_t size;
	bool created;
	int err = symbolizer_name_entry(list->symbolizer, entry, &key.stack);

	if (err)
		return err;
	key.state = state;
	size = key.stack.depth * sizeof(struct function *);
	group = dict_get(&list->groups, &key, offsetof(typeof(key), stack.functions) + size,
			 sizeof(*group) + size, &created);
	if (!group)
		return -ENOMEM;
	if (created) {
		*group = (struct thread_group){ .state = state,
						.kind = judge(gathering, state, &key.stack),
						.serial = list->groups.count,
						.is_cut = key.stack.cut,
						.depth = key.stack.depth };
		memcpy(group->functions, key.stack.functions, size);
	}
	*ret = group;
	return 0;
}

static int add_thread(const struct perfpin_thread *listed, void *context)
{
	const struct perfpin_entry *entry = listed->entry;
	struct gathering *gathering = context;
	struct thread_list *list = gathering->list;
	struct thread thread = { .for_ns = entry->weight, .pid = entry->pid, .tid = entry->tid };
	int err;

	gathering->lost += entry->lost;
	if (entry->lost || !query_selects(&gathering->query, entry))
		return 0;
	gathering->lacking_tables += stack_lacks_table(&entry->user);
	err = find_group(gathering, listed->state, entry, &thread.group);
	if (err)
		return err;
	thread.comm = intern_name(list, entry->comm);
	thread.cgroup = intern_name(list, entry->cgroup);
	if (!thread.comm || !thread.cgroup ||
	    grow_array(&list->threads, list->count, sizeof(thread)))
		return -ENOMEM;
	if (listed->state == PERFPIN_THREAD_RUNNING) {
		if (grow_array(&gathering->running, gathering->running_count, sizeof(size_t)))
			return -ENOMEM;
		gathering->running[gathering->running_count++] = list->count;
	}
	list->threads[list->count++] = thread;
	return 0;
}

static int take_sampled_stack(const struct perfpin_entry *entry, void *context)
{
	struct gathering *gathering = context;

	for (size_t i = 0; !entry->lost && i < gathering->running_count; i++) {
		struct thread *thread = &gathering->list->threads[gathering->running[i]];

		if (thread->tid == entry->tid && thread->pid == entry->pid) {
			thread->sampled_ns = entry->time_ns;
			return find_group(gathering, PERFPIN_THREAD_RUNNING, entry, &thread->group);
		}
	}
	return 0;
}

static int add_sampled_stacks(struct gathering *gathering, struct perfpin_reader *monitor)
{
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	const __u64 now_ns = gathering->list->time_ns;
	int err;

	if (!gathering->running_count)
		return 0;
	if (reader_snapshot(monitor))
		symbolizer_use(gathering->list->symbolizer, monitor);
	err = perfpin_cursor_open(monitor, now_ns - MIN(RECENT_NS, now_ns), &cursor);
	if (err)
		return err;
	return perfpin_cursor_read(cursor, take_sampled_stack, gathering);
}

/* Drops the threads that the options leave out, and adds the others to their groups' totals. */
static int filter_threads(struct gathering *gathering)
{
	struct thread_list *list = gathering->list;
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		const struct thread *thread = &list->threads[i];
		struct thread_group *group = thread->group;
		struct named_stack stack;
		int keeps;

		thread_group_stack(group, &stack);
		keeps = frame_filter_keeps(&gathering->filter, &stack);
		if (keeps < 0)
			return keeps;
		if (!keeps || (group->kind == WAIT_IDLE && gathering->options->skips_idle_waits))
			continue;
		group->count++;
		group->longest_ns = MAX(group->longest_ns, thread->for_ns);
		list->threads[kept++] = *thread;
	}
	list->count = kept;
	return 0;
}

/* A running thread does not wait, so it comes last. */
static int compare_groups(const struct thread_group *a, const struct thread_group *b)
{
	if ((a->kind == WAIT_NONE) != (b->kind == WAIT_NONE))
		return a->kind == WAIT_NONE ? 1 : -1;
	if (a->longest_ns != b->longest_ns)
		return COMPARE(b->longest_ns, a->longest_ns);
	return COMPARE(a->serial, b->serial);
}

static int compare_threads(const void *first, const void *second)
{
	const struct thread *a = first, *b = second;

	if (a->group != b->group)
		return compare_groups(a->group, b->group);
	return a->for_ns != b->for_ns ? COMPARE(b->for_ns, a->for_ns) : COMPARE(a->tid, b->tid);
}

static int explain_no_list(int err, const struct source *source)
{
	const char *name = source->status.meta.name;

	switch (err) {
	case -ENOMSG:
		if (source->status.snapshot && !snapshot_is_view(source->status.snapshot))
			return log_usage(
				"a snapshot has no list of threads; its waits are in the off-cpu profile");
		if (source->status.meta.config.later[PERFPIN_CONFIG_WAITS])
			return log_error(err,
					 "monitor '%s' or its agent cannot list threads; run 'sudo perfpin upgrade %s' with this perfpin, and restart the agent",
					 name, name);
		return log_error(-ENOENT,
				 "monitor '%s' lists threads only if it records waits; run 'sudo perfpin upgrade %s' with its events and -e off-cpu",
				 name, name);
	case -ESHUTDOWN:
		return log_error(err, "monitor '%s' has stopped; start it again", name);
	case -EBUSY:
		return log_error(err,
				 "other readers keep monitor '%s' from listing its threads; end those that hang, and try again",
				 name);
	case -EAGAIN:
		return log_error(err, "monitor '%s' keeps being upgraded; try again", name);
	default:
		return log_errno(err, "cannot list the threads of monitor '%s'", name);
	}
}

static void warn_of_omissions(const struct gathering *gathering, const struct source *source)
{
	if (gathering->lost)
		log_warning("%zu of the threads could not be read, and are left out",
			    gathering->lost);
	if (gathering->lacking_tables)
		log_warning("%zu of the stacks lack an unwind table, and may be cut off; run 'sudo perfpin sync %s'",
			    gathering->lacking_tables, source->status.meta.name);
	symbolizer_warn(gathering->list->symbolizer);
}

int thread_list_gather(struct source *source, const struct selector *selector,
		       const struct report_options *options, struct thread_list *list)
{
	AUTO(gathering_release)
	struct gathering gathering = { .list = list,
				       .options = options,
				       .query.selector = selector };
	struct perfpin_reader *monitor = source_whole(source);
	int err = frame_filter_init(&gathering.filter, options->focus, options->ignore);

	if (err)
		return err;
	if (symbolizer_new(&options->symbols, &list->symbolizer))
		return log_oom();
	/* In a tenant's view, each store has its own table of files. */
	symbolizer_use(list->symbolizer,
		       (source->status.snapshot ? reader_store(monitor, PERFPIN_STORE_WAITS) : NULL) ?:
			       monitor);
	list->time_ns = source->status.snapshot ? source->status.now_ns : host_now_ns();
	err = perfpin_reader_threads(monitor, add_thread, &gathering);
	if (err)
		return explain_no_list(err, source);
	if (add_sampled_stacks(&gathering, monitor) || filter_threads(&gathering))
		return log_oom();
	if (list->count)
		qsort(list->threads, list->count, sizeof(*list->threads), compare_threads);
	warn_of_omissions(&gathering, source);
	return 0;
}
