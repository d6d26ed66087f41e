// SPDX-License-Identifier: MIT
#include "query/read_ahead.h"

#include <sched.h>

#include "reader/reader.h"

/* The limits on what is open but not yet taken. A file beyond them is opened when it is needed. */
#define MAX_FILES 16
#define MAX_SIZE  (64 * MIB)

int read_ahead_add(struct read_ahead *ahead, const struct snapshot_info *info, bool only_counts)
{
	if (info->unpacked_size > MAX_SIZE)
		return 0;
	if (grow_array(&ahead->files, ahead->count, sizeof(*ahead->files)))
		return -ENOMEM;
	ahead->files[ahead->count++] =
		(struct read_ahead_file){ .info = info, .only_counts = only_counts };
	return 0;
}

/* Call with the lock, which is let go meanwhile. Returns false if there is no file or no room. */
static bool open_next(struct read_ahead *ahead)
{
	struct read_ahead_file *file = &ahead->files[ahead->begun];

	if (ahead->begun == MIN(ahead->count, ahead->taken + MAX_FILES) ||
	    ahead->unpacked_size + file->info->unpacked_size > MAX_SIZE)
		return false;
	ahead->begun++;
	ahead->unpacked_size += file->info->unpacked_size;
	pthread_mutex_unlock(&ahead->lock);
	file->err = snapshot_info_open(file->info, file->only_counts, &file->reader);
	pthread_mutex_lock(&ahead->lock);
	file->is_done = true;
	pthread_cond_signal(&ahead->has_opened);
	return true;
}

static void *run_thread(void *context)
{
	struct read_ahead *ahead = context;

	pthread_mutex_lock(&ahead->lock);
	while (!ahead->is_ending && ahead->begun < ahead->count)
		if (!open_next(ahead))
			pthread_cond_wait(&ahead->has_room, &ahead->lock);
	pthread_mutex_unlock(&ahead->lock);
	return NULL;
}

void read_ahead_start(struct read_ahead *ahead)
{
	size_t wanted = MAX_READ_AHEAD_THREADS;
	cpu_set_t cpus;

	if (ahead->count < 2)
		return;
	/* This fails only on a host that has more CPUs than the set. */
	if (!sched_getaffinity(0, sizeof(cpus), &cpus))
		wanted = MIN(wanted, (size_t)CPU_COUNT(&cpus) - 1);
	pthread_mutex_init(&ahead->lock, NULL);
	pthread_cond_init(&ahead->has_room, NULL);
	pthread_cond_init(&ahead->has_opened, NULL);
	while (ahead->thread_count < wanted &&
	       !pthread_create(&ahead->threads[ahead->thread_count], NULL, run_thread, ahead))
		ahead->thread_count++;
}

/* Opens later files itself while it waits, so that no CPU is idle. */
static struct read_ahead_file *take_next(struct read_ahead *ahead)
{
	struct read_ahead_file *file = &ahead->files[ahead->taken];

	pthread_mutex_lock(&ahead->lock);
	while (!file->is_done)
		if (!open_next(ahead))
			pthread_cond_wait(&ahead->has_opened, &ahead->lock);
	ahead->taken++;
	ahead->unpacked_size -= file->info->unpacked_size;
	pthread_cond_signal(&ahead->has_room);
	pthread_mutex_unlock(&ahead->lock);
	return file;
}

int read_ahead_open(struct read_ahead *ahead, const struct snapshot_info *info, bool only_counts,
		    struct perfpin_reader **ret)
{
	while (ahead->thread_count && ahead->taken < ahead->count &&
	       ahead->files[ahead->taken].info <= info) {
		struct read_ahead_file *file = take_next(ahead);

		if (file->info == info && (only_counts || !file->only_counts)) {
			*ret = TAKE_PTR(file->reader);
			return file->err;
		}
		perfpin_reader_close(TAKE_PTR(file->reader));
	}
	return snapshot_info_open(info, only_counts, ret);
}

void read_ahead_release(struct read_ahead *ahead)
{
	if (ahead->thread_count) {
		pthread_mutex_lock(&ahead->lock);
		ahead->is_ending = true;
		pthread_cond_broadcast(&ahead->has_room);
		pthread_mutex_unlock(&ahead->lock);
	}
	while (ahead->thread_count)
		pthread_join(ahead->threads[--ahead->thread_count], NULL);
	for (size_t i = ahead->taken; i < ahead->begun; i++)
		perfpin_reader_close(ahead->files[i].reader);
	free(ahead->files);
}
