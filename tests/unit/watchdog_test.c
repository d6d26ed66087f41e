// SPDX-License-Identifier: MIT
#include "base/watchdog.h"

#include "base/files.h"
#include "unit.h"

/* These have major number 0, as tmpfs, btrfs and overlayfs do, and belong to no file system. */
#define DEVICE	     ((1U << KERNEL_MINOR_BITS) - 1)
#define OTHER_DEVICE (DEVICE - 1)

static int stall(void *context)
{
	watchdog_may_access("/usr/bin/python3", DEVICE);
	return pause();
}

TEST(a_stall_is_blamed_on_one_file_of_a_local_device)
{
	assert_int_equal(watchdog_run(stall, NULL, NULL, 0), -ETIMEDOUT);
	assert_false(watchdog_may_access("/usr/bin/python3", DEVICE));
	assert_true(watchdog_may_access("/usr/bin/python3", OTHER_DEVICE));
	assert_true(watchdog_may_access("/usr/bin/perl", DEVICE));
}

RUN_TESTS()
