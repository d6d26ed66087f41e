/* SPDX-License-Identifier: MIT */
/* Finding a file's unwind table, and in it the rule for an offset. */
#pragma once

#include "core/state.h"

#define MAX_FILE_OFFSET (1ULL << PERFPIN_FRAME_REF_SHIFT)

/* The table of code that will never have one, such as a JIT's. Its stacks are not "waiting". */
#define NEEDS_NO_TABLE ((struct unwind_table){ .serial = ~0U })

static __always_inline bool has_tables(void)
{
	return settings.unwind == PERFPIN_UNWIND_AUTO && settings.layout.pool_words;
}

static __always_inline __u32 catalog_serial(void)
{
	const struct catalog_entry *first = has_tables() ? array_at(&catalog, 0) : NULL;

	return first ? first->table.serial : 0;
}

/*
 * Paired with the release in publish() in src/sync/pool.c. This needs no barrier: a stale start and
 * rows are zeros, and the pool is read at addresses that depend on them.
 */
__global int table_find(const struct perfpin_file_id *id, struct unwind_table *table)
{
	const __u64 *wanted = (const __u64 *)id;

	if (!id || !table)
		return 0;
	*table = has_tables() ? (struct unwind_table){} : NEEDS_NO_TABLE;
	for (__u32 way = 0; has_tables() && way < CATALOG_WAYS; way++) {
		const struct catalog_entry *entry =
			array_at(&catalog, catalog_first_way(id, settings.layout.pool_words) + way);
		__u64 difference = 0;

		if (!entry || !entry->table.serial)
			continue;
		for (__u32 i = 0; i < sizeof(*id) / 8; i++)
			difference |= ((const __u64 *)&entry->id)[i] ^ wanted[i];
		if (!difference) {
			*table = entry->table;
			break;
		}
	}
	return 0;
}

/* Returns the last row at or before offset. It has no branch for the verifier to explore. */
__global __u32 table_search(const struct unwind_table *table, __u32 offset)
{
	__u64 row = 0;

	if (!table || !has_tables())
		return 0;
		/* Linux 7.3 verifies the whole program twice if one of its loops has no counter. */
#pragma nounroll
	for (int bit = ROW_BITS - 1; bit >= 0; bit--) {
		const __u32 step = 1U << bit;
		__u64 next = row + step, beyond = (table->rows - 1 - next) >> 63, passed;
		const __u64 *pair;

		barrier_var(beyond);
		next &= beyond - 1;
		pair = array_at(&pool, table->start + next / 2);
		if (!pair)
			break;
		passed = ((__u64)offset - (__u32)(*pair >> next % 2 * 32)) >> 63;
		barrier_var(passed);
		row += step & ((passed | beyond) - 1);
	}
	return row;
}

/*
 * Returns the number to add to an address in the mapping to get its key in the rule caches. A key's
 * low bits are its index. Those of a return address are as good as a hash, and the odd multiplier
 * keeps the same offset in two files apart.
 */
static __always_inline __u64 to_rule_key(const struct mapping *mapping)
{
	return (mapping->start + mapping->to_frame) % MAX_FILE_OFFSET - mapping->start +
	       mapping->table.serial * (MAX_FILE_OFFSET + 397);
}

/* Whether bytes is a whole number of words, at least one. max is a power of two less one. */
static __always_inline bool is_step_distance(__u32 bytes, __u32 max)
{
	return bytes && (bytes & ~(max & ~7)) == 0;
}

/* Returns whether fp points at the caller's saved fp, with the return address after it. */
static __always_inline bool has_frame_record(const struct rule *rule)
{
	return rule->saves_fp && rule->fp_offset == -rule->cfa_offset &&
	       rule->ra_offset == rule->fp_offset + 8;
}

/* Caches the rule as a step, if it is one of those that walk_cached() can apply. */
__global int step_remember(struct cached_step *step, __u64 key, const struct rule *rule)
{
	__u32 fp_below, bx_below;

	if (!step || !rule || rule->flags || rule->extension)
		return 0;
	/* No copy of the stack reaches this offset, so the loop needs no test for the end. */
	if (rule->kind == RULE_OUTERMOST)
		*step = (struct cached_step){ .key = key,
					      .ra_offset = 0xffff,
					      .is_outermost = true };

	fp_below = rule->ra_offset - rule->fp_offset;
	bx_below = -rule->bx_offset;
	if (rule->kind != RULE_PLAIN || !is_step_distance(rule->cfa_offset, 0xffff) ||
	    !is_step_distance(-rule->ra_offset, 0xffff) || -rule->ra_offset > rule->cfa_offset ||
	    (rule->saves_fp && !is_step_distance(fp_below, 0xff)) ||
	    (rule->saves_bx && !is_step_distance(bx_below, 0x7ff)) ||
	    (rule->from_fp && !has_frame_record(rule)))
		return 0;
	*step = (struct cached_step){
		.key = key,
		.cfa_offset = rule->cfa_offset,
		.ra_offset = rule->cfa_offset + rule->ra_offset,
		.fp_below = fp_below * rule->saves_fp,
		.bx_below = bx_below / 8 * rule->saves_bx,
		.from_fp = rule->from_fp,
	};
	return 0;
}

/* Sets s->unwinder.walk.rule for s->unwinder.walk.pc, whose mapping has rows. */
__global int rule_load(struct scratch *s)
{
	const struct unwind_table *table;
	struct rule_cache *cached;
	struct cached_rule *slot;
	const __u64 *word;
	__u32 row, number;
	__u64 key;

	if (!s || !has_tables())
		return 0;
	s->unwinder.walk.rule = (struct rule){ .kind = RULE_UNSUPPORTED };
	table = &s->unwinder.walk.mapping.table;
	key = s->unwinder.walk.pc + to_rule_key(&s->unwinder.walk.mapping);
	cached = array_at(&rule_caches, s->sample.bank);
	if (!cached)
		return 0;
	slot = &cached->rules[bounded(key, CACHED_RULES)];
	if (slot->key != key) {
		slot->key = 0;
		row = table_search(table, s->unwinder.walk.pc + s->unwinder.walk.mapping.to_frame);
		word = array_at(&pool, table->start + TABLE_NUMBERS(table->rows) + row / 4);
		if (!word)
			return 0;
		number = (__u16)(*word >> row % 4 * 16);
		for (__u32 i = 0; i < RULE_WORDS; i++) {
			word = array_at(&pool, table->start + TABLE_RULES(table->rows) +
						       number * RULE_WORDS + i);
			if (!word)
				return 0;
			((__u64 *)&slot->rule)[i] = *word;
		}
		slot->key = key;
	}
	s->unwinder.walk.rule = slot->rule;
	step_remember(&cached->steps[bounded(key, CACHED_STEPS)], key, &slot->rule);
	return 0;
}
