// SPDX-License-Identifier: MIT
#include "model/profile.h"

/* Enough for a struct flat_stack and 20 functions, which follow it. */
#define PREFETCHED_BYTES 192

struct cost_key {
	struct node *group;
	const struct flat_stack *stack;
};

static struct flat_stack *intern_stack(struct stack_table *table, const struct named_stack *named)
{
	bool created;
	struct flat_stack *stack =
		dict_get(&table->stacks, named->functions, named->depth * sizeof(void *),
			 sizeof(*stack), &created);

	if (stack && created)
		*stack = (struct flat_stack){ .functions = dict_key(stack),
					      .depth = named->depth,
					      .older = TAKE(table->newest, stack) };
	return stack;
}

struct stack_cost *stack_table_get(struct stack_table *table, struct node *group,
				   const struct named_stack *named, __u32 counters)
{
	struct flat_stack *stack = intern_stack(table, named);
	const struct cost_key key = { .group = group, .stack = stack };
	struct stack_cost *cost;
	bool created;

	if (!stack)
		return NULL;
	cost = dict_get(&table->costs, &key, sizeof(key),
			sizeof(*cost) + counters * sizeof(*cost->tallies), &created);
	if (cost && created)
		cost->next = TAKE(stack->costs, cost);
	return cost;
}

const struct flat_stack *stack_of_cost(const struct stack_cost *cost)
{
	return ((const struct cost_key *)dict_key(cost))->stack;
}

void stack_cost_prefetch(const struct stack_cost *cost)
{
	if (!cost)
		return;
	for (size_t offset = 0; offset < PREFETCHED_BYTES; offset += 64)
		__builtin_prefetch((const char *)stack_of_cost(cost) + offset);
	if (cost->next) {
		__builtin_prefetch(cost->next);
		__builtin_prefetch((const char *)(cost->next + 1) + sizeof(struct cost_key) - 1);
	}
}

static int compare_stacks(const struct flat_stack *a, const struct flat_stack *b)
{
	for (size_t i = a->depth, j = b->depth; i-- && j--;)
		if (a->functions[i] != b->functions[j])
			return function_order(a->functions[i], b->functions[j]);
	return COMPARE(a->depth, b->depth);
}

/* A merge sort, which unlike qsort() needs no array. Takes count stacks from *list, the last first.
 */
static struct flat_stack *sort_backwards(struct flat_stack **list, size_t count)
{
	struct flat_stack *sorted = *list, **end = &sorted, *a, *b;

	if (count == 1) {
		*list = TAKE_PTR(sorted->older);
		return sorted;
	}
	a = sort_backwards(list, count / 2);
	b = sort_backwards(list, count - count / 2);
	for (; a && b; end = &(*end)->older) {
		struct flat_stack **later = compare_stacks(a, b) > 0 ? &a : &b;

		*end = TAKE(*later, (*later)->older);
	}
	*end = a ?: b;
	return sorted;
}

void stack_table_sort(struct stack_table *table)
{
	if (!table->newest)
		return;
	/* Each cost goes to the front of its group's list, so the last stack has to come first. */
	for (struct flat_stack *stack = sort_backwards(&table->newest, table->stacks.count); stack;
	     stack = stack->older) {
		while (stack->costs) {
			struct stack_cost *cost = TAKE(stack->costs, stack->costs->next);
			const struct cost_key *key = dict_key(cost);

			cost->next = TAKE(key->group->stacks, cost);
		}
	}
}

void stack_table_clear(struct stack_table *table)
{
	dict_clear(&table->stacks, NULL);
	dict_clear(&table->costs, NULL);
	table->newest = NULL;
}
