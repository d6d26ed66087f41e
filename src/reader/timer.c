// SPDX-License-Identifier: MIT
#include "reader/timer.h"

#include <sys/timerfd.h>

int timer_open(void)
{
	const int timer = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK);

	if (timer < 0)
		return negative_errno();
	timer_set(timer, 1);
	return timer;
}

void timer_set(int timer, __u64 ns)
{
	const struct itimerspec time = { .it_value = { .tv_sec = (time_t)(ns / NSEC_PER_SEC),
						       .tv_nsec = (long)(ns % NSEC_PER_SEC) } };

	if (timer >= 0)
		timerfd_settime(timer, 0, &time, NULL);
}
