// SPDX-License-Identifier: MIT
#include "top/processes.h"

void processes_clear(struct processes *processes)
{
	free(processes->all);
	*processes = (struct processes){};
}

static int compare_processes(const void *left, const void *right)
{
	const struct process *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->pid, b->pid);
}

int processes_fill(struct processes *processes, const struct profile *profile)
{
	processes_clear(processes);
	processes->all = calloc(profile->root.child_count + 1, sizeof(*processes->all));
	if (!processes->all)
		return -ENOMEM;
	for (; processes->count < profile->root.child_count; processes->count++) {
		const struct node *node = profile->root.children[processes->count];
		struct process *process = &processes->all[processes->count];
		const struct node *busiest = node->children[0];

		for (size_t i = 1; i < node->child_count; i++)
			if (node->children[i]->total.weight > busiest->total.weight)
				busiest = node->children[i];
		process->pid = strtoul(node->function->name, NULL, 10);
		process->weight = node->total.weight;
		process->rate = profile_rate(profile, (double)process->weight, false);
		snprintf(process->comm, sizeof(process->comm), "%s", busiest->function->name);
	}
	qsort(processes->all, processes->count, sizeof(*processes->all), compare_processes);
	return 0;
}
