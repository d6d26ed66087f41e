// SPDX-License-Identifier: MIT
/* Tells the sampler which files have been indexed. See bpf/shared/synced_files.h. */
#include "reader/symbols.h"
#include "symbols/symtab_file.h"
#include "sync/pass.h"

#include "bpf/shared/synced_files.h"

/* Returns the way that has the key, or else a free one, or else the one seen least recently. */
static size_t choose_way(const struct synced_file_set *set, __u64 key)
{
	size_t best = 0;

	for (size_t way = 0; way < SYNCED_FILE_WAYS; way++) {
		if (set->keys[way] == key)
			return way;
		if (set->keys[best] &&
		    (!set->keys[way] || set->files[way].seen_ns < set->files[best].seen_ns))
			best = way;
	}
	return best;
}

/* Returns whether it has added any. */
static bool add_segments(struct synced_file *synced, const char *directory,
			 const struct perfpin_file_id *id)
{
	const struct file_key key = file_key(id);
	struct image image = {};

	if (synced->code[0].size ||
	    table_read_image(cache_open(directory, key.text), key.text, &image))
		return false;
	/* The sampler needs the first segment's address for any other, so that one is set first. */
	for (size_t i = 0; i < SYNCED_FILE_SEGMENTS; i++) {
		const struct segment *code = &image.code[i];

		if ((code->address | code->offset | code->size) > UINT32_MAX)
			break;
		synced->code[i].address = code->address;
		synced->code[i].offset = code->offset;
		__atomic_store_n(&synced->code[i].size, code->size, __ATOMIC_RELEASE);
	}
	return synced->code[0].size != 0;
}

/* Returns the file's entry, or NULL if the map has a later id of the same inode. */
static struct synced_file *add_file(const struct sync_pass *pass, const struct needed_file *needed)
{
	struct synced_file_set *set = pass->sync_state->synced_files.base;
	const __s64 ctime_ns = needed->file.id.ctime_ns;
	const __u64 key = synced_file_key(&needed->file.id);
	struct synced_file *synced;
	size_t way;

	set += synced_file_set_of(key, pass->meta->layout.pool_words);
	way = choose_way(set, key);
	synced = &set->files[way];
	if (set->keys[way] == key && synced->ctime_ns == ctime_ns)
		return synced;
	/* An id from the profile may be out of date. One from a scan is not, whatever its ctime. */
	if (set->keys[way] == key && synced->ctime_ns > ctime_ns && !needed->attributes)
		return NULL;

	__atomic_store_n(&set->keys[way], 0, __ATOMIC_SEQ_CST);
	*synced = (struct synced_file){ .ctime_ns = ctime_ns, .latest_ctime_ns = ctime_ns };
	__atomic_store_n(&set->keys[way], key, __ATOMIC_RELEASE);
	return synced;
}

void pass_record_files(struct sync_pass *pass)
{
	AUTO(sync_state_unlock) const struct sync_state *held = sync_state_lock(pass->sync_state);
	bool has_new_segments = false;

	for (size_t i = 0; i < pass->files.count; i++) {
		const struct needed_file *needed = pass->files.all[i];
		const struct file_process *process = &needed->processes[0];
		struct synced_file *synced;

		if (needed->has_failed || needed->file.id.device == PERFPIN_ANON_DEVICE)
			continue;
		synced = add_file(pass, needed);
		if (!synced)
			continue;
		synced->seen_ns = MAX(synced->seen_ns, needed->used_ns);
		synced->attributes = synced->attributes ?: needed->attributes;
		if (process->pid)
			synced->synced_process = process_key(process->pid, process->start_ns);
		if (*pass->directory && !needed->is_guess)
			has_new_segments |= add_segments(synced, pass->directory, &needed->file.id);
	}
	/* The CPUs may have cached moved code as anonymous. */
	if (has_new_segments && pass->sync_state->pool.catalog.base)
		pool_flush_cpus(&pass->sync_state->pool);
}
