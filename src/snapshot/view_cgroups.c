// SPDX-License-Identifier: MIT
/* A tenant's own table of cgroups. Its ancestors are there for their names, and have no figures. */
#include "snapshot/view.h"

struct narrowing {
	const struct cgroup_table *whole;
	struct cgroup_table own;
	struct {
		__u32 index; /* in own, or 0 */
		bool is_own;
	} * slots; /* by the index in whole */
};

static void narrowing_release(struct narrowing *narrowing)
{
	cgroup_table_release(&narrowing->own);
	free(narrowing->slots);
}

/* Gives the slot and its ancestors a place in the tenant's table, with nothing but their names. */
static __u32 place_slot(struct narrowing *narrowing, __u32 index)
{
	const struct perfpin_cgroup_slot *from = &narrowing->whole->slots[index];
	struct cgroup_table *own = &narrowing->own;
	__u32 parent, place;

	if (!index || narrowing->slots[index].index)
		return narrowing->slots[index].index;
	parent = place_slot(narrowing, from->parent);
	place = narrowing->slots[index].index = ++own->census.used;
	own->slots[place] = (struct perfpin_cgroup_slot){ .parent = parent, .lives = 1 };
	/* After its NUL, a name can have the end of the one that had the slot before. */
	memcpy(own->slots[place].name, from->name, strlen(from->name));
	return place;
}

static void copy_slot(struct narrowing *narrowing, __u32 index)
{
	const struct perfpin_cgroup_slot *from = &narrowing->whole->slots[index];
	const __u32 place = place_slot(narrowing, index);
	struct perfpin_cgroup_slot *to = &narrowing->own.slots[place];

	to->id = from->id;
	to->created_ns = from->created_ns;
	to->removed_ns = from->removed_ns;
	to->emptied_ns = from->emptied_ns;
	to->oom_ns = from->oom_ns;
	to->lives = from->lives;
	to->measured = from->measured;
	memcpy(to->selected, from->selected, sizeof(to->selected));
	to->was_selected = from->was_selected;
	to->own = from->own;
	to->evicted = from->evicted;
	narrowing->own.stats[place] = narrowing->whole->stats[index];
	narrowing->slots[index].is_own = true;
}

static void narrow_rows(const struct narrowing *narrowing, struct history_rows *rows)
{
	size_t kept = 0;

	for (size_t i = 0; i < rows->count; i++) {
		struct perfpin_history_row row = rows->all[i];

		if (!narrowing->slots[row.slot ?: row.parent].is_own)
			continue;
		row.slot = narrowing->slots[row.slot].index;
		row.parent = narrowing->slots[row.parent].index;
		rows->all[kept++] = row;
	}
	rows->count = kept;
}

int view_narrow_cgroups(const struct view *view, struct cgroup_table *table,
			struct history_rows *rows)
{
	const size_t count = 1 + table->census.used;
	AUTO(narrowing_release)
	struct narrowing narrowing = { .whole = table,
				       .own.slots = calloc(count, sizeof(*table->slots)),
				       .own.stats = calloc(count, sizeof(*table->stats)),
				       .own.info = table->info,
				       .slots = calloc(count, sizeof(*narrowing.slots)) };
	char buffer[PATH_MAX];

	if (!narrowing.own.slots || !narrowing.own.stats || !narrowing.slots)
		return -ENOMEM;
	for (__u32 i = 1; i < count; i++) {
		const char *path = cgroup_table_path(table, i, buffer);

		if (path && view_has_cgroup(view, path))
			copy_slot(&narrowing, i);
	}
	narrow_rows(&narrowing, rows);
	narrowing.own = TAKE(*table, narrowing.own);
	return 0;
}
