// SPDX-License-Identifier: MIT
#include "sync/state.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

int upkeep_open(const struct sync_target *target, const char *cache, struct upkeep *upkeep)
{
	const int protection = PROT_READ | PROT_WRITE;
	int err;

	upkeep->cache = cache;
	err = array_map(target->modules_fd, protection, &upkeep->modules);
	if (err)
		return err;
	if (target->pool_fd >= 0) {
		err = array_map(target->catalog_fd, protection, &upkeep->pool.catalog);
		if (err)
			return err;
		err = array_map(target->pool_fd, protection, &upkeep->pool.words);
		if (err)
			return err;
	}
	if (!target->lock_path)
		return 0;
	upkeep->lock = open(target->lock_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return upkeep->lock < 0 ? negative_errno() : 0;
}

void upkeep_close(struct upkeep *upkeep)
{
	array_unmap(&upkeep->pool.catalog);
	array_unmap(&upkeep->pool.words);
	array_unmap(&upkeep->modules);
	close_fd(&upkeep->lock);
	dict_clear(&upkeep->troubles, NULL);
}

const struct upkeep *upkeep_lock(const struct upkeep *upkeep)
{
	flock(upkeep->lock, LOCK_EX);
	return upkeep;
}

void upkeep_unlock(const struct upkeep **held)
{
	flock((*held)->lock, LOCK_UN);
}
