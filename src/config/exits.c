// SPDX-License-Identifier: MIT
#include "config/exits.h"

#include "config/layout.h"
#include "reader/stores.h"

#define FEWEST_BANKS  2
#define MOST_BANKS    16
#define CPUS_PER_BANK 4

/* A bank of this size holds about a thousand different exits. */
#define MOST_BLOCKS 64
/* With smaller banks it is better to have fewer, and to save no stacks. */
#define ROOMY_BLOCKS 16

#define PROCESSES_PER_BLOCK    24
#define SIGNAL_NOTES_PER_BLOCK 8
#define PAGES_PER_STACK	       3

/* What the kernel adds to the maps of states and of pages. */
#define MAP_OVERHEAD (12 * KIB)

bool exits_are_wanted(const struct perfpin_config *config)
{
	return !config->later[PERFPIN_CONFIG_NO_EXITS];
}

/* Half of the banks are for crashes. Each exit needs one to itself for some microseconds. */
void exits_adjust_layout(struct perfpin_layout *layout, __u64 blocks)
{
	const __u64 wanted = MIN(2 * FEWEST_BANKS + layout->banks / CPUS_PER_BANK, MOST_BANKS);

	layout->banks = FEWEST_BANKS;
	while (2ULL * layout->banks <= wanted && blocks / layout->banks / 2 >= ROOMY_BLOCKS)
		layout->banks *= 2;
	layout_set_blocks(layout, MIN(blocks / layout->banks, MOST_BLOCKS));
	layout->sample_slots = layout->profile_blocks * PROCESSES_PER_BLOCK *
			       sample_rings_per_bank(PERFPIN_STORE_EXITS);
}

/* These settings give the layout of a pinned map, so their rules must not change. */
struct exit_settings exits_settings(const struct perfpin_layout *layout)
{
	const __u32 blocks = layout->banks * layout->profile_blocks;
	const bool saves = layout->pool_words && layout->profile_blocks >= ROOMY_BLOCKS;
	const __u32 stacks = saves ? layout->profile_blocks / 2 : 0;

	return (struct exit_settings){
		.signal_notes = blocks * SIGNAL_NOTES_PER_BLOCK,
		.fault_notes = blocks,
		.saved_stacks = stacks,
		.stack_pages = saves ? stacks * PAGES_PER_STACK + 2 * MAX_STACK_PAGES : 0,
	};
}

__u64 exits_extra_memory(const struct perfpin_layout *layout)
{
	const struct exit_settings settings = exits_settings(layout);

	return (__u64)FIRST_EXIT_PAGE(settings, layout->banks) * EXIT_PAGE_SIZE +
	       (__u64)layout->banks * EXIT_STATE_SIZE + MAP_OVERHEAD;
}
