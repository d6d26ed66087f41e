// SPDX-License-Identifier: MIT
#include "model/backlog.h"

#define MAX_SIZE (256 * MIB)

struct kept_entry {
	struct kept_entry *next;
	struct perfpin_entry entry;
	__u64 data[];
};

static bool has_anonymous_code(const struct perfpin_stack *stack)
{
	for (__u32 i = 0; i < stack->depth; i++)
		if (stack->frames[i].kind == PERFPIN_FRAME_ANON)
			return true;
	return false;
}

static const void *copy_to(char **end, const void *data, size_t size)
{
	return TAKE(*end, mempcpy(*end, data, size));
}

bool backlog_keep(struct backlog *backlog, const struct perfpin_entry *entry, size_t counters)
{
	const size_t kernel = entry->kernel.depth * sizeof(struct perfpin_frame),
		     user = entry->user.depth * sizeof(struct perfpin_frame);
	const size_t tallies = counters * sizeof(struct perfpin_tally),
		     comm = strlen(entry->comm) + 1, cgroup = strlen(entry->cgroup) + 1;
	const size_t runtime = entry->runtime.depth * sizeof(struct perfpin_runtime_frame);
	const size_t size = sizeof(struct kept_entry) + kernel + user + runtime + tallies +
			    entry->details_size + comm + cgroup;
	struct kept_entry *kept =
		has_anonymous_code(&entry->user) && backlog->size < MAX_SIZE ? malloc(size) : NULL;
	char *end;

	if (!kept)
		return false;
	*kept = (struct kept_entry){ .next = backlog->first, .entry = *entry };
	end = (char *)kept->data;
	kept->entry.kernel.frames = copy_to(&end, entry->kernel.frames, kernel);
	kept->entry.user.frames = copy_to(&end, entry->user.frames, user);
	kept->entry.counters = copy_to(&end, entry->counters, tallies);
	if (runtime)
		kept->entry.runtime.frames = copy_to(&end, entry->runtime.frames, runtime);
	if (entry->details)
		kept->entry.details = copy_to(&end, entry->details, entry->details_size);
	kept->entry.comm = copy_to(&end, entry->comm, comm);
	kept->entry.cgroup = copy_to(&end, entry->cgroup, cgroup);
	backlog->first = kept;
	backlog->size += size;
	return true;
}

int backlog_drain(struct backlog *backlog, perfpin_visit_fn visit, void *context)
{
	int err = 0;

	while (backlog->first) {
		if (visit && !err)
			err = visit(&backlog->first->entry, context);
		free(TAKE(backlog->first, backlog->first->next));
	}
	backlog->size = 0;
	return err;
}
