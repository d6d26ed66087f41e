/* SPDX-License-Identifier: MIT */
/*
 * The distinct stacks of a profile, and the cost of each in each group. For a format that lists
 * stacks this is much smaller than a call tree, which has a node for each frame in each group.
 */
#pragma once

#include "base/dict.h"
#include "model/cost.h"
#include "symbols/symbolizer.h"

struct node;

struct flat_stack {
	const struct function *const *functions; /* innermost first */
	size_t depth;
	struct stack_cost *costs; /* one for each group, until stack_table_sort() */
	struct flat_stack *older;
};

struct stack_cost {
	struct stack_cost *next;
	struct cost self;
	struct perfpin_tally tallies[];
};

/* A zeroed table is empty. */
struct stack_table {
	struct dict stacks; /* functions -> struct flat_stack */
	struct dict costs;  /* a group and a stack -> struct stack_cost */
	struct flat_stack *newest;
};

/* Adds the stack to the group if it is new there. Returns NULL when out of memory. */
struct stack_cost *stack_table_get(struct stack_table *table, struct node *group,
				   const struct named_stack *named, __u32 counters);

/* Call once, after adding. Lists each group's costs in its node, in the order of a call tree. */
void stack_table_sort(struct stack_table *table);

const struct flat_stack *stack_of_cost(const struct stack_cost *cost);

/* A sorted list is scattered in memory. Prefetches the cost's stack, and the cost after it. */
void stack_cost_prefetch(const struct stack_cost *cost);

void stack_table_clear(struct stack_table *table);
