// SPDX-License-Identifier: MIT
/* A bank's counters, and how far back its rings reach. */
#include "reader/private.h"

#include "base/host.h"

#define BALANCE_ATTEMPTS 20000
#define STALL_ATTEMPTS	 200000
#define ATTEMPTS_PER_NAP 200
#define REACH_ATTEMPTS	 8

static __u64 unfinished_samples(const struct perfpin_health *health)
{
	return health->seen - health->stored - health->filtered - perfpin_dropped(health);
}

/*
 * The totals do not add up while a sample is being taken, so copy them between two samples. A
 * virtual CPU can stall in the middle of one, so that case gets a second of naps.
 */
static void copy_health(const struct perfpin_health *shared, struct perfpin_health *copy)
{
	for (int i = 1;; i++) {
		__u64 unfinished;

		copy_words(copy, shared, sizeof(*copy));
		unfinished = unfinished_samples(copy);
		if (!unfinished || i >= (unfinished == 1 ? STALL_ATTEMPTS : BALANCE_ATTEMPTS))
			return;
		if (i % ATTEMPTS_PER_NAP == 0)
			sleep_ns(NSEC_PER_MSEC);
	}
}

/*
 * A sample refers only to records that were in the youngest quarter of the ring when it was taken.
 * So the samples taken since the head was a quarter past the oldest block have all their records.
 */
__u64 profile_since(const struct perfpin_reader *reader, __u32 bank)
{
	__u64 blocks = reader->layout.profile_blocks;
	struct perfpin_block_header header;

	for (int i = 0; i < REACH_ATTEMPTS; i++) {
		__u64 opened = howmany(profile_head(reader, bank), PERFPIN_BLOCK_SIZE);
		__u64 first_whole = opened - blocks + howmany(blocks, PERFPIN_REUSE_DIVISOR);

		if (opened <= blocks)
			return reader->meta.started_ns;
		if (!ring_read_block_header(reader, bank, first_whole * PERFPIN_BLOCK_SIZE,
					    &header))
			return header.time_ns + 1;
	}
	return host_now_ns();
}

static __u64 recorder_since(const struct perfpin_reader *reader, __u32 bank)
{
	struct perfpin_sample oldest;
	__u64 position = 0;

	if (ring_read_samples(reader, bank, &position, samples_head(reader, bank), &oldest, 1))
		return position ? oldest.time_ns : 0;
	return position ? host_now_ns() : 0;
}

const struct perfpin_bank *perfpin_reader_bank(struct perfpin_reader *reader, __u32 index)
{
	struct perfpin_bank *bank = &reader->bank;
	__u64 recorded_ns;

	if (index >= reader->layout.banks)
		return NULL;
	if (reader->snapshot)
		return &SECTION(reader->snapshot, BANKS, struct perfpin_bank)[index];
	copy_health(shared_health(reader, index), &bank->health);
	bank->health.cpu = reader->cpus[index];
	bank->profile_since_ns = profile_since(reader, index);
	recorded_ns = recorder_since(reader, index);
	bank->samples_since_ns = MAX(bank->profile_since_ns, recorded_ns);
	return bank;
}

__u64 perfpin_dropped(const struct perfpin_health *health)
{
	__u64 total = health->dropped.cgroup_unreadable + health->dropped.ring_fault;

	for_each_row(later_cause, health->dropped.reserved)
		total += *later_cause;
	return total;
}
