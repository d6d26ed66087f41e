// SPDX-License-Identifier: MIT
#include "symbols/jit_log.h"

#include "base/search.h"

#define ENTRY_OVERHEAD 32

/* One huge entry would make every lookup visit the whole log. */
#define MAX_VISITED 65536

struct jit_index_entry {
	__u64 start;
	__u64 reach; /* the greatest end up to here, which bounds the search */
	struct jit_code *code;
};

/* Removes the entries whose names have been freed. */
static void compact(struct jit_log *log)
{
	size_t kept = 0;

	for (size_t i = 0; i < log->count; i++)
		if (log->codes[i].name)
			log->codes[kept++] = log->codes[i];
	log->count = kept;
	log->indexed = 0;
}

static void free_name(struct jit_log *log, struct jit_code *code)
{
	log->size -= strlen(code->name) + ENTRY_OVERHEAD;
	free(TAKE_PTR(code->name));
}

static void drop_older_half(struct jit_log *log)
{
	for (size_t i = 0; i < log->count && log->size > MAX_JIT_LOG_SIZE / 2; i++)
		free_name(log, &log->codes[i]);
	compact(log);
	log->has_dropped = true;
}

int jit_log_add(struct jit_log *log, __u64 start, __u64 size, const char *name,
		struct time_range written)
{
	char *copy;

	if (start + size <= start || !*name)
		return 0;
	log->indexed = 0;
	if (grow_array(&log->codes, log->count, sizeof(*log->codes)))
		return -ENOMEM;
	copy = strdup(name);
	if (!copy)
		return -ENOMEM;
	log->codes[log->count++] = (struct jit_code){
		.start = start,
		.end = start + size,
		.written = written,
		.name = copy,
	};
	log->size += strlen(copy) + ENTRY_OVERHEAD;
	if (log->size > MAX_JIT_LOG_SIZE)
		drop_older_half(log);
	return 0;
}

static int compare_index_entries(const void *left, const void *right)
{
	const struct jit_index_entry *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->code, b->code);
}

static void sort_index(struct jit_log *log)
{
	__u64 reach = 0;

	for (size_t i = 0; i < log->count; i++)
		log->index[i] = (struct jit_index_entry){ .start = log->codes[i].start,
							  .code = &log->codes[i] };
	qsort(log->index, log->count, sizeof(*log->index), compare_index_entries);
	for (size_t i = 0; i < log->count; i++)
		log->index[i].reach = reach = MAX(reach, log->index[i].code->end);
	log->indexed = log->count;
}

/*
 * A JVM rewrites its whole map at each request. Where an entry is alone at its addresses but for
 * its own repeats, only the first is kept. Returns whether any was freed.
 */
static bool free_repeats(struct jit_log *log)
{
	const struct jit_index_entry *index = log->index;
	bool has_freed = false;

	for (size_t first = 0, next; first < log->count; first = next) {
		const struct jit_code *code = index[first].code;

		for (next = first + 1; next < log->count && index[next].start == code->start &&
				       index[next].code->end == code->end &&
				       streq(index[next].code->name, code->name);)
			next++;
		if ((first && index[first - 1].reach > code->start) ||
		    (next < log->count && index[next].start < code->end))
			continue;
		for (size_t i = first + 1; i < next; i++)
			free_name(log, index[i].code);
		has_freed |= next > first + 1;
	}
	return has_freed;
}

int jit_log_index(struct jit_log *log)
{
	if (log->indexed == log->count)
		return 0;
	free(log->index);
	log->index = calloc(log->count, sizeof(*log->index));
	if (!log->index)
		return -ENOMEM;
	sort_index(log);
	if (free_repeats(log)) {
		compact(log);
		sort_index(log);
	}
	return 0;
}

/* Finds the part of the index that can cover the address. Returns false if it is too long. */
static bool find_range(const struct jit_log *log, __u64 address, size_t *ret_first, size_t *ret_end)
{
	const size_t high = count_up_to(log->index, log->indexed, start, address);
	size_t low = high;

	while (low && address < log->index[low - 1].reach && high - low < MAX_VISITED)
		low--;
	*ret_first = low;
	*ret_end = high;
	return high - low < MAX_VISITED;
}

const char *jit_log_find(const struct jit_log *log, __u64 address, struct time_range sampled)
{
	/* current is the newest entry that was surely written before the samples. */
	const struct jit_code *current = NULL;
	__u64 first_written_ns = FOREVER;
	const char *name;
	size_t first, end;

	if (!find_range(log, address, &first, &end))
		return NULL;
	for (size_t i = first; i < end; i++) {
		const struct jit_code *code = log->index[i].code;

		if (address >= code->end)
			continue;
		first_written_ns = MIN(first_written_ns, code->written.earliest_ns);
		if (code->written.latest_ns <= sampled.earliest_ns && (!current || code > current))
			current = code;
	}
	if (!current && log->has_dropped)
		return NULL;
	/* A perf map can be written long after its code ran, as a JVM's is at exit. */
	if (!log->is_timed)
		sampled.latest_ns = MAX(sampled.latest_ns, first_written_ns);

	/* Each later entry that may have been written by the time of the samples has to agree. */
	name = current ? current->name : NULL;
	for (size_t i = first; i < end; i++) {
		const struct jit_code *code = log->index[i].code;

		if (address >= code->end || (current && code <= current) ||
		    code->written.earliest_ns > sampled.latest_ns)
			continue;
		if (name && !streq(name, code->name))
			return NULL;
		name = code->name;
	}
	return name;
}

void jit_log_clear(struct jit_log *log)
{
	for (size_t i = 0; i < log->count; i++)
		free(log->codes[i].name);
	free(log->codes);
	free(log->index);
	*log = (struct jit_log){};
}
