/* SPDX-License-Identifier: MIT */
/* The descriptors of cursors are timers, because the kernel sends a reader no notice. */
#pragma once

#include "base/base.h"

/* How often an idle reader looks at its monitor. */
#define IDLE_TICK_NS NSEC_PER_SEC

/* Returns a descriptor that is readable at once. */
int timer_open(void);

/* Makes it unreadable for that long. Does nothing if timer is negative. */
void timer_set(int timer, __u64 ns);
