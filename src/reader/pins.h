/* SPDX-License-Identifier: MIT */
/* Where a monitor's maps are pinned, for those who read them and for the loader. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/base.h"

#define SHARED_MAPS (PERFPIN_MAP_CENSUS + 1)

/* By enum perfpin_map. */
extern const char *const shared_map_names[SHARED_MAPS];

/* How many words of the deltas map each sample has. */
static inline __u32 delta_words(const struct perfpin_layout *layout)
{
	return layout->counters ? 1 + layout->counters : 0;
}

/* Returns given if it is set, else $PERFPIN_ROOT, else the default. */
const char *pins_root(const char *given);

/* bpffs refuses dots, and names that start with '_' are the loader's own. */
bool monitor_name_is_valid(const char *name);

/* Replaces name with the next in the root that could be a monitor's. -ENOENT after the last. */
int pins_next_name(const char *root, char name[static PERFPIN_NAME_SIZE]);

/* Returns a descriptor of the object that is pinned at directory/name. */
int pin_open(const char *directory, const char *name);

/* A BPF array that is mapped into this process. */
struct mapped_array {
	void *base;
	size_t size;
	__u32 value_size;
	__u32 entries;
	__u32 id;
	bool is_allocated; /* by malloc(), as a snapshot's small sections are */
};

/* Returns -EBADMSG if fd is not an mmapable array. */
int array_map(int fd, int protection, struct mapped_array *ret);

struct array_shape {
	__u32 value_size;
	__u64 entries;
};

struct array_shape shared_map_shape(const struct perfpin_layout *layout, enum perfpin_map map);

/* Maps fd for reading without calling bpf(). Returns -EBADMSG if it is smaller than the shape. */
int array_map_as(int fd, struct array_shape shape, struct mapped_array *ret);

/* Finds how many entries a map has without calling bpf(), from /proc. */
int array_count_entries(int fd, __u64 *ret);
void array_unmap(struct mapped_array *array);

/* Returns -EPROTO for a monitor of another ABI version, -EBADMSG for any other map. */
int meta_check_version(const struct mapped_array *map);

/* Whether meta's counts and sizes are within their limits. */
bool meta_is_sane(const struct perfpin_meta *meta);
