// SPDX-License-Identifier: MIT
/* Building the tree of cgroups from their slots, with a total for each subtree. */
#include "base/files.h"
#include "base/host.h"
#include "reader/private.h"

#define COPY_ATTEMPTS	 20000
#define ATTEMPTS_PER_NAP 20

struct branch {
	struct perfpin_usage total;
	struct perfpin_pressure pressure;
	__u32 measured;
	__u32 first_child; /* its index in tree.order, or 0 */
	bool is_present;   /* it existed in the interval that is being read */
};

struct tree {
	struct cgroup_table table;
	const struct perfpin_cgroup_slot *slots;
	struct branch *branches;
	__u32 *order; /* from 1 on: the slots by parent, then by name */
	__u32 used;
	__u32 side; /* which half of a slot's selected[] the committed generation uses */
	perfpin_cgroup_fn visit;
	void *context;
	char path[PATH_MAX];
};

void usage_add(struct perfpin_usage *to, const struct perfpin_usage *from, int times)
{
	__u64 sums[USAGE_WORDS], words[USAGE_WORDS];

	memcpy(sums, to, sizeof(sums));
	memcpy(words, from, sizeof(words));
	for (size_t i = 0; i < USAGE_WORDS; i++)
		sums[i] += words[i] * times;
	memcpy(to, sums, sizeof(sums));
}

/*
 * An eviction moves totals from one slot to another, so none may happen during the copy. Each
 * attempt copies only the slots that have changed since the last one began, which is quick enough
 * to fit between two evictions.
 */
static int copy_table(const struct perfpin_reader *reader, struct cgroup_table *table)
{
	const struct perfpin_cgroup_stats *stats = reader->history[HISTORY_MAP_STATS].base;
	struct perfpin_census *census = &table->census;
	const struct perfpin_cgroup_slot *slots = reader->maps[PERFPIN_MAP_CGROUPS].base;
	const struct perfpin_census *shared = reader->maps[PERFPIN_MAP_CENSUS].base;
	__u64 since = 0;

	for (int attempt = 1; attempt <= COPY_ATTEMPTS; attempt++) {
		/* Paired with census_step(). The same even value twice means that no slot changed. */
		__u64 sequence = __atomic_load_n(&shared->sequence, __ATOMIC_ACQUIRE);

		copy_words(census, shared, sizeof(*census));
		census->used = MIN(census->used, reader->layout.cgroups);
		for (__u32 i = 1; i <= census->used; i++) {
			if (__atomic_load_n(&slots[i].changed, __ATOMIC_RELAXED) < since)
				continue;
			copy_words(&table->slots[i], &slots[i], sizeof(*slots));
			if (table->info.rows)
				copy_words(&table->stats[i], &stats[i], sizeof(*stats));
		}
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (sequence % 2 == 0 &&
		    sequence == __atomic_load_n(&shared->sequence, __ATOMIC_RELAXED))
			return 0;
		since = sequence;
		if (attempt % ATTEMPTS_PER_NAP == 0)
			sleep_ns(NSEC_PER_MSEC);
	}
	return -EAGAIN;
}

static void sanitize_slot(struct cgroup_table *table, __u32 index)
{
	struct perfpin_cgroup_stats *stats = &table->stats[index];
	struct perfpin_cgroup_slot *slot = &table->slots[index];

	TERMINATE(slot->name);
	/* An invalid slot becomes its own parent, so that no walk from the root reaches it. */
	if (slot->parent > table->census.used || !slot->lives)
		slot->parent = index;
	if (!stats->since_ns || stats->since_ns < table->info.since_ns)
		*stats = (struct perfpin_cgroup_stats){ .own = UNKNOWN_PRESSURE,
							.evicted = UNKNOWN_PRESSURE,
							.memory = UNKNOWN_MEMORY };
}

