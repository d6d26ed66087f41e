// SPDX-License-Identifier: MIT
#include "config/stores.h"

#include <linux/perf_event.h>

#include "base/log.h"
#include "base/text.h"
#include "config/exits.h"
#include "config/growth.h"
#include "config/layout.h"
#include "config/waits.h"
#include "pmu/parse.h"

/* Optional stores get no more than this part of a budget. */
#define OPTIONAL_DIVISOR 4

static const struct store_policy policies[STORES] = {
	[PERFPIN_STORE_WAITS] = { .is_wanted = waits_are_wanted,
				  .share = FULL_SHARE,
				  .parse_event = waits_parse_event,
				  .extra_memory = waits_extra_memory },
	[PERFPIN_STORE_EXITS] = { .is_wanted = exits_are_wanted,
				  .is_optional = true,
				  .share = FULL_SHARE / 8,
				  .adjust_layout = exits_adjust_layout,
				  .extra_memory = exits_extra_memory },
	[PERFPIN_STORE_MEMORY] = { .is_wanted = growth_is_wanted,
				   .share = FULL_SHARE / 4,
				   .parse_event = growth_parse_event,
				   .extra_memory = growth_extra_memory },
};

bool store_is_wanted(const struct perfpin_config *config, enum perfpin_store store)
{
	return policies[store].is_wanted && policies[store].is_wanted(config);
}

bool store_is_optional(enum perfpin_store store)
{
	return policies[store].is_optional;
}

/* Returns 1 if the item is a store's event, and 0 if it is not. */
static int take_event(struct perfpin_config *values, const char *item, size_t length)
{
	const size_t name_length = MIN(strcspn(item, "/: \t"), length);
	AUTO(free_ptr) char *name = strndup(item, name_length);
	AUTO(free_ptr) char *suffix = strndup(item + name_length, length - name_length);

	if (!name || !suffix)
		return log_oom();
	for_each_extra_store(store) {
		const char *event = store_types[store].event;
		int err;

		if (!policies[store].parse_event)
			continue;
		if (strcasecmp(name, event) != 0) {
			if (text_distance(name, event) == 1)
				return log_usage("unknown event '%s'; did you mean %s?", name,
						 event);
			continue;
		}
		err = policies[store].parse_event(values, suffix);
		return err ? err : 1;
	}
	return 0;
}

int stores_take_events(struct perfpin_config *values, char *list)
{
	const bool was_empty = !*list;

	for (char *item = list; *(item += strspn(item, " \t"));) {
		const size_t length = event_length(item);
		const char *next = item + length + (item[length] == ',');
		const int taken = take_event(values, item, length);

		if (taken < 0)
			return taken;
		if (!taken) {
			item += length + (item[length] != '\0');
			continue;
		}
		/* The last item takes the comma before it along. */
		if (!*next && memrchr(list, ',', item - list))
			item = memrchr(list, ',', item - list);
		memmove(item, next, strlen(next) + 1);
	}
	return list[strspn(list, " \t")] || was_empty;
}

void config_add_placeholder(struct perfpin_config *config)
{
	if (!config->events[0].name[0])
		config->events[0] = (struct perfpin_event){ .name = PLACEHOLDER_EVENT,
							    .pmu = "software",
							    .type = PERF_TYPE_SOFTWARE,
							    .config = { PERF_COUNT_SW_DUMMY },
							    .kind = PERFPIN_EVENT_SOFTWARE };
}

__u64 store_memory(enum perfpin_store store, const struct perfpin_layout *layout, size_t page_size)
{
	const struct store_policy *policy = &policies[store];

	if (!layout->banks)
		return 0;
	return layout_store_memory(layout, page_size) +
	       (policy->extra_memory ? policy->extra_memory(layout) : 0);
}

