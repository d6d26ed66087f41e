// SPDX-License-Identifier: MIT
#include "model/sample_list.h"

#include <limits.h>

const struct function no_stack = { .name = "[no stack]", .file = "", .index = UINT_MAX };

static int append(const struct node *leaf, void *context)
{
	struct sample_list *list = context;

	if (grow_array(&list->leaves, list->count, sizeof(const struct node *)))
		return -ENOMEM;
	list->leaves[list->count++] = leaf;
	return 0;
}

int sample_list_fill(const struct profile *profile, struct sample_list *list)
{
	return profile_each_leaf(&profile->root, append, list);
}

__u64 sample_list_samples(struct sample_list list)
{
	__u64 samples = 0;

	for (size_t i = 0; i < list.count; i++)
		samples += list.leaves[i]->self.samples;
	return samples;
}

void leaf_groups(const struct profile *profile, const struct node *leaf,
		 const struct node *groups[static GROUP_KEYS])
{
	size_t level = grouping_levels(&profile->options->grouping);
	const struct node *node = leaf;

	while (node->function->kind != FUNCTION_GROUP)
		node = node->parent;
	for (; level--; node = node->parent)
		groups[level] = node;
}

size_t leaf_stack(const struct node *leaf, const struct function *functions[static MAX_NAMED_DEPTH])
{
	size_t depth = 0;

	for (; leaf->function->kind != FUNCTION_GROUP; leaf = leaf->parent)
		functions[depth++] = leaf->function;
	if (!depth)
		functions[depth++] = &no_stack;
	return depth;
}