int cgroup_table_copy(struct perfpin_reader *reader, struct cgroup_table *table)
{
	int err;

	table->slots = calloc(reader->layout.cgroups + 1, sizeof(*table->slots));
	table->stats = calloc(reader->layout.cgroups + 1, sizeof(*table->stats));
	if (!table->slots || !table->stats)
		return -ENOMEM;
	/* Only the sampler's store has cgroups. */
	if (reader->store)
		return 0;
	/* A row after this head could be of a path that the copy of its slot does not show. */
	err = history_read_info(reader, &table->info);
	if (err)
		return err;
	err = copy_table(reader, table);
	for (__u32 i = 1; !err && i <= table->census.used; i++)
		sanitize_slot(table, i);
	return err;
}

void cgroup_table_release(struct cgroup_table *table)
{
	free(TAKE_PTR(table->slots));
	free(TAKE_PTR(table->stats));
}

const struct perfpin_census *perfpin_reader_census(struct perfpin_reader *reader)
{
	if (!reader->store)
		copy_words(&reader->census, reader->maps[PERFPIN_MAP_CENSUS].base,
			   sizeof(reader->census));
	return &reader->census;
}

static void tree_release(struct tree *tree)
{
	cgroup_table_release(&tree->table);
	free(tree->branches);
	free(tree->order);
}

static int compare_slots(const void *left, const void *right, void *context)
{
	const struct perfpin_cgroup_slot *slots = context;
	const struct perfpin_cgroup_slot *a = &slots[*(const __u32 *)left];
	const struct perfpin_cgroup_slot *b = &slots[*(const __u32 *)right];

	return COMPARE(a->parent, b->parent) ?: strcmp(a->name, b->name);
}

static void link_children(struct tree *tree)
{
	for (__u32 i = 1; i <= tree->used; i++)
		tree->order[i] = i;
	qsort_r(&tree->order[1], tree->used, sizeof(*tree->order), compare_slots,
		tree->table.slots);
	for (__u32 at = tree->used; at; at--)
		tree->branches[tree->slots[tree->order[at]].parent].first_child = at;
}

/* Walks the children with *at, which starts as 0. Returns 0 after the last. */
static __u32 next_child(const struct tree *tree, __u32 parent, __u32 *at)
{
	*at = *at ? *at + 1 : tree->branches[parent].first_child;
	if (!*at || *at > tree->used || tree->slots[tree->order[*at]].parent != parent)
		return 0;
	return tree->order[*at];
}

static struct perfpin_pressure pressure_with_evicted(const struct tree *tree, __u32 index)
{
	struct perfpin_pressure pressure = tree->table.stats[index].own;

	pressure_add(&pressure, &tree->table.stats[index].evicted);
	return pressure;
}

static void add_up(struct tree *tree, __u32 index, int level)
{
	struct branch *branch = &tree->branches[index];

	branch->total = tree->slots[index].own;
	branch->pressure = pressure_with_evicted(tree, index);
	branch->measured = tree->slots[index].measured;
	usage_add(&branch->total, &tree->slots[index].evicted, 1);
	for (__u32 at = 0, child;
	     level < PERFPIN_MAX_CGROUP_LEVEL && (child = next_child(tree, index, &at));) {
		add_up(tree, child, level + 1);
		usage_add(&branch->total, &tree->branches[child].total, 1);
		pressure_add(&branch->pressure, &tree->branches[child].pressure);
		branch->measured |= tree->branches[child].measured;
		branch->is_present |= tree->branches[child].is_present;
	}
}

static bool is_nothing(const struct perfpin_usage *usage)
{
	return memcmp(usage, &(struct perfpin_usage){}, sizeof(*usage)) == 0;
}

