/* SPDX-License-Identifier: MIT */
/* A profile's distinct samples as a list, which can be cut to fit what a consumer accepts. */
#pragma once

#include "model/profile.h"

/* Nodes that have samples of their own, in the order of the tree, so that groups are together. */
struct sample_list {
	const struct node **leaves;
	size_t count;
};

int sample_list_fill(const struct profile *profile, struct sample_list *list);

/* Only for a list that sample_list_fill() made, not for a part of one. */
static inline void sample_list_release(struct sample_list *list)
{
	free(list->leaves);
}

/* Removes the first count leaves from the list, and returns them. */
static inline struct sample_list sample_list_take(struct sample_list *list, size_t count)
{
	const struct sample_list first = { .leaves = list->leaves, .count = count };

	list->leaves += count;
	list->count -= count;
	return first;
}

/* Returns how many samples the leaves stand for. */
__u64 sample_list_samples(struct sample_list list);

/* Fills groups with the nodes above the leaf's stack, one for each level of the grouping. */
void leaf_groups(const struct profile *profile, const struct node *leaf,
		 const struct node *groups[static GROUP_KEYS]);

/* Stands for an empty stack, because profile stores drop a sample that has no frame. */
extern const struct function no_stack;

/* Fills functions with the leaf's stack, innermost first, or with no_stack. Returns the depth. */
size_t leaf_stack(const struct node *leaf,
		  const struct function *functions[static MAX_NAMED_DEPTH]);