/* full_blocks is the number of blocks in a bank that has a FULL_SHARE. */
static struct perfpin_layout store_layout(enum perfpin_store store,
					  const struct perfpin_layout *monitor, __u64 full_blocks,
					  size_t page_size)
{
	struct perfpin_layout layout = { .banks = monitor->banks,
					 .events = 1,
					 .pool_words = monitor->pool_words };

	layout_set_blocks(&layout, full_blocks * policies[store].share / FULL_SHARE);
	if (policies[store].adjust_layout)
		policies[store].adjust_layout(&layout, full_blocks * monitor->banks *
							       policies[store].share / FULL_SHARE);
	layout.memory_bytes = store_memory(store, &layout, page_size);
	return layout;
}

/* Returns their memory. wanted has a bit for each store. */
static __u64 size_stores(__u32 wanted, const struct perfpin_layout *monitor, __u64 full_blocks,
			 size_t page_size, struct perfpin_layout stores[static STORES])
{
	__u64 total = 0;

	for_each_extra_store(store) {
		stores[store] = (struct perfpin_layout){};
		if (wanted & 1U << store)
			stores[store] = store_layout(store, monitor, full_blocks, page_size);
		total += stores[store].memory_bytes;
	}
	return total;
}

static __u64 least_memory(__u32 wanted, const struct perfpin_layout *layout, size_t page_size)
{
	struct perfpin_layout stores[STORES];

	return layout_least_memory(layout, page_size) +
	       size_stores(wanted, layout, 0, page_size, stores);
}

static __u32 choose_stores(const struct perfpin_config *config, const struct perfpin_layout *layout,
			   size_t page_size)
{
	struct perfpin_layout stores[STORES];
	__u32 needed = 0, optional = 0;

	for_each_extra_store(store)
		if (store_is_wanted(config, store))
			*(policies[store].is_optional ? &optional : &needed) |= 1U << store;
	if (config->memory && (size_stores(optional, layout, 0, page_size, stores) >
				       config->memory / OPTIONAL_DIVISOR ||
			       least_memory(needed | optional, layout, page_size) > config->memory))
		return needed;
	return needed | optional;
}

/* The blocks in each bank of a sampler that has the budget to itself. */
static __u64 blocks_alone(struct perfpin_layout layout, __u64 budget, size_t page_size)
{
	return layout_plan(budget, page_size, &layout) ? 0 : layout.profile_blocks;
}

int stores_plan(const struct perfpin_config *config, size_t page_size,
		struct perfpin_layout *layout, struct perfpin_layout stores[static STORES],
		__u64 *ret_least)
{
	const __u32 wanted = choose_stores(config, layout, page_size);
	const __u64 budget = config->memory, least = layout_least_memory(layout, page_size);
	const bool samples = config_has_perf_events(config);
	__u64 shares = samples ? FULL_SHARE : 0, blocks, taken;

	*ret_least = least_memory(wanted, layout, page_size);
	if (budget && budget < *ret_least)
		return -ENOSPC;
	/* The default budget grows with each store. Of a given one, what they leave is divided. */
	blocks = blocks_alone(*layout, budget ? budget - (*ret_least - least) : 0, page_size);
	for_each_extra_store(store)
		shares += wanted & 1U << store ? policies[store].share : 0;
	if (budget && shares)
		blocks = blocks * FULL_SHARE / shares;
	taken = size_stores(wanted, layout, blocks, page_size, stores);
	while (budget && least + taken > budget) {
		blocks = blocks * 15 / 16;
		taken = size_stores(wanted, layout, blocks, page_size, stores);
	}
	if (!samples)
		return layout_plan(least, page_size, layout);
	return layout_plan(budget ? budget - taken : 0, page_size, layout);
}

int store_plan_addition(enum perfpin_store store, const struct perfpin_layout *layout, __u64 room,
			size_t page_size, struct perfpin_layout *ret)
{
	for (__u64 blocks = blocks_alone(*layout, 0, page_size);; blocks = blocks * 15 / 16) {
		const struct perfpin_layout planned =
			store_layout(store, layout, blocks, page_size);

		if (planned.memory_bytes <= room) {
			*ret = planned;
			return 0;
		}
		if (!blocks)
			return -ENOSPC;
	}
}