/* tree->path holds the parent's path up to length. */
static int visit_children(struct tree *tree, __u32 parent, size_t length, int level, __u32 depth)
{
	int err = 0;

	for (__u32 at = 0, index; !err && level <= PERFPIN_MAX_CGROUP_LEVEL &&
				  (index = next_child(tree, parent, &at));) {
		const struct perfpin_cgroup_slot *slot = &tree->slots[index];
		const struct branch *branch = &tree->branches[index];
		struct perfpin_usage total = branch->total;
		struct perfpin_pressure pressure = branch->pressure;
		struct perfpin_cgroup cgroup = {
			.path = tree->path,
			.slot = slot,
			.total = &total,
			.depth = depth,
			.measured = branch->measured,
			.selected = slot->selected[tree->side] != 0,
			.pressure = &pressure,
			.own_pressure = &tree->table.stats[index].own,
			.memory = &tree->table.stats[index].memory,
		};
		bool has_subtree =
			depth || cgroup.selected || (slot->was_selected && !is_nothing(&total));
		size_t end = length + snprintf(tree->path + length, sizeof(tree->path) - length,
					       "/%s", slot->name);

		if (end >= sizeof(tree->path) || !branch->is_present)
			continue;
		/* An ancestor of the scope shows only the usage of descendants that have no slot. */
		if (!has_subtree) {
			total = slot->own;
			usage_add(&total, &slot->evicted, 1);
			pressure = pressure_with_evicted(tree, index);
		}
		/* A cgroup that has never run has counters of 0, which is not the same as
		 * unmeasured. */
		if (!total.cpu_ns)
			cgroup.measured = ~0U;
		if (has_subtree || !is_nothing(&total))
			err = tree->visit(&cgroup, tree->context);
		if (err)
			return err;
		err = visit_children(tree, index, level ? end : 0, level + 1, depth + has_subtree);
	}
	return err;
}

static int tree_open(struct perfpin_reader *reader, struct tree *tree)
{
	int err = cgroup_table_copy(reader, &tree->table);

	if (err)
		return err;
	tree->slots = tree->table.slots;
	tree->used = tree->table.census.used;
	tree->side = (perfpin_reader_meta(reader)->generation ?: reader->last_generation) % 2;
	tree->branches = calloc(tree->used + 1, sizeof(*tree->branches));
	tree->order = calloc(tree->used + 1, sizeof(*tree->order));
	return tree->branches && tree->order ? 0 : -ENOMEM;
}

static int tree_visit(struct tree *tree)
{
	link_children(tree);
	add_up(tree, 0, -1);
	return visit_children(tree, 0, 0, 0, 0);
}

int perfpin_reader_cgroups(struct perfpin_reader *reader, perfpin_cgroup_fn visit, void *context)
{
	AUTO(tree_release) struct tree tree = { .visit = visit, .context = context };
	int err = tree_open(reader, &tree);

	if (err)
		return err;
	for (__u32 i = 1; i <= tree.used; i++) {
		struct perfpin_memory *memory = &tree.table.stats[i].memory;

		tree.branches[i].is_present = true;
		if (tree.slots[i].removed_ns)
			memory->bytes = memory->limit_bytes = PERFPIN_NOT_MEASURED;
	}
	return tree_visit(&tree);
}

int perfpin_reader_cgroups_between(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns,
				   perfpin_cgroup_fn visit, void *context)
{
	AUTO(tree_release) struct tree tree = { .visit = visit, .context = context };
	AUTO(free_ptr) bool *has_rows = NULL;
	int err = tree_open(reader, &tree);

	if (err)
		return err;
	has_rows = calloc(tree.used + 1, sizeof(*has_rows));
	err = has_rows ? history_narrow(reader, &tree.table, from_ns, to_ns, has_rows) : -ENOMEM;
	if (err)
		return err;
	for (__u32 i = 1; i <= tree.used; i++) {
		const struct perfpin_cgroup_slot *slot = &tree.slots[i];

		tree.branches[i].is_present =
			has_rows[i] || (slot->created_ns < to_ns &&
					(!slot->removed_ns || slot->removed_ns >= from_ns));
	}
	return tree_visit(&tree);
}
