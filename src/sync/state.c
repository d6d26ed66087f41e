// SPDX-License-Identifier: MIT
#include "sync/state.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

int sync_state_open(const struct sync_target *target, const char *cache,
		    struct sync_state *sync_state)
{
	const int protection = PROT_READ | PROT_WRITE;
	int err;

	sync_state->cache = cache;
	err = array_map(target->modules_fd, protection, &sync_state->modules);
	if (err)
		return err;
	if (target->synced_files_fd >= 0) {
		err = array_map(target->synced_files_fd, protection, &sync_state->synced_files);
		if (err)
			return err;
	}
	if (target->pool_fd >= 0) {
		err = array_map(target->catalog_fd, protection, &sync_state->pool.catalog);
		if (err)
			return err;
		err = array_map(target->pool_fd, protection, &sync_state->pool.words);
		if (err)
			return err;
	}
	if (!target->lock_path)
		return 0;
	sync_state->lock = open(target->lock_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return sync_state->lock < 0 ? negative_errno() : 0;
}

void sync_state_close(struct sync_state *sync_state)
{
	array_unmap(&sync_state->pool.catalog);
	array_unmap(&sync_state->pool.words);
	array_unmap(&sync_state->modules);
	array_unmap(&sync_state->synced_files);
	close_fd(&sync_state->lock);
	dict_clear(&sync_state->backoffs, NULL);
}

const struct sync_state *sync_state_lock(const struct sync_state *sync_state)
{
	flock(sync_state->lock, LOCK_EX);
	return sync_state;
}

void sync_state_unlock(const struct sync_state **held)
{
	flock((*held)->lock, LOCK_UN);
}
