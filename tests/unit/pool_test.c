// SPDX-License-Identifier: MIT
#include "sync/pool.h"

#include "unit.h"

#define POOL_WORDS	4096
#define CATALOG_ENTRIES (1 + CATALOG_SETS(POOL_WORDS) * CATALOG_WAYS)

static const struct perfpin_file_id id = { .inode = 1 };
static struct catalog_entry catalog[CATALOG_ENTRIES];
static __u64 words[POOL_WORDS];
static struct pool pool = { .catalog = { .base = catalog, .entries = CATALOG_ENTRIES },
			    .words = { .base = words, .entries = POOL_WORDS } };

/* Adds a table that fills the whole pool, and whose first word is mark. */
static void add_table(__u64 mark)
{
	const __u64 table[POOL_WORDS] = { mark };

	assert_int_equal(pool_add(&pool, &id,
				  (struct unwind_table){ .rows = 1, .words = POOL_WORDS }, table,
				  1),
			 0);
}

static void fill_pool(__u32 generator)
{
	memset(catalog, 0, sizeof(catalog));
	pool_set_generator(&pool, generator);
	add_table(generator);
}

TEST(a_newer_generator_replaces_each_table_once)
{
	fill_pool(2);
	pool_set_generator(&pool, 3);
	assert_false(pool_touch(&pool, &id, 1));
	assert_int_equal(words[0], 2);
	add_table(3);
	assert_int_equal(words[0], 3);
	pool_set_generator(&pool, 3);
	assert_true(pool_touch(&pool, &id, 1));
}

TEST(an_older_generator_keeps_newer_tables)
{
	fill_pool(3);
	pool_set_generator(&pool, 2);
	add_table(2);
	assert_int_equal(words[0], 3);
}

TEST(tables_are_outdated_once_the_first_release_has_written_any)
{
	fill_pool(2);
	catalog[0].table.serial++;
	pool_set_generator(&pool, 2);
	assert_false(pool_touch(&pool, &id, 1));
}

RUN_TESTS()
