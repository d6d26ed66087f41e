// SPDX-License-Identifier: MIT
/* Growing and walking a profile's call tree. */
#include "model/profile.h"

static struct node *add_child(struct profile *profile, __u32 counters, struct node *parent,
			      const struct function *function)
{
	const size_t count = parent->child_count;
	const size_t extra_size = function->kind == FUNCTION_STATE ?
					  sizeof(struct wait_site) :
					  counters * sizeof(struct perfpin_tally);
	struct node **children = count ? parent->children : &parent->first_child, *node;

	/* The array doubles whenever its count is a power of two, as in grow_array(). */
	if (count && !(count & (count - 1)))
		children = arena_allocate(&profile->tree, 2 * count * sizeof(struct node *));
	node = arena_allocate(&profile->tree, sizeof(*node) + extra_size);
	if (!children || !node)
		return NULL;
	if (count && children != parent->children)
		memcpy(children, parent->children, count * sizeof(struct node *));
	parent->children = children;
	node->function = function;
	node->parent = parent;
	node->tallies = (struct perfpin_tally *)(node + 1);
	return children[parent->child_count++] = node;
}

/* A chain of only children was allocated in one piece. */
static void prefetch_chain(const struct node *first, size_t length)
{
	for (size_t offset = 0; offset < MIN(length, PREFETCHED_NODES) * sizeof(*first);
	     offset += 64)
		__builtin_prefetch((const char *)first + offset);
}

/*
 * Adds the child if it is new. Most nodes have one child, which lies next to them in memory,
 * whereas a lookup in a table of them all would miss the cache at every frame.
 */
static struct node *find_child(struct profile *profile, __u32 counters, struct node *parent,
			       const struct function *function, size_t levels_left)
{
	void **later;

	if (!parent->child_count)
		return add_child(profile, counters, parent, function);
	if (parent->first_child->function == function)
		return parent->first_child;
	later = pair_map_get(&profile->later_children, parent, function);
	if (!later)
		return NULL;
	if (*later)
		prefetch_chain(*later, levels_left);
	else
		*later = add_child(profile, counters, parent, function);
	return *later;
}

void profiles_charge_total(const struct profiles *profiles, struct node *node,
			   const struct perfpin_entry *entry)
{
	if (profiles->adding_base)
		node->base_total += entry->weight;
	else
		cost_add(&node->total, entry);
}

struct node *profiles_descend(struct profiles *profiles, struct node *node,
			      const struct function *const *functions, size_t depth,
			      const struct perfpin_entry *entry)
{
	struct profile *profile = profiles->of_event[entry->event];

	while (node && depth--) {
		node = find_child(profile, profiles->counters, node, functions[depth], depth + 1);
		if (node)
			profiles_charge_total(profiles, node, entry);
	}
	return node;
}

__u64 node_off_cpu_weight(const struct node *node)
{
	__u64 weight = wait_site_of(node) ? node->self.weight : 0;

	for (size_t i = 0; i < node->child_count; i++)
		weight += node_off_cpu_weight(node->children[i]);
	return weight;
}

int profile_each_leaf(const struct node *node, int (*visit)(const struct node *leaf, void *context),
		      void *context)
{
	int err = node->self.samples ? visit(node, context) : 0;

	for (size_t i = 0; !err && i < node->child_count; i++)
		err = profile_each_leaf(node_child(node, i), visit, context);
	return err;
}
