// SPDX-License-Identifier: MIT
#include "sync/pool.h"

#include "base/host.h"

static struct catalog_entry *entry_at(const struct pool *pool, size_t index)
{
	return (struct catalog_entry *)pool->catalog.base + index;
}

static struct catalog_entry *first_way(const struct pool *pool, const struct perfpin_file_id *id)
{
	return entry_at(pool, catalog_first_way(id, pool->words.entries));
}

/* The catalog's first entry has no file, so its id holds this. Release 78fa68b leaves it zero. */
struct pool_header {
	__u32 generator;       /* UNWIND_GENERATOR_VERSION, of the newest that has written */
	__u32 outdated_serial; /* tables up to this one are from an older generator */
	__u32 known_serial;    /* the catalog's serial, unless release 78fa68b has written since */
};

static struct pool_header *header_of(const struct pool *pool)
{
	return (struct pool_header *)&entry_at(pool, 0)->id;
}

void pool_set_generator(struct pool *pool, __u32 version)
{
	const __u32 serial = entry_at(pool, 0)->table.serial;
	struct pool_header *header = header_of(pool);

	if (header->generator >= version && header->known_serial == serial)
		return;
	*header = (struct pool_header){ .generator = MAX(header->generator, version),
					.outdated_serial = serial,
					.known_serial = serial };
}

static struct catalog_entry *find_entry(const struct pool *pool, const struct perfpin_file_id *id)
{
	struct catalog_entry *ways = first_way(pool, id);

	for (struct catalog_entry *entry = ways; entry < ways + CATALOG_WAYS; entry++)
		if (entry->table.serial && memcmp(&entry->id, id, sizeof(*id)) == 0)
			return entry;
	return NULL;
}

bool pool_touch(struct pool *pool, const struct perfpin_file_id *id, __u64 used_ns)
{
	struct catalog_entry *entry = find_entry(pool, id);

	if (!entry)
		return false;
	entry->used_ns = MAX(entry->used_ns, used_ns);
	return entry->table.serial > header_of(pool)->outdated_serial;
}

/* Makes each CPU forget the tables that it has found. */
static __u32 next_serial(struct pool *pool)
{
	header_of(pool)->known_serial++;
	return __atomic_add_fetch(&entry_at(pool, 0)->table.serial, 1, __ATOMIC_SEQ_CST);
}

void pool_flush_cpus(struct pool *pool)
{
	next_serial(pool);
}

static void evict(struct catalog_entry *entry)
{
	__atomic_store_n(&entry->table.serial, 0, __ATOMIC_SEQ_CST);
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE((*(struct catalog_entry *const *)left)->table.start,
		       (*(struct catalog_entry *const *)right)->table.start);
}

/* A run of adjacent tables, and the start of the space that evicting them would free. */
struct room {
	size_t first, end;
	__u32 start;
	__u64 used_ns; /* when any of them was last used */
};

/* Finds free space, or else the space whose tables have been unused for longest. */
static struct room find_room(struct catalog_entry *const *tables, size_t count, __u32 pool_words,
			     __u32 needed)
{
	struct room best = { .used_ns = UINT64_MAX };

	for (size_t first = 0; first <= count && best.used_ns; first++) {
		const struct unwind_table *before =
			first ? &tables[first - 1]->table : &(struct unwind_table){};
		struct room room = { .first = first,
				     .end = first,
				     .start = before->start + before->words };

		for (; room.end < count && tables[room.end]->table.start - room.start < needed;
		     room.end++)
			room.used_ns = MAX(room.used_ns, tables[room.end]->used_ns | 1);
		if (pool_words - room.start >= needed && room.used_ns < best.used_ns)
			best = room;
	}
	return best;
}

static struct catalog_entry *find_way(const struct pool *pool, const struct perfpin_file_id *id)
{
	struct catalog_entry *ways = first_way(pool, id), *oldest = ways;

	for (struct catalog_entry *entry = ways; entry < ways + CATALOG_WAYS; entry++) {
		if (!entry->table.serial)
			return entry;
		if (entry->used_ns < oldest->used_ns)
			oldest = entry;
	}
	return oldest;
}

static void publish(struct pool *pool, struct catalog_entry *entry, struct unwind_table table)
{
	__u32 serial = next_serial(pool);

	/* Paired with table_find(): start and rows are one word, stored after the table. */
	__atomic_store_n((__u64 *)&entry->table, (__u64)table.rows << 32 | table.start,
			 __ATOMIC_RELEASE);
	entry->table.words = table.words;
	__atomic_store_n(&entry->table.serial, serial, __ATOMIC_RELEASE);
	next_serial(pool);
}

int pool_add(struct pool *pool, const struct perfpin_file_id *id, struct unwind_table table,
	     const __u64 *words, __u64 used_ns)
{
	AUTO(free_ptr)
	struct catalog_entry **tables =
		calloc(pool->catalog.entries, sizeof(struct catalog_entry *));
	struct catalog_entry *outdated = find_entry(pool, id);
	struct catalog_entry *entry = outdated ?: find_way(pool, id);
	struct room room;
	size_t count = 0;

	if (!tables || pool_touch(pool, id, used_ns))
		return tables ? 0 : -ENOMEM;
	for (size_t i = 1; i < pool->catalog.entries; i++)
		if (entry_at(pool, i)->table.serial && entry_at(pool, i)->table.words &&
		    entry_at(pool, i) != entry)
			tables[count++] = entry_at(pool, i);
	qsort(tables, count, sizeof(struct catalog_entry *), compare_starts);
	room = find_room(tables, count, pool->words.entries, table.words);
	if ((room.used_ns && room.used_ns >= used_ns) ||
	    (!outdated && entry->table.serial && entry->used_ns >= used_ns))
		return -ENOSPC;

	/* A running sampler may still be reading an old entry or table, so wait for it. */
	if (room.used_ns || entry->table.rows || entry->table.serial) {
		for (size_t i = room.first; i < room.end; i++)
			evict(tables[i]);
		evict(entry);
		__atomic_store_n((__u64 *)&entry->table, 0, __ATOMIC_SEQ_CST);
		next_serial(pool);
		wait_for_programs();
	}
	table.start = room.start;
	memcpy((__u64 *)pool->words.base + table.start, words, table.words * sizeof(*words));
	entry->id = *id;
	entry->used_ns = used_ns;
	publish(pool, entry, table);
	return 0;
}
